package describe

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestFateOfAField(t *testing.T) {
	type change func(*engine.App, *engine.Resource, *engine.Field)
	for _, c := range []struct {
		fate   engine.Fate
		change change
		want   string
	}{
		{engine.FateRevert, nil, "↺ self-heal reverts it"},
		{engine.FateRevert, func(a *engine.App, _ *engine.Resource, _ *engine.Field) { a.SelfHeal = false }, "↺ a sync reverts it"},
		{engine.FateRevert, func(a *engine.App, _ *engine.Resource, _ *engine.Field) { a.Loop = engine.Stopped }, "↺ a sync reverts it"},
		{engine.FateRevert, func(a *engine.App, _ *engine.Resource, _ *engine.Field) { a.Waiting = "a rollback" }, "↺ a sync reverts it"},
		{engine.FateRevert, func(a *engine.App, _ *engine.Resource, _ *engine.Field) {
			a.SelfHeal, a.SelfHealOff = false, &engine.Hold{}
		}, "↺ kept while self-heal is off"},
		{engine.FateRevert, func(_ *engine.App, r *engine.Resource, _ *engine.Field) { r.Pause = &engine.Hold{} }, "↺ will be reverted on resume"},
		{engine.FateRevert, func(_ *engine.App, r *engine.Resource, _ *engine.Field) { r.Problem = &engine.Problem{} }, "↺ reverted once the error is fixed"},
		{engine.FateRevert, func(_ *engine.App, r *engine.Resource, f *engine.Field) {
			r.Fight = &engine.Fight{Path: f.Path, NextHeal: fixture.Ago(-time.Minute)}
		}, "↺ self-heal retries in 1m"},
		{engine.FateRevert, func(_ *engine.App, _ *engine.Resource, f *engine.Field) { f.Caveat = "Flux keeps it" }, "▲ Flux keeps it"},
		{engine.FateChange, nil, "→ auto-sync sets it"},
		{engine.FateChange, func(a *engine.App, _ *engine.Resource, f *engine.Field) { a.AutoSync, f.Desired = false, nil }, "→ a sync removes it"},
		{engine.FateChange, func(a *engine.App, _ *engine.Resource, _ *engine.Field) { a.Pause = &engine.Hold{} }, "→ will be set on resume"},
		{engine.FateConflict, nil, "▲ conflict: left to kubectl-scale"},
		{engine.FateConflict, func(_ *engine.App, _ *engine.Resource, f *engine.Field) { f.Autoscaler = "web" }, "▲ conflict: left to autoscaler web"},
		{engine.FateStay, nil, "= stays: not in the source"},
		{engine.FateIgnored, nil, "○ ignored by a rule"},
	} {
		app := fixture.Drifted("cart")
		resource, field := app.Resources[0], &app.Resources[0].Fields[0]
		if field.Fate = c.fate; c.change != nil {
			c.change(app, resource, field)
		}
		if got := Fate(app, resource, field, fixture.Now).String(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAnAppIsFineOnlyIfAllOfItIs(t *testing.T) {
	conflict := func(a *engine.App) {
		a.Resources[0].Fields = []engine.Field{{Fate: engine.FateConflict}}
		a.Phases.Apply.Problem = &engine.Problem{Cause: fault.Conflict, Object: a.Resources[0].ID.String()}
	}
	for name, c := range map[string]struct {
		change func(*engine.App)
		want   Severity
	}{
		"all is well":               {func(*engine.App) {}, Fine},
		"not compared":              {func(a *engine.App) { a.Sync = engine.SyncUnknown }, Unknown},
		"an object is not compared": {func(a *engine.App) { a.Resources[0].Sync = engine.SyncUnknown }, Unknown},
		"syncing":                   {func(a *engine.App) { a.Operation = &engine.Operation{} }, Progressing},
		"an object is paused":       {func(a *engine.App) { a.Resources[0].Pause = &engine.Hold{} }, Paused},
		"paused and out of sync":    {func(a *engine.App) { a.Pause, a.Sync = &engine.Hold{}, engine.OutOfSync }, Differing},
		"a conflict is no failure":  {conflict, Conflicting},
		"unless no field shows it":  {func(a *engine.App) { conflict(a); a.Resources[0].Fields = nil }, Failing},
		"degraded":                  {func(a *engine.App) { a.Resources[0].Health = engine.Degraded }, Degraded},
		"stuck":                     {func(a *engine.App) { a.Loop = engine.Stuck }, Failing},
	} {
		app := fixture.App("cart", fixture.Object("Deployment", "cart"))
		if c.change(app); AppSeverity(app) != c.want {
			t.Errorf("%s: the severity is %d, want %d", name, AppSeverity(app), c.want)
		}
	}
}

func TestWords(t *testing.T) {
	values := func(live, desired any) string {
		a, b := Values(&engine.Field{Live: live, Desired: desired})
		return a + " / " + b
	}
	held := fixture.Field("spec replicas", 5, 2, engine.FateConflict, engine.Owner{Manager: "reconsole"}, engine.Owner{Manager: "tuner"})
	scaled := held
	scaled.Autoscaler = "web"
	steps := &engine.Operation{Started: fixture.Now, Steps: []engine.Step{
		{Object: engine.ObjectID{Kind: "Job", Name: "a"}, State: engine.StepDone}, {Object: engine.ObjectID{Kind: "Job", Name: "b"}, State: engine.StepPending},
		{Object: engine.ObjectID{Kind: "Job", Name: "c"}, State: engine.StepFailed},
	}}
	pruned := &engine.Resource{Action: engine.Prune}
	for _, c := range [][2]string{
		{values("1", 1), `"1" / 1`},
		{values("", " a"), `"" / " a"`},
		{values(nil, map[string]any{"a": true}), " / a: true"},
		{OneLine("a\nb") + OneLine([]any{1}), "a…[1]"},
		{Segment(`containers[name="web"]`), "containers[web]"},
		{Place("/a/very/long/path/to/the/repository/base/web.yaml", 3), "…/repository/base/web.yaml:3"},
		{Who(&engine.Field{Live: 1}, fixture.Now).String(), "no recorded owner"},
		{Who(&engine.Field{Fate: engine.FateRevert}, fixture.Now).String(), "removed in the cluster"},
		{SyncedFate(&held, false).String(), "▲ conflict: left to tuner"},
		{SyncedFate(&held, true).String(), "▲ will be taken from tuner"},
		{SyncedFate(&scaled, true).String(), "▲ conflict: left to autoscaler web"},
		{ObjectFate(&engine.App{Prune: true}, pruned).String(), "- not in the source: will be pruned"},
		{ObjectFate(&engine.App{Prune: true, Waiting: "retries"}, pruned).String(), "- not in the source: a sync prunes it"},
		{ObjectFate(&engine.App{}, pruned).String(), "- not in the source: a sync with prune deletes it"},
		{fixture.Text(Operation(steps, fixture.Now, 60, 2)...), "Syncing 2/3 for 0s\n✗ Job/c failed\n○ Job/b pending"},
		{Error(fault.New("", fault.Other, "Try again.", "it failed.")), "it failed. Try again."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
