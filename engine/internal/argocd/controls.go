package argocd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/internal/fault"
)

func automated(name string, value any) foreign.Edit {
	return foreign.Set(value, "spec", "syncPolicy", "automated", name)
}

// Pause switches auto-sync off, and keeps the rest of the policy for the resume. The second edit is for Argo CD before
// 3.1, which has no such switch: there the whole policy is removed.
func (Driver) Pause(content map[string]any) []foreign.Edit {
	manual := foreign.Set(nil, "spec", "syncPolicy", "automated")
	if manual.InEffect(content) {
		return []foreign.Edit{manual}
	}
	return []foreign.Edit{automated("enabled", false), manual}
}

// RollsBack implements foreign.Controls.
func (Driver) RollsBack() bool { return true }

// Pausing says what Pause does.
func (Driver) Pausing() string {
	return "Argo CD's auto-sync is switched off, and a running sync is ended. A sync by hand still works."
}

// Reverts warns that even with self-heal off, the sync of the next commit reverts an edit by hand.
func (Driver) Reverts(app *foreign.App) string {
	if app.Healing {
		return ""
	}
	return "reverted with the next commit"
}

// Threat follows Reverts.
func (Driver) Threat(app *foreign.App) string {
	if app.Healing {
		return "Argo CD's self-heal reverts this within seconds."
	}
	return "Argo CD reverts this when it syncs the next commit."
}

// Resume lifts skip-reconcile.
func (Driver) Resume() []foreign.Edit {
	return []foreign.Edit{foreign.Set(nil, "metadata", "annotations", prefix+"skip-reconcile")}
}

// SelfHeal refuses a manual app, for which the setting would switch auto-sync on.
func (Driver) SelfHeal(content map[string]any, on bool) ([]foreign.Edit, error) {
	if decodeContent(content).Spec.SyncPolicy.Automated == nil {
		return nil, foreign.Unsupported("Set spec.syncPolicy.automated in the Application.", "the app is synced by hand, and so has no self-heal")
	}
	return []foreign.Edit{automated("selfHeal", on)}, nil
}

// Refresh has Argo CD compare again; a hard one also renders again.
func (Driver) Refresh(app *foreign.App, hard bool, _ time.Time) []foreign.Patch {
	kind := "normal"
	if hard {
		kind = "hard"
	}
	return []foreign.Patch{{Object: app.Key, Body: refreshing(kind)}}
}

func refreshing(kind string) map[string]any {
	return map[string]any{"metadata": map[string]any{"annotations": map[string]any{prefix + "refresh": kind}}}
}

// Sync returns the patch that starts an operation. Argo CD does not give an operation the app's sync options and retry
// policy, so they are copied in.
//
// If Argo CD has another revision cached, auto-sync would go back to that as soon as the operation has ended. So the
// same patch asks for a refresh. One that came first could start an automatic sync in place of this one.
func (Driver) Sync(app *foreign.App, content map[string]any, request foreign.SyncRequest) (map[string]any, error) {
	a := decodeContent(content)
	switch {
	case app.Suspended:
		return nil, foreign.Unsupported("Resume it first.", "Argo CD skips this app (%sskip-reconcile)", prefix)
	case a.Operation != nil || a.Status.OperationState.running():
		return nil, foreign.Unsupported("Wait for it, or cancel it.", "Argo CD is already syncing this app")
	}
	sync := map[string]any{"prune": request.Prune}
	if request.Rollback {
		if err := a.rollBack(sync, &request); err != nil {
			return nil, err
		}
	}
	if request.Revision != "" && (len(a.Spec.Sources) > 0 && sync["source"] == nil || sync["sources"] != nil) {
		sync["revisions"] = strings.Split(request.Revision, ",")
	} else if request.Revision != "" {
		sync["revision"] = request.Revision
	}
	if options := a.Spec.SyncPolicy.SyncOptions; len(options) > 0 {
		sync["syncOptions"] = options
	}
	if len(request.Objects) > 0 {
		sync["resources"] = request.Objects
	}
	operation := map[string]any{"initiatedBy": map[string]any{"username": request.By}, "sync": sync}
	if retry := a.Spec.SyncPolicy.Retry; retry != nil && !request.Rollback {
		operation["retry"] = retry
	}
	patch := map[string]any{}
	if !request.Rollback && app.Lacks(request.Revision) {
		patch = refreshing(cmp.Or(a.Metadata.Annotations[prefix+"refresh"], "normal"))
	}
	patch["operation"], patch["status"] = operation, map[string]any{"operationState": nil}
	return patch, nil
}

// Syncing has nothing to add to the diff.
func (Driver) Syncing(*foreign.App, foreign.SyncRequest) (caveat, question string) { return "", "" }

// rollBack takes the sources of a deployment from the history, as Argo CD's own rollback does.
func (a *application) rollBack(sync map[string]any, request *foreign.SyncRequest) error {
	var found *deployment
	for _, deployed := range slices.Backward(a.Status.History) {
		if request.Revision == "" || !strings.HasPrefix(deployed.joined(), request.Revision) || (found != nil && found.joined() == deployed.joined()) {
			continue
		}
		if found != nil {
			return foreign.Unsupported("Give more of it.", "%s begins several revisions", request.Revision)
		}
		if found = &deployed; deployed.joined() == request.Revision {
			break
		}
	}
	if found == nil {
		return foreign.Unsupported("`reconsole history` lists the revisions.", "Argo CD's history of the app has no revision %s", request.Revision)
	}
	if request.Revision = found.joined(); len(found.Sources) > 0 {
		sync["sources"] = found.Sources
	} else if found.Source != nil {
		sync["source"] = found.Source
	}
	return nil
}

// Terminate asks Argo CD to end a running operation, or withdraws one that it has not started.
func (Driver) Terminate(content map[string]any) (map[string]any, error) {
	if decodeContent(content).Status.OperationState.running() {
		return map[string]any{"status": map[string]any{"operationState": map[string]any{"phase": "Terminating"}}}, nil
	}
	return map[string]any{"operation": nil}, nil
}

// Ignore adds to ignoreDifferences.
func (Driver) Ignore(rule ignore.Rule) (foreign.Edit, error) {
	return foreign.Append(rule, "spec", "ignoreDifferences"), nil
}

// Unignore also finds a rule by the part of it that can be used, which is all that is listed of it.
func (Driver) Unignore(content map[string]any, rule ignore.Rule) (foreign.Edit, bool) {
	return foreign.RemoveFirst(content, []string{"spec", "ignoreDifferences"}, func(stored ignore.Rule) bool {
		usable, _, _ := foreign.UsableRule(stored)
		return stored.Equal(rule) || usable.Equal(rule)
	})
}

// Respect adds the sync option without which rules bind only the diff.
func (Driver) Respect() []foreign.Edit {
	return []foreign.Edit{foreign.Append(respectOption, "spec", "syncPolicy", "syncOptions")}
}

// Exempt has a parent app neither see nor sync those fields of that one object.
func (d Driver) Exempt(parent cluster.Key, child *cluster.Object, pointers []string) []foreign.Edit {
	key := child.Key
	rule, _ := d.Ignore(ignore.Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Pointers: pointers})
	return []foreign.Edit{rule.On(parent), d.Respect()[0].On(parent)}
}

// ExemptFromSet makes an ApplicationSet leave these fields of one Application alone. Annotations go into
// preservedFields. One that is only ignored would be lost when the set removes the last other annotation, and the
// whole map with it.
func ExemptFromSet(set, app cluster.Key, pointers []string) []foreign.Edit {
	var ignored []string
	var preserved []foreign.Edit
	for _, pointer := range pointers {
		if name, isAnnotation := strings.CutPrefix(pointer, "/metadata/annotations/"); isAnnotation {
			preserved = append(preserved, foreign.Append(strings.ReplaceAll(name, "~1", "/"), "spec", "preservedFields", "annotations").On(set))
		} else {
			ignored = append(ignored, pointer)
		}
	}
	if ignored == nil {
		return preserved
	}
	return append(preserved, foreign.Append(map[string]any{"name": app.Name, "jsonPointers": ignored}, "spec", "ignoreApplicationDifferences").On(set))
}

// SyncFailure implements foreign.Controls. Argo CD leaves an operation behind for each sync that it has begun.
func (Driver) SyncFailure(app *foreign.App) *fault.Error {
	if app.Operation == nil {
		return fault.New(fault.Apply, fault.Other, "Sync again, unless someone meant to stop it.", "the sync was withdrawn before it began")
	}
	return app.Operation.Problem
}
