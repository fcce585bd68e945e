package reconcile

import (
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// noteScaling adds to a new result the fight between an autoscaler and the controller that applies the app.
// reconsole's own syncs leave such replicas alone. It is called with the app's lock held.
func (o *object) noteScaling(a *App, r *compare.Result, now time.Time) {
	if a.stored.overlay == nil || r.Autoscaler.Key.Name == "" && (o.Result == nil || o.Result.Autoscaler.Key.Name == "") {
		return
	}
	def, stored := a.defined.current, a.stored.Record
	heals := def.AutoSync && def.SelfHeal && stored.Pause == nil && stored.SelfHealOff == nil
	controller := managers.Identify(api.Owner{Manager: a.driver.Semantics.Manager()}, managers.Autoscaler{})
	r.Fight = o.scaling.See(r.Scaling(), controller, heals, now)
	if r.Fight != nil && a.loop.Continuous() && !now.Before(o.scalingDue) {
		// If both sides fall still, nothing else would take the fight off the screen.
		o.scalingDue = now.Add(a.loop.Options.Interval)
		subscriber{a}.changeAfter(r.Key, a.loop.Options.Interval)
	}
	o.view = nil
}
