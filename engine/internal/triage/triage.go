// Package triage says what is broken. It gathers the objects that the rules of the package findings need, for apps of
// every driver and on every open cluster, once or live.
//
// It must not write to the cluster or change an app's state. It keeps a watch only while a caller is showing the result.
package triage

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// roundGap is the shortest time between two rounds of Watch. The changes of a busy cluster are batched meanwhile.
const roundGap = 200 * time.Millisecond

// Finder gives the findings of whole apps, which no one object shows. It is called once in each round.
type Finder func(ctx context.Context, apps []*reconcile.App) api.Findings

// Accuser fills in the Suspects of findings. It is called once in each round, also when there are none.
type Accuser func(ctx context.Context, found []api.Finding)

// Service finds what is broken.
//
// WholeApps and Suspects are called once for each Once or Watch, with a context that ends with it, so what they return
// may keep a cache. In a Watch they call changed to ask for another round; in a Once it is nil. Any change of an app
// starts a round by itself.
type Service struct {
	Loop      *reconcile.Loop
	WholeApps func(ctx context.Context, changed func()) Finder
	Suspects  func(ctx context.Context, changed func()) Accuser
}

// Once says what is broken in some apps, or with none in all.
func (s Service) Once(ctx context.Context, ids []api.AppID) (*api.Findings, error) {
	apps := s.Loop.Apps.All()
	if len(ids) > 0 {
		apps = nil
	}
	for _, id := range ids {
		app, err := s.Loop.Apps.Find(id)
		if err != nil {
			return nil, err
		}
		apps = append(apps, app)
	}
	ctx, cancel := s.Loop.Bind(cluster.Urgent(ctx))
	defer cancel()
	session := s.begin(ctx, false)
	result := session.examineFully(apps)
	if len(ids) == 0 {
		result.Unchecked = append(result.Unchecked, s.unknownApps()...)
	}
	found := session.complete(apps, result.Findings)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return found, nil
}

// Watch shows see what is broken in all apps, now and whenever that changes, until ctx ends.
func (s Service) Watch(ctx context.Context, see func(*api.Findings, error)) {
	ctx, cancel := s.Loop.Bind(ctx)
	defer cancel()
	appChanged, stop := s.Loop.Changes.Subscribe()
	defer stop()
	session := s.begin(ctx, true)
	changed, _ := session.changes.Subscribe()
	var shown *api.Findings
	for ctx.Err() == nil {
		apps := s.Loop.Apps.All()
		result := session.examine(apps)
		result.Unchecked = append(result.Unchecked, s.unknownApps()...)
		if found := session.complete(apps, result.Findings); ctx.Err() == nil && !reflect.DeepEqual(found, shown) {
			shown = found
			see(found, nil)
		}
		await.Sleep(ctx, roundGap)
		var due <-chan time.Time
		if !result.Again.IsZero() {
			due = time.After(time.Until(result.Again))
		}
		select {
		case <-changed:
		case <-appChanged:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// unknownApps says why there may be more apps than are known.
func (s Service) unknownApps() []*api.Problem {
	snapshot := s.Loop.Snapshot()
	problems := slices.Clone(snapshot.Problems)
	for _, c := range snapshot.Clusters {
		if c.Problem != nil {
			problems = append(problems, c.Problem)
		}
	}
	return problems
}
