package changes

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// The messages of Kubernetes' controllers, of Flux and of Argo CD's API server.
var (
	scaledMessage   = regexp.MustCompile(`Scaled (?:up|down) replica set (\S+)(?: from (\d+))? to (\d+)(?: from (\d+))?$`)
	rescaledMessage = regexp.MustCompile(`New size: (\d+); reason: (.*)$`)
	appliedLine     = regexp.MustCompile(`(?m)^(\w+)/(?:([^/\s]+)/)?(\S+) (created|configured|deleted)$`)
	deletedMessage  = regexp.MustCompile(`^(.+) deleted resource (\S*)/(\w+) '(.+)'$`)
)

var fluxActions = map[string]api.Change{"created": api.Create, "configured": api.Update, "deleted": api.Prune}

// Tells reports whether an Event is one that FromEvent or Scalings read.
func Tells(e api.Event) bool {
	return e.Reason == "ScalingReplicaSet" || e.Reason == "SuccessfulRescale" || e.Reason == "ResourceDeleted" ||
		e.Object.Kind == "Kustomization" && appliedLine.MatchString(e.Message)
}

// FromEvent gives the edits that an Event announces. scaled is the target of the autoscaler that it is about, if it is about one.
// An Event of Flux or Argo CD gives no whole key. Flux's lack the group, and Argo CD's the namespace.
func FromEvent(e api.Event, scaled cluster.Key) (edits []Edit) {
	if match := rescaledMessage.FindStringSubmatch(e.Message); match != nil && scaled.Name != "" {
		rescale := Edit{
			Time: e.Time, Object: scaled, action: api.Update, author: author{api.KindAndName(e.Object), api.WriterAutoscaler}, witness: event,
			fields: []field{{path: replicasPath, after: count(match[1])}},
		}
		if match[2] != "" {
			rescale.note = "Its reason: " + match[2] + "."
		}
		return []Edit{rescale}
	}
	if match := deletedMessage.FindStringSubmatch(e.Message); match != nil && e.Reason == "ResourceDeleted" {
		key := cluster.Key{Group: match[2], Kind: match[3], Name: match[4]}
		return []Edit{{Time: e.Time, Object: key, action: api.Prune, author: author{match[1], api.WriterPerson}, witness: event, note: "It was deleted through Argo CD."}}
	}
	for _, match := range appliedLine.FindAllStringSubmatch(e.Message, -1) {
		key := cluster.Key{Kind: match[1], Namespace: match[2], Name: match[3]}
		edits = append(edits, Edit{Time: e.Time, Object: key, action: fluxActions[match[4]], author: authorNamed("kustomize-controller"), witness: event})
	}
	return edits
}

// Completed gives the key among some that a key from an Event stands for. It is the Event's own if there is none.
func Completed(partial cluster.Key, keys []cluster.Key) cluster.Key {
	for _, key := range keys {
		if key.Kind == partial.Kind && key.Name == partial.Name && (partial.Namespace == "" || partial.Namespace == key.Namespace) &&
			(partial.Group == "" || partial.Group == key.Group) {
			return key
		}
	}
	return partial
}

// count is not known for "".
func count(spelt string) value {
	number, err := strconv.ParseInt(spelt, 10, 64)
	return value{number, err == nil}
}

// Scalings gives the changes of a Deployment's replicas that its Events tell. A rollout scales ReplicaSets too, up and down
// by turns, so only the Events that come after the last rollout has settled count.
func Scalings(events []api.Event, revisions []Revision) (edits []Edit) {
	var current Revision
	for _, r := range revisions {
		if current.Object == nil || r.newest() > current.newest() {
			current = r
		}
	}
	if current.Object == nil || current.Workload.GroupKind() != kinds.Deployment {
		return nil
	}
	var settled time.Time
	var scalings []Edit
	for _, e := range events {
		switch match := scaledMessage.FindStringSubmatch(e.Message); {
		case match == nil:
		case match[1] != current.Object.Key.Name:
			if e.Time.After(settled) {
				settled = e.Time
			}
		// After ten Events of one kind only the last is kept. That may be a step of a rollout whose other steps are lost.
		case strings.HasPrefix(e.Message, "(combined") && (match[3] != current.desired || match[2]+match[4] == "0"):
		default:
			// Older versions of Kubernetes give the old count last, or not at all.
			before := match[2] + match[4]
			scalings = append(scalings, Edit{
				Time: e.Time, Object: current.Workload, action: api.Update, witness: event, fields: []field{{replicasPath, count(before), count(match[3])}},
			})
		}
	}
	for _, e := range scalings {
		// A ReplicaSet starts from none when it is made. Under the strategy Recreate, one that is used again does once the old Pods are gone.
		before := e.fields[0].before
		starts := (!before.known || before.is(count("0"))) && (near(e.Time, current.created) || e.Time.Sub(settled) < 2*time.Minute)
		if !starts && e.Time.Sub(settled) > 2*time.Second {
			edits = append(edits, e)
		}
	}
	return edits
}
