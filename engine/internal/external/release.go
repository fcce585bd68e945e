package external

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// readRelease is Read for an app that its controller installs with Helm. It renders the chart only if the controller
// will. Otherwise the stored release is what the source gives, with the very random values and dates that it got then.
func (s source) readRelease(ctx context.Context, r reconcile.Reading, state *foreign.App) (*desired.Render, error) {
	if s.app.Loop().Options.LocalSource != "" {
		return nil, api.Refusal("Use `helm diff`.", "--local is not supported for a %s", s.key.Kind)
	}
	release := state.RenderInputs.Release
	unknown, pending := release.Unknown, release.Pending
	if unknown == nil && len(r.Request.Sources) > 0 {
		render, why, err := s.renderNext(ctx, r, release)
		if render != nil || ctx.Err() != nil {
			return render, err
		}
		unknown, pending = fault.From(err, fault.Read), why
	}
	switch {
	case release.Missing != nil && pending != "":
		return nil, cmp.Or(unknown, release.Missing)
	case release.Missing != nil:
		return nil, release.Missing
	}
	render := &desired.Render{Definition: r.Definition, Fetched: &sources.Fetched{}, Rendered: &sources.Rendered{}, Revision: release.Chart.Version}
	if unknown != nil {
		render.Applied = fmt.Sprint("Helm's release ", release.Number)
		if pending = cmp.Or(pending, release.Unbuilt); pending != "" {
			render.Rendered.Warnings = []string{pending}
		}
		render.Rendered.Warnings = append(render.Rendered.Warnings,
			strings.TrimSpace("It is compared with "+render.Applied+", which does not show what an upgrade will change: "+unknown.Error()+". "+unknown.Remedy))
	}
	err := s.PostRender(render)
	render.Namespace = release.Namespace
	return render, err
}

// renderNext gives neither a render nor an error if the source's chart shows that the stored release is current.
// pending is as in foreign.Release.
func (s source) renderNext(ctx context.Context, r reconcile.Reading, release *foreign.Release) (_ *desired.Render, pending string, _ error) {
	fetched, err := r.Reader.Store.Fetch(ctx, r.Request)
	var chart sources.Chart
	if err == nil {
		chart, err = fetched.Chart()
	}
	if err != nil {
		return nil, release.Pending, err
	}
	if pending = release.PendingFor(chart); pending == "" && release.Missing == nil {
		return nil, "", nil
	}
	render, err := r.Reader.Read(ctx, r.Definition, r.Request, nil)
	if err != nil {
		return nil, pending, err
	}
	rendered := *render.Rendered
	rendered.Objects = traceSecrets(ctx, r, rendered.Objects, s.state().Confidential)
	rendered.Warnings = slices.Concat([]string{pending}, rendered.Warnings)
	if pending == "" {
		if slices.ContainsFunc(rendered.Objects, func(object *sources.Object) bool { return object.Unstable }) {
			return nil, "", release.Missing
		}
		rendered.Warnings = rendered.Warnings[1:]
	}
	render.Rendered, render.Revision = &rendered, chart.Version
	if err := s.PostRender(render); err != nil {
		return nil, pending, err
	}
	return render, pending, nil
}

// traceSecrets renders the chart again with other texts in place of those from Secrets, and hides what then differs.
// That finds a secret whatever a template has made of it. It never returns nil, which stands for the stored release.
func traceSecrets(ctx context.Context, r reconcile.Reading, objects []*sources.Object, secrets []string) []*sources.Object {
	var twins []*sources.Object
	if len(secrets) > 0 {
		source, helm := r.Request.Sources[0], *r.Request.Sources[0].Helm
		helm.ValuesObject, helm.SkipSchemaValidation = flux.WithStandIns(helm.ValuesObject, secrets), true
		source.Helm = &helm
		r.Request.Sources = []sources.Source{source}
		// If the chart refuses the stand-ins, the secrets are still searched for as they are.
		if other, err := (desired.Reader{Store: r.Reader.Store}).Read(ctx, r.Definition, r.Request, nil); err == nil {
			twins = other.Rendered.Objects
		}
	}
	traced := make([]*sources.Object, len(objects))
	for i, object := range objects {
		own := *object
		for _, twin := range twins {
			if twin.ID() == own.ID() {
				own.TraceValues(twin, sources.Hidden)
			}
		}
		traced[i] = &own
	}
	return traced
}

// StoredRelease implements actions.Released.
func (c controls) StoredRelease() (helmstore.Name, bool) {
	if release := c.link.state().RenderInputs.Release; release != nil && release.Number > 0 {
		return release.Name, true
	}
	return helmstore.Name{}, false
}

// ConfidentialIn lists those of a release's values that the app takes from Secrets.
func (c controls) ConfidentialIn(values map[string]any) []string {
	if release := c.link.state().RenderInputs.Release; release != nil {
		return release.Secrets.Texts(values)
	}
	return nil
}

// restsOnRelease reports whether the controller holds an app to its stored release, with no upgrade pending.
func restsOnRelease(state *foreign.App, d *desired.State) bool {
	release := state.RenderInputs.Release
	return release != nil && d != nil && d.Applied == "" && release.Pending == "" && d.Revision == release.Chart.Version
}

// correctScopes takes the namespace from those of a release's objects whose kind has none. A stored manifest does not tell.
// It asks the app's home, since a spoke may hang.
func (l *link) correctScopes(ctx context.Context, state *foreign.App) {
	if state.RenderInputs.Release == nil {
		return
	}
	for key, sync := range state.Objects {
		if key.Namespace == "" {
			continue
		}
		whole := cluster.Key{Group: key.Group, Kind: key.Kind, Name: key.Name}
		_, listed := state.Objects[whole]
		if namespaced, known, _ := l.app.Home().Namespaced(ctx, key.GroupKind()); listed || known && !namespaced {
			delete(state.Objects, key)
			state.Objects[whole] = sync
		}
	}
}
