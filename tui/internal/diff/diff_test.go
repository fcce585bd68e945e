package diff

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func pane(app *engine.App) *Model {
	m := New(nil)
	m.Show(Subject{App: app}, 120, fixture.Now)
	return m
}

func (m *Model) text() string { return fixture.BoxText(m.View(fixture.Frame(120, 80))) }

func withFields(fields ...engine.Field) *engine.App {
	return fixture.App("cart", fixture.Object("ConfigMap", "settings", fields...), fixture.Object("Service", "fine"))
}

func TestWhatIsShown(t *testing.T) {
	changed := func(change func(*engine.App)) *engine.App {
		app := withFields()
		change(app)
		return app
	}
	same := strings.Repeat("same\n", 10)
	long := withFields(fixture.Field("data text", same+"old\n", same+"new\n", engine.FateChange))
	denied := fault.New(fault.Apply, fault.Admission, "", "denied")
	for name, c := range map[string]struct {
		app     *engine.App
		actions string
		// want are texts with "|" between them.
		want string
	}{
		"no app":                       {nil, "", "No app is selected"},
		"a match":                      {withFields(), "", "✓ The cluster matches the source: 2 objects|!Service/fine"},
		"not compared yet":             {changed(func(a *engine.App) { a.Sync, a.Settled = engine.SyncUnknown, false }), "", "Comparing the source|!✓"},
		"a wait for the source":        {changed(func(a *engine.App) { a.Phases.Read.Running, a.Activity = true, "waiting for Git" }), "", "waiting for Git|!✓"},
		"not comparable":               {changed(func(a *engine.App) { a.Sync = engine.SyncUnknown }), "", "No comparison is possible|!✓"},
		"paused and matching":          {changed(func(a *engine.App) { a.Pause = &engine.Hold{By: "ops"} }), "", "Paused by ops|resuming is safe"},
		"a rollback that is asked for": {changed(func(a *engine.App) { a.Pause = &engine.Hold{Reason: "rolled back to 9baafed", Since: fixture.Now} }), "", "Paused|!resuming is safe"},
		"a sync that is under way":     {changed(func(a *engine.App) { a.Pause, a.Phases.Apply.Running = &engine.Hold{}, true }), "", "Paused|!resuming is safe"},
		"a rollback that the source has followed": {changed(func(a *engine.App) {
			a.Pause, a.LastAttemptedRevision = &engine.Hold{Reason: "rolled back to 9baafed", Since: fixture.Now}, "9baafed"
		}), "", "resuming is safe"},
		"a stale source is no proof": {changed(func(a *engine.App) { a.Pause, a.SourceStale = &engine.Hold{}, true }), "", "The source is stale|!resuming is safe"},
		"an object's problem, once": {changed(func(a *engine.App) {
			a.Phases.Apply.Problem, a.Resources[0].Problem, a.Sync = denied, denied, engine.OutOfSync
		}), "fold-all", "ConfigMap/settings|!denied"},
		"a hand edit":             {fixture.Drifted("cart"), "", "spec.replicas ↺ self-heal reverts it|- live 5 kubectl-scale, 1m ago|+ source 2 base/deployment.yaml"},
		"side by side":            {fixture.Drifted("cart"), "side-by-side", "- 5 │ + 2"},
		"what stays has no minus": {withFields(fixture.Field("data a", "x", nil, engine.FateStay)), "", "live x|!- live|!+ source"},
		"an absent value":         {withFields(fixture.Field("data a", nil, "x", engine.FateChange)), "", "- live (not set)|+ source x"},
		"long text is folded":     {long, "", "8 unchanged lines|- old|+ new"},
		"or shown whole":          {long, "whole-text", "- old|!unchanged"},
		"a folded object":         {long, "left", "▸ 1 field|!data.text"},
		"decisions come first": {withFields(fixture.Field("ignored", 1, 2, engine.FateIgnored), fixture.Field("changed", 1, 2, engine.FateChange),
			fixture.Field("reverted", 1, 2, engine.FateRevert), fixture.Field("contested", 1, 2, engine.FateConflict)), "", "contested|reverted|changed|ignored"},
	} {
		t.Run(name, func(t *testing.T) {
			m := pane(c.app)
			for action := range strings.FieldsSeq(c.actions) {
				m.Do(keymap.Action(action))
			}
			fixture.WantText(t, m.text(), strings.Split(c.want, "|")...)
		})
	}
}

func TestResumingABrokenAppIsNotCalledSafe(t *testing.T) {
	app := withFields()
	app.Pause = &engine.Hold{By: "ops"}
	fixture.WantText(t, fixture.Text(banners(app, nil, nil, true, fixture.Now, 80)...), "Paused by ops", "!safe")
}

func TestAPreviewNamesNoFile(t *testing.T) {
	lines := Preview(fixture.Drifted("cart").Resources, func(*engine.Field) ui.Line { return nil }, true, fixture.Now, 120)
	fixture.WantText(t, fixture.Text(lines...), "+ source 2", "!deployment.yaml")
}

func TestTheCursor(t *testing.T) {
	field := func(name string) engine.Field { return fixture.Field(name, name+"-live", 2, engine.FateRevert) }
	failing := withFields(field("a"))
	failing.ID.Name, failing.Phases.Read.Problem = "failing", fault.New(fault.Read, fault.Network, "", "down")
	show := func(m *Model, app *engine.App) { m.Show(Subject{App: app}, 120, fixture.Now) }
	for name, c := range map[string]struct {
		do   func(*Model)
		want string
	}{
		"starts on the first field":      {func(*Model) {}, ".b"},
		"moves by fields":                {func(m *Model) { m.Do(keymap.Down) }, ".c"},
		"follows its field once moved":   {func(m *Model) { m.Do(keymap.Down); show(m, withFields(field("a"), field("b"), field("c"))) }, ".c"},
		"until then stays on the first":  {func(m *Model) { show(m, withFields(field("a"), field("b"))) }, ".a"},
		"finds a live value":             {func(m *Model) { m.SetQuery("C-LIVE") }, ".c"},
		"starts on an app's error first": {func(m *Model) { show(m, failing) }, ""},
	} {
		m, got := pane(withFields(field("b"), field("c"))), ""
		c.do(m)
		if _, field := m.Selected(); field != nil {
			got = field.Path
		}
		if got != c.want {
			t.Errorf("%s: it is on %q, want %q", name, got, c.want)
		}
	}
}

func TestOriginsAreLoadedOneAtATimeAndOnlyForTheSourcesFields(t *testing.T) {
	m := pane(withFields(fixture.Field("a", 1, 2, engine.FateChange), fixture.Field("b", 1, 2, engine.FateChange), fixture.Field("c", 1, nil, engine.FateStay)))
	m.Do(keymap.Down)
	var asked []string
	for request, wanted := m.NextOrigin(); wanted; request, wanted = m.NextOrigin() {
		if _, second := m.NextOrigin(); second {
			t.Fatal("two loads run at once")
		}
		asked = append(asked, request.Path)
		m.LoadedOrigin(request, engine.Origin{File: "values.yaml", Line: 12})
	}
	if !slices.Equal(asked, []string{".b", ".a"}) {
		t.Errorf("asked for %q", asked)
	}
	fixture.WantText(t, m.text(), "+ source 2 values.yaml:12")
}

func TestAnUnhealthyObjectNamesItsFirstBadPods(t *testing.T) {
	app := withFields()
	object := app.Resources[0]
	object.Health = engine.Degraded
	tree := &engine.Node{ID: object.ID, Children: []*engine.Node{{ID: engine.ObjectID{Kind: "Pod", Name: "well"}, Health: engine.Healthy}}}
	for i := range 5 {
		tree.Children = append(tree.Children, &engine.Node{ID: engine.ObjectID{Kind: "Pod", Name: strconv.Itoa(i)}, Health: engine.Degraded, Reason: "OOMKilled"})
	}
	m := New(nil)
	m.Show(Subject{App: app, Tree: tree}, 120, fixture.Now)
	fixture.WantText(t, m.text(), "Pod/0 OOMKilled", "Pod/2", "and 2 more", "!Pod/3", "!Pod/well")
}
