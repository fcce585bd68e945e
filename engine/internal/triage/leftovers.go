package triage

import (
	"context"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/findings"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// leftovers finds the objects that an app has pruned and that are not gone yet. Flux forgets an object as soon as it
// has asked for its deletion, so only its labels tell whose it was. The loop's own watches see it, which costs no request.
type leftovers struct {
	ctx     context.Context
	cache   *clustercache.Cache
	changed func()
	// watched has, for each leftover, what ends the reports of its changes.
	watched map[cluster.Key]func()
}

// of gives the leftovers by app, and says whether there are new ones.
func (l *leftovers) of(apps []*reconcile.App) (byApp map[*reconcile.App][]*findings.Object, more bool) {
	byApp, watched := map[*reconcile.App][]*findings.Object{}, map[cluster.Key]func(){}
	terminating := l.cache.Observer.Terminating()
	for _, key := range slices.SortedFunc(maps.Keys(terminating), cluster.Key.Compare) {
		app := formerApp(apps, terminating[key])
		if app == nil {
			continue
		}
		if watched[key] = l.watched[key]; watched[key] == nil {
			ctx, stop := context.WithCancel(l.ctx)
			context.AfterFunc(ctx, l.cache.Watch(key, l.changed))
			watched[key], more = stop, true
		}
		delete(l.watched, key)
		byApp[app] = append(byApp[app], findings.Parse(terminating[key]))
	}
	for _, stop := range l.watched {
		stop()
	}
	l.watched = watched
	return byApp, more
}

// formerApp is the app that an object's tracking metadata names, unless that app still lists it.
func formerApp(apps []*reconcile.App, object *cluster.Object) *reconcile.App {
	// What an operator makes often has a copy of its owner's labels.
	if clustercache.ControllerOf(object).Name != "" {
		return nil
	}
	for _, name := range controllers.TrackedBy(object.Key, object) {
		for _, app := range apps {
			if controllers.IsNamed(app.Subject().Resource, name) && app.Result(object.Key) == nil {
				return app
			}
		}
	}
	return nil
}
