package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
)

// An app whose destination namespace changes is a new app. The old one's record and
// objects stay behind, and only the record's name and source connect the two.

// namesake is a record of an app's name in another namespace.
type namesake struct {
	key        ObjectID
	definition func() *definition.App
}

// census is one list of a cluster's records by name, shared by the apps that start together.
type census struct {
	mu      sync.Mutex
	records map[string][]namesake
}

// recordsNamed finds none for a user who may not list across namespaces.
func (s *site) recordsNamed(ctx context.Context, name string) []namesake {
	s.census.mu.Lock()
	defer s.census.mu.Unlock()
	if s.census.records == nil {
		found, _ := s.client.List(ctx, configMapType, "", cluster.ListOptions{Labels: cluster.LabelRecord})
		s.census.records = map[string][]namesake{}
		for _, object := range found {
			s.census.records[object.Key.Name] = append(s.census.records[object.Key.Name], namesake{object.Key, sync.OnceValue(func() *definition.App {
				stored, _ := storedDefinition(appOfRecord(s, object.Key), object)
				return stored
			})})
		}
		time.AfterFunc(s.engine.options.Interval, func() {
			s.census.mu.Lock()
			defer s.census.mu.Unlock()
			s.census.records = nil
		})
	}
	return s.census.records[name]
}

// findNamesakes looks once for the apps that this one may have been. After its first sync only
// an Application with the very same sources counts, since one source may well serve two namespaces.
func (a *app) findNamesakes(ctx context.Context) {
	a.mu.Lock()
	b, own := a.basis(), a.from.own
	a.mu.Unlock()
	first := b.record.LastAttempted == ""
	if a.soughtNamesakes || !own || b.desired == nil || a.driver.writesRecord() != nil || (b.def.Bare && !first) {
		return
	}
	a.soughtNamesakes = true
	var found []ObjectID
	for _, other := range a.site.recordsNamed(ctx, a.recordKey().Name) {
		if other.key != a.recordKey() && !a.site.defines(other.key) && b.def.SameSource(other.definition()) && (first || identicalSources(b.def.Stored(), other.definition())) {
			found = append(found, other.key)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range found {
		if !a.stopped {
			a.site.follow(a, key, false)
			a.namesakes = append(a.namesakes, key)
			a.log.Warn(leftBehind(appOfRecord(a.site, key)))
		}
	}
}

func identicalSources(a, b *definition.App) bool {
	// A definition always encodes.
	first, _ := json.Marshal(a.Sources)
	second, _ := json.Marshal(b.Sources)
	return bytes.Equal(first, second)
}

// defines reports whether the app of a record is among this process's targets.
func (s *site) defines(key ObjectID) bool {
	a, err := s.engine.app(appOfRecord(s, key))
	if err != nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.from.own && !a.orphaned
}

// trackNamesakes keeps the app's namesakes current. The caller holds passing.
func (a *app) trackNamesakes(ctx context.Context) {
	a.findNamesakes(ctx)
	a.mu.Lock()
	keys := a.namesakes
	a.mu.Unlock()
	for _, key := range keys {
		if stored, err := a.site.observer.Get(ctx, configMapType, key); (err == nil && stored == nil) || a.site.defines(key) {
			a.mu.Lock()
			a.namesakes = slices.DeleteFunc(slices.Clone(a.namesakes), func(other ObjectID) bool { return other == key })
			a.site.unfollow(a, key)
			a.mu.Unlock()
		}
	}
}

// namesakeWarnings says what may have been left behind. The caller holds mu.
func (a *app) namesakeWarnings() []string {
	var warnings []string
	for _, key := range a.namesakes {
		warnings = append(warnings, leftBehind(appOfRecord(a.site, key)))
	}
	return warnings
}

func leftBehind(old AppID) string {
	return fmt.Sprintf("The app %s has the same name and source. If this one has moved from there, the old objects remain: sync this one, then run `reconsole remove %[1]s`.", old)
}
