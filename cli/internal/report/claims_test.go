package report

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
)

func TestARowClaimsOnlyWhatWasChecked(t *testing.T) {
	const earlier = "8be04d7c0d4e5f60718293a4b5c6d7e8f9012345"
	applied := func(a *engine.App, sync engine.SyncStatus) {
		a.Sync, a.LastAttemptedRevision, a.LastAppliedRevision = sync, earlier, earlier
	}
	for want, change := range map[string]func(*engine.App){
		"Synced Healthy Running 3f2a91c not compared; Argo CD says Synced and Healthy": func(a *engine.App) {
			a.Driver, a.NotCompared = engine.DriverArgoCD, &engine.Problem{}
		},
		"Synced Healthy Running 3f2a91c not compared; Flux says Synced; paused by ops": func(a *engine.App) {
			a.Driver, a.NotCompared, a.Resources, a.Pause = engine.DriverFlux, &engine.Problem{}, []*engine.Resource{web()}, &engine.Hold{By: "ops"}
		},
		"Unknown Healthy Running 8be04d7 not compared": func(a *engine.App) {
			applied(a, engine.SyncUnknown)
			a.Revision, a.NotCompared = "", &engine.Problem{}
		},
		// This is an app that Argo CD has rolled back.
		"OutOfSync Healthy Running 8be04d7 the source is at 3f2a91c": func(a *engine.App) { applied(a, engine.OutOfSync) },
		// The newest commit has changed nothing.
		"Synced Healthy Running 3f2a91c":    func(a *engine.App) { applied(a, engine.Synced) },
		"OutOfSync Healthy Running 3f2a91c": func(a *engine.App) { a.Sync = engine.OutOfSync },
	} {
		app := syncedApp("shop")
		change(app)
		table := printed(func(p *Printer) { Status(p, &engine.Snapshot{Apps: []*engine.App{app}}) })
		if row := strings.Join(strings.Fields(table), " "); !strings.HasSuffix(row, " "+want) {
			t.Errorf("printed\n%swant %q", table, want)
		}
	}
}

func TestAnUncomparedAppSaysSo(t *testing.T) {
	app := syncedApp("shop", web())
	app.Driver, app.NotCompared = engine.DriverArgoCD, &engine.Problem{}
	checkText(t, map[string]textCase{
		"above its diff": {func(p *Printer) { DiffHeading(p, app) }, lines("store/shop  Unknown  Healthy  3f2a91c  not compared; Argo CD says Synced")},
		"beside its rules": {func(p *Printer) { Rules(p, []engine.RuleStatus{{Summary: "a", Source: engine.RuleFromRecord}}, false) },
			lines("a  (record)", "  What it matches is unknown: the app was not compared.")},
	})
}

func TestWhatIsSaidOfAControllersApp(t *testing.T) {
	stale := syncedApp("shop")
	stale.SourceStale = true
	trace := &engine.Problem{Message: strings.Repeat("at\n", 300) + "why"}
	pruning := &engine.Preview{Title: "Sync", Resources: []*engine.Resource{{ID: webID, Action: engine.Prune}}}
	for want, show := range map[string]func(*Printer){
		`"sourceStale": true`:                               func(p *Printer) { _ = StatusJSON(p, &engine.Snapshot{Apps: []*engine.App{stale}}) },
		"[286 lines left out]":                              func(p *Printer) { Problem(p, "shop", trace) },
		"- Deployment/store/web is no longer in the source": func(p *Printer) { Preview(p, pruning, false) },
		"- Deployment/store/web will be deleted": func(p *Printer) {
			Preview(p, &engine.Preview{Action: engine.Rollback{}, Resources: pruning.Resources}, false)
		},
		"Push it with: git push": func(p *Printer) {
			Timeline(p, &engine.Timeline{Moments: []engine.Moment{{Text: "Push it with:\ngit push"}}})
		},
		"a  (Application)": func(p *Printer) {
			Rules(p, []engine.RuleStatus{{Summary: "a", Source: engine.RuleFromRecord, Place: "Application"}}, true)
		},
	} {
		if got := printed(show); !strings.Contains(got, want) {
			t.Errorf("printed\n%swant %q", got, want)
		}
	}
}
