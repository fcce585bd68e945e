// Package engine reconciles apps: it reads their sources, observes their
// clusters, diffs the two and applies. It publishes immutable snapshots and
// takes actions, each previewed before it is committed.
//
// This package is the released API and nothing else. It wires the packages under
// internal together and forwards each call; docs/architecture.md describes them.
package engine

import (
	"context"
	"net/http"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/blame"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/changelog"
	"github.com/reconsole/reconsole/engine/internal/external"
	"github.com/reconsole/reconsole/engine/internal/handover"
	"github.com/reconsole/reconsole/engine/internal/helm"
	"github.com/reconsole/reconsole/engine/internal/monitor"
	"github.com/reconsole/reconsole/engine/internal/native"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/engine/internal/unmanaged"
)

// Engine reconciles apps. Its methods may be called from any goroutine.
type Engine struct {
	loop    *reconcile.Loop
	catalog *catalog.Catalog
	actions actions.Runner
	changes *changelog.Service
	// branches shows on each app which branches await their merge.
	branches *handover.Branches
	blame    blame.Service
}

// New makes an engine without doing any I/O.
func New(options Options) *Engine {
	loop := reconcile.NewLoop(options)
	attached := external.NewProvider(loop)
	return &Engine{
		loop:     loop,
		branches: handover.NewBranches(loop),
		changes:  &changelog.Service{Loop: loop},
		catalog:  catalog.New(loop, native.NewDriver, native.Provider{Loop: loop}, attached).WithOptional(attached.Strays(), helm.NewProvider(loop), unmanaged.NewProvider(loop)),
		actions:  actions.Runner{Loop: loop, Propose: helm.Adoptions{Start: startLoop, Others: remediate.Propose}.Propose},
	}
}

// Start loads the targets and runs the loop in the background, until ctx ends or Close is called.
func (e *Engine) Start(ctx context.Context) {
	e.loop.Start(ctx)
	e.loop.Go(e.catalog.Load)
	e.loop.Go(e.branches.Follow)
}

// Close stops the loop and gives up this process's apps.
func (e *Engine) Close() { e.loop.Close() }

// Subscribe returns a channel that signals when a new Snapshot is worth taking. Signals are coalesced.
func (e *Engine) Subscribe() (changed <-chan struct{}, stop func()) {
	return e.loop.Changes.Subscribe()
}

// Snapshot returns the present state without waiting for any I/O.
func (e *Engine) Snapshot() *Snapshot { return e.loop.Snapshot() }

// Settle waits until every app has been compared, or has failed.
func (e *Engine) Settle(ctx context.Context) (*Snapshot, error) {
	err := e.loop.AwaitSettled(ctx)
	return e.Snapshot(), err
}

// Refresh has an app fetched, rendered, observed and diffed anew.
func (e *Engine) Refresh(id AppID) {
	if app := e.loop.Apps.Get(id); app != nil {
		app.Refresh()
	}
}

// Preview works out an action's effect without writing anything.
func (e *Engine) Preview(ctx context.Context, action Action) (*Preview, error) {
	return e.actions.Preview(ctx, action)
}

// Commit does what was previewed, or returns ErrPreviewStale. confirmed answers
// the preview's Confirmations. An action that is done in part returns both an Outcome and an error.
func (e *Engine) Commit(ctx context.Context, previewed *Preview, confirmed bool) (*Outcome, error) {
	defer e.branches.Wake()
	return e.actions.Commit(ctx, previewed, confirmed)
}

// Webhook handles push events from Git hosts that are signed with secret.
func (e *Engine) Webhook(secret string) http.Handler { return e.loop.Sources.Webhook(secret) }

// Monitor serves /healthz, which fails while any app's loop is Stuck; /readyz,
// which succeeds once the apps are known and a cluster answers; and Prometheus /metrics.
func (e *Engine) Monitor() http.Handler { return monitor.Handler(e.loop) }

// Login prepares a login to a context. It is nil where the credentials do not come from a plugin.
func (e *Engine) Login(kubeContext string) (*Login, error) {
	c, err := e.loop.Clusters.Get(kubeContext)
	if err != nil {
		return nil, err
	}
	command, finish, err := c.Client.Login()
	if command == nil {
		return nil, err
	}
	return &Login{Command: command, Finish: finish}, nil
}

// KnownApps lists the apps of the connected cluster without comparing them.
func KnownApps(ctx context.Context, options Options) ([]AppID, error) {
	e := New(options)
	defer e.Close()
	return e.catalog.Known(ctx)
}

// Render gives the targets' desired objects. It asks a cluster only for the definition of an app that is given by name.
func Render(ctx context.Context, options Options) ([]RenderedApp, error) {
	// An app of Argo CD or Flux is rendered by its loop, which must neither go on nor make dry runs.
	options.Mode, options.LocalDiff, options.ReadOnly = Once, true, true
	e := New(options)
	defer e.Close()
	return e.catalog.Render(ctx)
}

// withApp calls a function on an app, or says that there is no such app.
func withApp[T any](e *Engine, id AppID, f func(*reconcile.App) (T, error)) (result T, err error) {
	app, err := e.loop.Apps.Find(id)
	if err != nil {
		return result, err
	}
	return f(app)
}
