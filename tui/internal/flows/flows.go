// Package flows is what a flow may use. A flow is what an action does after its key:
// it asks questions in dialogs, calls the engine in the background, and reports the
// result. The flows themselves are in the packages below this one, by job.
//
// A flow reaches the console only through Console. It must not know the root model or
// the layout, and it must not block: slow work goes through Load or Stream.
package flows

import (
	"os"
	"os/exec"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/notices"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// Console is what the root model offers to a flow. Call its methods only from the program's Update.
type Console interface {
	// State is the state at this moment. Call it again in a callback, since it may have changed.
	State() State
	Dialogs() *dialog.Stack
	Notices() *notices.Log
	// Commands are all that the console has, the user's own included.
	Commands() Commands
	// Marked gives the apps and objects that the user has marked, grouped by app.
	Marked() []Target
	ClearMarks()
	// Exec gives the terminal to a program, and calls done when that has ended.
	Exec(program *exec.Cmd, done func(error) tea.Cmd) tea.Cmd
	// Lend is Exec for code of this process. The console stands still until use returns.
	Lend(use func(in, out *os.File) error, done func(error) tea.Cmd) tea.Cmd
	// SetClipboard puts text on the clipboard as it is. A flow calls Copy instead.
	SetClipboard(text string) tea.Cmd
	// Connect closes every dialog and replaces the engine.
	Connect(engine.Options) tea.Cmd
}

// State is what a flow may read.
type State struct {
	// Session is nil while an engine is starting. No app is shown or selected then.
	Session  *session.Session
	Snapshot *engine.Snapshot
	// Diagnosis is nil until the engine has said what is broken.
	Diagnosis *describe.Diagnosis
	// App is the app under the cursor, or nil.
	App      *engine.App
	Settings *config.Config
	// Launch are the options that the console was started with, whatever context it shows now.
	Launch engine.Options
	Getenv func(string) string
	Now    time.Time
	// Width is the terminal's.
	Width int
}

// Key is the key that the user presses for an action.
func (s State) Key(action keymap.Action) string { return s.Settings.Keymap().Key(action) }

// ContextOf is an app's context. Without an app it is the connected context.
func (s State) ContextOf(app *engine.App) string {
	if app != nil {
		return app.ID.Context
	}
	if len(s.Snapshot.Clusters) > 0 {
		return s.Snapshot.Clusters[0].Context
	}
	return ""
}

// DestinationOf is the context that has an app's objects. If none that is open has them, it is ContextOf.
func (s State) DestinationOf(app *engine.App) string {
	if app != nil && app.Destination != "" {
		return app.Destination
	}
	return s.ContextOf(app)
}

// ContextAt is the context that has the selected object, or the selected app's objects.
func (s State) ContextAt(at Selection) string {
	if at.App == nil && at.Context != "" {
		return at.Context
	}
	return s.DestinationOf(at.App)
}

// Cluster is the state of a context's connection. It is blank for a context that is not open.
func (s State) Cluster(context string) engine.Cluster {
	for _, cluster := range s.Snapshot.Clusters {
		if cluster.Context == context {
			return cluster
		}
	}
	return engine.Cluster{Context: context}
}

// Kubeconfig is the file that --kubeconfig named, or "".
func (s State) Kubeconfig() string {
	if s.Launch.Rules != nil {
		return s.Launch.Rules.ExplicitPath
	}
	return ""
}

// Selection is what the cursor is on at one moment. A flow keeps the selection that
// it started with, so a row that moves meanwhile cannot change its target.
type Selection struct {
	// App is nil for an object of no app. Context is then the one that has the object; see State.ContextAt.
	App     *engine.App
	Context string
	// InViewer is set for a viewer's row. The panes and their marks are hidden then, and no action may reach them.
	InViewer bool
	// Object is the one that Owners shows, or that of the row. One that is not the app's own, such as a Pod, has only
	// its ID, and its UID if that is known.
	Object *engine.Resource
	// OnAppRow is set while the focus is on the app's own row. Object is then only a default.
	OnAppRow bool
	// Path and Value are those of the field under the cursor, in Diff or in Owners.
	Path  string
	Value any // unstructured
	// Field is set if that field differs from the source.
	Field *engine.Field
	// Manager is set on a manager's row in Owners.
	Manager string
	// Finding is set while the cursor of Diff is on one.
	Finding *engine.Finding
}

// AppID is what the engine takes for the selection's app. Without an app it names only the context.
func (at Selection) AppID() engine.AppID {
	if at.App == nil {
		return engine.AppID{Context: at.Context}
	}
	return at.App.ID
}

// Ref names the selected object, or the app while the cursor is on its row.
func (at Selection) Ref() Ref {
	ref := Ref{App: at.AppID()}
	if at.Object != nil && !at.OnAppRow {
		ref.Object, ref.UID = at.Object.ID, at.Object.UID
	}
	return ref
}

// Target is an app to act on or, if Object is set, one of its objects.
type Target struct {
	App    *engine.App
	Object *engine.Resource
}

// ObjectTarget is the selected object as a target.
func (at Selection) ObjectTarget() Target { return Target{at.App, at.Object} }

// Targets are the marked apps and objects, or else the selected app.
func Targets(c Console, at Selection) []Target {
	if marked := markedAt(c, at); len(marked) > 0 || at.App == nil {
		return marked
	}
	return []Target{{App: at.App}}
}

// markedAt is empty in a viewer, which hides the marks.
func markedAt(c Console, at Selection) []Target {
	if at.InViewer {
		return nil
	}
	return c.Marked()
}

// Copy puts text on the clipboard and says so. Control characters are escaped, since it may be pasted into a terminal.
func Copy(c Console, content string) tea.Cmd {
	content = text.Inert(content)
	c.Notices().Tell("Copied " + text.Count(strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1, "line") + ".")
	return c.SetClipboard(content)
}
