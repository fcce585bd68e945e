// Package changelog says what has changed. It gathers what the rules of the package changes need, for apps of every driver
// and objects of no app, on every open cluster, once or live.
//
// It must not write to the cluster or change an app's state. It keeps a watch only while a caller is showing the result.
package changelog

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// passGap is the shortest time between two passes of a live list. The changes of a busy cluster are batched meanwhile.
const passGap = 300 * time.Millisecond

// Service lists changes. Its methods may be called from any goroutine.
type Service struct {
	Loop    *reconcile.Loop
	effects commits.Effects
}

// Once lists the changes that a query chooses.
func (s *Service) Once(ctx context.Context, query api.ChangeQuery) (*api.Changes, error) {
	ctx, cancel := s.Loop.Bind(cluster.Urgent(ctx))
	defer cancel()
	return s.begin(ctx, func() {}).answer(query)
}

// Watch shows see the changes that a query chooses, now and whenever they differ, until ctx ends.
func (s *Service) Watch(ctx context.Context, query api.ChangeQuery, see func(*api.Changes, error)) {
	ctx, cancel := s.Loop.Bind(cluster.Urgent(ctx))
	defer cancel()
	var due await.Signal
	changed, _ := due.Subscribe()
	appChanged, stop := s.Loop.Changes.Subscribe()
	defer stop()
	go await.Each(ctx, appChanged, passGap, due.Notify)
	session := s.begin(ctx, due.Notify)
	var shown *api.Changes
	show := func() {
		if found, err := session.answer(query); ctx.Err() == nil && (err != nil || !reflect.DeepEqual(found, shown)) {
			shown = found
			see(found, err)
		}
	}
	show()
	await.Each(ctx, changed, passGap, show)
}

// Objects gives what one of an app's commits changes in its rendered objects.
func (s *Service) Objects(ctx context.Context, app *reconcile.App, commit string) (objects []api.ChangedObject, err error) {
	entries, err := s.effects.Of(ctx, app, commit)
	actions := map[string]api.Change{"created": api.Create, "changed": api.Update, "deleted": api.Prune}
	for _, entry := range entries {
		objects = append(objects, api.ChangedObject{ID: entry.Object, Action: actions[entry.Summary], Fields: entry.Fields})
	}
	return objects, err
}

func (s *session) answer(query api.ChangeQuery) (*api.Changes, error) {
	asked := scope{since: query.Since, whole: len(query.Apps) == 0}
	if asked.whole {
		asked.apps = s.Loop.Apps.All()
		// An engine without apps has not connected yet.
		if _, err := s.Loop.Clusters.Get(""); err != nil {
			return nil, err
		}
	}
	for _, id := range query.Apps {
		app, err := s.Loop.Apps.Find(id)
		if err != nil {
			return nil, err
		}
		asked.apps = append(asked.apps, app)
	}
	all, gaps := s.pass(asked)
	found := &api.Changes{}
	for _, change := range all {
		switch {
		case !asked.whole && !slices.Contains(query.Apps, change.App):
		case change.Time.IsZero():
			gaps.add("Nothing has kept when or by whom these were deleted", change.Object.String())
		case strings.Contains(strings.ToLower(change.By), strings.ToLower(query.By)):
			found.Entries = append(found.Entries, change.ChangeEntry)
		}
	}
	found.Gaps = append(gaps.sentences(), s.limits(query.Since)...)
	return found, s.ctx.Err()
}
