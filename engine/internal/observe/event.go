package observe

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// DecodeEvent parses a Kubernetes Event. One that cannot be parsed comes back empty, and so is about no object.
func DecodeEvent(object *cluster.Object) *corev1.Event {
	event := new(corev1.Event)
	_ = object.Decode(event)
	return event
}

// About is the object that an Event reports on.
func About(event *corev1.Event) cluster.Key {
	reference := event.InvolvedObject
	return kinds.Key(reference.GroupVersionKind().GroupKind(), reference.Namespace, reference.Name)
}

// EventOf gives a Kubernetes Event as the engine reports it.
func EventOf(object *cluster.Object) api.Event {
	from := DecodeEvent(object)
	event := api.Event{
		UID: string(from.UID), Object: About(from), Count: max(int(from.Count), 1), Warning: from.Type == corev1.EventTypeWarning,
		Time:   cmp.Or(from.LastTimestamp.Time, from.EventTime.Time, from.CreationTimestamp.Time),
		Reason: from.Reason, Message: from.Message, Source: cmp.Or(from.ReportingController, from.Source.Component),
	}
	if series := from.Series; series != nil {
		event.Count, event.Time = int(series.Count), series.LastObservedTime.Time
	}
	return event
}
