package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// survey keeps the app's previous records current; see store.Directory. It looks for them once, and forgets each when it is removed.
func (s *steerer) survey(ctx context.Context) {
	a := s.app
	s.findPrevious(ctx)
	a.mu.Lock()
	keys := a.stored.previous
	a.mu.Unlock()
	for _, key := range keys {
		if stored, err := a.home.Observer.Get(ctx, kinds.ConfigMap, key); (err == nil && stored == nil) || s.ofTarget(key) {
			a.mu.Lock()
			a.stored.previous = slices.DeleteFunc(slices.Clone(a.stored.previous), func(other cluster.Key) bool { return other == key })
			a.home.Unsubscribe(subscriber{a}, key)
			a.mu.Unlock()
		}
	}
}

func (s *steerer) findPrevious(ctx context.Context) {
	if s.soughtPrevious {
		return
	}
	a, state := s.app, s.app.State()
	synced := state.Record.LastAttempted != ""
	if !state.Origin.Target || state.Desired == nil || (state.Definition.Bare && synced) {
		return
	}
	s.soughtPrevious = true
	found := slices.DeleteFunc(a.home.records.Previous(ctx, a.id, state.Definition, synced), s.ofTarget)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.defined.stopped {
		return
	}
	a.stored.previous = found
	for _, key := range found {
		a.home.Subscribe(subscriber{a}, key, "")
		a.log.Warn(leftBehind(a.home, key)[0])
	}
}

// ofTarget reports whether a record is that of another of this process's targets, and so has not been left behind.
func (s *steerer) ofTarget(key cluster.Key) bool {
	return s.app.loop.Apps.isTarget(api.AppOfRecord(s.app.home.Name, key))
}

func leftBehind(home *Cluster, records ...cluster.Key) (warnings []string) {
	for _, key := range records {
		warnings = append(warnings, fmt.Sprintf(
			"The app %s has the same name and source. If this one has moved from there, the old objects remain: sync this one, then run `reconsole remove %[1]s`.",
			api.AppOfRecord(home.Name, key)))
	}
	return warnings
}
