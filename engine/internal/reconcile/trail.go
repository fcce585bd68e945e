package reconcile

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/sources"
)

// TrailOf finds the commits of an app's own files. It has none for an app whose source may not be read here.
func TrailOf(a *App) *sources.Trail {
	a.mu.Lock()
	request := a.reader.sourceRequest()
	if a.withheld(request) != nil {
		request.Sources = nil
	}
	a.mu.Unlock()
	return a.loop.Sources.Trail(request)
}

// firstReadPatience is short, since an app's past is most needed while its source hangs.
const firstReadPatience = 5 * time.Second

// AwaitFirstRead waits a moment for an app's source, which a command does not otherwise do before it shows the app's past.
func AwaitFirstRead(ctx context.Context, a *App) {
	ctx, cancel := context.WithTimeout(ctx, firstReadPatience)
	defer cancel()
	// The definition of a controller's app has no sources until it is loaded.
	a.driver.Runner.Load(ctx)
	// Without the source, the past is shown as it was stored.
	_ = a.changes.Until(ctx, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.reader.served > 0 || a.defined.stopped || len(a.defined.current.Sources) == 0
	})
}

// StateOf gives the objects of another revision as the app's driver would apply them. Child apps are objects like any other.
func StateOf(ctx context.Context, a *App, rendered *sources.Rendered) (*desired.State, error) {
	state := a.State()
	render := &desired.Render{Definition: state.Definition, Rendered: rendered, NoChildren: true}
	if len(rendered.Objects) > 0 {
		if err := a.driver.Source.PostRender(render); err != nil {
			return nil, err
		}
	}
	return desired.Resolve(ctx, render, scopeOf(a, state.Record))
}
