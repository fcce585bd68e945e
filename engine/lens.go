package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
)

// lookGap coalesces the changes of a busy namespace.
const lookGap = 100 * time.Millisecond

// lens reads what the loop does not follow, such as Pods and Events, for as long as someone looks.
type lens struct {
	app *app
	// observer is nil for a single look, which lists.
	observer *cluster.Observer
	listings map[listingKey]listing
	// members and earlier spare the parsing of objects that have not changed since the last look.
	members, earlier map[*cluster.Object]*member
	tables           map[listingKey]*table
}

type listingKey struct {
	kind      schema.GroupKind
	namespace string
}

type listing struct {
	objects []*cluster.Object
	problem *Problem
	// byOwner is made on first use.
	byOwner map[string][]*member
}

func newLens(a *app) *lens {
	l := &lens{app: a, tables: map[listingKey]*table{}}
	l.reset()
	return l
}

func (l *lens) reset() {
	l.listings, l.earlier, l.members = map[listingKey]listing{}, l.members, map[*cluster.Object]*member{}
}

func (l *lens) list(ctx context.Context, key listingKey) listing {
	found, known := l.listings[key]
	if known {
		return found
	}
	client := l.app.site.client
	served, err := client.Type(ctx, key.kind.WithVersion(""))
	if err == nil && l.observer == nil {
		found.objects, err = client.List(ctx, served, key.namespace, cluster.ListOptions{})
	} else if err == nil {
		l.observer.WantAll(key.kind)
		found.objects, err = l.observer.Kept(ctx, served, key.namespace)
	}
	found.problem = diagnose.API(err, fault.Observe, ObjectID{Group: key.kind.Group, Namespace: key.namespace}, served.Plural)
	l.listings[key] = found
	return found
}

// lookOnce gives what look finds now.
func lookOnce[T any](ctx context.Context, e *Engine, id AppID, look func(context.Context, *lens) (T, error)) (found T, err error) {
	a, err := e.app(id)
	if err != nil {
		return found, err
	}
	return look(cluster.Urgent(ctx), newLens(a))
}

// keepLooking shows see what look finds, now and after each change. Its watches end with ctx.
func keepLooking[T any](ctx context.Context, e *Engine, id AppID, look func(context.Context, *lens) (T, error), see func(T, error)) {
	a, err := e.app(id)
	if err != nil {
		var nothing T
		see(nothing, err)
		return
	}
	ctx, cancel := context.WithCancel(cluster.Urgent(ctx))
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	appChanged, stop := a.changes.subscribe()
	defer stop()
	var changes broadcast
	changed, _ := changes.subscribe()
	l := newLens(a)
	l.observer = a.site.client.Observe(ctx, cluster.ObserverOptions{
		Changed: func(ObjectID) { changes.notify() }, StateChanged: changes.notify, WatchFor: e.watchFor(),
	})
	for ctx.Err() == nil {
		l.reset()
		if found, err := look(ctx, l); ctx.Err() == nil {
			see(found, err)
		}
		pause(ctx, lookGap)
		select {
		case <-changed:
		case <-appChanged:
		case <-ctx.Done():
		}
	}
}

// watchFor is how long one watch runs, and so how long a stall can go unnoticed.
func (e *Engine) watchFor() time.Duration {
	return min(max(4*e.options.Interval, 2*time.Second), 2*time.Minute)
}
