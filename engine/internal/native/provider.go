package native

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/store"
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
				return p.Loop.Apps.Define(reconcile.Spec{ID: id, Home: c, Destination: c, Origin: from, Definition: def, NewDriver: NewDriver})
			},
			Render: func(ctx context.Context) (api.RenderedApp, error) {
				def, _ := store.DefinitionIn(id, object)
				if err := desired.CheckComplete(def); err != nil {
					return api.RenderedApp{}, err
				}
				return catalog.RenderDefinition(ctx, p.Loop, def, mayReadLocal)
			},
		}
	}
	return err
}

// Watch implements catalog.Provider.
func (p Provider) Watch(c *reconcile.Cluster, changed func()) {
	c.Listen(func(key cluster.Key) {
		// An app that is shown already follows its own record.
		if store.NamesRecord(key) && p.Loop.Apps.Get(api.AppOfRecord(c.Name, key)) == nil {
			changed()
		}
	})
}
