package native

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remembered"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/sources"
)

// Provider finds the apps that have a record in a cluster.
type Provider struct{ Loop *reconcile.Loop }

// List implements catalog.Provider.
func (p Provider) List(ctx context.Context, c *reconcile.Cluster, names []string, found map[api.AppID]catalog.Found) error {
	records, err := store.List(ctx, c.Cache, catalog.Namespaces(names))
	mayReadLocal := p.Loop.Options.AllowLocalSources
	for id, object := range records {
		found[id] = catalog.Found{
			Show: func() error {
				def, parent := store.DefinitionIn(id, object)
				from := reconcile.Origin{Name: catalog.KnownOrigin(c), Parent: parent, Recorded: true, MayReadLocal: mayReadLocal}
				spec := reconcile.Spec{ID: id, Home: c, Destination: c, Origin: from, Definition: def, NewDriver: NewDriver}
				if p.Loop.Options.ReadParents && def.Incomplete && !def.Bare {
					// Failing that, the app says what its record lacks, and which target has it.
					if whole, origin, err := declared.Complete(ctx, p.Loop, spec); err == nil {
						spec.Definition, spec.Origin = whole, origin
					}
				}
				return p.Loop.Apps.Define(spec)
			},
			Render: func(ctx context.Context) (api.RenderedApp, error) {
				def, parent := store.DefinitionIn(id, object)
				known := p.Loop.Remembered().Recall(c.Client.Context().Server, id)
				trusted, recorded := mayReadLocal || known.Covers(def), remembered.Recorded{ID: id, Definition: def, Parent: parent, Remembered: known}
				if withheld := recorded.Withheld(sources.Request{Sources: def.Sources, Untrusted: !trusted}); withheld != nil {
					return api.RenderedApp{}, withheld
				}
				if err := desired.CheckComplete(def); err != nil {
					return api.RenderedApp{}, err
				}
				return catalog.RenderDefinition(ctx, p.Loop, def, trusted)
			},
		}
	}
	return err
}

// Watch implements catalog.Provider.
func (p Provider) Watch(c *reconcile.Cluster, changed func()) {
	c.Listen(func(key cluster.Key) {
		// An app that is shown already follows its own record.
		if store.NamesRecord(key) && p.Loop.Apps.Keeper(api.AppOfRecord(c.Name, key)) == nil {
			changed()
		}
	})
}
