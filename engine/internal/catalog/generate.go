package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

func generatorRequest(repository sources.Source, from reconcile.Origin) sources.Request {
	return sources.Request{App: from.Name, Sources: []sources.Source{repository}, Untrusted: !from.MayReadLocal}
}

// generate expands ApplicationSets. It needs no cluster, and no kubeconfig. stale says that a cached revision stood in for a server.
// If a set fails, the apps of the other sets come with its error.
func (c *Catalog) generate(ctx context.Context, from reconcile.Origin, sets []*definition.Set) (apps []*definition.App, stale bool, err error) {
	if len(sets) == 0 {
		return nil, false, c.loop.Apps.AdmitGenerated(from, 0)
	}
	var failure error
	warning, err := c.loop.Sources.Read(ctx, generatorsReader(from, sets), func(view *sources.View) error {
		apps, stale, failure = c.expand(ctx, view, from, sets)
		return failure
	})
	if err != nil && !errors.Is(err, failure) {
		return nil, false, err
	}
	addWarning(apps, warning)
	return apps, stale, failure
}

// generatorsReader names the reader of the generators' files. Where one reads a folder, it is that folder's
// request, whose watch then covers the files.
func generatorsReader(from reconcile.Origin, sets []*definition.Set) sources.Request {
	for _, set := range sets {
		if i := slices.IndexFunc(set.Repositories(), sources.IsLocal); i >= 0 {
			return generatorRequest(set.Repositories()[i], from)
		}
	}
	return sources.Request{App: from.Name}
}

func (c *Catalog) expand(ctx context.Context, view *sources.View, from reconcile.Origin, sets []*definition.Set) (apps []*definition.App, stale bool, err error) {
	generators := definition.Generators{
		Files: func(ctx context.Context, repository sources.Source) (fs.FS, error) {
			files, cached, err := view.Files(ctx, generatorRequest(repository, from))
			stale = stale || cached
			return files, err
		},
		Clusters: []definition.Cluster{{Local: true}},
	}
	if config, missing := c.loop.Clusters.Config(); missing == nil {
		if generators.Clusters, err = generatorClusters(config.Contexts(), c.loop.Options.Contexts); err != nil {
			return nil, false, err
		}
	}
	var failure error
	for _, set := range sets {
		generated, err := set.Generate(ctx, generators)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		apps = append(apps, generated...)
		if err := c.loop.Apps.AdmitGenerated(from, len(apps)); err != nil {
			return nil, false, err
		}
	}
	return apps, stale, failure
}

// generatorClusters is what a clusters generator yields: the current context, which comes first, and those that the user has chosen.
// A kubeconfig may hold clusters that the set's author never meant, production among them.
func generatorClusters(contexts []cluster.Context, chosen []string) (clusters []definition.Cluster, err error) {
	for _, name := range chosen {
		// A misspelt name would leave its cluster out unnoticed.
		if !slices.ContainsFunc(contexts, func(known cluster.Context) bool { return known.Name == name }) {
			return nil, fault.New(fault.Read, fault.NotFound, "`kubectl config get-contexts` lists them.", "--contexts: the kubeconfig has no context %q", name)
		}
	}
	for i, known := range contexts {
		if i == 0 || slices.Contains(chosen, known.Name) {
			clusters = append(clusters, definition.Cluster{Name: known.Name, Server: known.Server, Local: i == 0})
		}
	}
	return clusters, nil
}
