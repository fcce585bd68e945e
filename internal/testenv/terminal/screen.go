//go:build unix

package terminal

import (
	"encoding/base64"
	"image/color"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// Screen is the text that the terminal shows.
func (s *Terminal) Screen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

// Styled is Screen with the sequences for its colours.
func (s *Terminal) Styled() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.Render()
}

// Output is everything that the program has written.
func (s *Terminal) Output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// Color is the colour of the text at a cell, or nil for the terminal's own.
func (s *Terminal) Color(x, y int) color.Color {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.CellAt(x, y).Style.Fg
}

// WaitFor waits until a condition holds, and else fails the test with the screen.
func (s *Terminal) WaitFor(what string, holds func() bool) {
	s.t.Helper()
	deadline := time.After(patience)
	for {
		s.mu.Lock()
		painted := s.painted
		s.mu.Unlock()
		if holds() {
			return
		}
		select {
		case <-painted:
		case <-time.After(20 * time.Millisecond): // the condition may not be about the screen
		case <-deadline:
			s.t.Fatalf("waited in vain for %s:\n%s", what, s.Screen())
		}
	}
}

func holdsAll(screen string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
}

// Wait waits until the screen shows all the texts at once.
func (s *Terminal) Wait(texts ...string) {
	s.t.Helper()
	s.WaitFor(strings.Join(texts, " and "), func() bool { return holdsAll(s.Screen(), texts) })
}

// WaitGone waits until the screen no longer shows text.
func (s *Terminal) WaitGone(text string) {
	s.t.Helper()
	s.WaitFor(text+" to go", func() bool { return !strings.Contains(s.Screen(), text) })
}

// WaitIn waits until the box with this title shows all the texts.
func (s *Terminal) WaitIn(title string, texts ...string) {
	s.t.Helper()
	s.WaitFor(strings.Join(texts, " and ")+" in "+title, func() bool { return holdsAll(s.Box(title), texts) })
}

// WaitRow waits until one row of the box with this title shows all the texts.
func (s *Terminal) WaitRow(title string, texts ...string) {
	s.t.Helper()
	s.WaitFor("a row of "+title+" with "+strings.Join(texts, " and "), func() bool {
		return slices.ContainsFunc(strings.Split(s.Box(title), "\n"), func(row string) bool { return holdsAll(row, texts) })
	})
}

// WaitSelected waits until the cursor of the box with this title is on text.
func (s *Terminal) WaitSelected(title, text string) {
	s.t.Helper()
	s.WaitRow(title, "│▌", text)
}

// Find waits for text, and gives the cell where it first starts.
func (s *Terminal) Find(text string) (x, y int) {
	s.t.Helper()
	s.WaitFor(text, func() bool {
		before, _, found := strings.Cut(s.Screen(), text)
		x, y = ansi.StringWidth(before[strings.LastIndex(before, "\n")+1:]), strings.Count(before, "\n")
		return found
	})
	return x, y
}

// Box gives the rows of the first box whose title starts so, borders included, or "".
func (s *Terminal) Box(title string) string {
	top := regexp.MustCompile(`╭─ (?:\[?\d\]? )?` + regexp.QuoteMeta(title) + `[^╮]*╮`)
	rows := strings.Split(s.Screen(), "\n")
	for y, row := range rows {
		at := top.FindStringIndex(row)
		if at == nil {
			continue
		}
		var box []string
		for _, below := range rows[y:] {
			box = append(box, ansi.Cut(below, ansi.StringWidth(row[:at[0]]), ansi.StringWidth(row[:at[1]])))
			if strings.HasPrefix(box[len(box)-1], "╰") {
				break
			}
		}
		return strings.Join(box, "\n")
	}
	return ""
}

var clipboardWrite = regexp.MustCompile("\x1b\\]52;c;([^\a]*)\a")

// Clipboard is what the program last put on the terminal's clipboard.
func (s *Terminal) Clipboard() string {
	writes := clipboardWrite.FindAllStringSubmatch(s.Output(), -1)
	if len(writes) == 0 {
		return ""
	}
	text, _ := base64.StdEncoding.DecodeString(writes[len(writes)-1][1])
	return string(text)
}
