package reconcile

import (
	"maps"
	"reflect"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/remembered"
	"github.com/reconsole/reconsole/internal/fault"
)

// defined is an app's definition and where it comes from. The app's lock guards it.
type defined struct {
	origin  Origin
	current *definition.App
	// remembered is how the user last named an app that is known only from its record. It may be nil.
	remembered *remembered.Target
	// rules are the definition's ignore rules and the record's, compiled.
	rules []*ignore.Compiled
	// orphaned says that the origin no longer defines the app, and stopped that the app has been dropped.
	orphaned, stopped bool
}

func (a *App) start() {
	a.home.Subscribe(subscriber{a}, api.RecordKey(a.id), "")
	a.mu.Lock()
	defer a.mu.Unlock()
	a.definitionChanged()
	if a.driver.ObserveAtOnce {
		a.loop.bulk.add(a)
	}
}

func (a *App) stop() {
	a.mu.Lock()
	a.defined.stopped = true
	a.reader.endWatches()
	a.reader.setUnread(false)
	a.syncs.halt(apply.ErrRemoved)
	records, objects := append([]cluster.Key{api.RecordKey(a.id)}, a.stored.previous...), slices.Collect(maps.Keys(a.objects.byKey))
	a.publish()
	a.mu.Unlock()
	subscriber{a}.leave(a.home, records)
	subscriber{a}.leave(a.destination, objects)
}

// DefinedTwice is the error for a second definition of one app.
func DefinedTwice(id api.AppID, def *definition.App) error {
	return fault.New(fault.Read, fault.Other, "Give one of them another name; for a folder or URL, with --name.", "the app %s is defined twice", id).At(def.File, def.Line)
}

func (a *App) redefine(from Origin, def *definition.App) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	d := &a.defined
	switch {
	case d.origin.Name == from.Name, d.orphaned, !d.origin.Target && from.Parent == nil:
	case !from.Target, from.Parent != nil && *from.Parent == a.id:
		// A record adds nothing to the definition in hand. Neither does a root app that lists itself.
		return nil
	default:
		return DefinedTwice(a.id, def)
	}
	if d.orphaned || d.origin.Target != from.Target || !reflect.DeepEqual(d.current, def) {
		d.origin, d.current, d.orphaned = from, def, false
		a.definitionChanged()
	}
	a.takeUpstream(from.Upstream)
	return nil
}

// orphan stops syncing the app if it comes from this origin. It reports whether that is a change.
func (a *App) orphan(origin string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.defined.origin.Name != origin || a.defined.orphaned {
		return false
	}
	a.defined.orphaned = true
	a.definitionChanged()
	return true
}

// The methods below are called with the lock held.

func (a *App) definitionChanged() {
	a.reader.endWatches()
	a.compileRules()
	a.syncs.haltAutomatic(apply.ErrSuperseded)
	a.reader.requestLocked()
}

func (a *App) compileRules() {
	var err error
	a.defined.rules, err = ignore.CompileAll(slices.Concat(a.defined.current.Ignore, a.stored.Record.Rules))
	a.conditions[rulesInvalid] = fault.From(err, fault.Diff)
	a.objects.markAllDirty()
}

// takeUpstream notes that the app's definition has been read again.
func (a *App) takeUpstream(read Upstream) {
	before := a.defined.origin.Upstream
	if a.reader.stopChildren != nil && before.Expire != nil && !read.ReadAt.Equal(before.ReadAt) {
		// Its children may be waiting for this read. They learn of it when the app defines them again.
		a.reader.requestLocked()
	}
	if a.defined.origin.Upstream = read; a.stored.rival.Stored != nil {
		a.reviewRival()
		a.loop.priority.add(a)
	}
}
