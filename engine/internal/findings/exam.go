package findings

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/text"
)

// exam is one call of Find.
type exam struct {
	cluster Cluster
	now     time.Time

	owned  map[cluster.Key]holding
	absent map[cluster.Key]absence
	// unmanaged has the workloads of no app, by namespace.
	unmanaged map[string]*App
	lists     map[listKey]*list
	reported  map[eventsKey]map[cluster.Key][]api.Event
	spaces    map[string]*space
	// backed has the routes that send traffic to each Service.
	backed map[cluster.Key][]*Object

	found     []api.Finding
	unchecked gaps
	again     time.Time
}

type holding struct {
	*Object
	app *App
}

type absence struct {
	Absent
	app *App
}

type listKey struct {
	kind      schema.GroupKind
	namespace string
}

type eventsKey struct{ namespace, reason string }

type list struct {
	// objects are sorted by name, so that the result does not depend on the order of a cache.
	objects []*Object
	byName  map[string]*Object
	known   bool
}

// list notes what cannot be read as unchecked.
func (e *exam) list(kind schema.GroupKind, namespace string) *list {
	l := e.lists[listKey{kind, namespace}]
	if l == nil {
		objects, problem := e.cluster.List(kind, namespace)
		l = &list{objects: slices.SortedFunc(slices.Values(objects), byKey), byName: make(map[string]*Object, len(objects)), known: problem == nil}
		e.unchecked.add(listKey{kind, namespace}, problem)
		for _, object := range objects {
			l.byName[object.Key.Name] = object
		}
		e.lists[listKey{kind, namespace}] = l
	}
	return l
}

func byKey(a, b *Object) int { return a.Key.Compare(b.Key) }

// get prefers an app's own copy, which costs no request. The object is nil if it is absent or unknown.
func (e *exam) get(key cluster.Key) (object *Object, known bool) {
	if held, has := e.owned[key]; has {
		return held.Object, true
	}
	l := e.list(key.GroupKind(), key.Namespace)
	return l.byName[key.Name], l.known
}

// events lists the messages of an object's Events with one reason, the latest first.
func (e *exam) events(about *Object, reason string) (messages []string) {
	key := eventsKey{about.Key.Namespace, reason}
	if e.reported[key] == nil {
		e.reported[key] = map[cluster.Key][]api.Event{}
		events, problem := e.cluster.Events(key.namespace, reason)
		e.unchecked.add(listKey{kinds.Event.GroupKind(), key.namespace}, problem)
		for _, event := range events {
			e.reported[key][event.Object] = append(e.reported[key][event.Object], event)
		}
	}
	events := e.reported[key][about.Key]
	slices.SortFunc(events, func(a, b api.Event) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Message, b.Message)) })
	for _, event := range events {
		// An older one is about an earlier object of that name.
		if !event.Time.Before(about.Created) {
			messages = append(messages, text.Unwrap(event.Message))
		}
	}
	return messages
}

// event gives the latest of those messages that starts with a prefix, or "".
func (e *exam) event(about *Object, reason, prefix string) string {
	for _, message := range e.events(about, reason) {
		if strings.HasPrefix(message, prefix) {
			return message
		}
	}
	return ""
}

// lasted reports whether a time has passed since a moment. If it has not, the exam is due again when it has.
func (e *exam) lasted(since time.Time, grace time.Duration) bool {
	end := since.Add(grace)
	if e.now.Before(end) {
		e.again = earliest(e.again, end)
		return false
	}
	return true
}

// appsOf lists the apps that have some objects, in their order. An absent object counts as its app's too.
func (e *exam) appsOf(keys ...cluster.Key) (apps []api.AppID) {
	for _, key := range keys {
		if held, has := e.owned[key]; has {
			apps = union(apps, held.app.ID)
		} else if absent, is := e.absent[key]; is {
			apps = union(apps, absent.app.ID)
		}
	}
	return apps
}

// trafficApps is appsOf for a Service or a route, which may belong to no app.
func (e *exam) trafficApps(keys ...cluster.Key) []api.AppID {
	apps := e.appsOf(keys...)
	if app := e.unmanaged[keys[0].Namespace]; apps == nil && app != nil {
		return []api.AppID{app.ID}
	}
	return apps
}

// onItsWay reports whether an absent object is about to be created, or has only just been missed.
func (e *exam) onItsWay(key cluster.Key) bool {
	absent, is := e.absent[key]
	return is && (absent.app.Syncing || !e.lasted(absent.Since, Settling))
}

// report keeps a finding that concerns an app.
func (e *exam) report(f api.Finding) {
	if len(f.Apps) > 0 {
		e.found = append(e.found, f)
	}
}

// union appends the items that a list lacks.
func union[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func keysOf(objects []*Object) []cluster.Key {
	keys := make([]cluster.Key, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	return keys
}

// present leaves out the empty lines.
func present(lines ...string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
