package unmanaged

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remediate"
)

// controls has no ability that needs a source or a loop that writes.
type controls struct {
	app       *reconcile.App
	namespace string
}

func (c controls) Refuse(_ context.Context, action api.Action) error {
	workloads := "the workloads of no app in " + c.namespace
	adopt := "To give them one, put their manifests in a folder, and run `reconsole sync FOLDER -n " + c.namespace + "`."
	switch action.(type) {
	case api.Pause, api.Resume, api.Cancel:
		return api.Refusal("A patch needs no pause here.", "no loop applies %s, so there is none to pause, resume or cancel", workloads)
	case api.Rollback:
		return api.Refusal("`kubectl rollout history` and `kubectl rollout undo` work on one workload.", "%s have no history of syncs", workloads)
	case api.Remove:
		return api.Refusal("The entry goes with its last workload; `kubectl delete` deletes one.", "nothing is stored for %s, so there is no app to remove", workloads)
	}
	return api.Refusal(adopt, "%s have no source", workloads)
}

// Refresh implements actions.Refresher. The objects are read again.
func (c controls) Refresh(context.Context, api.Refresh) (*actions.Proposal, error) {
	p := actions.New("Refresh " + c.app.ID().Name)
	p.Nothing = true
	return p.OnCommit("refreshing", func(context.Context) error { c.app.Refresh(); return nil }), nil
}

// ControllerPods implements actions.Supervised.
func (c controls) ControllerPods(context.Context) (inspect.Look[*api.Node], error) {
	return nil, api.Refusal("Leave out --controller for their own logs.", "no controller applies the workloads of no app in %s", c.namespace)
}

// HasNoSource implements remediate.Sourceless.
func (controls) HasNoSource() {}

// GuardPatch implements remediate.PatchGuard. There is no loop to hold, so it only says what else may undo a patch.
func (controls) GuardPatch(_ context.Context, _ api.Patch, predicted remediate.Prediction, p *actions.Proposal) remediate.Protection {
	switch m := marksOf(predicted.Live); {
	case m.release.Name != "":
		p.Warnings = append(p.Warnings, "It names the Helm release "+m.release.String()+", which is gone or which you may not read. A `helm upgrade` may undo this.")
	case m.owner.Kind == "":
		p.Notes = append(p.Notes, "No app has it, so no sync reverts this. Whoever applies its manifest again may.")
	}
	return remediate.Protection{}
}
