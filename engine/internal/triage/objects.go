package triage

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/findings"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// examiner applies the rules on objects to the apps of one cluster. It does so again only when something has changed.
type examiner struct {
	*reader
	stop func()
	// outdated is set by the reader's watches.
	outdated  atomic.Bool
	apps      map[*reconcile.App]*appObjects
	leftovers *leftovers
	result    findings.Result
}

func newExaminer(ctx context.Context, cache *clustercache.Cache, changed func()) *examiner {
	ctx, stop := context.WithCancel(ctx)
	x := &examiner{stop: stop}
	outdate := func() {
		x.outdated.Store(true)
		changed()
	}
	x.reader, x.leftovers = newReader(ctx, cache, outdate), &leftovers{ctx: ctx, cache: cache, changed: outdate}
	return x
}

func (x *examiner) examine(apps []*reconcile.App) findings.Result {
	outdated := x.outdated.Swap(false) || len(apps) != len(x.apps) || !x.result.Again.IsZero() && !time.Now().Before(x.result.Again)
	now, inputs := map[*reconcile.App]*appObjects{}, make([]*findings.App, len(apps))
	for i, app := range apps {
		before := x.apps[app]
		now[app] = objectsOf(app, before)
		inputs[i], outdated = now[app].App, outdated || now[app] != before
	}
	left, more := x.leftovers.of(apps)
	if x.apps = now; !outdated && !more {
		return x.result
	}
	for i, app := range apps {
		inputs[i] = new(*inputs[i])
		inputs[i].Leftovers = left[app]
	}
	x.prepare(inputs)
	x.result = findings.Find(x.reader, inputs, time.Now())
	x.tidy()
	for i := range x.result.Findings.Findings {
		f := &x.result.Findings.Findings[i]
		f.Context = x.cache.Name
		for _, app := range apps {
			if slices.Contains(f.Apps, app.ID()) {
				f.Offers = append(f.Offers, syncOffers(app, f)...)
			}
		}
	}
	for _, app := range apps {
		x.result.Unchecked = append(x.result.Unchecked, now[app].unreadable...)
	}
	return x.result
}

// appObjects is what the rules know of an app. It shares the objects that the loop watches, and is never changed.
type appObjects struct {
	*findings.App
	// resources are those of the view that it was made from. An unchanged one keeps its pointer.
	resources []*api.Resource
	// paused decides whether a sync is offered.
	paused     bool
	parsed     map[*cluster.Object]*findings.Object
	unreadable []*fault.Error
}

// objectsOf returns before itself if nothing has changed. before may be nil.
func objectsOf(app *reconcile.App, before *appObjects) *appObjects {
	view := app.View()
	if before != nil && slices.Equal(before.resources, view.Resources) && before.Syncing == view.Phases.Apply.Running && before.paused == (view.Pause != nil) {
		return before
	}
	objects := &appObjects{
		App:       &findings.App{ID: view.ID, Refused: map[cluster.Key]*fault.Error{}, Syncing: view.Phases.Apply.Running, Unmanaged: !view.Managed()},
		resources: view.Resources, paused: view.Pause != nil, parsed: map[*cluster.Object]*findings.Object{},
	}
	var parsedBefore map[*cluster.Object]*findings.Object
	missed := map[cluster.Key]time.Time{}
	if before != nil {
		parsedBefore = before.parsed
		for object := range before.parsed {
			missed[object.Key] = time.Now()
		}
		for _, absent := range before.Absent {
			missed[absent.Key] = absent.Since
		}
	}
	for _, resource := range view.Resources {
		switch r := app.Result(resource.ID); {
		case r == nil, r.Manifest != nil && r.Manifest.Hook != nil:
		case r.Live != nil:
			if objects.parsed[r.Live] = parsedBefore[r.Live]; objects.parsed[r.Live] == nil {
				objects.parsed[r.Live] = findings.Parse(r.Live)
			}
			if objects.Objects = append(objects.Objects, objects.parsed[r.Live]); r.WorkloadProblem != nil {
				objects.Refused[r.Key] = r.WorkloadProblem
			}
		case resource.Health == api.Missing:
			objects.Absent = append(objects.Absent, findings.Absent{Object: planned(r), Since: missed[r.Key]})
		case resource.Problem != nil && resource.Problem.Phase == fault.Observe && resource.Problem.Cause == fault.RBAC:
			// Without the object's name, all of one kind and namespace make one problem.
			problem := *resource.Problem
			problem.Object = ""
			objects.unreadable = append(objects.unreadable, &problem)
		}
	}
	return objects
}

// planned is an absent object as its source has it. Only its name is known where there is no source.
func planned(r *compare.Result) *findings.Object {
	if r.Manifest == nil {
		return &findings.Object{Key: r.Key}
	}
	return findings.Parse(&cluster.Object{Key: r.Key, JSON: r.Manifest.JSON})
}

// syncOffers offers a sync if an object of a finding differs from the app's source in a way that a sync would undo.
func syncOffers(app *reconcile.App, f *api.Finding) []api.Offer {
	view := app.View()
	if !hasAbility[actions.Syncer](app) || view.Inferred || view.Pause != nil || view.Phases.Apply.Running {
		return nil
	}
	for _, key := range slices.Concat([]cluster.Key{f.Object}, f.Path, f.Related) {
		switch r := view.Resource(key); {
		case r == nil, r.Deletion != "", r.Pause != nil:
		case r.Action == api.Create:
			return []api.Offer{{Label: "Sync " + view.ID.Name + ", which creates " + api.KindAndName(key), Action: api.Sync{App: view.ID}}}
		case slices.ContainsFunc(r.Fields, func(field api.Field) bool { return field.Fate == api.FateRevert }):
			return []api.Offer{{Label: "Sync " + view.ID.Name + ", which undoes the edit of " + api.KindAndName(key), Action: api.Sync{App: view.ID}}}
		}
	}
	return nil
}
