package tui

import (
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
)

// driver runs the model without a terminal, and each command to its end before the next message.
type driver struct{ *model }

func drive(t testing.TB, s *fixture.Engine, width, height int) driver {
	h := &host{profile: termenv.TrueColor, getenv: func(string) string { return "" }, now: func() time.Time { return fixture.Now }, newEngine: s.Open}
	d := driver{newModel(t.Context(), Options{}, h, &config.Config{})}
	d.session = d.connector.Open(t.Context(), 0, engine.Options{}, d.settings)
	d.look.setBackground(true)
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	d.diagnose(describe.Diagnose(s.Findings()))
	d.take(s.Snapshot())
	return d
}

// take shows a snapshot without waiting for the next.
func (d driver) take(snapshot *engine.Snapshot) {
	d.send(flows.Callback(func() tea.Cmd { d.show(snapshot); return nil }))
}

func (d driver) send(msg tea.Msg) {
	batch, isBatch := msg.(tea.BatchMsg)
	if !isBatch {
		_, cmd := d.Update(msg)
		batch = tea.BatchMsg{cmd}
	}
	for _, cmd := range batch {
		if cmd != nil {
			d.send(cmd())
		}
	}
}

func (d driver) press(keys ...string) {
	for _, name := range keys {
		d.send(fixture.Key(name))
	}
}

func (d driver) shows(t *testing.T, texts ...string) {
	t.Helper()
	screen := ansi.Strip(d.View())
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Errorf("%q is not on the screen:\n%s", text, screen)
		}
	}
}
