package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// link ties one app to its release. It implements reconcile.Runner and reconcile.Source.
type link struct {
	app     *reconcile.App
	name    helmstore.Name
	storage *storage

	status atomic.Pointer[status]
	// stale is set when one of the release's Secrets has changed.
	stale atomic.Bool
	// loading is held through a Load.
	loading sync.Mutex
}

func newLink(app *reconcile.App, name helmstore.Name, s *storage) *link {
	l := &link{app: app, name: name, storage: s}
	l.status.Store(&status{})
	l.stale.Store(true)
	return l
}

func (l *link) driver() reconcile.Driver {
	return reconcile.Driver{Runner: l, Source: l, Semantics: semantics{l.release}, Controls: controls{l}, Overlay: l.status.Load()}
}

// release is nil until one has been read.
func (l *link) release() *helmstore.Release { return l.status.Load().release }

func (l *link) reload() {
	l.stale.Store(true)
	l.app.Requeue(0)
}

// Load downloads the newest revision, unless it has that already.
func (l *link) Load(ctx context.Context) {
	l.loading.Lock()
	defer l.loading.Unlock()
	if !l.stale.Swap(false) {
		return
	}
	history, err := l.storage.history(ctx, l.name)
	if err != nil {
		l.retry()
		l.app.MirrorFailed(fault.From(err, fault.Observe))
		return
	}
	if !history.Installed() {
		// The catalog drops the app.
		return
	}
	earlier, next := l.status.Load(), &status{newest: history[0], readAt: time.Now()}
	if earlier.release != nil && earlier.newest.Secret.UID == next.newest.Secret.UID && earlier.newest.Status == next.newest.Status {
		next.release, next.message = earlier.release, earlier.message
	} else if next.read(ctx, l.app.Destination().Client); next.problem != nil && next.problem.Cause != fault.NotFound {
		l.retry()
	}
	l.status.Store(next)
	l.app.Mirror(reconcile.Mirror{
		Definition: &definition.App{Name: l.name.Name, Destination: definition.Destination{Namespace: l.name.Namespace}},
		Record:     recordOf(history, next.release), Overlay: next, RendersOtherwise: next.release != earlier.release,
	})
}

func (l *link) retry() {
	l.stale.Store(true)
	l.app.Requeue(l.app.Loop().Options.Interval)
}

// catchUp is Load after a write of our own, which the watch may not have reported yet.
func (l *link) catchUp(ctx context.Context) {
	l.storage.observer.Relist(helmstore.Secrets, l.name.Namespace)
	l.stale.Store(true)
	l.Load(ctx)
}

// recordOf gives the timeline the revisions, as far as their labels tell. release may be nil.
func recordOf(history helmstore.History, release *helmstore.Release) *record.Record {
	r := &record.Record{Inventory: map[cluster.Key]record.Item{}}
	for _, revision := range slices.Backward(history) {
		r.History = append(r.History, record.Entry{Revision: strconv.Itoa(revision.Number), By: revision.Writer, Time: revision.Created, Result: revision.Status.Result()})
	}
	// Which chart was applied before a failed release is known only from a revision that is not downloaded.
	if release != nil && release.Status == helmstore.Deployed {
		r.LastAttempted, r.LastApplied = release.ChartVersion, release.ChartVersion
	}
	return r
}

// Steer writes nothing. It only has a pending release shown as stuck in time.
func (l *link) Steer(context.Context) {
	switch now := l.status.Load(); {
	case !now.newest.Status.Pending() || now.release == nil:
	case time.Now().Before(now.overdueAt()):
		l.app.WakeAt(now.overdueAt())
	case l.app.View().Loop != api.Stuck:
		l.reload()
	}
}

// Read implements reconcile.Source.
func (l *link) Read(_ context.Context, r reconcile.Reading) (*desired.Render, error) {
	switch now := l.status.Load(); {
	case l.app.Loop().Options.LocalSource != "":
		return nil, api.Refusal("`reconsole adopt "+l.name.String()+" TARGET --dry-run` compares it with a chart.", "--local is not supported for a Helm release")
	case now.problem != nil:
		return nil, now.problem
	case now.release == nil:
		return nil, fault.New(fault.Read, fault.NotFound, "`helm list` shows what is installed.", "the release %s cannot be found", l.name)
	default:
		return desired.OfRelease(r.Definition, now.release)
	}
}

// PostRender implements reconcile.Source.
func (*link) PostRender(*desired.Render) error { return nil }

// rendered gives a revision's objects as Helm has applied them.
func rendered(ctx context.Context, client *cluster.Client, revision helmstore.Revision) (api.RenderedApp, error) {
	result := api.RenderedApp{Name: revision.Release.Name}
	release, err := helmstore.Get(ctx, client, revision.Release, revision.Number)
	if err != nil {
		return result, err
	}
	objects, err := release.Objects()
	for _, object := range objects {
		content := (&desired.Manifest{Object: object}).Content()
		release.Mark(content)
		// Parsed JSON always encodes.
		encoded, _ := json.Marshal(content)
		result.Objects = append(result.Objects, encoded)
	}
	result.Warnings = []string{fmt.Sprintf("this is the manifest that Helm has stored as release %d", release.Number)}
	return result, err
}
