// Package pods holds the flows for which one would otherwise leave for kubectl: describe, usage, a shell and port-forwards.
// It must not open a shell or a port-forward in a guarded context before the user has typed that context's name.
package pods

import (
	"context"
	"errors"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// Commands gives the commands of this package.
func Commands() flows.Commands {
	return flows.Commands{
		keymap.Describe: flows.When(showDescription, flows.AnObject),
		keymap.Usage:    flows.When(showUsage, flows.AnAppOrObject, measurable),
		keymap.Shell:    flows.When(chooseContainer, enterable),
		keymap.Forward:  flows.When(showForwards, flows.Connected, forwardsOrEnterable),
	}
}

// nameOf names a row's object, or else its app.
func nameOf(ref flows.Ref) string {
	if ref.Object.Kind == "" {
		return ref.App.Name
	}
	return shortName(ref.Object)
}

func shortName(id engine.ObjectID) string { return id.Kind + "/" + id.Name }

// hasPods needs an app, a Service, or an object of a kind that may run Pods.
func hasPods(_ flows.Console, at flows.Selection) string {
	id := at.Ref().Object
	return flows.Unless(id.Kind == "" || id.Is("", "Service") || id.Namespace != "" && flows.MayHavePods(id), shortName(id)+" runs no Pods")
}

func measurable(c flows.Console, at flows.Selection) string {
	if id := at.Ref().Object; id.Is("", "Node") || id.Is("", "Namespace") {
		return ""
	}
	return hasPods(c, at)
}

// enterable needs Pods in a context that is not read-only.
func enterable(c flows.Console, at flows.Selection) string {
	for _, need := range []flows.Need{flows.AnAppOrObject, flows.ObjectsWritable, hasPods} {
		if reason := need(c, at); reason != "" {
			return reason
		}
	}
	return ""
}

// guarded calls proceed at once or, in a context with the setting confirm, when the user has typed its name.
func guarded(c flows.Console, kubeContext, title string, proceed func() tea.Cmd) tea.Cmd {
	if !c.State().Settings.Context(kubeContext).Confirm {
		return proceed()
	}
	return c.Dialogs().Open(&dialog.Form{
		Title:  title,
		Fields: []dialog.Field{{Label: "Context", Help: "Type " + kubeContext + " to go on in it."}},
		Submit: func(typed []string) (tea.Cmd, error) {
			if typed[0] != kubeContext {
				return nil, errors.New("that is not its name: type " + kubeContext)
			}
			return proceed(), nil
		},
	})
}

func showDescription(c flows.Console, at flows.Selection) tea.Cmd {
	app, object := at.AppID(), at.Object.ID
	viewer := &dialog.Viewer{Title: "Describe " + object.String(), Subject: flows.About(c, flows.Ref{App: app, Object: object, UID: at.Object.UID})}
	return flows.Browse(c, viewer,
		func(ctx context.Context, e session.Engine) (string, error) { return e.Describe(ctx, app, object) },
		func(description string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(description) })
}
