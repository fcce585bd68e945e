package prune

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// BeforeHook says whether an object that has a hook's name is deleted before the hook runs. If it is not, the hook is applied over it.
// The error is for an object that is not a hook of this app, which must be neither deleted nor written.
func BeforeHook(app api.AppID, hook *desired.Hook, old *cluster.Object) (deleted bool, err error) {
	ours := old.Record == api.TrackingID(app)
	switch {
	case AlwaysHoldsData(old.Key) && (old.Record == "" || ours):
		return false, nil
	case !ours && (old.Record != "" || desired.AnnotationsOf(old.JSON).Hook() == nil):
		return false, fault.New(fault.Apply, fault.Conflict, "Rename the hook, or delete that object.", "%s exists and is not a hook of this app", old.Key)
	}
	// A Job cannot run twice, so the old one is deleted under any policy. A sync that was cut short may have left it.
	return hook.DeleteBefore || kinds.RunsToEnd(old.Key), nil
}

// AfterHook says whether a hook's object is deleted once the sync has ended.
func AfterHook(hook *desired.Hook, step api.Step, syncFailed bool) bool {
	switch {
	case HoldsObjects(step.Object):
		return false
	case step.State == api.StepFailed:
		return hook.DeleteOnFailure
	case step.State == api.StepDone:
		return hook.DeleteOnSuccess || (hook.DeleteOnFailure && syncFailed && step.Stage != desired.SyncFail)
	}
	return false
}
