// Package flowtest runs flows without a terminal or a root model. Only tests may import it.
package flowtest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/notices"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// Console is a flows.Console that records what a flow does. It runs each command to its end before it goes on.
type Console struct {
	// Current is what State returns. A test may change it.
	Current flows.State
	Marks   []flows.Target
	// Env is the environment that flows see.
	Env map[string]string

	Clipboard string
	// Connected are the options of each call of Connect.
	Connected []engine.Options
	// Quit turns true when a flow ends the program.
	Quit bool

	commands flows.Commands
	dialogs  dialog.Stack
	notices  *notices.Log
}

// New makes a console of 80 columns on the context prod-eu.
func New(t testing.TB, e session.Engine, commands flows.Commands) *Console {
	c := &Console{commands: commands, notices: notices.New(func() time.Time { return fixture.Now })}
	options := engine.Options{Overrides: &clientcmd.ConfigOverrides{CurrentContext: "prod-eu"}}
	c.Current = flows.State{
		Session: &session.Session{Ctx: t.Context(), Engine: e, Options: options}, Snapshot: e.Snapshot(), Settings: &config.Config{},
		Launch: options, Getenv: func(name string) string { return c.Env[name] }, Now: fixture.Now, Width: 80,
	}
	return c
}

// On selects an app, its first object and that object's first differing field, as far as it has them.
func On(app *engine.App) flows.Selection {
	at := flows.Selection{App: app}
	if len(app.Resources) > 0 {
		if at.Object = app.Resources[0]; len(at.Object.Fields) > 0 {
			at.Field = &at.Object.Fields[0]
			at.Path, at.Value = at.Field.Path, at.Field.Live
		}
	}
	return at
}

// Do runs an action, and then presses keys in its dialogs.
func (c *Console) Do(action keymap.Action, at flows.Selection, keys ...string) {
	c.Run(c.commands.Run(c, action, at))
	c.Press(keys...)
}

// Press gives keys to the top dialog, which must be there. A name that is no key is typed as text.
func (c *Console) Press(keys ...string) {
	for _, name := range keys {
		c.Run(c.Key(name))
	}
}

// Key gives one key to the top dialog, and returns the background work without running it.
func (c *Console) Key(name string) tea.Cmd {
	key := fixture.Key(name)
	return c.dialogs.Key(key, keymap.Default().Action(key.String()))
}

// Run runs a command, and all that follow from it.
func (c *Console) Run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	switch msg := cmd().(type) {
	case tea.BatchMsg:
		for _, each := range msg {
			c.Run(each)
		}
	case flows.Callback:
		c.Run(msg())
	case tea.QuitMsg:
		c.Quit = true
	}
}

// Screen is the text of the top dialog, followed by every notice.
func (c *Console) Screen() string {
	var rows []string
	if top := c.dialogs.Top(); top != nil {
		rows = append(rows, fixture.BoxText(top.View(fixture.Frame(160, 60))))
	}
	for _, notice := range c.notices.All() {
		rows = append(rows, notice.Glyph+" "+notice.Text)
	}
	return strings.Join(rows, "\n")
}

func (c *Console) State() flows.State       { return c.Current }
func (c *Console) Dialogs() *dialog.Stack   { return &c.dialogs }
func (c *Console) Notices() *notices.Log    { return c.notices }
func (c *Console) Commands() flows.Commands { return c.commands }
func (c *Console) Marked() []flows.Target   { return slices.Clone(c.Marks) }
func (c *Console) ClearMarks()              { c.Marks = nil }

func (c *Console) Exec(program *exec.Cmd, done func(error) tea.Cmd) tea.Cmd {
	return done(program.Run())
}

func (c *Console) SetClipboard(text string) tea.Cmd {
	c.Clipboard = text
	return nil
}

func (c *Console) Connect(options engine.Options) tea.Cmd {
	c.Connected = append(c.Connected, options)
	return nil
}
