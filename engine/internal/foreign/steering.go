package foreign

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Steerable knows the ways in which people take work away from a controller without reconsole.
type Steerable interface {
	// Settings are the fields that do so.
	Settings() []departure.Setting
	// Stops finds what else keeps an automatic app from syncing now.
	Stops(resource *cluster.Object, lookup Lookup, now time.Time) ([]departure.Stop, error)
	// Helpers are the Pods without which the controller sees no new revision.
	Helpers(app *App) Selection
}

// LastWrite gives the manager that has last written a field, and when it last wrote anything. Both are zero if nobody owns the field.
func LastWrite(object *cluster.Object, path ...string) (manager string, at time.Time) {
	// The server has validated them.
	claims, _ := fields.ParseClaims(object.JSON)
	for _, claim := range claims.On(fields.Named(path...)) {
		if claim.Time == nil && manager == "" {
			manager = claim.Manager
		} else if claim.Time != nil && claim.Time.After(at) {
			manager, at = claim.Manager, claim.Time.Time
		}
	}
	return manager, at
}
