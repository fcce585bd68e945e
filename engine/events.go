package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
)

var eventType = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Event"}, Plural: "events", Namespaced: true}

// Event is a Kubernetes Event.
type Event struct {
	UID    string   `json:"uid"`
	Object ObjectID `json:"object"`
	// Time is that of the last occurrence.
	Time    time.Time `json:"time"`
	Count   int       `json:"count"`
	Warning bool      `json:"warning"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Source  string    `json:"source"`
}

// Events lists the Events of everything in an object's Tree, oldest first. The zero ObjectID stands for the app.
func (e *Engine) Events(ctx context.Context, id AppID, key ObjectID) ([]Event, error) {
	return lookOnce(ctx, e, id, func(ctx context.Context, l *lens) ([]Event, error) { return l.events(ctx, key) })
}

// WatchEvents shows see the Events, now and after each change, until ctx ends.
func (e *Engine) WatchEvents(ctx context.Context, id AppID, key ObjectID, see func([]Event, error)) {
	keepLooking(ctx, e, id, func(ctx context.Context, l *lens) ([]Event, error) { return l.events(ctx, key) }, see)
}

func (l *lens) events(ctx context.Context, key ObjectID) ([]Event, error) {
	root, err := l.tree(ctx, key, false)
	if err != nil {
		return nil, err
	}
	about := subjects{}
	t, attached := l.app.driver.(*attachment)
	switch {
	case key != (ObjectID{}):
	case !attached:
		about.add(l.app.recordKey())
	// The app's resource may be in a namespace whose Events are not for this user.
	case !t.inferred && l.list(ctx, listingKey{eventType.GroupKind(), t.key.Namespace}).problem == nil:
		about.add(t.key)
	}
	root.Walk(func(node *Node, _ int) { about.add(node.ID) })
	var events []Event
	for namespace := range about {
		// The Events of cluster-scoped objects are in default, which many may not read.
		found := l.list(ctx, listingKey{eventType.GroupKind(), cmp.Or(namespace, metav1.NamespaceDefault)})
		if found.problem != nil && (namespace != "" || root.ID.Namespace == "") {
			return nil, found.problem
		}
		for _, object := range found.objects {
			if event := newEvent(decodeEvent(object)); event.Object.Namespace == namespace && about.has(event.Object) {
				events = append(events, event)
			}
		}
	}
	slices.SortFunc(events, func(a, b Event) int {
		return cmp.Or(a.Time.Compare(b.Time), a.Object.Compare(b.Object), strings.Compare(a.UID, b.UID))
	})
	return events, nil
}

// subjects holds Kind/name by namespace.
type subjects map[string]map[string]bool

func (s subjects) add(key ObjectID) {
	if s[key.Namespace] == nil {
		s[key.Namespace] = map[string]bool{}
	}
	s[key.Namespace][key.Kind+"/"+key.Name] = true
}

// has also knows a Pod that is gone, by the controller that it was named after.
func (s subjects) has(key ObjectID) bool {
	names := s[key.Namespace]
	if names[key.Kind+"/"+key.Name] {
		return true
	}
	controller := key.Name[:max(0, strings.LastIndex(key.Name, "-"))]
	return key.Kind == podKind.Kind && slices.ContainsFunc([]string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job"}, func(kind string) bool {
		return names[kind+"/"+controller]
	})
}

func decodeEvent(object *cluster.Object) *corev1.Event {
	event := new(corev1.Event)
	// The server has validated it; one that still cannot be read is about nothing.
	_ = object.Decode(event)
	return event
}

func referenced(reference corev1.ObjectReference) ObjectID {
	return ObjectID{Group: reference.GroupVersionKind().Group, Kind: reference.Kind, Namespace: reference.Namespace, Name: reference.Name}
}

func newEvent(from *corev1.Event) Event {
	event := Event{
		UID: string(from.UID), Object: referenced(from.InvolvedObject), Count: max(int(from.Count), 1), Warning: from.Type == corev1.EventTypeWarning,
		Time:   cmp.Or(from.LastTimestamp.Time, from.EventTime.Time, from.CreationTimestamp.Time),
		Reason: from.Reason, Message: from.Message, Source: cmp.Or(from.ReportingController, from.Source.Component),
	}
	if series := from.Series; series != nil {
		event.Count, event.Time = int(series.Count), series.LastObservedTime.Time
	}
	return event
}
