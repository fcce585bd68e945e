// Package browse holds the flows for any object of a cluster, whether or not an app has it: the list of a kind's
// objects, and an object's owners. They only read.
package browse

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Owners shows the selected object's app, its ownerReferences, its field managers, and each field with its owners.
func Owners(c flows.Console, at flows.Selection) tea.Cmd {
	kubeContext, id := c.State().ContextAt(at), at.Object.ID
	viewer := &dialog.Viewer{Title: "Owners of " + id.String(), Filters: true, Subject: flows.About(c, at.Ref())}
	return flows.Browse(c, viewer, func(ctx context.Context, e session.Engine) (*engine.Ownership, error) {
		return e.Owners(ctx, kubeContext, id)
	}, func(ownership *engine.Ownership, _ func() tea.Cmd) []dialog.Row { return ownerRows(c, at, ownership) })
}

func ownerRows(c flows.Console, at flows.Selection, ownership *engine.Ownership) (rows []dialog.Row) {
	state := c.State()
	fact := func(label string, value ui.Line, about dialog.Subject) {
		rows = append(rows, dialog.Row{Line: ui.Text(themes.Muted, label).Pad(15).Join(value), Subject: about})
	}
	// The object's own row comes first, so that a key acts on it until the cursor is moved.
	fact("object", describe.Object(ownership.Object), flows.About(c, at.Ref()))
	switch {
	case at.App == nil:
		fact("app", ui.Text(themes.Text, "none of those in this console"), nil)
	case !at.App.Managed():
		fact("app", ui.Text(themes.Text, "none; it is among the workloads of no app in "+at.App.ID.Namespace), nil)
	default:
		app := ui.Text(themes.Strong, at.App.ID.String()).Add(themes.Muted, "  "+string(at.App.Driver))
		fact("app", app, flows.About(c, flows.Ref{App: at.App.ID}))
	}
	for _, reference := range ownership.References {
		label := "owned by"
		if reference.Controller {
			label = "controlled by"
		}
		group := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).Group
		id := engine.ObjectID{Group: group, Kind: reference.Kind, Namespace: ownership.Object.Namespace, Name: reference.Name}
		if id.Is("", "Node") {
			id.Namespace = ""
		}
		fact(label, describe.Object(id), flows.About(c, flows.Ref{App: at.AppID(), Object: id}))
	}
	for _, manager := range ownership.Managers {
		fact("manager", describe.Owner(manager, state.Now), nil)
	}
	rows = append(rows, dialog.Row{Follows: true})
	column := max(state.Width-32, state.Width/2)
	for _, field := range ownership.Fields {
		var owners ui.Line
		for _, owner := range field.Owners {
			owners = ui.Separated(owners, describe.Writer(owner))
		}
		if owners == nil {
			owners = ui.Text(themes.Muted, "unowned")
		}
		value := ui.Text(themes.Muted, field.Path+": ").Add(themes.Text, describe.OneLine(field.Value))
		rows = append(rows, dialog.Row{Line: value.Fit(column).Join(ui.Spaces(2), owners), Text: value.Join(ui.Spaces(2), owners).String()})
	}
	return rows
}
