package apps

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func pane(apps ...*engine.App) *Model {
	m := New()
	m.Show(&engine.Snapshot{Apps: apps})
	return m
}

func names(rows ...Row) string {
	var all []string
	for _, row := range rows {
		if row.Resource != nil {
			all = append(all, row.Resource.ID.Kind)
		} else {
			all = append(all, row.App.ID.Name)
		}
	}
	return strings.Join(all, " ")
}

func TestFilters(t *testing.T) {
	for filter, want := range map[string]string{
		"":                          "billing payments metrics shop",
		"PAY":                       "payments",
		"storegateway":              "metrics StatefulSet Service",
		"storegateway service":      "metrics Service",
		"!storegateway":             "billing payments metrics shop",
		"status:out":                "payments metrics",
		"status:paused":             "metrics",
		"status:conflict":           "payments Deployment",
		"status:problem !billing":   "payments metrics",
		"label:team":                "payments",
		"label:team=mon":            "",
		"manager:kubectl-patch":     "metrics StatefulSet",
		"!manager:kubectl":          "billing payments shop",
		"ns:shop !status:outofsync": "billing shop",
		"cluster:staging":           "",
		"status:":                   "billing payments metrics shop",
	} {
		m := pane(fixture.Incident().Snapshot().Apps...)
		if m.SetQuery(filter); names(m.list.Items()...) != want {
			t.Errorf("%q shows %q, want %q", filter, names(m.list.Items()...), want)
		}
	}
}

func TestActions(t *testing.T) {
	const all = "billing payments metrics shop"
	for actions, want := range map[string]struct{ rows, selected, marked string }{
		"sort":                          {"billing metrics payments shop", "billing", ""},
		"down open":                     {"billing payments Deployment Service metrics shop", "payments", ""},
		"down right down left":          {all, "payments", ""},
		"fold-all fold-all":             {all, "billing", ""},
		"bottom next-problem":           {all, "billing", ""},
		"down down next-problem":        {all, "billing", ""},
		"mark mark up mark":             {all, "metrics", "billing"},
		"down right down mark left":     {all, "payments", "Deployment"},
		"mark mark-all":                 {all, "payments", "billing metrics payments shop"},
		"mark mark-all mark-all bottom": {all, "shop", ""},
	} {
		m := pane(fixture.Incident().Snapshot().Apps...)
		for action := range strings.FieldsSeq(actions) {
			m.Do(keymap.Action(action))
		}
		if rows, selected, marked := names(m.list.Items()...), names(m.Selected()), names(m.Marked()...); rows != want.rows || selected != want.selected || marked != want.marked {
			t.Errorf("%s: rows %q, selected %q, marked %q; want %+v", actions, rows, selected, marked, want)
		}
	}
}

func TestTheCursorAndMarksAcrossSnapshots(t *testing.T) {
	replaced := fixture.Drifted("cart")
	replaced.Resources[0].UID = "another"
	for name, c := range map[string]struct {
		next             *engine.App
		selected, marked string
	}{
		"the same object":             {fixture.Drifted("cart"), "Deployment", "Deployment"},
		"a new object of that name":   {replaced, "Deployment", ""},
		"a neighbour takes its place": {fixture.App("cart", fixture.Object("Service", "cart")), "cart", ""},
	} {
		m := pane(fixture.Drifted("cart"))
		m.Do(keymap.Down)
		m.Do(keymap.Mark)
		m.Show(&engine.Snapshot{Apps: []*engine.App{c.next}})
		if selected, marked := names(m.Selected()), names(m.Marked()...); selected != c.selected || marked != c.marked {
			t.Errorf("%s: selected %q and marked %q", name, selected, marked)
		}
	}
}

func TestTheCursorStaysOnTheWorstAppUntilItIsAnchored(t *testing.T) {
	for anchor, want := range map[bool]string{false: "worse", true: "fine"} {
		m := New()
		if m.Show(&engine.Snapshot{Loading: true, Apps: []*engine.App{fixture.App("fine")}}); anchor {
			m.Anchor()
		}
		if m.Show(&engine.Snapshot{Apps: []*engine.App{fixture.App("fine"), fixture.Drifted("worse")}}); names(m.Selected()) != want {
			t.Errorf("with anchor %t, the cursor is on %s", anchor, names(m.Selected()))
		}
	}
}

func TestView(t *testing.T) {
	with := func(change func(*engine.App)) engine.Snapshot {
		other := fixture.App("cart")
		change(other)
		return engine.Snapshot{Apps: []*engine.App{fixture.App("cart"), other}}
	}
	for want, snapshot := range map[string]engine.Snapshot{
		"Looking for apps":            {Loading: true},
		"No apps in this cluster":     {},
		"No apps could be read":       {Clusters: []engine.Cluster{{Problem: &engine.Problem{}}}},
		"cart test Synced":            with(func(a *engine.App) { a.ID.Namespace = "test" }),
		"cart @dev Synced":            with(func(a *engine.App) { a.ID.Context = "dev" }),
		"paused overdue · Degraded":   with(func(a *engine.App) { a.Pause, a.Health = &engine.Hold{Overdue: true}, engine.Degraded }),
		"✗ cart shop Synced network":  with(func(a *engine.App) { a.Phases.Read.Problem = fault.New(fault.Read, fault.Network, "", "down") }),
		"○ cart shop Unknown loading": with(func(a *engine.App) { a.Settled, a.Sync = false, engine.SyncUnknown }),
		"● cart shop Synced orphaned": with(func(a *engine.App) { a.Orphaned = true }),
	} {
		m := New()
		m.Show(&snapshot)
		fixture.WantText(t, fixture.BoxText(m.View(fixture.Frame(70, 10))), want)
	}
	m := pane(fixture.App("cart"))
	m.SetQuery("colour:")
	fixture.WantText(t, fixture.BoxText(m.View(fixture.Frame(70, 10))), `no filter "colour:"`)
}
