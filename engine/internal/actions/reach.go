package actions

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Locator is a driver whose apps may have their objects in another cluster than the one that they are looked for in.
type Locator interface {
	Locate(context.Context) error
}

// Locate fails unless the app's Destination is known to have its objects. An object of the same name elsewhere must
// be neither written nor shown as the app's.
func Locate(ctx context.Context, app *reconcile.App) error {
	if locator, has := app.Controls().(Locator); has {
		return locator.Locate(ctx)
	}
	return nil
}

// reach says which of an app's two clusters an action changes. A sync is asked for on the hub, and changes the spoke too.
func reach(action api.Action) (home, destination bool) {
	switch action := action.(type) {
	case api.Pause, api.Cancel, api.Refresh, api.AddRules, api.RespectRules, api.Keep, api.Revert, api.KeepRules:
		return true, false
	case api.Patch:
		return action.StopSelfHeal, true
	case api.DeletePod:
		return false, true
	}
	return true, true
}

// clustersOf lists the clusters that an action changes, the hub first.
func clustersOf(app *reconcile.App, action api.Action) (clusters []*reconcile.Cluster) {
	home, destination := reach(action)
	if home {
		clusters = append(clusters, app.Home())
	}
	if destination {
		clusters = append(clusters, app.Destination())
	}
	return slices.CompactFunc(clusters, func(a, b *reconcile.Cluster) bool { return a.Name == b.Name })
}

// checkReach refuses an action that would change a read-only cluster.
func checkReach(app *reconcile.App, action api.Action) error {
	for _, c := range clustersOf(app, action) {
		if c.Client.ReadOnly() && onSpoke(app) {
			return api.Refusal(liftReadOnly, "%v: this would change %s", cluster.ErrReadOnly, c.Name)
		}
	}
	return nil
}

func onSpoke(app *reconcile.App) bool { return app.Home().Name != app.Destination().Name }

const liftReadOnly = "Start reconsole without --read-only, or lift it in this context's settings."
