package timeline

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// momentAnnotation holds, on an Event of ours, the entry as the record stores it.
const momentAnnotation = "reconsole.dev/moment.v1"

func eventOf(about cluster.Key, moment record.Moment, eventType string) *corev1.Event {
	encoded, _ := json.Marshal(moment) // strings and a time always encode
	message := moment.Text
	if moment.Object.Name != "" && !strings.Contains(message, moment.Object.Name) {
		message = moment.Object.String() + ": " + message
	}
	if moment.By != "" {
		message += " (by " + moment.By + ")"
	}
	kind := string(moment.Kind)
	return &corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:     metav1.ObjectMeta{GenerateName: api.FieldManager + "-", Annotations: map[string]string{momentAnnotation: string(encoded)}},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Type:           eventType,
		Reason:         strings.ToUpper(kind[:1]) + kind[1:], Message: message, Source: corev1.EventSource{Component: api.FieldManager},
		FirstTimestamp: metav1.NewTime(moment.Time), LastTimestamp: metav1.NewTime(moment.Time), Count: 1,
	}
}

// FromEvents reads back the entries that any process has written as Events about an app.
func FromEvents(app api.AppID, events []*cluster.Object) (entries []record.Moment) {
	for _, object := range events {
		var moment record.Moment
		event := observe.DecodeEvent(object)
		if observe.About(event) == api.RecordKey(app) && json.Unmarshal([]byte(event.Annotations[momentAnnotation]), &moment) == nil && moment.Kind != record.Sync {
			entries = append(entries, moment)
		}
	}
	return entries
}
