package phases

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestWhatIsShown(t *testing.T) {
	for want, change := range map[string]func(*engine.App){
		"✓ read 14ms 100%|applied 3f2a91c attempted 3f2a91c|auto-sync, self-heal": func(*engine.App) {},
		"✓ apply nothing to do": func(a *engine.App) { a.Phases.Apply = engine.Phase{} },
		"○ apply not run yet":   func(a *engine.App) { a.Phases.Apply, a.Sync = engine.Phase{}, engine.OutOfSync },
		"‖ apply paused":        func(a *engine.App) { a.Phases.Apply, a.Pause = engine.Phase{}, &engine.Hold{} },
		"✓ read ok, 3s ago":     func(a *engine.App) { a.Driver, a.Phases.Read.Recent = engine.DriverFlux, nil },
		"◐ apply running":       func(a *engine.App) { a.Driver, a.Phases.Apply = engine.DriverFlux, engine.Phase{Running: true} },
		"✗ diff 1.5s 75% ▆▆▆▁ never|diff failed: render · web.yaml:4|bad YAML|→ Correct it.": func(a *engine.App) {
			problem := fault.New(fault.Diff, fault.Render, "Correct it.", "bad YAML").At("web.yaml", 4)
			a.Phases.Diff = engine.Phase{Problem: problem, Took: 1500 * time.Millisecond, Recent: []bool{true, true, true, false}}
		},
		"● apply in conflict|f settles it and i ignores it|!--force": func(a *engine.App) {
			a.Resources = []*engine.Resource{fixture.Object("Deployment", "web", fixture.Field("spec replicas", 1, 2, engine.FateConflict))}
			a.Phases.Apply = engine.Phase{Problem: &engine.Problem{Cause: fault.Conflict, Object: "Deployment/shop/web", Remedy: "Use --force."}}
		},
		"○ read not read here|✓ observe|○ diff not compared": func(a *engine.App) {
			a.Driver, a.NotCompared, a.Phases.Read.Recent, a.Phases.Diff.Recent = engine.DriverArgoCD, &engine.Problem{}, nil, nil
		},
		"○ read source down|○ diff not compared": func(a *engine.App) {
			a.Driver, a.SourceStale, a.Phases.Read.Recent, a.Phases.Diff.Recent = engine.DriverFlux, true, nil, nil
		},
		"○ diff|!nothing to do":          func(a *engine.App) { a.SourceStale, a.Phases.Apply = true, engine.Phase{} },
		"✓ read|○ diff":                  func(a *engine.App) { a.NotCompared = &engine.Problem{Phase: fault.Observe} },
		"applied none attempted 3f2a91c": func(a *engine.App) { a.LastAppliedRevision = "" },
		"Sync failed 1m ago · ops|!Synced": func(a *engine.App) {
			a.Operation = &engine.Operation{By: "ops", Finished: fixture.Ago(time.Minute), Problem: &engine.Problem{}}
		},
	} {
		app, m := fixture.App("cart"), &Model{}
		change(app)
		m.Show(app)
		fixture.WantText(t, fixture.BoxText(m.View(fixture.Frame(100, 30))), strings.Split(want, "|")...)
	}
}

func TestAnotherAppStartsAtTheTop(t *testing.T) {
	for next, want := range map[string]string{"cart": "!read", "other": "read"} {
		m, frame := &Model{}, fixture.Frame(60, 2)
		m.Show(fixture.App("cart"))
		m.View(frame)
		m.Do(keymap.Bottom)
		m.Show(fixture.App(next))
		fixture.WantText(t, fixture.BoxText(m.View(frame)), want)
	}
}
