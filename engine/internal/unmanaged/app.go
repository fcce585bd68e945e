package unmanaged

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// namespaceApp implements reconcile.Runner. It shows a namespace's findings to the loop as an inventory.
type namespaceApp struct {
	app       *reconcile.App
	namespace string

	mu    sync.Mutex
	found findings
	// loaded says that the loop has found.
	loaded bool
}

func (a *namespaceApp) take(found findings) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.found.equal(found) {
		a.found, a.loaded = found, false
		a.app.Requeue(0)
	}
}

func (a *namespaceApp) Load(context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.loaded {
		return
	}
	inventory := map[cluster.Key]record.Item{}
	for _, key := range a.found.workloads {
		inventory[key] = record.Item{}
	}
	a.app.Mirror(reconcile.Mirror{Definition: a.app.State().Definition, Record: &record.Record{Inventory: inventory}, Overlay: overlay{a.found.forbidden}})
	a.loaded = true
}

func (*namespaceApp) Steer(context.Context) {}

// noSource is why the app is not compared. Its cause says that no phase has failed.
func noSource(namespace string) *fault.Error {
	return fault.New(fault.Read, fault.Withheld, "If a folder has their manifests, `reconsole diff FOLDER -n "+namespace+"` compares them.",
		"these workloads belong to no app, so they have no source")
}

// noManifests implements reconcile.Source and compare.Semantics. Without a render, the loop only observes.
type noManifests struct{}

func (noManifests) Read(_ context.Context, r reconcile.Reading) (*desired.Render, error) {
	return nil, noSource(r.Definition.Destination.Namespace)
}

func (noManifests) PostRender(*desired.Render) error { return nil }

func (noManifests) Manager() string { return api.FieldManager }

func (noManifests) Adjust(in diff.Input) diff.Input { return in }

func (noManifests) Review(context.Context, compare.Inputs, *compare.Result) {}

func (noManifests) Prune(context.Context, compare.Inputs, cluster.Key, *cluster.Object) prune.Decision {
	return prune.Decision{Answer: prune.Forget}
}

// overlay implements reconcile.Overlay.
type overlay struct{ forbidden []string }

func (overlay) Request(_ *definition.App, request sources.Request) sources.Request { return request }

func (o overlay) Report(view *api.App, _ reconcile.Comparison) {
	view.Driver, view.Sync = api.DriverNone, api.SyncUnknown
	// Of the phases, only observing takes place.
	view.Phases = api.Phases{Observe: view.Phases.Observe}
	if i := slices.IndexFunc(view.Resources, func(r *api.Resource) bool { return r.Problem != nil }); i >= 0 && view.Phases.Observe.Problem == nil {
		view.Phases.Observe.Problem = view.Resources[i].Problem
	}
	if len(o.forbidden) > 0 {
		view.Warnings = append(slices.Clip(view.Warnings), "You may not list "+strings.Join(o.forbidden, ", ")+", so there may be more workloads.")
	}
}
