package inspect

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

var pod = &engine.Node{ID: engine.ObjectID{Kind: "Pod", Name: "storefront-64d9fbb469-b8zrc"}, UID: "p", Health: engine.Healthy, Reason: "1/1 ready"}

// answering is an engine with something to show in each viewer. Its answers repeat what was asked.
type answering struct{ *fixture.Engine }

func (answering) History(context.Context, engine.AppID) ([]engine.HistoryEntry, error) {
	return []engine.HistoryEntry{{Revision: "v3", Result: "Failed", Detail: "over quota", NoRollback: true}, {Revision: "v2", Result: "Succeeded", Revertible: true}, {Revision: "v1"}, {Revision: "v1"}}, nil
}

func (answering) Compare(context.Context, engine.AppID, string, string) ([]engine.Difference, error) {
	return nil, nil
}

func (answering) Rules(context.Context, engine.AppID) ([]engine.RuleStatus, error) {
	return []engine.RuleStatus{{Source: engine.RuleBuiltIn, Summary: "status"}, {Source: engine.RuleFromRecord, Summary: "replicas", Matches: strings.Fields("a b c d e")}}, nil
}

func (answering) WatchTree(_ context.Context, _ engine.AppID, id engine.ObjectID, see func(*engine.Node, error)) {
	see(&engine.Node{ID: id, Children: []*engine.Node{pod}}, nil)
}

func (answering) WatchTimeline(_ context.Context, _ engine.AppID, see func(*engine.Timeline, error)) {
	see(&engine.Timeline{Moments: []engine.Moment{{Kind: "heal", Text: "reverted", By: "ops"}}, Problem: &engine.Problem{}}, nil)
}

func (answering) Logs(_ context.Context, _ engine.AppID, _ engine.ObjectID, options engine.LogOptions, see func(engine.LogLine)) error {
	see(engine.LogLine{Text: fmt.Sprintf("previous=%t controller=%t", options.Previous, options.Controller)})
	return nil
}

func TestViewers(t *testing.T) {
	cart, stuck := fixture.Drifted("cart"), fixture.Drifted("stuck")
	stuck.Driver, stuck.Loop = engine.DriverFlux, engine.Stuck
	hooked := fixture.Drifted("hooked")
	hooked.Delivery.Hooks = []engine.HookRun{{Object: engine.ObjectID{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}, Failure: &engine.Problem{}}}
	onObject, onApp := flowtest.On(cart), func(app *engine.App) flows.Selection {
		at := flowtest.On(app)
		at.OnAppRow = true
		return at
	}
	for name, c := range map[string]struct {
		action keymap.Action
		at     flows.Selection
		keys   string
		// want are texts with "|" between them.
		want   string
		writes []engine.Action
	}{
		"YAML switches sides":             {keymap.LiveYAML, onObject, "Y", "Desired Deployment/shop/cart|live: false", nil},
		"history shows why a sync failed": {keymap.History, onObject, "", "✗ v3 Failed|over quota|✓ v2 Succeeded", nil},
		"an entry may offer no rollback":  {keymap.History, onObject, "enter", "✗ v3 Failed|compare|!roll back|!revert", nil},
		"and w then says why":             {keymap.History, onObject, "w", "nothing to revert to here", nil},
		"a rollback is previewed":         {keymap.History, onObject, "j enter", "In context prod-eu", []engine.Action{engine.Rollback{App: cart.ID, Revision: "v2"}}},
		"so is a revert":                  {keymap.History, onObject, "j w", "In context prod-eu", []engine.Action{engine.Revert{App: cart.ID, Revision: "v2"}}},
		"compare offers the older first":  {keymap.History, onObject, "j v", "Compare v2 with|1 v1|2 v3|!3 v", nil},
		"compare goes from old to new":    {keymap.History, onObject, "j v 2", "cart from v2 to v3", nil},
		"rules count further matches":     {keymap.Rules, onObject, "", "status|matches nothing now|replicas|and 2 more", nil},
		"a built-in rule stays":           {keymap.Rules, onObject, "ctrl+d", "this is a built-in rule", nil},
		"a stored rule can go":            {keymap.Rules, onObject, "j ctrl+d", "In context", []engine.Action{engine.RemoveRule{App: cart.ID}}},
		"an app's row means the app":      {keymap.Tree, onApp(cart), "", "Tree of cart", nil},
		"from the tree to a Pod's log":    {keymap.Tree, onObject, "j l", "Logs of Pod/storefront", nil},
		"an error replaces the rows":      {keymap.Events, onObject, "", "Events of Deployment/cart|has no cluster", nil},
		"a partial timeline says so":      {keymap.Timeline, onObject, "", "entries may be absent|heal reverted by ops", nil},
		"the previous run":                {keymap.Logs, onObject, "p", "previous run|previous=true controller=false|!controller's log", nil},
		"an app's failed hook":            {keymap.Logs, onApp(hooked), "", "Logs of Job/migrate", nil},
		"a stuck app's controller":        {keymap.Logs, onApp(stuck), "", "Logs of the controller of stuck|controller=true", nil},
		"and back to its Pods":            {keymap.Logs, onApp(stuck), "l", "Logs of stuck|controller=false", nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.NewEngine(cart, stuck, hooked)
			console := flowtest.New(t, answering{e}, Commands())
			console.Do(c.action, c.at, strings.Fields(c.keys)...)
			fixture.WantText(t, console.Screen(), strings.Split(c.want, "|")...)
			if !reflect.DeepEqual(e.Previewed(), c.writes) || len(e.Commits()) > 0 {
				t.Errorf("previewed %+v and committed %q", e.Previewed(), e.Commits())
			}
		})
	}
}

func TestAMessageOffersItsNextStepUntilTheEngineIsReplaced(t *testing.T) {
	c := flowtest.New(t, fixture.NewEngine(), Commands())
	c.Notices().Tell("Patched.", engine.Offer{Label: "Keep it", Action: engine.Keep{App: engine.AppID{Name: "cart"}}})
	c.Do(keymap.Messages, flows.Selection{}, "j", "enter")
	fixture.WantText(t, c.Screen(), "Keep cart")
	c.Notices().DropOffers()
	c.Do(keymap.Messages, flows.Selection{})
	fixture.WantText(t, c.Screen(), "Patched.", "!Keep it")
}

func TestPodsAreWatchedOnlyWhileTheirObjectIsUnhealthy(t *testing.T) {
	app, other := fixture.Drifted("cart"), fixture.App("other")
	c, object := flowtest.New(t, answering{fixture.NewEngine(app)}, nil), app.Resources[0]
	var watch PodWatch
	if watch.Follow(c, app, object) != nil {
		t.Error("a healthy object is watched")
	}
	object.Health = engine.Degraded
	c.Run(watch.Follow(c, app, object))
	if watch.Tree(app) == nil || watch.Tree(other) != nil || watch.Follow(c, app, object) != nil {
		t.Error("want one watch, whose tree belongs to its own app only")
	}
	if watch.Follow(c, other, nil); watch.Tree(app) != nil {
		t.Error("the tree outlives the selection")
	}
}

func TestTheTreesColumnsAlignWhereTheyFit(t *testing.T) {
	c := flowtest.New(t, fixture.NewEngine(), nil)
	rows := treeRows(c, engine.AppID{}, &engine.Node{ID: engine.ObjectID{Name: "shop"}, Health: engine.Healthy, Children: []*engine.Node{pod}})
	if first, second := rows[0].Line.String(), rows[1].Line.String(); strings.Index(first, "Healthy") != strings.Index(second, "Healthy") {
		t.Errorf("the tree is ragged:\n%s\n%s", first, second)
	}
}

func TestALongReasonLeavesAnEventsMessageItsRoom(t *testing.T) {
	rows := eventRows(engine.Event{
		Warning: true, Reason: "FailedComputeMetricsReplicas", Object: engine.ObjectID{Kind: "HorizontalPodAutoscaler", Name: "storefront"},
		Message: "failed to get cpu utilization: unable to get metrics",
	}, fixture.Now, 80)
	if len(rows) > 3 || !strings.Contains(fmt.Sprint(rows), "HorizontalPodAutoscaler/storefront") {
		t.Errorf("the Event takes these rows: %v", rows)
	}
}
