// Package inspect reads what the loop does not follow: the Pods below an object, their logs, Events and field owners.
//
// It must not write to the cluster or change an app's state. It keeps a watch only while a caller is showing the result.
package inspect

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
)

// lookInterval is the shortest time between two results of Watch. The changes of a busy namespace are batched meanwhile.
const lookInterval = 100 * time.Millisecond

// Objects is what the loop knows of an app.
type Objects interface {
	View() *api.App
	// Result is nil for an object that is not the app's.
	Result(cluster.Key) *compare.Result
	Results() []*compare.Result
}

// Subject is the app that is inspected.
type Subject struct {
	ID api.AppID
	// Cache is that of the cluster which has the app's objects, and Home of the one which has its Resource and its controller.
	Cache, Home *clustercache.Cache
	Objects     Objects
	// Changes signals any change of the app.
	Changes *await.Signal
	// Resource stands for the app itself in Events: its record, or its custom resource. It is zero if that cannot be read.
	Resource cluster.Key
	// Record loads the app's record, and Journal has the timeline entries that it lacks.
	Record  func(context.Context) (*record.Record, error)
	Journal *timeline.Journal
	// Trail finds the commits of the app's own files.
	Trail func() timeline.Trail
}

// Inspector lists objects for one subject. It is for one goroutine.
type Inspector struct {
	subject Subject
	// home lists in the subject's Home. It is this very inspector unless the objects are in another cluster.
	home *Inspector
	// observer is set only by Watch. Without it, each listing is a request.
	observer *cluster.Observer
	listings map[listingKey]listing
	// parsed has the objects of this run, and parsedBefore those of the last. An unchanged object is not parsed again.
	parsed, parsedBefore map[*cluster.Object]*treeNode
	tables               map[listingKey]*table
}

type listingKey struct {
	kind      schema.GroupKind
	namespace string
}

type listing struct {
	objects []*cluster.Object
	problem *fault.Error
	// byOwner is made on first use.
	byOwner map[string][]*treeNode
}

// Look is a query about a subject, such as Tree or Events. Once and Watch run it.
type Look[T any] func(context.Context, *Inspector) (T, error)

// Once runs a query one time.
func Once[T any](ctx context.Context, subject Subject, look Look[T]) (T, error) {
	return look(cluster.Urgent(ctx), newInspector(subject))
}

// Watch runs a query now and after each change, until ctx ends. It calls see with each result.
func Watch[T any](ctx context.Context, subject Subject, look Look[T], see func(T, error)) {
	ctx, cancel := context.WithCancel(cluster.Urgent(ctx))
	defer cancel()
	appChanged, stop := subject.Changes.Subscribe()
	defer stop()
	var changes await.Signal
	changed, _ := changes.Subscribe()
	in := newInspector(subject)
	both := slices.Compact([]*Inspector{in, in.home})
	for _, each := range both {
		each.observer = each.subject.Cache.NewObserver(ctx, func(cluster.Key) { changes.Notify() }, changes.Notify)
	}
	for ctx.Err() == nil {
		for _, each := range both {
			each.reset()
		}
		if found, err := look(ctx, in); ctx.Err() == nil {
			see(found, err)
		}
		await.Sleep(ctx, lookInterval)
		select {
		case <-changed:
		case <-appChanged:
		case <-ctx.Done():
		}
	}
}

func newInspector(subject Subject) *Inspector {
	in := &Inspector{subject: subject, tables: map[listingKey]*table{}}
	in.reset()
	if in.home = in; subject.Home != nil && subject.Home.Name != subject.Cache.Name {
		in.home = newInspector(subject.AtHome())
	}
	return in
}

// AtHome is the subject for a look at the app's controller.
func (s Subject) AtHome() Subject {
	s.Cache = s.Home
	return s
}

func (in *Inspector) reset() {
	in.listings, in.parsedBefore, in.parsed = map[listingKey]listing{}, in.parsed, map[*cluster.Object]*treeNode{}
}

func (in *Inspector) list(ctx context.Context, key listingKey) listing {
	found, known := in.listings[key]
	if known {
		return found
	}
	client := in.subject.Cache.Client
	served, err := client.Type(ctx, key.kind.WithVersion(""))
	if err == nil && in.observer == nil {
		found.objects, err = client.List(ctx, served, key.namespace, cluster.ListOptions{})
	} else if err == nil {
		in.observer.WantAll(key.kind)
		found.objects, err = in.observer.Kept(ctx, served, key.namespace)
	}
	found.problem = diagnose.API(err, fault.Observe, cluster.Key{Group: key.kind.Group, Namespace: key.namespace}, served.Plural)
	in.listings[key] = found
	return found
}
