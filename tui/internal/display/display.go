// Package display writes each frame as soon as it exists. Bubble Tea's own
// renderer draws on a timer, so a key waits for the next tick and an idle
// program wakes sixty times a second. Here it only switches the terminal's modes.
// This package must not know what a frame shows.
package display

import (
	"bytes"
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// NewProgram is tea.NewProgram on the alternate screen of out. The model's
// frames must fill the window. Painting ends with ctx.
func NewProgram(ctx context.Context, model tea.Model, out *os.File, options ...tea.ProgramOption) *tea.Program {
	s := &screen{File: out, wake: make(chan struct{}, 1)}
	go s.paintUntil(ctx)
	return tea.NewProgram(relay{model, s}, append(options, tea.WithOutput(s), tea.WithAltScreen(), tea.WithFPS(1))...)
}

// relay hands the model's frames to the screen, and gives Bubble Tea empty ones.
type relay struct {
	tea.Model
	screen *screen
}

func (r relay) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	r.Model, cmd = r.Model.Update(msg)
	if _, resized := msg.(tea.WindowSizeMsg); resized {
		r.screen.generation.Add(1)
	}
	return r, cmd
}

func (r relay) View() string {
	r.screen.latest.Store(&frame{r.Model.View(), r.screen.generation.Load()})
	r.screen.request()
	return ""
}

type frame struct {
	text string
	// generation moves with each resize, after which nothing on the screen can be trusted.
	generation int64
}

// screen is the terminal as Bubble Tea sees it. A slow terminal skips frames and holds up nothing.
type screen struct {
	*os.File
	latest     atomic.Pointer[frame]
	generation atomic.Int64
	wake       chan struct{}

	mu sync.Mutex
	// active is true while the alternate screen is up. It is false during a suspend, and while another program runs.
	active          bool
	shown           []string
	shownGeneration int64
}

func (s *screen) request() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Write passes on Bubble Tea's changes of mode, and drops its empty frames.
func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Bubble Tea starts a frame by moving the cursor home. It writes a change of mode as one sequence alone.
	if rest, homes := bytes.CutPrefix(p, []byte(ansi.CursorHomePosition)); homes && len(rest) > 0 {
		return len(p), nil
	}
	switch string(p) {
	case ansi.SetModeAltScreenSaveCursor:
		s.active = true
	case ansi.ResetModeAltScreenSaveCursor:
		s.active = false
	case ansi.EraseEntireScreen:
		s.shown = nil
		s.request()
	}
	return s.File.Write(p)
}

// WriteString keeps the file's own method from going around Write.
func (s *screen) WriteString(text string) (int, error) { return s.Write([]byte(text)) }

func (s *screen) paintUntil(ctx context.Context) {
	for {
		select {
		case <-s.wake:
			s.paint()
		case <-ctx.Done():
			return
		}
	}
}

// paint writes the rows that have changed.
func (s *screen) paint() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.latest.Load()
	if next == nil || !s.active {
		return
	}
	if next.generation != s.shownGeneration {
		s.shown, s.shownGeneration = nil, next.generation
	}
	var changes strings.Builder
	rows := strings.Split(next.text, "\n")
	for y, row := range rows {
		if y >= len(s.shown) || s.shown[y] != row {
			changes.WriteString(ansi.CursorPosition(1, y+1))
			changes.WriteString(row)
		}
	}
	if s.shown = rows; changes.Len() > 0 {
		// Wrapping is off, so a terminal that gives an emoji another width spoils at most one row.
		// The error is ignored: a terminal that has gone away ends the program through its input.
		_, _ = s.File.WriteString(ansi.SetModeSynchronizedOutput + ansi.ResetModeAutoWrap + changes.String() +
			ansi.SetModeAutoWrap + ansi.ResetModeSynchronizedOutput)
	}
}
