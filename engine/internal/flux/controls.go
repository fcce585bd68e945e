package flux

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

func (common) Pause(map[string]any) []foreign.Edit {
	return []foreign.Edit{foreign.Set(true, "spec", "suspend")}
}

func (kustomizations) Pausing() string {
	return "Flux starts no further reconciliation. One that is under way cannot be ended, so it is waited for."
}

func (releases) Pausing() string {
	return "Flux starts no further upgrade, and corrects no drift. A Helm action that is under way goes on."
}

func (common) RollsBack() bool { return false }

func (common) Reverts(app *foreign.App) string {
	if app.Healing {
		return "Flux reverts it at its next interval"
	}
	return "the next upgrade reverts it"
}

func (common) Threat(app *foreign.App) string {
	if app.Healing {
		return "Flux reverts this at its next interval, or sooner if the source changes."
	}
	return "Flux reverts this with the next upgrade."
}

func (common) Resume() []foreign.Edit {
	return []foreign.Edit{foreign.Set(nil, "spec", "suspend")}
}

func request(key cluster.Key, now time.Time, names ...string) foreign.Patch {
	annotations := map[string]any{}
	for _, name := range names {
		annotations[name] = now.UTC().Format(time.RFC3339Nano)
	}
	return foreign.Patch{Object: key, Body: map[string]any{"metadata": map[string]any{"annotations": annotations}}}
}

// Refresh asks the source to fetch. The same request on the app itself would start a sync.
func (common) Refresh(app *foreign.App, _ bool, now time.Time) []foreign.Patch {
	return []foreign.Patch{request(app.Refresh.Object, now, requestedAt)}
}

// Fetches reports whether an object is a source that fetches on request. An ExternalArtifact is written by others.
func Fetches(key cluster.Key) bool { return key.Group == sourceGroup && key.Kind != "ExternalArtifact" }

func (common) Sync(app *foreign.App, content map[string]any, asked foreign.SyncRequest) (map[string]any, error) {
	switch {
	case asked.Rollback:
		return nil, foreign.Unsupported("Revert the commit, or pin the source to the earlier revision.", "Flux has no rollback that can be asked for")
	case len(asked.Objects) > 0:
		return nil, foreign.Unsupported("Sync the whole app.", "Flux cannot sync chosen objects")
	case app.Suspended:
		return nil, foreign.Unsupported("Resume it, which syncs it too.", "Flux does not sync a paused app")
	case asked.Prune && !app.Definition.Prune:
		return nil, foreign.Unsupported("Set spec.prune in the Kustomization.", "Flux cannot prune for one sync only")
	}
	names := []string{requestedAt}
	force, retry := helmRequests(app, asked)
	if (force || retry) && content["apiVersion"] == helmGroup+"/v2beta1" {
		return nil, foreign.Unsupported("Upgrade Flux, or change the HelmRelease.", "before 2.2, Flux cannot be asked to repeat a Helm upgrade")
	}
	if force {
		names = append(names, "reconcile.fluxcd.io/forceAt")
	}
	if retry {
		names = append(names, "reconcile.fluxcd.io/resetAt")
	}
	return request(app.Key, asked.Now, names...).Body, nil
}

// helmRequests says what else a sync of a HelmRelease must ask for. force is for drift that Flux does not correct,
// which only an upgrade undoes. retry is for a failing release, which may have used up its retries.
func helmRequests(app *foreign.App, asked foreign.SyncRequest) (force, retry bool) {
	release := app.RenderInputs.Release
	return release != nil && asked.Drifted && !app.Healing && release.Pending == "", release != nil && len(app.Problems) > 0
}

func (common) Syncing(app *foreign.App, asked foreign.SyncRequest) (caveat, question string) {
	switch force, retry := helmRequests(app, asked); {
	case retry:
		return "The HelmRelease is failing, and a sync tries again to release the chart and values that it has now.", "Try again what has failed"
	case force:
		return "Drift correction is off, so a Helm upgrade is forced, hooks included. It renders the chart again, so values that the chart generates may change too.", ""
	}
	return "", ""
}

func (common) Terminate(map[string]any) (map[string]any, error) {
	return nil, foreign.Unsupported("Pause the app, so that no other follows.", "Flux cannot end a reconciliation that is under way")
}

func (common) Respect() []foreign.Edit { return nil }

// setNoDiff records why the app has no diff. The first reason wins.
func setNoDiff(app *foreign.App, why *fault.Error) {
	if app.RenderInputs.Missing == nil {
		app.RenderInputs.Missing = why
	}
}

// SyncFailure implements foreign.Controls. Flux has no operations: a failure shows in the app's Problems.
func (common) SyncFailure(*foreign.App) *fault.Error { return nil }
