package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Render gives the targets' desired objects. It asks a cluster only for the definition of an app that is given by name.
// An error comes with the apps that were rendered before it.
func (c *Catalog) Render(ctx context.Context) (all []api.RenderedApp, err error) {
	for _, target := range c.loop.Options.Targets {
		rendered, err := c.renderTarget(ctx, target)
		if all = append(all, rendered...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func (c *Catalog) renderTarget(ctx context.Context, target string) (all []api.RenderedApp, err error) {
	loaded, err := c.loadTarget(ctx, target, "", defaultNamespace(c.loop))
	if err != nil {
		return nil, err
	}
	if loaded.Known != "" {
		rendered, err := c.renderKnown(ctx, loaded.Known)
		if err != nil {
			return nil, err
		}
		return []api.RenderedApp{rendered}, nil
	}
	generated, _, err := c.generate(ctx, reconcile.Origin{Name: originOfTarget(target), MayReadLocal: true}, loaded.Sets)
	if err != nil {
		return nil, err
	}
	for _, def := range append(loaded.Apps, generated...) {
		rendered, err := RenderDefinition(ctx, c.loop, def, true)
		if err != nil {
			return all, err
		}
		all = append(all, rendered)
	}
	return all, nil
}

func (c *Catalog) renderKnown(ctx context.Context, name string) (api.RenderedApp, error) {
	connected, err := c.loop.Clusters.Get("")
	if err != nil {
		return api.RenderedApp{}, fault.New(fault.Read, fault.NotFound, "Check the path.", "%s is neither a file, a folder nor a URL, and there is no cluster to ask for an app of that name", name)
	}
	found, err := c.find(ctx, connected, []string{name})
	ids, missing := c.lookup(connected).named(found, name)
	if missing != nil {
		return api.RenderedApp{}, cmp.Or(err, missing)
	}
	return found[ids[0]].Render(ctx)
}

// defaultNamespace is that of an app which names none. It works without a kubeconfig.
func defaultNamespace(loop *reconcile.Loop) string {
	if config, missing := loop.Clusters.Config(); missing == nil {
		return config.Current().Namespace
	}
	if given := loop.Options.Overrides; given != nil && given.Context.Namespace != "" {
		return given.Context.Namespace
	}
	return "default"
}

// RenderDefinition renders an app without a cluster.
func RenderDefinition(ctx context.Context, loop *reconcile.Loop, def *definition.App, mayReadLocal bool) (api.RenderedApp, error) {
	fetched, err := loop.Sources.Fetch(ctx, sources.Request{
		App: def.Name, Namespace: cmp.Or(def.Destination.Namespace, defaultNamespace(loop)), Project: def.Project, Sources: def.Sources, Untrusted: !mayReadLocal,
	})
	if err != nil {
		return api.RenderedApp{}, err
	}
	rendered, err := loop.Sources.Render(ctx, fetched)
	if err != nil {
		return api.RenderedApp{}, err
	}
	if problem := desired.Unknown(rendered); problem != nil {
		return api.RenderedApp{}, problem
	}
	result := api.RenderedApp{Name: def.Name, Warnings: slices.Concat(def.Warnings, rendered.Warnings), Skipped: rendered.Skipped}
	if rendered.Stale != nil {
		result.Warnings = append(result.Warnings, "the source is down, so this is its last good revision: "+rendered.Stale.Message)
	}
	for _, object := range rendered.Objects {
		encoded, warning := desired.Printed(object, loop.Options.SOPS)
		if result.Objects = append(result.Objects, encoded); warning != "" {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	return result, nil
}
