package timeline

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// The messages of Argo CD's Events.
var (
	startedMessage = regexp.MustCompile(`^(?:Initiated automated|(.+) initiated) sync to `)
	failedMessage  = regexp.MustCompile(`(?s)^Sync operation to (\S+) failed: (.*)$`)
)

// ListEvents lists the Events about the objects that have a key's name.
func ListEvents(ctx context.Context, client *cluster.Client, about cluster.Key) ([]*cluster.Object, error) {
	return client.List(ctx, kinds.Event, about.Namespace, cluster.ListOptions{Fields: "involvedObject.name=" + about.Name})
}

// ForgetsFailures reports whether an app's resource keeps a failed sync only until the next one starts.
func ForgetsFailures(resource cluster.Key) bool { return resource.Is("argoproj.io", "Application") }

// WithFailures adds to a history, which is oldest first, the failed syncs that only the Events of the app's resource still tell.
func WithFailures(history []record.Entry, resource cluster.Key, objects []*cluster.Object) []record.Entry {
	if !ForgetsFailures(resource) {
		return history
	}
	var events []api.Event
	for _, object := range objects {
		if event := observe.EventOf(object); event.Object == resource {
			events = append(events, event)
		}
	}
	return withFailures(history, events)
}

func withFailures(history []record.Entry, events []api.Event) []record.Entry {
	slices.SortStableFunc(events, func(a, b api.Event) int { return a.Time.Compare(b.Time) })
	all, by := slices.Clone(history), "someone"
	for _, event := range events {
		if started := startedMessage.FindStringSubmatch(event.Message); started != nil {
			by = cmp.Or(started[1], "auto-sync")
		}
		if event.Reason != "OperationCompleted" {
			continue
		}
		// The history dates the last failure by its start.
		if failed := failedMessage.FindStringSubmatch(event.Message); failed != nil && !slices.ContainsFunc(history, func(kept record.Entry) bool {
			return kept.Result == "Failed" && kept.Revision == failed[1] && !event.Time.Before(kept.Time)
		}) {
			at := slices.IndexFunc(all, func(later record.Entry) bool { return !later.Time.Before(event.Time) })
			if at < 0 {
				at = len(all)
			}
			all = slices.Insert(all, at, record.Entry{Revision: failed[1], By: by, Time: event.Time, Result: "Failed", Detail: failed[2]})
		}
		by = "someone"
	}
	return all
}
