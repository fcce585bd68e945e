package help

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestThePaletteRunsOnlyWhatCanAct(t *testing.T) {
	for refusal, runs := range map[string]bool{"": true, "no app is selected": false} {
		c := flowtest.New(t, fixture.NewEngine(), nil)
		Palette(c, []Action{{Binding: keymap.Default().Binding(keymap.Sync), Refusal: refusal, Run: func() tea.Cmd { return tea.Quit }}}, nil)
		fixture.WantText(t, c.Screen(), "sync", refusal)
		if c.Press("enter"); c.Quit != runs {
			t.Errorf("with the refusal %q, it ran: %t", refusal, c.Quit)
		}
	}
}

func TestTheWelcomePanelCopiesItsCommandsOrElseItsLines(t *testing.T) {
	for want, welcome := range map[string][]string{"kubectl get pods": {"Try this:", "", "  kubectl get pods"}, "Hello.": {"", "Hello."}} {
		c := flowtest.New(t, fixture.NewEngine(), nil)
		Welcome(c, welcome)
		if c.Press("c", "1"); c.Clipboard != want {
			t.Errorf("copied %q, want %q", c.Clipboard, want)
		}
	}
}
