package triage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/blockers"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// WholeApps is the Finder for the rules of the package blockers.
func WholeApps(ctx context.Context, changed func()) Finder {
	hooks := &hookWatcher{ctx: ctx, changed: changed}
	var later *time.Timer
	var last map[api.AppID]*api.App
	return func(ctx context.Context, apps []*reconcile.App) api.Findings {
		known := make([]blockers.App, len(apps))
		views := map[api.AppID]*api.App{}
		for i, app := range apps {
			known[i] = forBlockers(app).WhileRetried(last[app.ID()]).SinceFirstTry(last[app.ID()])
			views[app.ID()] = known[i].App
		}
		last = views
		hooks.addRemains(ctx, apps, known)
		// A wait turns into a finding with time alone.
		waits := func(app blockers.App) bool { return app.Delivery.Source != nil || app.Delivery.Dependency != nil }
		if later != nil {
			later.Stop()
		}
		if changed != nil && slices.ContainsFunc(known, waits) {
			later = time.AfterFunc(time.Minute, changed)
		}
		found := blockers.Find(known, time.Now())
		if changed == nil {
			found.Unchecked = append(found.Unchecked, blockers.Undecided(known, time.Now())...)
		}
		return found
	}
}

func hasAbility[Ability any](app *reconcile.App) bool {
	_, has := app.Controls().(Ability)
	return has
}

func forBlockers(app *reconcile.App) blockers.App {
	known := blockers.App{
		App: app.View(), Resource: app.Subject().Resource, Supervised: hasAbility[actions.Supervised](app),
		Syncs: hasAbility[actions.Syncer](app), Refreshes: hasAbility[actions.Refresher](app), Resumes: hasAbility[actions.Pauser](app),
	}
	state := app.State()
	for _, source := range state.Definition.Sources {
		address, _, _ := strings.Cut(sources.Redact(source.RepoURL), "?")
		known.Repositories = append(known.Repositories, address)
	}
	known.Back = lastGoodRevision(app, known, state.Record.History)
	return known
}

// lastGoodRevision is empty if the app cannot be rolled back, or is at that revision.
func lastGoodRevision(app *reconcile.App, known blockers.App, history []record.Entry) string {
	if limiter, is := app.Controls().(actions.RollbackLimiter); !hasAbility[actions.Historian](app) || is && !limiter.RollsBack() {
		return ""
	}
	for _, entry := range slices.Backward(history) {
		if entry.Result != "Succeeded" {
			continue
		}
		// A folder has no earlier state to go back to. Its entries have no author.
		kept := entry.Author != "" || known.Supervised || hasAbility[actions.Released](app)
		// An app whose newest revision does not render still shows the last one that did.
		if kept && (entry.Revision != known.Revision || known.NotCompared != nil && !known.Supervised) {
			return entry.Revision
		}
		break
	}
	return ""
}
