package external

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// source implements reconcile.Source. It renders as the controller does.
type source struct{ *link }

// Read keeps no earlier render after a failure. A diff against it would predict what the controller is not going to do.
func (s source) Read(ctx context.Context, r reconcile.Reading) (render *desired.Render, err error) {
	state := s.state()
	switch {
	case state.RenderInputs.Missing != nil:
		return nil, state.RenderInputs.Missing
	case state.PostRenderer == nil:
		return nil, unreadableApp(s.key)
	case state.RenderInputs.Release != nil:
		return s.readRelease(ctx, r, state)
	}
	if render, err = r.Reader.Read(ctx, r.Definition, r.Request, nil); err != nil {
		return nil, err
	}
	if stale := render.Rendered.Stale; stale != nil && render.Revision != state.Revision {
		return nil, stale
	}
	if err := s.PostRender(render); err != nil {
		return nil, err
	}
	return render, nil
}

func (s source) PostRender(render *desired.Render) error {
	rendered, state := *render.Rendered, s.state()
	render.Rendered, render.Namespace = &rendered, cmp.Or(render.Definition.Destination.Namespace, "default")
	finished, warnings, err := state.Finish(rendered.Objects)
	var repeats []string
	if state.RenderInputs.Variables != nil {
		render.Unfilled = rendered.Objects
	} else {
		finished, repeats = desired.LastOfEach(finished, render.Namespace)
	}
	rendered.Objects, rendered.Warnings = finished, slices.Concat(rendered.Warnings, warnings, repeats)
	render.NoChildren, render.NoHooks, render.LaxWaves = true, state.RenderInputs.Hookless, true
	return err
}

// rendered gives the objects as the controller would apply them, with its tracking metadata.
func (s source) rendered(ctx context.Context) (api.RenderedApp, error) {
	if err := s.app.AwaitCurrent(ctx); err != nil {
		return api.RenderedApp{}, err
	}
	state := s.app.State()
	if state.Unusable != nil {
		return api.RenderedApp{}, state.Unusable
	}
	d := state.Desired
	if problem := desired.Unknown(d.Rendered); problem != nil {
		return api.RenderedApp{}, problem
	}
	result := api.RenderedApp{Name: s.app.ID().Name, Warnings: d.Rendered.Warnings, Skipped: d.Rendered.Skipped}
	if stale := d.Rendered.Stale; stale != nil {
		result.Warnings = append(slices.Clip(result.Warnings), "the source is down, so this is its last good revision: "+stale.Message)
	}
	for _, m := range slices.Concat(d.Objects, d.Hooks) {
		var live *cluster.Object
		if r := s.app.Result(m.Key); r != nil {
			live = r.Live
		}
		printed, warning := desired.Printed(m.Object, s.app.Loop().Options.SOPS)
		if warning != "" {
			result.Warnings = append(slices.Clip(result.Warnings), warning)
		}
		content := (&sources.Object{JSON: printed}).Value()
		s.state().Prepare(m.Key, content, live)
		// Parsed JSON always encodes.
		encoded, _ := json.Marshal(content)
		result.Objects = append(result.Objects, encoded)
	}
	return result, nil
}
