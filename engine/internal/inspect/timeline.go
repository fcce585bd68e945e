package inspect

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
)

// Timeline joins the app's record, the Events that other processes have written, and what this process has seen.
// If Helm has stored releases of the app, they stand for the record's history.
func Timeline(ctx context.Context, in *Inspector, releases func(context.Context, *record.Record) []api.HistoryEntry) (*api.Timeline, error) {
	subject := in.subject
	stored, err := subject.Record(ctx)
	if err != nil {
		return nil, err
	}
	events, problem := in.home.recordEvents(ctx)
	past := timeline.PastOf(ctx, subject.Trail(), timeline.WithFailures(stored.History, subject.Resource, events))
	if history := releases(ctx, stored); len(history) > 0 {
		past = timeline.OfReleases(history)
	}
	entries := timeline.Merge(subject.ID, stored, subject.Journal, timeline.FromEvents(subject.ID, events), past)
	return &api.Timeline{App: subject.ID, Moments: entries, Problem: problem}, nil
}

// recordEvents lists the Events in which processes announce an app's timeline. Other Events may be among them.
func (in *Inspector) recordEvents(ctx context.Context) ([]*cluster.Object, *fault.Error) {
	key := api.RecordKey(in.subject.ID)
	if in.observer != nil {
		found := in.list(ctx, listingKey{kinds.Event.GroupKind(), key.Namespace})
		return found.objects, found.problem
	}
	objects, err := timeline.ListEvents(ctx, in.subject.Cache.Client, key)
	if resource := in.subject.Resource; err == nil && timeline.ForgetsFailures(resource) {
		var ofResource []*cluster.Object
		ofResource, err = timeline.ListEvents(ctx, in.subject.Cache.Client, resource)
		objects = append(objects, ofResource...)
	}
	return objects, diagnose.API(err, fault.Observe, cluster.Key{Namespace: key.Namespace}, kinds.Event.Plural)
}
