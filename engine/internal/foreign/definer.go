package foreign

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/sources"
)

// Definer knows which fields of an app's resource, and of the objects beside it, hold the app's values and patches.
type Definer interface {
	// ReadWithSources is Read, except that the definition has sources even while a stored release stands for them.
	ReadWithSources(resource *cluster.Object, lookup Lookup) *App
	// Declare lists the changes that turn those sources into others.
	Declare(resource *cluster.Object, lookup Lookup, before, after []sources.Source) ([]declaration.Change, error)
	// ValueFields names the fields of the spec that Declare changes, or that refer to objects which it changes.
	ValueFields() []string
	// ValueObjects lists those objects.
	ValueObjects(resource *cluster.Object) []cluster.Key
	// Prompt asks an automatic app to apply the revision that it has now, without waiting for its interval.
	Prompt(app *App, now time.Time) []Patch
}
