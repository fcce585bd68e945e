package flows_test

import (
	"fmt"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestAKeyActsOnWhatTheRowStandsFor(t *testing.T) {
	cart, hidden := fixture.Drifted("cart"), fixture.App("hidden")
	cart.Destination = "us"
	source := engine.ObjectID{Group: "source.toolkit.fluxcd.io", Kind: "GitRepository", Namespace: "flux-system", Name: "git"}
	cart.Upstream = &engine.Node{ID: source}
	pod := flows.Ref{App: cart.ID, Object: engine.ObjectID{Kind: "Pod", Namespace: "shop", Name: "cart-1"}}
	own, node := flows.Ref{App: cart.ID, Object: cart.Resources[0].ID}, flows.Ref{Context: "us", Object: engine.ObjectID{Kind: "Node", Name: "n1"}}
	tell := flows.When(func(c flows.Console, at flows.Selection) tea.Cmd {
		var apps []string
		for _, target := range flows.Targets(c, at) {
			apps = append(apps, target.App.ID.Name)
		}
		return c.Notices().Tell(fmt.Sprint("ran on ", at.Ref().Object.Name, apps, " in ", c.State().ContextAt(at)))
	})
	commands := flows.Commands{keymap.Logs: tell, keymap.LiveYAML: tell, keymap.Sync: tell, keymap.SyncObject: tell, keymap.Zoom: tell}
	for name, c := range map[string]struct {
		ref  flows.Ref
		key  string
		want []string
	}{
		"a Pod on a spoke":                {pod, "l", []string{"l logs y yaml", "ran on cart-1[cart] in us", "!describe"}},
		"an object of no app":             {node, "y", []string{"ran on n1[] in us", "!l logs"}},
		"a source stays on the hub":       {flows.Ref{App: cart.ID, Object: source}, "y", []string{"ran on git[] in prod-eu"}},
		"and so does what is found there": {flows.Ref{App: cart.ID, Context: "prod-eu", Object: own.Object}, "y", []string{"ran on cart[] in prod-eu"}},
		"an app's row, without marks":     {flows.Ref{App: cart.ID}, "s", []string{"ran on [cart] in us"}},
		"the app's own object":            {own, "S", []string{"ran on cart[cart]"}},
		"no sync of an app from a row":    {own, "s", []string{"Cannot sync: that acts on all of cart, and this row is Deployment/cart"}},
		"no sync of a Pod":                {pod, "S", []string{"Pod/cart-1 is not in the source of cart"}},
		"no sync without an app":          {node, "s", []string{"Node/n1 belongs to no app"}},
		"no logs without Pods":            {node, "l", []string{"Node/n1 has no Pods"}},
		"nothing reaches a hidden pane":   {pod, "z", []string{"close this view first", "!ran on"}},
	} {
		t.Run(name, func(t *testing.T) {
			console := flowtest.New(t, fixture.NewEngine(cart, hidden), commands)
			console.Marks = []flows.Target{{App: hidden}}
			viewer := &dialog.Viewer{}
			viewer.Set([]dialog.Row{{Text: "row", Subject: flows.About(console, c.ref)}}, nil)
			flows.OpenViewer(console, viewer)
			console.Press(c.key)
			fixture.WantText(t, console.Screen(), c.want...)
		})
	}
}
