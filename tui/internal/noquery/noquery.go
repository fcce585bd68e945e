// Package noquery keeps Bubble Tea from asking the terminal for its background
// while packages initialise. That question delays every command by a round
// trip, by five seconds where nobody answers, and swallows keys typed ahead.
//
// Go initialises packages in the order of their paths once their imports are
// ready. This one needs only os, so it runs before os/signal, which Bubble Tea needs.
// It must not import anything else.
package noquery

import "os"

var term, hadTerm = os.LookupEnv("TERM")

func init() {
	_ = os.Setenv("TERM", "screen") // termenv sends no query to this terminal type
}

// Restore puts the real TERM back. A package that imports Bubble Tea calls it from its init.
func Restore() {
	if hadTerm {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
