package engine

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// app is one app's working state. Whatever its fields point to is replaced, never changed.
type app struct {
	engine *Engine
	site   *site
	id     AppID
	log    *slog.Logger
	driver driver
	// changes signals any change of the app or of an object that it follows.
	changes broadcast
	journal journal

	// passing is held through a pass, and saving through a write of the record.
	passing, saving sync.Mutex
	// storedDefinition, which passing guards, is the last one that the record is known to have.
	storedDefinition *definition.App
	// soughtNamesakes is guarded by passing too.
	soughtNamesakes bool

	mu        sync.Mutex
	from      origin
	def       *definition.App
	orphaned  bool
	stopped   bool
	stopWatch func()
	rival     rivalDefinition
	// stopChildren ends the watches of the ApplicationSets that the app renders.
	stopChildren func()

	// wantedRead and doneRead count requests to read the source, and those served.
	wantedRead, doneRead int
	readFailures         int
	// unread holds from a request to read until a pass has taken in the result.
	unread   bool
	activity string
	// rendering is the last good one, and readProblem why there is no newer.
	rendering   *rendering
	readProblem *Problem
	// attemptedAtRead is the record's last attempted revision from before the source last answered.
	attemptedAtRead string

	stored storedRecord
	rules  []*ignore.Compiled
	// rulesProblem is set while a rule cannot be compiled; nothing may be applied without it.
	rulesProblem *Problem
	// vanished holds once a record that this process has seen is gone.
	vanished bool
	// holderAlive says whether the other process that the record names is.
	holderAlive bool
	tenure      tenure
	// namesakes are the records of the apps that this one may have been before its destination changed.
	namesakes []ObjectID

	desired *desired
	// placeProblem is why the rendering could not be matched with the cluster's kinds.
	placeProblem *Problem
	objects      map[ObjectID]*object
	// dirty objects need a verdict, and unsettled ones have one that is not "in sync".
	dirty, unsettled map[ObjectID]bool
	settled          bool
	// moved is when pending work last made progress; zero while there is none.
	moved time.Time

	running *operation
	last    *Operation
	retry   backoff
	// syncProblem is why the last sync failed.
	syncProblem *Problem
	// waiting says why an app that would be driven is not.
	waiting string
	// claimProblem is why this process cannot become the holder.
	claimProblem *Problem

	readPulse, passPulse pulse
	tally                tally

	phases Phases
	view   *App
}

// object is the working state of one object that an app renders or remembers.
type object struct {
	// judging orders the verdicts, so that an older one never replaces a newer.
	judging sync.Mutex

	verdict *verdict
	// absentSince is when the source was first seen without the object.
	absentSince time.Time
	// neededBy is the field of another object for whose sake the loop does not prune it.
	neededBy string
	// renderedSince is its last content for whose sake a chart that looks it up was rendered again.
	renderedSince [sha256.Size]byte
	// recheck spaces the attempts at a verdict with a problem, and rewrite those at a failed write.
	recheck, rewrite backoff
	writeProblem     *Problem
	fight            fight
	shortfall        shortfall
	// ailing holds from an announced loss of health until its return.
	ailing bool
	view   *Resource
}

// backoff spaces attempts that keep failing.
type backoff struct {
	failures int
	next     time.Time
}

func (b *backoff) fail(first, longest time.Duration, factor int) time.Duration {
	delay := first
	for i := 0; i < b.failures && delay < longest; i++ {
		delay *= time.Duration(factor)
	}
	delay = min(delay, longest)
	b.failures, b.next = b.failures+1, time.Now().Add(delay)
	return delay
}

func (b *backoff) due() bool { return !time.Now().Before(b.next) }

// basis is all that verdicts and plans rest on, taken at one moment.
type basis struct {
	def     *definition.App
	desired *desired
	record  *record.Record
	rules   []*ignore.Compiled
	// creating holds when an automatic sync is about to create what is absent, which makes a dry run of it pointless.
	creating bool
}

// supersedesFailure reports whether the source has moved on from a revision that was attempted and not applied.
func (b basis) supersedesFailure() bool {
	return b.record.LastAttempted != b.record.LastApplied && b.record.LastAttempted != b.desired.revision
}

// policy is the definition whose automatic writes count: the stored one, if another process may be the one to make them.
func (b basis) policy(elsewhere bool) *definition.App {
	if elsewhere && b.record.Definition != nil {
		return b.record.Definition
	}
	return b.def
}

func newApp(e *Engine, s *site, id AppID, from origin, def *definition.App) *app {
	a := &app{
		engine: e, site: s, id: id, from: from, def: def,
		log:     e.log.With("app", id.String(), "context", id.Context),
		objects: map[ObjectID]*object{}, dirty: map[ObjectID]bool{}, unsettled: map[ObjectID]bool{},
	}
	a.driver = native{a}
	return a
}

func (a *app) recordKey() ObjectID { return record.Key(a.id.Namespace, a.id.Name) }

// mark is the value of the annotation on the app's objects.
func (a *app) mark() string { return a.id.Namespace + "/" + a.recordKey().Name }

func (a *app) start() {
	a.site.follow(a, a.recordKey(), false)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.definitionChanged()
}

func (a *app) stop() {
	a.mu.Lock()
	a.stopped = true
	a.endWatches()
	a.setUnread(false)
	if a.running != nil {
		a.running.halt(errRemoved)
	}
	keys := append([]ObjectID{a.recordKey()}, a.namesakes...)
	for key := range a.objects {
		keys = append(keys, key)
	}
	a.touch()
	a.mu.Unlock()
	for _, key := range keys {
		if a.site.unfollow(a, key) {
			a.site.changed(key)
		}
	}
}

func (a *app) endWatches() {
	for _, stop := range []func(){a.stopWatch, a.stopChildren} {
		if stop != nil {
			// A watch may be calling back, which needs the lock that is held here.
			go stop()
		}
	}
	a.stopWatch, a.stopChildren = nil, nil
}

func (a *app) originName() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.from.name
}

func (a *app) redefine(from origin, def *definition.App) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.from.name == from.name, a.orphaned, !a.from.own && from.parent == nil:
	case !from.own, from.parent != nil && *from.parent == a.id:
		// A record, or a root app that lists itself, adds nothing to the definition in hand.
		return nil
	default:
		return definedTwice(a.id, def)
	}
	if a.orphaned || a.from.own != from.own || !reflect.DeepEqual(a.def, def) {
		a.from, a.def, a.orphaned = from, def, false
		a.definitionChanged()
	}
	a.takeUpstream(from.upstream)
	return nil
}

// orphan stops an app whose definition is gone. Its objects stay until a person removes it.
func (a *app) orphan() (newly bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if newly = !a.orphaned; newly {
		a.orphaned = true
		a.definitionChanged()
	}
	return newly
}

func (a *app) definitionChanged() {
	a.endWatches()
	a.compileRules()
	if a.running != nil && a.running.automatic {
		a.running.halt(errSuperseded)
	}
	a.requestReadLocked()
}

func (a *app) request() sources.Request {
	return fromWorkingCopy(a.driver.adjust(sources.Request{
		App: a.id.Name, Namespace: a.id.Namespace, Project: a.def.Project, Sources: a.def.Sources,
		Untrusted: !a.from.mayReadLocal, Cluster: chartCluster{a.site.client},
	}), a.engine.options.LocalSource)
}

func (a *app) requestRead() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requestReadLocked()
}

func (a *app) requestReadLocked() {
	if a.stopped {
		return
	}
	a.wantedRead++
	a.settled = false
	a.setUnread(true)
	a.pending()
	a.touch()
	a.engine.reads.Add(a)
}

func (a *app) setUnread(unread bool) {
	if a.unread == unread {
		return
	}
	if a.unread = unread; unread {
		a.site.unread.Add(1)
	} else {
		a.site.unread.Add(-1)
	}
}

// refresh forgets every cached answer.
func (a *app) refresh() {
	a.mu.Lock()
	request := a.request()
	scopes := map[cluster.Type]map[string]bool{configMapType: {a.id.Namespace: true}}
	for key, tracked := range a.objects {
		if v := tracked.verdict; v != nil && v.served.Kind != "" {
			if scopes[v.served] == nil {
				scopes[v.served] = map[string]bool{}
			}
			scopes[v.served][key.Namespace] = true
			forgotten := *v
			forgotten.inputs = inputs{}
			tracked.verdict = &forgotten
		}
		tracked.recheck, tracked.rewrite, a.dirty[key] = backoff{}, backoff{}, true
	}
	a.retry = backoff{}
	a.mu.Unlock()

	for served, namespaces := range scopes {
		for namespace := range namespaces {
			a.site.observer.Relist(served, namespace)
		}
	}
	a.engine.store.Refresh(request)
	a.requestRead()
}

// objectChanged queues work on one object, or on the record.
func (a *app) objectChanged(key ObjectID) {
	a.mu.Lock()
	if a.objects[key] != nil {
		a.dirty[key] = true
		a.pending()
	}
	queue := a.engine.drifts
	if !a.settled || a.running != nil || len(a.dirty) > fewObjects {
		queue = a.engine.passes
	}
	a.mu.Unlock()
	a.changes.notify()
	queue.Add(a)
}

// touch publishes a change. The caller holds mu.
func (a *app) touch() {
	a.view = nil
	a.changes.notify()
	a.engine.changes.notify()
}

// pending starts the clock by which an app is found stuck. The caller holds mu.
func (a *app) pending() {
	if a.moved.IsZero() {
		a.moved = time.Now()
	}
}

func (a *app) stuck() bool {
	since := a.moved
	if op := a.running; op != nil && !op.waiting() && (since.IsZero() || op.moved.Before(since)) {
		since = op.moved
	}
	return !since.IsZero() && time.Since(since) > 2*a.engine.options.Interval
}

func (a *app) isSettled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settled || a.stopped
}

// basis takes the present one. The caller holds mu.
func (a *app) basis() basis {
	b := basis{def: a.def, desired: a.desired, record: a.stored.record, rules: a.rules}
	if b.record == nil {
		b.record = noRecord
	}
	b.creating = a.drives() && a.blocked() == "" && b.record.Pause == nil && !a.holderAlive && a.desired != nil && len(a.desired.hooks) == 0
	return b
}

func (a *app) currentBasis() basis {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.basis()
}

// current waits for verdicts that rest on everything known so far.
func (a *app) current(ctx context.Context) error {
	if err := a.changes.until(ctx, a.isSettled); err != nil {
		return err
	}
	a.pass(ctx)
	return ctx.Err()
}
