package triage

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/findings"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// unused is how long a watch outlasts the last question about it, so that each rollout need not list anew.
const unused = 5 * time.Minute

// reader implements findings.Cluster with watches, which start at the first question. It is for one goroutine.
type reader struct {
	// ctx ends with the session.
	ctx     context.Context
	cache   *clustercache.Cache
	changed func()
	watches map[watchKey]*watch
	*logTails
}

// watchKey is a kind, or a part of one.
type watchKey struct {
	kind schema.GroupKind
	only cluster.ListOptions
}

// watch keeps all objects of a watchKey in the namespaces that are asked for.
type watch struct {
	observer *cluster.Observer
	stop     func()
	asked    time.Time

	// mu guards listings, which the observer's goroutines mark as outdated.
	mu       sync.Mutex
	listings map[string]*listing
}

// listing is one namespace of a watch.
type listing struct {
	outdated bool
	parsed   map[*cluster.Object]*findings.Object
	objects  []*findings.Object
	events   []api.Event
	problem  *fault.Error
}

func newReader(ctx context.Context, cache *clustercache.Cache, changed func()) *reader {
	return &reader{ctx: ctx, cache: cache, changed: changed, watches: map[watchKey]*watch{}, logTails: newLogTails(ctx, cache, changed)}
}

func (r *reader) watch(key watchKey) *watch {
	w := r.watches[key]
	if w == nil {
		ctx, stop := context.WithCancel(r.ctx)
		w = &watch{stop: stop, listings: map[string]*listing{}}
		w.observer = r.cache.Observe(ctx, cluster.ObserverOptions{
			Only: key.only, Keep: keep,
			Changed: func(key cluster.Key) {
				w.mu.Lock()
				defer w.mu.Unlock()
				// A watch of the whole cluster also sees namespaces that nobody has asked about.
				if l := w.listings[key.Namespace]; l != nil {
					l.outdated = true
					r.changed()
				}
			},
			StateChanged: func() {
				w.mu.Lock()
				defer w.mu.Unlock()
				for _, l := range w.listings {
					l.outdated = true
				}
				r.changed()
			},
		})
		r.watches[key] = w
	}
	w.asked = time.Now()
	return w
}

// keep takes every object. Pods are most of a cluster, so it cuts those down to what the rules need.
func keep(object *cluster.Object) bool {
	if object.Key.GroupKind() == kinds.Pod {
		object.JSON, _ = json.Marshal(findings.Parse(object)) // it holds only plain values
	}
	return true
}

func parse(object *cluster.Object) *findings.Object {
	if object.Key.GroupKind() != kinds.Pod {
		return findings.Parse(object)
	}
	pod := &findings.Object{}
	_ = object.Decode(pod) // keep has written it
	return pod
}

func (r *reader) list(key watchKey, namespace string) *listing {
	return r.listIn(r.watch(key), key.kind, namespace)
}

// listIn may run for several namespaces or watches at once.
func (r *reader) listIn(w *watch, kind schema.GroupKind, namespace string) *listing {
	// Discovery is not asked again for a kind that most clusters lack. The loop does that once an app has one.
	served, err := r.cache.Client.TypeSince(r.ctx, kind.WithVersion(""), time.Time{})
	if diagnose.UnknownKind(err) {
		return &listing{}
	}
	if !served.Namespaced {
		namespace = ""
	}
	w.mu.Lock()
	before := w.listings[namespace]
	if before != nil && !before.outdated {
		w.mu.Unlock()
		return before
	}
	l := &listing{outdated: err != nil, parsed: map[*cluster.Object]*findings.Object{}}
	w.listings[namespace], before = l, cmp.Or(before, &listing{})
	w.mu.Unlock()

	var objects []*cluster.Object
	if err == nil {
		objects, err = w.observer.Kept(r.ctx, served, namespace)
	}
	l.problem = diagnose.API(err, fault.Observe, kinds.Key(kind, namespace, ""), served.Plural)
	for _, object := range objects {
		if kind == kinds.Event.GroupKind() {
			l.events = append(l.events, observe.EventOf(object))
			continue
		}
		if l.parsed[object] = before.parsed[object]; l.parsed[object] == nil {
			l.parsed[object] = parse(object)
		}
		l.objects = append(l.objects, l.parsed[object])
	}
	return l
}

// prepare lists side by side what the rules will ask for in any case, since the cluster may be far away.
func (r *reader) prepare(apps []*findings.App) {
	const atOnce = 8
	var lists errgroup.Group
	lists.SetLimit(atOnce)
	list := func(key watchKey, namespaces []string) {
		if len(namespaces) == 0 {
			return
		}
		w := r.watch(key)
		w.observer.ExpectNamespaces(len(namespaces))
		for _, namespace := range namespaces {
			lists.Go(func() error {
				defer crash.Guard()
				r.listIn(w, key.kind, namespace)
				return nil
			})
		}
	}
	namespaces := findings.Namespaces(apps)
	for _, kind := range findings.Surveyed {
		list(watchKey{kind: kind}, namespaces)
	}
	unmanaged := slices.DeleteFunc(slices.Clone(apps), func(app *findings.App) bool { return !app.Unmanaged })
	list(watchKey{kinds.ConfigMap.GroupKind(), cluster.ListOptions{MetadataOnly: true}}, findings.Namespaces(unmanaged))
	_ = lists.Wait() // none returns an error
}

// tidy ends the watches that the rules have stopped asking about.
func (r *reader) tidy() {
	for key, w := range r.watches {
		if time.Since(w.asked) > unused {
			w.stop()
			delete(r.watches, key)
		}
	}
	r.forgetUnasked()
}

func (r *reader) List(kind schema.GroupKind, namespace string) ([]*findings.Object, *fault.Error) {
	l := r.list(watchKey{kind: kind}, namespace)
	return l.objects, l.problem
}

func (r *reader) ListMetadata(kind schema.GroupKind, namespace string) ([]*findings.Object, *fault.Error) {
	l := r.list(watchKey{kind, cluster.ListOptions{MetadataOnly: true}}, namespace)
	return l.objects, l.problem
}

func (r *reader) Metadata(key cluster.Key) (*findings.Object, *fault.Error) {
	only := cluster.ListOptions{MetadataOnly: true}
	// A namespace has many Secrets and ConfigMaps, of which few are ever missed. With Pods' owners it is the reverse.
	if key.Group == "" {
		only.Fields = fields.OneTermEqualSelector("metadata.name", key.Name).String()
	}
	l := r.list(watchKey{key.GroupKind(), only}, key.Namespace)
	if i := slices.IndexFunc(l.objects, func(o *findings.Object) bool { return o.Key.Name == key.Name }); i >= 0 {
		return l.objects[i], nil
	}
	return nil, l.problem
}

func (r *reader) Events(namespace, reason string) ([]api.Event, *fault.Error) {
	l := r.list(watchKey{kinds.Event.GroupKind(), cluster.ListOptions{Fields: "reason=" + reason}}, namespace)
	return l.events, l.problem
}

func (r *reader) Operator(object cluster.Key, manager string) string {
	return r.cache.Operators.Behind(r.ctx, manager, object.Namespace, []string{object.Group}).Name
}
