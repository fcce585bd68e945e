package reconcile

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Spec is what it takes to add an app.
type Spec struct {
	ID api.AppID
	// Home has the app's record or custom resource, and Destination its objects.
	Home, Destination *Cluster
	Origin            Origin
	Definition        *definition.App
	// NewDriver is called once, before the app is started. It must not do I/O or use the Registry.
	NewDriver func(*App) Driver
}

// Driver is everything about an app that depends on who applies it. It is chosen when the app is added, and never changes.
type Driver struct {
	// Resource is the object that stands for the app in Events. It is zero if there is none that can be read.
	Resource  cluster.Key
	Runner    Runner
	Source    Source
	Semantics compare.Semantics
	Controls  Controls
	// Overlay is set if another controller applies the app. Each Mirror replaces it.
	Overlay Overlay
	// ObserveAtOnce has the inventory's objects observed before the source has answered, since it may never do so.
	ObserveAtOnce bool
}

// Runner is a driver's part in each round of the loop.
type Runner interface {
	// Load brings the app's record up to date. It is called before each read and each comparison, and must be cheap if nothing has changed.
	Load(context.Context)
	// Steer does what the results call for. A one-off command never calls it.
	Steer(context.Context)
}

// Source is how a driver comes by an app's manifests.
type Source interface {
	// Read returns the render that the app is to use from now on. It may return one together with an error.
	Read(context.Context, Reading) (*desired.Render, error)
	// PostRender does to a render of an earlier revision what Read would have done.
	PostRender(*desired.Render) error
}

// Reading is one read of an app's sources.
type Reading struct {
	Reader     desired.Reader
	Definition *definition.App
	Request    sources.Request
	Rollback   *record.Rollback
	// Last is the render that the app has used so far, or nil.
	Last *desired.Render
}

// Controls is what a person can do with an app. Each ability is a further interface, which the value
// has or lacks. The packages actions and remediate declare them.
type Controls interface {
	// Refuse explains why the app lacks the ability for an action.
	Refuse(context.Context, api.Action) error
}

// Overlay is what another controller says of an app at one moment. It is replaced together with the definition,
// so the two always agree. Its methods are called with the app's lock held, and must not call the app.
type Overlay interface {
	// Request completes a request for the app's sources.
	Request(def *definition.App, request sources.Request) sources.Request
	// Report has the last word on the app's view.
	Report(view *api.App, ours Comparison)
}

// Comparison is how our own comparison of an app has gone.
type Comparison struct {
	// Unusable says that there is none to rely on.
	Unusable bool
	// RecordProblem is the reason if it lies in the app's resource.
	RecordProblem *fault.Error
}
