package flows

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// Ref names what a viewer's row stands for: an object, an app, or an object of an app. Any part may be zero.
type Ref struct {
	App engine.AppID
	// Context has the object. It may be left out for an object that is where its app's objects are.
	Context string
	Object  engine.ObjectID
	// UID, if it is known, keeps a write from reaching another object of the same name.
	UID string
}

// Select gives the selection for a row, with the app and the object as the snapshot has them now.
func (r Ref) Select(state State) Selection {
	at := Selection{App: state.Snapshot.App(r.App), Context: cmp.Or(r.Context, r.App.Context), InViewer: true}
	if r.Object.Kind == "" {
		at.OnAppRow = at.App != nil
		return at
	}
	at.Object = &engine.Resource{ID: r.Object, UID: r.UID}
	if at.App == nil {
		return at
	}
	own, destination := at.App.Resource(r.Object), state.DestinationOf(at.App)
	if r.Context == "" && (own != nil || !staysAtHome(at.App, r.Object)) {
		at.Context = destination
	}
	if at.Context != destination {
		at.App = nil // through the app, the engine would look for the object in the wrong cluster
	} else if own != nil {
		at.Object = own
	}
	return at
}

// staysAtHome reports whether an object is the app's own custom resource, or one that the app hangs on.
func staysAtHome(app *engine.App, id engine.ObjectID) bool {
	return app.Upstream.Find(id) != nil || isCustom(id) && id.Namespace == app.ID.Namespace && id.Name == app.ID.Name
}

func isCustom(id engine.ObjectID) bool {
	return strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io") || strings.HasSuffix(id.Group, "x-k8s.io")
}

// About is the Subject of a row or a viewer. The keys that the viewer does not use run the console's commands on it.
func About(c Console, ref Ref) dialog.Subject { return subject{c, ref} }

type subject struct {
	console Console
	ref     Ref
}

// hinted are the actions that a viewer's border may name for a row, the most useful first.
var hinted = []keymap.Action{
	keymap.Logs, keymap.Describe, keymap.LiveYAML, keymap.Events, keymap.Shell, keymap.Forward, keymap.Patch,
	keymap.FocusOwners, keymap.Usage, keymap.Tree,
}

// Hints implements dialog.Subject.
func (s subject) Hints() (hints []dialog.Choice) {
	all, at := s.console.Commands(), s.ref.Select(s.console.State())
	for _, action := range hinted {
		if all.Refusal(s.console, action, at) == "" {
			hints = append(hints, dialog.Choice{Action: action, Label: all.Label(s.console, action, at)})
		}
	}
	return hints
}

// Do implements dialog.Subject.
func (s subject) Do(action keymap.Action) tea.Cmd {
	all := s.console.Commands()
	if _, known := all[action]; !known {
		return nil
	}
	return all.Run(s.console, action, s.ref.Select(s.console.State()))
}

// The actions by what they act on. One that is in no list acts on the panes, so a viewer refuses it.
var (
	onTheConsole = []keymap.Action{
		keymap.Palette, keymap.Help, keymap.Welcome, keymap.Messages, keymap.Theme, keymap.Login, keymap.Suspend, keymap.Quit,
		keymap.Contexts, keymap.Why, keymap.Changes, keymap.Handover,
	}
	onAnyRow = []keymap.Action{
		keymap.LiveYAML, keymap.Tree, keymap.Events, keymap.Logs, keymap.Describe, keymap.Usage, keymap.Shell, keymap.Forward,
		keymap.Copy, keymap.FocusOwners, keymap.Patch, keymap.Blame,
		// These only read, and name the row's app in their title.
		keymap.History, keymap.Timeline, keymap.Values, keymap.Rules,
	}
	onAnAppsOwnObject = []keymap.Action{keymap.SyncObject, keymap.PauseObject, keymap.DesiredYAML, keymap.Edit, keymap.Playbook}
	onAWholeApp       = []keymap.Action{
		keymap.Sync, keymap.CancelSync, keymap.Pause, keymap.SelfHeal, keymap.Keep, keymap.Adopt, keymap.Remove, keymap.Refresh, keymap.OpenCluster,
	}
)

// fits reports whether an action has a meaning in a viewer, on some row.
func fits(action keymap.Action) bool {
	return isUsers(action) || slices.Contains(slices.Concat(onTheConsole, onAnyRow, onAnAppsOwnObject, onAWholeApp), action)
}

// isUsers reports whether an action runs a custom command.
func isUsers(action keymap.Action) bool {
	return strings.HasPrefix(string(action), string(keymap.Custom("", "").Action))
}

// misfit says why an action does not fit what is selected, or is "".
func (all Commands) misfit(action keymap.Action, at Selection) string {
	if _, known := all[action]; at.InViewer && (!known || !fits(action)) {
		return "it works in the panes, so close this view first"
	}
	if at.Object == nil {
		return ""
	}
	name := at.Object.ID.Kind + "/" + at.Object.ID.Name
	switch own, whole := slices.Contains(onAnAppsOwnObject, action), slices.Contains(onAWholeApp, action); {
	case (own || whole) && at.App == nil:
		return name + " belongs to no app"
	case (own || action == keymap.Ignore || action == keymap.Fix) && at.App != nil && at.App.Resource(at.Object.ID) == nil:
		return name + " is not in the source of " + at.App.ID.Name
	case whole && at.InViewer:
		return "that acts on all of " + at.App.ID.Name + ", and this row is " + name
	case at.InViewer && action == keymap.Logs && !MayHavePods(at.Object.ID):
		return name + " has no Pods"
	}
	return ""
}

// MayHavePods reports whether an object is of a kind that runs Pods. Any custom kind may.
func MayHavePods(id engine.ObjectID) bool {
	return id.Is("", "Pod") || id.Is("", "ReplicationController") || id.Group == "batch" || isCustom(id) ||
		id.Group == "apps" && id.Kind != "ControllerRevision"
}
