// Package inspect holds the flows that show something in a viewer: YAML, history, ignore
// rules, the tree, Events, logs, the timeline and earlier messages. They only read.
// A row that offers a write must hand it to package write.
package inspect

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/browse"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Commands gives the commands of this package.
func Commands() flows.Commands {
	return flows.Commands{
		keymap.LiveYAML:    flows.When(showYAML(true), flows.AnObject),
		keymap.DesiredYAML: flows.When(showYAML(false), flows.AnObject),
		keymap.History:     flows.When(showHistory, flows.AnApp),
		keymap.Values:      flows.When(showNewestValues, flows.AnApp),
		keymap.Timeline:    flows.When(showTimeline, flows.AnApp),
		keymap.Tree:        flows.When(treeOrPods, flows.AnAppOrObject),
		keymap.Events:      flows.When(onSubject(showEvents), flows.AnAppOrObject),
		keymap.Logs:        flows.When(onSubject(showLogs), flows.AnAppOrObject),
		keymap.Rules:       flows.When(showRules, flows.AnApp),
		keymap.Messages:    flows.When(showMessages),
	}
}

// subject is an object to look at or, without one, a whole app. For an object of no app, app names only the context.
type subject struct {
	app    engine.AppID
	object engine.ObjectID
}

func (s subject) String() string {
	if s.object.Name == "" {
		return s.app.Name
	}
	return s.object.Kind + "/" + s.object.Name
}

// onSubject shows the whole app while the cursor is on the app's row, and else the selected object.
func onSubject(show func(flows.Console, subject) tea.Cmd) flows.Handler {
	return func(c flows.Console, at flows.Selection) tea.Cmd {
		return show(c, subject{at.AppID(), at.Ref().Object})
	}
}

// treeOrPods goes from a Node to the Pods that run on it, since it does not own them.
func treeOrPods(c flows.Console, at flows.Selection) tea.Cmd {
	if at.Ref().Object.Is("", "Node") {
		return browse.PodsOn(c, at)
	}
	return onSubject(showTree)(c, at)
}

func showYAML(live bool) flows.Handler {
	return func(c flows.Console, at flows.Selection) tea.Cmd {
		side, other := "Live", dialog.Choice{Action: keymap.DesiredYAML, Label: "desired", Closes: true}
		if !live {
			side, other.Action, other.Label = "Desired", keymap.LiveYAML, "live"
		}
		other.Run = func() tea.Cmd { return showYAML(!live)(c, at) }
		viewer := &dialog.Viewer{
			Title: side + " " + at.Object.ID.String(), Syntax: ui.YAML,
			Subject: flows.About(c, flows.Ref{App: at.AppID(), Object: at.Object.ID, UID: at.Object.UID}),
		}
		if c.Commands().Refusal(c, other.Action, at) == "" {
			viewer.Do = []dialog.Choice{other}
		}
		return flows.Browse(c, viewer,
			func(ctx context.Context, e session.Engine) (string, error) {
				return e.Manifest(ctx, at.AppID(), at.Object.ID, live)
			},
			func(manifest string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(manifest) })
	}
}
