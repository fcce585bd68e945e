//go:build unix

package terminal

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

var sequences = map[string]string{
	"enter": "\r", "esc": "\x1b", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	"home": "\x1b[H", "end": "\x1b[F", "pgup": "\x1b[5~", "pgdown": "\x1b[6~", "f5": "\x1b[15~",
}

// Press presses keys such as "s", "enter" or "ctrl+d".
func (s *Terminal) Press(keys ...string) {
	s.t.Helper()
	for _, key := range keys {
		switch letter, control := strings.CutPrefix(key, "ctrl+"); {
		case sequences[key] != "":
			s.Type(sequences[key])
		case control && len(letter) == 1:
			s.Type(string(letter[0] & 0x1f))
		case utf8.RuneCountInString(key) == 1:
			s.Type(key)
		default:
			s.t.Fatalf("there is no key %q", key)
		}
	}
}

// Type types text.
func (s *Terminal) Type(text string) {
	s.t.Helper()
	if _, err := s.master.WriteString(text); err != nil {
		s.t.Fatal(err)
	}
}

// Paste pastes text.
func (s *Terminal) Paste(text string) {
	s.Type(ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd)
}

// Click waits for text and clicks on it.
func (s *Terminal) Click(text string) { s.t.Helper(); s.mouse(0, text) }

// WheelDown waits for text and turns the wheel over it.
func (s *Terminal) WheelDown(text string) { s.t.Helper(); s.mouse(65, text) }

func (s *Terminal) mouse(button int, text string) {
	s.t.Helper()
	x, y := s.Find(text)
	s.Type(fmt.Sprintf("\x1b[<%d;%d;%dM", button, x+1, y+1))
}

// Latency presses a key, and gives the time until the program has written text.
func (s *Terminal) Latency(key, text string) (took time.Duration) {
	s.t.Helper()
	s.mu.Lock()
	from := s.output.Len()
	s.mu.Unlock()
	start := time.Now()
	s.Press(key)
	s.WaitFor(text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		took = s.arrived.Sub(start)
		return bytes.Contains(s.output.Bytes()[from:], []byte(text))
	})
	return took
}
