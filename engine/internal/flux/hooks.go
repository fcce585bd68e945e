package flux

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/internal/fault"
)

// reportHooks gives a HelmRelease the hooks of its newest release or, after Flux has rolled back, of the one that failed.
func (r *resource) reportHooks(app *foreign.App, stored storage, lookup foreign.Lookup) {
	var failure *fault.Error
	if i := slices.IndexFunc(app.Problems, func(p *fault.Error) bool { return p.Phase == fault.Apply }); i >= 0 {
		failure = app.Problems[i]
	}
	release := stored.newest
	if failure != nil && release != nil && r.Status.condition("Remediated").Reason == "RollbackSucceeded" {
		// The failure's own message still names the hook if that release cannot be read.
		if secret, _ := lookup(stored.name.Secret(release.Number - 1)); secret != nil {
			if failed, err := helmstore.Decode(secret); err == nil {
				release = failed
			}
		}
	}
	app.Delivery.Hooks = foreign.HelmHooks(release, stored.recorded.Namespace, failure)
}
