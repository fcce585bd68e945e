package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

// IsDeployer reports whether a claim is the server-side apply of a deployment tool. Such a claim stays after the tool is gone.
func IsDeployer(claim *fields.Claim) bool {
	return claim.Applied() && claim.Subresource == "" && slices.Contains([]string{"helm", "helm-controller", "kustomize-controller", "argocd-controller"}, claim.Manager)
}

// ConflictProblem describes fields of the object that other managers hold. There must be at least one.
func (r *Result) ConflictProblem(conflicts []diff.Field) *fault.Error {
	field := conflicts[0]
	var managers []string
	for _, owner := range field.Owners {
		if owner.Manager != api.FieldManager {
			managers = append(managers, owner.Manager)
		}
	}
	problem := fault.New(fault.Apply, fault.Conflict, "Take it with --force-conflicts, ignore it, or drop it from the source.",
		"%s is held by %s", field.Path, strings.Join(managers, " and "))
	if deployers := field.Owners.Where(IsDeployer); len(deployers) > 0 {
		problem.Remedy = "If " + deployers[0].Manager + " no longer deploys it, take it with --force-conflicts, or for good with the sync option ForceConflicts=true."
	}
	if field.Autoscaled {
		problem.Message = fmt.Sprintf("%s is scaled by the autoscaler %s", field.Path, r.Fingerprint.Autoscaler)
		problem.Remedy = "Drop replicas from the source with `reconsole keep --remove`, or ignore /spec/replicas."
	}
	if len(conflicts) > 1 {
		problem.Message += fmt.Sprintf(" (and %d more in conflict)", len(conflicts)-1)
	}
	problem.Object = r.Key.String()
	return problem
}

// SetByPerson reports whether kubectl or an emergency patch owns a field.
func SetByPerson(field diff.Field) bool {
	return slices.ContainsFunc(field.Owners, func(claim *fields.Claim) bool {
		return claim.ByKubectl() || strings.HasPrefix(claim.Manager, api.PatchManager)
	})
}

// ListPaths names the first few fields, for a sentence.
func ListPaths(changed []diff.Field) string {
	const most = 3
	var paths []string
	for _, field := range changed[:min(len(changed), most)] {
		paths = append(paths, field.Path.String())
	}
	if len(changed) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(changed)-most)
	}
	return strings.Join(paths, ", ")
}
