// Package noquery keeps Bubble Tea from asking the terminal for its background
// while packages initialise. That question delays every command by a round
// trip, by five seconds where nobody answers, and swallows keys typed ahead.
//
// Go initialises packages in the order of their paths once their imports are
// ready. This one needs only os, so it runs before os/signal, which Bubble Tea needs.
package noquery

import "os"

var term, hadTerm = os.LookupEnv("TERM")

func init() {
	_ = os.Setenv("TERM", "screen") // a terminal that is never asked
}

// Restore undoes the disguise. A package that imports Bubble Tea calls it from its init.
func Restore() {
	if hadTerm {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
