package engine

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// attachment is the driver of an app that Argo CD or Flux applies. It presents
// the app's resource to the loop as a definition and a record that is never stored.
type attachment struct {
	*app
	key        ObjectID
	controller foreign.Driver
	// inferred marks an app whose resource cannot be read.
	inferred bool
	// stale is set when one of needs, which saving guards, has changed.
	stale atomic.Bool
	needs map[ObjectID]bool

	// The app's mu guards the rest.
	state *foreign.App
	// guardian names what would undo a change to the resource.
	guardian string
	deleted  bool
	loaded   time.Time
}

func (t *attachment) manager() string { return t.controller.Manager() }

func (t *attachment) writesRecord() error {
	return refusal("Change its source, or pause it and edit the object.", "%s applies %s, so reconsole does not", t.controller.Product(), t.id)
}

func (t *attachment) present() *foreign.App {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// reload has the next pass load the app again.
func (t *attachment) reload() {
	t.stale.Store(true)
	t.changes.notify()
	t.engine.passes.Add(t.app)
}

func (t *attachment) load(ctx context.Context) {
	t.saving.Lock()
	defer t.saving.Unlock()
	if !t.stale.Swap(false) {
		return
	}
	if t.inferred {
		t.loadInferred()
		return
	}
	needs, began := map[ObjectID]bool{}, time.Now()
	lookup := func(key ObjectID) (*cluster.Object, error) {
		needs[key] = true
		return t.need(ctx, key)
	}
	resource, err := lookup(t.key)
	var state *foreign.App
	if resource != nil {
		state = t.controller.Read(resource, lookup)
		t.findGuardian(ctx, resource)
		t.findLogins(ctx, state)
		t.explainStall(ctx, state)
	}
	if ctx.Err() != nil {
		t.stale.Store(true)
		return
	}
	if state != nil {
		t.needOnly(needs)
		t.take(state)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.loaded = began
	t.deleted, t.stored.problem = resource == nil && err == nil, fault.From(err, fault.Observe)
	t.touch()
}

// need reads an object, and has the app loaded again when that changes. The caller holds saving.
func (t *attachment) need(ctx context.Context, key ObjectID) (*cluster.Object, error) {
	if c := t.site.controllers; !t.needs[key] {
		t.needs[key] = true
		t.site.observer.Want(key)
		c.mu.Lock()
		c.dependents[key] = append(slices.Clone(c.dependents[key]), t)
		c.mu.Unlock()
	}
	var object *cluster.Object
	served, err := t.site.client.Type(ctx, key.GroupKind().WithVersion(""))
	if err == nil {
		object, err = t.site.observer.Get(ctx, served, key)
	}
	if err != nil && !isUnknownKind(err) {
		return nil, diagnose.API(err, fault.Observe, key, served.Plural)
	}
	return object, nil
}

// needOnly lets go of all other objects. The caller holds saving.
func (t *attachment) needOnly(needs map[ObjectID]bool) {
	c := t.site.controllers
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range t.needs {
		if needs[key] {
			continue
		}
		delete(t.needs, key)
		t.site.observer.Release(key)
		if c.dependents[key] = slices.DeleteFunc(slices.Clone(c.dependents[key]), func(other *attachment) bool { return other == t }); len(c.dependents[key]) == 0 {
			delete(c.dependents, key)
		}
	}
}

func (t *attachment) findGuardian(ctx context.Context, resource *cluster.Object) {
	guardian := ""
	var parent *AppID
	if owner, found := t.site.controllers.ownerOf(ctx, t.key, resource); found {
		if guardian = owner.String(); owner.key != t.key && !owner.unreadable && !owner.elsewhere {
			parent = new(t.site.controllers.idOf(owner.key, nil))
		}
	}
	if set, generated := argocd.SetOf(t.key, foreign.MetadataOf(resource)); generated {
		guardian = "the ApplicationSet " + set.Name
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.guardian, t.from.parent = guardian, parent
}

// take makes the controller's state the app's definition and record.
func (t *attachment) take(state *foreign.App) {
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier, before := t.state, t.basis().record
	t.state, t.stored.record = state, recordOf(state)
	t.recordChanged(before, t.stored.record)
	if !reflect.DeepEqual(t.def, state.Definition) || !reflect.DeepEqual(earlier.Recipe, state.Recipe) {
		for _, tracked := range t.objects {
			if tracked.verdict != nil {
				forgotten := *tracked.verdict
				forgotten.inputs = inputs{}
				tracked.verdict = &forgotten
			}
		}
		t.def = state.Definition
		t.definitionChanged()
	} else if earlier.Revision != state.Revision && earlier.Revision != "" && t.desired != nil && t.desired.revision != state.Revision {
		// The controller has seen a revision that our poll has not.
		t.engine.store.Refresh(t.request())
		t.requestReadLocked()
	}
	if earlier.LastApplied != state.LastApplied || earlier.Automatic != state.Automatic || earlier.Healing != state.Healing {
		for key := range t.unsettled {
			t.dirty[key] = true
		}
	}
	t.touch()
}

func recordOf(state *foreign.App) *record.Record {
	r := &record.Record{LastAttempted: state.LastAttempted, LastApplied: state.LastApplied, History: state.History, Inventory: map[ObjectID]record.Item{}}
	for key := range state.Objects {
		r.Inventory[key] = record.Item{}
	}
	for _, rule := range state.Own {
		if _, err := ignore.Compile(rule); err == nil {
			r.Rules = append(r.Rules, rule)
		}
	}
	switch {
	case state.Pause != nil && !state.Automatic:
		r.Pause = &state.Pause.Hold
	case state.Suspended:
		r.Pause = &record.Hold{By: "someone", Reason: "suspended outside reconsole"}
	}
	if state.SelfHealOff != nil && !state.Healing {
		r.SelfHealOff = &state.SelfHealOff.Hold
	}
	return r
}

// steer writes nothing but the end of a hold that has expired, where nothing differs.
func (t *attachment) steer(ctx context.Context) {
	t.mu.Lock()
	state, deleted, loaded := t.state, t.deleted, t.loaded
	quiet := t.settled && t.unusable() == nil && len(t.unsettled)+len(t.dirty) == 0 && !t.site.client.ReadOnly()
	t.mu.Unlock()
	if deleted {
		t.detach()
		return
	}
	if again := state.Due; !again.IsZero() {
		// No watch is kept on a controller's Pods, so an app that is overdue looks at them each interval.
		if loaded.After(again) {
			again = loaded.Add(t.engine.options.Interval)
		}
		if wait := time.Until(again); wait > 0 {
			t.engine.passes.AddAfter(t.app, wait+time.Millisecond)
		} else {
			t.reload()
		}
	}
	for annotation, hold := range map[string]*foreign.Hold{foreign.PauseAnnotation: state.Pause, foreign.SelfHealOffAnnotation: state.SelfHealOff} {
		switch {
		case hold == nil || hold.Until.IsZero():
		case !hold.Expired(time.Now()):
			t.wakeAt(hold.Until)
		case quiet:
			if err := t.lift(ctx, annotation, hold); err != nil {
				t.log.Error("an expired hold cannot be ended", "error", err)
				t.wakeAt(time.Now().Add(t.engine.options.Interval))
			}
		}
	}
}

// detach forgets an app whose resource is gone.
func (t *attachment) detach() {
	t.engine.drop(t.app)
	t.saving.Lock()
	t.needOnly(nil)
	t.saving.Unlock()
	c := t.site.controllers
	c.mu.Lock()
	if c.attached[t.key] == t {
		delete(c.attached, t.key)
	}
	c.mu.Unlock()
	// It may have been made again already.
	c.changed(t.key)
}
