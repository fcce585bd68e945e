package flows_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func newConsole(t *testing.T) *flowtest.Console { return flowtest.New(t, fixture.NewEngine(), nil) }

func TestWritable(t *testing.T) {
	const refusal = "the console is read-only in prod-eu"
	for name, c := range map[string]struct {
		change func(*flows.State)
		want   string
	}{
		"by default":           {func(*flows.State) {}, ""},
		"with --read-only":     {func(s *flows.State) { s.Launch.ReadOnly = true }, refusal},
		"a read-only client":   {func(s *flows.State) { s.Snapshot.Clusters[0].ReadOnly = true }, refusal},
		"a matching pattern":   {func(s *flows.State) { s.Settings.Contexts = map[string]config.Context{"prod-*": {ReadOnly: true}} }, refusal},
		"some other context's": {func(s *flows.State) { s.Settings.Contexts = map[string]config.Context{"test": {ReadOnly: true}} }, ""},
	} {
		console := newConsole(t)
		c.change(&console.Current)
		for _, app := range []*engine.App{nil, fixture.App("cart")} {
			if got := flows.Writable(console, flows.Selection{App: app}); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestARefusedCommandGivesItsFirstReasonAndDoesNotRun(t *testing.T) {
	command := flows.When(func(flows.Console, flows.Selection) tea.Cmd { return tea.Quit }, flows.AnApp, flows.AnObject)
	for action, want := range map[keymap.Action]string{keymap.Sync: "Cannot sync: no app is selected.", keymap.Logs: "Cannot use l (logs): no app is selected."} {
		c := flowtest.New(t, fixture.NewEngine(), flows.Commands{action: command})
		c.Do(action, flows.Selection{})
		fixture.WantText(t, c.Screen(), want)
		if c.Quit {
			t.Errorf("%s ran", action)
		}
	}
}

func TestTheAnswerOfAReplacedEngineIsDropped(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		c := newConsole(t)
		cmd := flows.Load(c, func(context.Context, session.Engine) (int, error) { return 1, nil }, func(int, error) tea.Cmd { return tea.Quit })
		if replaced {
			c.Current.Session = &session.Session{}
		}
		if c.Run(cmd); c.Quit == replaced {
			t.Errorf("replaced is %t, and the answer arrived: %t", replaced, c.Quit)
		}
	}
}

func TestASlowAnswerDoesNotReplaceANewerOne(t *testing.T) {
	c, answers := newConsole(t), []string{"new", "old"}
	slow := flows.Browse(c, &dialog.Viewer{}, func(context.Context, session.Engine) (next string, _ error) {
		next, answers = answers[0], answers[1:]
		return next, nil
	}, func(found string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(found) })
	c.Press("r")
	c.Run(slow)
	fixture.WantText(t, c.Screen(), "new", "!old")
}

func TestAStreamKeepsTheNewestItemsAndEndsWithItsViewer(t *testing.T) {
	c, produced := newConsole(t), make(chan struct{})
	var shown []int
	var ended error
	cmd := flows.Follow(c, &dialog.Viewer{}, 2, func(ctx context.Context, _ session.Engine, put func(int)) error {
		for i := range 5 {
			put(i)
		}
		close(produced)
		<-ctx.Done()
		return ctx.Err()
	}, func(items []int) { shown = append(shown, items...) }, func(err error) { ended = err })
	<-produced
	c.Press("esc")
	if c.Run(cmd); !slices.Equal(shown, []int{3, 4}) || !errors.Is(ended, context.Canceled) {
		t.Errorf("showed %v and ended with %v", shown, ended)
	}
}

func TestCopiedTextIsInert(t *testing.T) {
	c := newConsole(t)
	flows.Copy(c, "a\n\x1b[2J\n")
	fixture.WantText(t, c.Clipboard+c.Screen(), "a\n\\x1b[2J\n", "Copied 2 lines.")
}
