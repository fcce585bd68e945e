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
		apps, from, err := e.definitionsOf(ctx, target, namespace, config)
		if err != nil {
			return all, err
		}
		for _, def := range apps {
			rendered, err := e.renderOne(ctx, def, from, namespace)
			if err != nil {
				return all, err
			}
			all = append(all, rendered)
		}
	}
	return all, nil
}

func (e *Engine) definitionsOf(ctx context.Context, target, namespace string, config *cluster.Config) ([]*definition.App, origin, error) {
	from := origin{name: "target " + target, mayReadLocal: true}
	loaded, err := definition.Load(target, definition.Bare(e.options.Bare), namespace)
	if err != nil {
		return nil, from, err
	}
	if loaded.Known == "" {
		generated, err := e.generate(ctx, from, loaded.Sets, config)
		return append(loaded.Apps, generated...), from, err
	}
	from.mayReadLocal = e.options.AllowLocalSources
	s, err := e.site("")
	if err != nil {
		return nil, from, fault.New(fault.Read, fault.NotFound, "Check the path.", "%s is neither a file, a folder nor a URL, and there is no cluster to ask for an app of that name", target)
	}
	records, err := s.records(ctx, []string{loaded.Known})
	if err != nil {
		return nil, from, err
	}
	ids, err := named(records, loaded.Known, namespace)
	if err != nil {
		return nil, from, err
	}
	def, _ := storedDefinition(ids[0], records[ids[0]])
	return []*definition.App{def}, from, renderable(def)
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
