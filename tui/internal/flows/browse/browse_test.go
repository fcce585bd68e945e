package browse

import (
	"context"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/flows/help"
)

// listing is an engine with a few kinds. Each list has one Node, and repeats what was asked.
type listing struct{ *fixture.Engine }

func (listing) Kinds(string) []engine.KindNames {
	return []engine.KindNames{
		{Kind: "Pod", Plural: "pods", Aliases: []string{"pod", "po"}, Namespaced: true},
		{Kind: "Event", Plural: "events", Aliases: []string{"event"}, Namespaced: true},
		{Kind: "Certificate", Group: "cert-manager.io", Plural: "certificates", Aliases: []string{"certificate"}},
	}
}

func (listing) WatchObjects(_ context.Context, query engine.ObjectQuery, see func(*engine.ObjectList, error)) {
	see(&engine.ObjectList{
		Plural: query.Kind, Namespace: query.Namespace, Narrowed: query.Node != "", Columns: []engine.ListColumn{{Name: "Name"}},
		Objects: []engine.ListedObject{{ID: engine.ObjectID{Kind: "Node", Name: "n1"}, Cells: []string{"n1"}}},
	}, nil)
}

func TestThePaletteTakesAKind(t *testing.T) {
	for typed, want := range map[string]string{
		"po|enter":                           "pods|1 object|prod-eu|NAME|n1",
		"Pods kube-system|enter":             "pods in kube-system",
		"pods -n shop|enter":                 "pods in shop",
		"pods all|enter":                     "pods|!pods in",
		"certificates.cert-manager.io|enter": "certificates.cert-manager.io|NAME",
		"certif":                             "certificates.cert-manager.io List each Certificate",
		"events":                             "▌events Show the Events|events List each Event",
		"side by side":                       "▌side by side|!List each",
		"widgets.v1.example.com|enter":       "widgets.v1.example.com|NAME",
		"po|enter|enter":                     "pods on n1|you may not list all namespaces",
		"po|enter|/|zzz":                     "Nothing matches",
	} {
		t.Run(typed, func(t *testing.T) {
			c := flowtest.New(t, listing{fixture.NewEngine()}, nil)
			var actions []help.Action
			for _, binding := range keymap.Default().Bindings() {
				actions = append(actions, help.Action{Binding: binding})
			}
			help.Palette(c, actions, Kinds(c, flows.Selection{}))
			c.Press(strings.Split(typed, "|")...)
			fixture.WantText(t, c.Screen(), strings.Split(want, "|")...)
		})
	}
}

func TestOneLongNameDoesNotPushEveryStatusOffTheScreen(t *testing.T) {
	long := strings.Repeat("x", 60)
	header, lines := layOut(&engine.ObjectList{
		Columns: []engine.ListColumn{{Name: "Name"}, {Name: "Node", Wide: true}, {Name: "Status"}},
		Objects: []engine.ListedObject{{Cells: []string{"web", "n1", "Running"}, App: engine.AppID{Name: "shop"}}, {Cells: []string{long, "n1", "Error"}}},
	}, map[engine.AppID]string{{Name: "shop"}: "shop"}, 40)
	if strings.Join(strings.Fields(header), " ") != "NAME STATUS APP NODE" || strings.Index(header, "STATUS") != strings.Index(lines[0], "Running") ||
		!strings.HasSuffix(lines[0][:40], "Running") || !strings.HasPrefix(lines[1], long+"  Error") {
		t.Errorf("the table is:\n%s\n%s", header, strings.Join(lines, "\n"))
	}
}
