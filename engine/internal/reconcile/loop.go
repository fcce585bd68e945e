// Package reconcile keeps each app's state, and runs the phases on it from work queues.
//
// It is the only package that takes an app's lock. It copies values out under
// the lock, calls a phase without it, and stores the result. It must not decide
// what to write or delete: that is for the packages policy, plan and prune.
// It knows a driver only through the interfaces in Driver.
package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/sources"
)

const (
	defaultInterval = 30 * time.Second
	// closeTimeout bounds each of the last writes of an engine that is closing.
	closeTimeout = 5 * time.Second
)

// Loop is what all apps of one engine share.
type Loop struct {
	Options api.Options
	Log     *slog.Logger
	Sources *sources.Store

	Apps     *Registry
	Clusters *Clusters
	Origins  *Origins
	// Changes signals that a new Snapshot is worth taking.
	Changes await.Signal
	// Durations has the run times of the phases.
	Durations *prometheus.HistogramVec

	// DefineChildren makes apps of the definitions that an app renders. changed is to be called when they should be
	// defined again, until stop is called. It must be set before any app is added.
	DefineChildren func(ctx context.Context, from Origin, apps []*definition.App, sets []*definition.Set, changed func()) (stop func())
	// HangAfter is how long a read or a comparison may go without progress before it is cancelled.
	HangAfter time.Duration

	ctx     context.Context
	cancel  context.CancelFunc
	workers crash.Group
	// reads fetch and render. bulk compares whole apps. priority compares single objects, so that a heal never waits behind a large sync.
	reads, bulk, priority *workQueue
	events                timeline.EventQueue
}

// NewLoop makes a loop without doing any I/O.
func NewLoop(options api.Options) *Loop {
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	l := &Loop{
		Options: options, Log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		Sources:   sources.NewStore(sources.Options{CacheDir: options.CacheDir, Interval: options.Interval, RefuseUnfinished: !options.ReadOnly, SOPS: options.SOPS}),
		HangAfter: max(3*options.Interval, shortestHang), Durations: newDurations(),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.Apps, l.Clusters, l.Origins = newRegistry(l), &Clusters{loop: l}, newOrigins(l)
	reading := func(a *App) *watchdog { return &a.reader.watchdog }
	comparing := func(a *App) *watchdog { return &a.progress.watchdog }
	l.reads = newWorkQueue(l, reading, func(ctx context.Context, a *App) { a.reader.read(ctx) })
	l.bulk = newWorkQueue(l, comparing, func(ctx context.Context, a *App) { a.Reconcile(ctx) })
	l.priority = newWorkQueue(l, comparing, func(ctx context.Context, a *App) { a.Reconcile(cluster.Urgent(ctx)) })
	return l
}

// Context ends when the loop does.
func (l *Loop) Context() context.Context { return l.ctx }

// Continuous is false in a one-off command, which watches nothing and writes nothing unasked.
func (l *Loop) Continuous() bool { return l.Options.Mode != api.Once }

// Go runs background work that Close waits for. It must end when Context does.
func (l *Loop) Go(work func()) { l.workers.Go(work) }

// Bind returns a context that ends when either ctx or the loop does.
func (l *Loop) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// Start makes the loop end with ctx, and starts looking for stuck apps.
func (l *Loop) Start(ctx context.Context) {
	context.AfterFunc(ctx, l.cancel)
	l.Go(l.watchForStuck)
}

// Close stops all work, saves the timelines and gives up this process's apps.
func (l *Loop) Close() {
	l.cancel()
	for _, queue := range []*workQueue{l.reads, l.bulk, l.priority} {
		queue.shutDown()
	}
	l.workers.Wait()
	l.awaitSyncs()
	l.saveTimelines()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var releases sync.WaitGroup
	for _, c := range l.Clusters.All() {
		releases.Go(func() { c.leases.Release(ctx) })
	}
	releases.Wait()
	l.Sources.Close()
}

// awaitSyncs lets the syncs that people have started record how far they came. They run on their callers' goroutines.
func (l *Loop) awaitSyncs() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*closeTimeout)
	defer cancel()
	for _, a := range l.Apps.All() {
		// If the time runs out, the next holder records the sync.
		_ = a.changes.Until(ctx, func() bool {
			a.mu.Lock()
			defer a.mu.Unlock()
			return a.syncs.running == nil
		})
	}
}

func (l *Loop) saveTimelines() {
	l.events.Flush(closeTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var saves errgroup.Group
	saves.SetLimit(apply.ObjectsAtOnce)
	for _, a := range l.Apps.All() {
		saves.Go(func() error {
			a.timeline.Save(ctx)
			return nil
		})
	}
	_ = saves.Wait()
}

// Snapshot returns the present state without waiting for any I/O.
func (l *Loop) Snapshot() *api.Snapshot {
	snapshot := &api.Snapshot{}
	snapshot.Loading, snapshot.Problems = l.Origins.state()
	for _, c := range l.Clusters.All() {
		snapshot.Clusters = append(snapshot.Clusters, c.View())
	}
	for _, a := range l.Apps.All() {
		snapshot.Apps = append(snapshot.Apps, a.View())
	}
	return snapshot
}

// AwaitSettled waits until all apps are known, and each has been compared or has failed.
func (l *Loop) AwaitSettled(ctx context.Context) error {
	return l.Changes.Until(ctx, func() bool {
		// A parent settles only after it has added its children, so the apps are listed again at the end.
		apps := l.Apps.All()
		return !l.Origins.isLoading() && !slices.ContainsFunc(apps, func(a *App) bool { return !a.isSettled() }) &&
			!l.Origins.isLoading() && slices.Equal(apps, l.Apps.All())
	})
}
