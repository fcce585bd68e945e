// Package engine reconciles apps: it reads their sources, observes their
// clusters, diffs the two and applies. It publishes immutable snapshots and
// takes actions, each previewed before it is committed.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	// manager is the field manager of everything that the engine applies.
	manager = "reconsole"

	defaultInterval = 30 * time.Second
	closeTimeout    = 5 * time.Second
)

// Engine reconciles apps. Its methods may be called from any goroutine.
type Engine struct {
	options Options
	log     *slog.Logger
	store   *sources.Store

	ctx     context.Context
	cancel  context.CancelFunc
	workers crash.Group
	// reads fetch and render. passes judge whole apps, and drifts single objects,
	// so that a heal never waits behind a large sync.
	reads, passes, drifts *lanes
	// hangAfter is how long a read or a pass may go without progress.
	hangAfter time.Duration
	durations *prometheus.HistogramVec

	mu     sync.Mutex
	config *cluster.Config
	// sites start with the connected cluster.
	sites    []*site
	apps     map[AppID]*app
	sorted   []*app
	problems map[string]*Problem
	// stalled has the origins whose definitions fail, each with its generators' repositories.
	stalled map[string][]sources.Source
	loading int

	changes   broadcast
	announcer announcer
}

// New makes an engine without doing any I/O.
func New(options Options) *Engine {
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	e := &Engine{
		options:  options,
		log:      cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		store:    sources.NewStore(sources.Options{CacheDir: options.CacheDir, Interval: options.Interval}),
		apps:     map[AppID]*app{},
		problems: map[string]*Problem{},
		stalled:  map[string][]sources.Source{},
		loading:  1,
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.hangAfter, e.durations = max(3*options.Interval, shortestHang), newDurations()
	e.reads = newLanes(e, fault.Read, func(ctx context.Context, a *app) { a.read(ctx) })
	e.passes = newLanes(e, fault.Observe, func(ctx context.Context, a *app) { a.reconcile(ctx) })
	e.drifts = newLanes(e, fault.Observe, func(ctx context.Context, a *app) { a.reconcile(cluster.Urgent(ctx)) })
	return e
}

// Start loads the targets and runs the loop in the background, until ctx ends or Close is called.
func (e *Engine) Start(ctx context.Context) {
	context.AfterFunc(ctx, e.cancel)
	e.workers.Go(e.load)
	e.workers.Go(e.watchForStuck)
}

// Close stops the loop and gives up this process's apps.
func (e *Engine) Close() {
	e.cancel()
	e.reads.shutDown()
	e.passes.shutDown()
	e.drifts.shutDown()
	e.workers.Wait()
	e.flushJournals()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var releases sync.WaitGroup
	for _, s := range e.allSites() {
		releases.Go(func() { s.lease.Release(ctx) })
	}
	releases.Wait()
	e.store.Close()
}

// Subscribe returns a channel that signals when a new Snapshot is worth taking. Signals are coalesced.
func (e *Engine) Subscribe() (changed <-chan struct{}, stop func()) { return e.changes.subscribe() }

// Snapshot returns the present state without waiting for any I/O.
func (e *Engine) Snapshot() *Snapshot {
	e.mu.Lock()
	snapshot := &Snapshot{Loading: e.loading > 0}
	for _, origin := range slices.Sorted(maps.Keys(e.problems)) {
		snapshot.Problems = append(snapshot.Problems, e.problems[origin])
	}
	e.mu.Unlock()
	for _, s := range e.allSites() {
		snapshot.Clusters = append(snapshot.Clusters, s.view())
	}
	for _, a := range e.allApps() {
		snapshot.Apps = append(snapshot.Apps, a.snapshot())
	}
	return snapshot
}

// Settle waits until every app has a verdict.
func (e *Engine) Settle(ctx context.Context) (*Snapshot, error) {
	err := e.changes.until(ctx, func() bool {
		// A parent settles only after it has added its children, so the apps are listed again at the end.
		apps := e.allApps()
		return !e.isLoading() && !slices.ContainsFunc(apps, func(a *app) bool { return !a.isSettled() }) &&
			!e.isLoading() && slices.Equal(apps, e.allApps())
	})
	return e.Snapshot(), err
}

// Refresh has an app fetched, rendered, observed and diffed anew.
func (e *Engine) Refresh(id AppID) {
	if a, err := e.app(id); err == nil {
		a.refresh()
	}
}

// Webhook handles push events from Git hosts that are signed with secret.
func (e *Engine) Webhook(secret string) http.Handler { return e.store.Webhook(secret) }

func (e *Engine) isLoading() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.loading > 0
}

func (e *Engine) addLoading(delta int) {
	e.mu.Lock()
	e.loading += delta
	e.mu.Unlock()
	e.changes.notify()
}

// report sets or, with nil, clears the problem of something that is no app.
func (e *Engine) report(origin string, err error) {
	e.mu.Lock()
	before := e.problems[origin]
	if delete(e.problems, origin); err != nil {
		e.problems[origin] = fault.From(err, fault.Read)
	}
	now := e.problems[origin]
	e.mu.Unlock()
	if now != nil && (before == nil || *before != *now) {
		e.log.Error("apps cannot be loaded", "cause", now.Cause, "error", now.Error(), "remedy", now.Remedy)
	}
	e.changes.notify()
}

func (e *Engine) allSites() []*site {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.sites)
}

// allApps returns the apps by ID, in a slice that is never changed.
func (e *Engine) allApps() []*app {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sorted == nil {
		e.sorted = slices.SortedFunc(maps.Values(e.apps), func(a, b *app) int { return compareIDs(a.id, b.id) })
	}
	return e.sorted
}

func (e *Engine) app(id AppID) (*app, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if a := e.apps[id]; a != nil {
		return a, nil
	}
	return nil, fault.New(fault.Read, fault.NotFound, "`reconsole status` lists the apps.", "there is no app %s", id)
}

// watchForStuck redraws the apps whose work is overdue: nothing else would, since nothing happens to them.
func (e *Engine) watchForStuck() {
	ticker := time.NewTicker(max(e.options.Interval/2, 100*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		for _, a := range e.allApps() {
			a.mu.Lock()
			if a.stuck() && (a.view == nil || a.view.Loop != Stuck) {
				a.touch()
			}
			a.mu.Unlock()
		}
	}
}

// localName is user@host, which says where a process runs.
var localName = sync.OnceValue(func() string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
})
