package prune_test

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

func wantClaim(t *testing.T, got prune.Claim, message, owner string) {
	t.Helper()
	if message == "" {
		if got != (prune.Claim{}) {
			t.Errorf("got %+v, want no claim", got)
		}
	} else if p := got.Problem; p == nil || !says(p.Error(), message) || p.Cause != fault.Conflict || p.Object != "ConfigMap/shop/a" || got.Owner != owner {
		t.Errorf("got %+v, want %q and the owner %q", got, message, owner)
	}
}

func TestControllerClaim(t *testing.T) {
	for name, c := range map[string]struct {
		live           string
		controller     prune.Controller
		message, owner string
	}{
		"a live controller's object cannot be taken":   {"ConfigMap/a" + unmarked, prune.Controller{}, "Flux manages it", ""},
		"not even if we have applied it":               {"ConfigMap/a", prune.Controller{}, "Flux manages it", ""},
		"nor before it exists":                         {"", prune.Controller{}, "Flux manages it", ""},
		"an app that cannot be read counts as live":    {"ConfigMap/a" + unmarked, prune.Controller{Unreadable: true}, "counts as live", ""},
		"another cluster's object is taken on a yes":   {"ConfigMap/a" + unmarked, prune.Controller{Elsewhere: true, WroteLast: true}, "another cluster", "Flux"},
		"its claim ends once we have applied it":       {"ConfigMap/a", prune.Controller{Elsewhere: true, Differs: true}, "", ""},
		"it is back once that controller writes again": {"ConfigMap/a", prune.Controller{Elsewhere: true, WroteLast: true, Differs: true}, "another cluster", "Flux"},
		"but not while both want the same":             {"ConfigMap/a", prune.Controller{Elsewhere: true, WroteLast: true}, "", ""},
		"no yes takes what an open hub manages":        {"ConfigMap/a", prune.Controller{Hub: "hub", WroteLast: true}, "Flux manages it", ""},
		"copied tracking metadata is no claim":         {"ConfigMap/a" + unmarked, prune.Controller{Elsewhere: true}, "", ""},
		"another cluster has no claim on what is gone": {"", prune.Controller{Elsewhere: true}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var live *cluster.Object
			if c.controller.Description = "Flux"; c.live != "" {
				live = fixture.Live(t, c.live)
			}
			wantClaim(t, prune.ControllerClaim(fixture.App, fixture.Key("ConfigMap/a"), live, c.controller), c.message, c.owner)
		})
	}
}

func TestAppClaim(t *testing.T) {
	const both, held = "all.yaml:1: ConfigMap/shop/a: both shop/shop and shop/store render it", "from shop/store, where ann holds it (hotfix)"
	key, hold := fixture.Key("ConfigMap/a"), record.Hold{By: "ann", Reason: "hotfix"}
	listed, retired := map[cluster.Key]record.Item{key: {}}, map[cluster.Key]record.Item{key: {Retired: true}}
	rules := []ignore.Rule{{Kind: "ConfigMap", Pointers: []string{"/data/k"}}}
	tracker := func(r record.Record, dropped bool) *prune.Tracker {
		return &prune.Tracker{ID: fixture.OtherApp, Record: &r, Dropped: dropped}
	}
	type takeover = prune.Takeover
	for name, c := range map[string]struct {
		takeover takeover
		message  string
	}{
		"nobody's object is adopted":               {takeover{}, ""},
		"one that another app renders is not":      {takeover{RenderedBy: &fixture.OtherApp}, both},
		"not even if its record has let go":        {takeover{RenderedBy: &fixture.OtherApp, Tracker: tracker(record.Record{}, false)}, both},
		"one that its app still lists is not":      {takeover{Tracker: tracker(record.Record{Inventory: listed}, false)}, both},
		"one that its app has retired is":          {takeover{Tracker: tracker(record.Record{Inventory: retired}, false)}, ""},
		"one that its app does not list is":        {takeover{Tracker: tracker(record.Record{}, false)}, ""},
		"one that its app's source has dropped is": {takeover{Tracker: tracker(record.Record{Inventory: listed}, true)}, ""},
		"an unreadable record holds it":            {takeover{Tracker: &prune.Tracker{ID: fixture.OtherApp}}, both},
		"unless that app's source has dropped it":  {takeover{Tracker: &prune.Tracker{ID: fixture.OtherApp, Dropped: true}}, ""},
		"a pause holds even what was dropped":      {takeover{Tracker: tracker(record.Record{Pause: &hold, Inventory: retired}, true)}, held},
		"so does self-heal off":                    {takeover{Tracker: tracker(record.Record{SelfHealOff: &hold}, true)}, held},
		"so does the object's own pause":           {takeover{Tracker: tracker(record.Record{ObjectPauses: []record.ObjectHold{{Object: key, Hold: hold}}}, true)}, held},
		"another object's pause does not":          {takeover{Tracker: tracker(record.Record{ObjectPauses: []record.ObjectHold{{Object: fixture.Key("ConfigMap/b"), Hold: hold}}}, true)}, ""},
		"an added rule holds it against an update": {takeover{Updates: true, Tracker: tracker(record.Record{Rules: rules}, true)}, "an ignore rule was added for it (ConfigMap: /data/k)"},
		"but not if no value would change":         {takeover{Tracker: tracker(record.Record{Rules: rules}, true)}, ""},
		"nor if this app has the same rule":        {takeover{Updates: true, Rules: rules, Tracker: tracker(record.Record{Rules: rules}, true)}, ""},
		"nor if the rule is for another kind":      {takeover{Updates: true, Tracker: tracker(record.Record{Rules: []ignore.Rule{{Kind: "Secret", Pointers: []string{"/data/k"}}}}, true)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.takeover.App, c.takeover.Manifest = fixture.App, fixture.State(t, definition.App{}, "ConfigMap/a").Manifest(key)
			wantClaim(t, prune.AppClaim(c.takeover), c.message, "shop/store")
		})
	}
}
