package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Render gives the targets' desired objects. It asks a cluster only for the definition of an app that is given by name.
func Render(ctx context.Context, options Options) ([]RenderedApp, error) {
	// An attached app renders through its loop, which is not to go on, nor to make dry runs.
	options.Mode, options.LocalDiff = Once, true
	e := New(options)
	defer e.Close()
	config, _ := cluster.LoadConfig(options.Rules, options.Overrides)
	namespace := "default"
	if config != nil {
		namespace = config.Current().Namespace
	} else if options.Overrides != nil {
		namespace = cmp.Or(options.Overrides.Context.Namespace, namespace)
	}
	var all []RenderedApp
	for _, target := range options.Targets {
		rendered, err := e.renderTarget(ctx, target, namespace, config)
		if all = append(all, rendered...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func (e *Engine) renderTarget(ctx context.Context, target, namespace string, config *cluster.Config) ([]RenderedApp, error) {
	from := origin{name: "target " + target, mayReadLocal: true}
	loaded, err := definition.Load(target, definition.Bare(e.options.Bare), namespace)
	if err != nil {
		return nil, err
	}
	if loaded.Known != "" {
		rendered, err := e.renderKnown(ctx, loaded.Known, namespace)
		if err != nil {
			return nil, err
		}
		return []RenderedApp{rendered}, nil
	}
	generated, _, err := e.generate(ctx, from, loaded.Sets, config)
	if err != nil {
		return nil, err
	}
	var all []RenderedApp
	for _, def := range append(loaded.Apps, generated...) {
		rendered, err := e.renderOne(ctx, def, from, namespace)
		if err != nil {
			return all, err
		}
		all = append(all, rendered)
	}
	return all, nil
}

func (e *Engine) renderKnown(ctx context.Context, name, namespace string) (RenderedApp, error) {
	s, err := e.site("")
	if err != nil {
		return RenderedApp{}, fault.New(fault.Read, fault.NotFound, "Check the path.", "%s is neither a file, a folder nor a URL, and there is no cluster to ask for an app of that name", name)
	}
	known, err := s.known(ctx, []string{name})
	ids, missing := s.named(known, name)
	if missing != nil {
		return RenderedApp{}, cmp.Or(err, missing)
	}
	id := ids[0]
	if driverOf(known[id].Key) != nil {
		e.attach(s, id, known[id], e.options.AllowLocalSources)
		return e.attachment(id).rendered(ctx)
	}
	def, _ := storedDefinition(id, known[id])
	if err := renderable(def); err != nil {
		return RenderedApp{}, err
	}
	return e.renderOne(ctx, def, origin{mayReadLocal: e.options.AllowLocalSources}, namespace)
}

func (e *Engine) renderOne(ctx context.Context, def *definition.App, from origin, namespace string) (RenderedApp, error) {
	fetched, err := e.store.Fetch(ctx, sources.Request{
		App: def.Name, Namespace: cmp.Or(def.Destination.Namespace, namespace), Project: def.Project, Sources: def.Sources, Untrusted: !from.mayReadLocal,
	})
	if err != nil {
		return RenderedApp{}, err
	}
	rendered, err := e.store.Render(ctx, fetched)
	if err != nil {
		return RenderedApp{}, err
	}
	result := RenderedApp{Name: def.Name, Warnings: slices.Concat(def.Warnings, rendered.Warnings), Skipped: rendered.Skipped}
	if rendered.Stale != nil {
		result.Warnings = append(result.Warnings, "the source is down, so this is its last good revision: "+rendered.Stale.Message)
	}
	for _, object := range rendered.Objects {
		result.Objects = append(result.Objects, object.JSON)
	}
	return result, nil
}
