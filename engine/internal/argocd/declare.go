package argocd

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/sources"
)

// ReadWithSources implements foreign.Definer.
func (d Driver) ReadWithSources(resource *cluster.Object, lookup foreign.Lookup) *foreign.App {
	return d.Read(resource, lookup)
}

// Declare implements foreign.Definer.
func (Driver) Declare(resource *cluster.Object, _ foreign.Lookup, before, after []sources.Source) ([]declaration.Change, error) {
	return declaration.InApplication(resource.Key, before, after), nil
}

// ValueFields implements foreign.Definer.
func (Driver) ValueFields() []string { return []string{"source", "sources"} }

// ValueObjects implements foreign.Definer.
func (Driver) ValueObjects(*cluster.Object) []cluster.Key { return nil }

// Prompt is a refresh, after which auto-sync applies what differs.
func (d Driver) Prompt(app *foreign.App, now time.Time) []foreign.Patch {
	return d.Refresh(app, false, now)
}

// RefreshSet has an ApplicationSet run its generators again, past their caches.
func RefreshSet(set cluster.Key) foreign.Patch {
	return foreign.Patch{Object: set, Body: map[string]any{"metadata": map[string]any{"annotations": map[string]any{prefix + "application-set-refresh": "true"}}}}
}
