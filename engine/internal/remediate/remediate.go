// Package remediate is what a person does in an incident: emergency patches,
// keeping a live change in the source, and playbooks of several steps.
//
// It must not know which driver an app has. For what differs between drivers, such as how
// to keep a patch from being reverted, it asks the app's controls through the interfaces below.
// It must write nothing before a proposal is committed: previews use dry runs.
package remediate

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// Propose builds the preview and the commit of any action. Those that are not this package's go to the app's driver.
func Propose(ctx context.Context, app *reconcile.App, action api.Action) (*actions.Proposal, error) {
	switch action.(type) {
	case api.Patch, api.DeletePod, api.OutOfMemory, api.GrowVolume, api.ReplaceTemplates:
		if err := actions.Locate(ctx, app); err != nil {
			return nil, err
		}
	}
	switch action := action.(type) {
	case api.Patch:
		return proposePatch(ctx, app, action)
	case api.DeletePod:
		return proposeDeletePod(ctx, app, action)
	case api.Keep:
		return proposeKeep(ctx, app, action)
	case api.KeepRules:
		return proposeKeepRules(ctx, app, action)
	case api.Revert:
		return proposeRevert(ctx, app, action)
	case api.Rollback:
		return offerRevert(ctx, app, action)
	case api.OutOfMemory:
		return outOfMemory(action).propose(ctx, app)
	case api.GrowVolume:
		return growVolume(action).propose(ctx, app)
	case api.ReplaceTemplates:
		return proposeReplaceTemplates(ctx, app, action)
	}
	return actions.Propose(ctx, app, action)
}

// PatchGuard is the ability of a driver whose loop may revert a patch. Without it, a patch is simply written.
type PatchGuard interface {
	// GuardPatch adds to a proposal whether the loop would revert a patch, and says how to protect it.
	GuardPatch(context.Context, api.Patch, Prediction, *actions.Proposal) Protection
}

// Prediction is an object as it is, and as a dry run of a patch has left it.
type Prediction struct {
	Type            cluster.Type
	Live, Predicted *cluster.Object
	// Changes have the present value as Live, and the patched one as Desired.
	Changes []diff.Field
}

// Protection is what must happen before a patch is written. Either function may be nil.
type Protection struct {
	// Hold begins a hold, and returns once no automatic write that it forbids can happen.
	Hold func(ctx context.Context, reason string, lasting time.Duration) error
	// Await is for an app that has a hold already. It returns once the app's writer has acknowledged that hold.
	Await func(context.Context) error
}

// ObjectGuard is the ability to keep all syncs away from one object while a playbook replaces it.
type ObjectGuard interface {
	// ScopeFor is the narrowest hold that does so.
	ScopeFor(cluster.Key) record.Scope
	// DescribeHold adds to a proposal what HoldObject writes, or says why it cannot be done.
	DescribeHold(context.Context, *actions.Proposal) error
	// HoldObject begins that hold, without an end. Like AwaitHold, it returns once no sync can write the object.
	HoldObject(ctx context.Context, key cluster.Key, reason string) error
	// AwaitHold is HoldObject for an app that has such a hold already.
	AwaitHold(context.Context) error
	// DescribeRelease adds to a proposal what the end of that hold writes, and returns the function that ends it.
	DescribeRelease(context.Context, cluster.Key, *actions.Proposal) (func(context.Context) error, error)
}

// Substituter is a driver that fills in variables after rendering.
type Substituter interface {
	// Confidential lists the variables' values that come from Secrets.
	Confidential() []string
}

// Applier is a driver whose app another controller applies. That writes each list in the source's order.
type Applier interface {
	// Appliers are the controller's field managers.
	Appliers() []string
	// LastSync gives the manifests of the app's stored Helm release, if it has one. redefined says that the last sync was
	// made with other sources or options than the app has now.
	LastSync() (stored []byte, redefined bool)
	// RespectsRulesInGit says that a rule in Git comes with the option by which syncs leave ignored fields alone.
	RespectsRulesInGit() bool
}

// nothingToDo completes a proposal that writes nothing, with the same words before and after the commit.
func nothingToDo(p *actions.Proposal, why string) *actions.Proposal { return p.NothingToDo(why, why) }
