package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// templateOnly is a cluster as Argo CD shows it to a chart: with its capabilities, and without its objects.
type templateOnly struct{ sources.Cluster }

func (templateOnly) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return nil, nil
}

func (t *attachment) adjust(request sources.Request) sources.Request {
	request.App, request.Namespace = t.key.Name, cmp.Or(t.def.Destination.Namespace, "default")
	request.Pins, request.Cluster = t.state.Recipe.Pins, templateOnly{request.Cluster}
	request.Sources = slices.Clone(request.Sources)
	for i, address := range t.state.Recipe.URLs {
		request.Sources[i].RepoURL = address
	}
	return request
}

func (t *attachment) produce(ctx context.Context, def *definition.App, request sources.Request, _ *record.Rollback) (*rendering, error) {
	result, err := t.manifests(ctx, def, request)
	if err != nil {
		// A diff against an earlier revision would foretell what the controller is not going to do.
		t.mu.Lock()
		t.rendering = nil
		t.mu.Unlock()
	}
	return result, err
}

func (t *attachment) manifests(ctx context.Context, def *definition.App, request sources.Request) (result *rendering, err error) {
	state := t.present()
	switch {
	case state.Recipe.Missing != nil:
		return nil, state.Recipe.Missing
	case state.Treatment == nil:
		return nil, unreadableApp(t.key)
	case state.Recipe.Stored == nil:
		if result, err = t.fetchAndRender(ctx, def, request, nil); err != nil {
			return nil, err
		}
	case t.engine.options.LocalSource != "":
		return nil, refusal("Use `helm diff`.", "--local is not supported for a %s", t.key.Kind)
	default:
		result = &rendering{def: def, fetched: &sources.Fetched{}, rendered: &sources.Rendered{}, revision: state.Revision}
	}
	if stale := result.rendered.Stale; stale != nil && result.revision != state.Revision {
		return nil, stale
	}
	if err := t.finish(result); err != nil {
		return nil, err
	}
	return result, nil
}

func (t *attachment) finish(result *rendering) (err error) {
	rendered, state := *result.rendered, t.present()
	if result.hookless = state.Recipe.Hookless; state.Recipe.Variables != nil {
		result.unfilled = rendered.Objects
	}
	rendered.Objects, err = state.Finish(rendered.Objects)
	result.rendered, result.namespace, result.verbatim = &rendered, cmp.Or(result.def.Destination.Namespace, "default"), true
	return err
}

// rendered gives the objects as the controller would apply them, with its tracking metadata.
func (t *attachment) rendered(ctx context.Context) (RenderedApp, error) {
	if err := t.current(ctx); err != nil {
		return RenderedApp{}, err
	}
	t.mu.Lock()
	d, problem := t.desired, t.unusable()
	t.mu.Unlock()
	if problem != nil {
		return RenderedApp{}, problem
	}
	result := RenderedApp{Name: t.id.Name, Warnings: d.rendered.Warnings, Skipped: d.rendered.Skipped}
	for _, m := range slices.Concat(d.order, d.hooks) {
		var live *cluster.Object
		if v, err := t.verdictOf(m.key); err == nil {
			live = v.live
		}
		content := m.content()
		t.present().Prepare(m.key, content, live)
		// Parsed JSON always encodes.
		encoded, _ := json.Marshal(content)
		result.Objects = append(result.Objects, encoded)
	}
	return result, nil
}

func (t *attachment) input(in diff.Input) diff.Input {
	state := t.present()
	habits := state.Prepare(in.Key, in.Desired, in.Live)
	in.Rules = slices.Concat(in.Rules, state.Rules(in.Key, in.Desired))
	// They take every field that the source sets, an autoscaler's too.
	in.Manager, in.Record, in.Habits, in.Autoscaled, in.AutoscalersUnknown = t.manager(), "", &habits, false, false
	return in
}

// review gives the fields their fates under the controller's rules.
func (t *attachment) review(_ context.Context, b basis, v *verdict) {
	state := t.present()
	outlook := state.Outlook(v.manifest.content(), v.live)
	v.result.Fields = slices.Clone(v.result.Fields)
	for i, field := range v.result.Fields {
		switch {
		case !field.Fate.OutOfSync():
		case outlook.Untouched != "":
			v.result.Fields[i].Fate = diff.Ignored
		default:
			v.result.Fields[i].Fate = t.fateOf(field, b.desired.revision == state.LastApplied)
		}
	}
	if outlook.Untouched != "" {
		v.action, v.problem, v.note = None, nil, outlook.Untouched
		return
	}
	v.caveats = map[diff.Fate]string{diff.Ignored: outlook.Ignored, diff.Stay: outlook.Added}
	if state.Automatic {
		v.caveats[diff.Revert] = t.controller.Reverts(state)
	}
}

// fateOf tells a hand's change from the source's by who wrote the field last. A removed one has no owner to go by.
func (t *attachment) fateOf(field diff.Field, revisionApplied bool) diff.Fate {
	theirs := slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool { return claim.Manager == t.manager() })
	if !theirs && (len(field.Owners) > 0 || revisionApplied) {
		return diff.Revert
	}
	return diff.Change
}

func (t *attachment) judgeRemoval(_ context.Context, b basis, v *verdict) *verdict {
	removal := foreign.Removal{Stranger: true}
	if v.live != nil && !b.desired.unmanaged[v.key] {
		removal = t.present().Removal(v.live)
	}
	if v.action, v.gone = None, removal.Stranger; !v.gone {
		v.action, v.keep, v.extraneous, v.note = Prune, removal.Keep, removal.Extraneous, removal.Note
	}
	return v
}
