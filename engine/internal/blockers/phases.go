package blockers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

// awaitsDecision reports whether a problem is only that another manager holds a field, which the diff shows.
func awaitsDecision(app App, problem *api.Problem) bool {
	return problem.Cause == fault.Conflict && slices.ContainsFunc(app.Resources, func(r *api.Resource) bool {
		return r.ID.String() == problem.Object && slices.ContainsFunc(r.Fields, func(field api.Field) bool { return field.Fate == api.FateConflict })
	})
}

// onlyOurs reports whether a problem lies in this user's rights or this machine's reach, while something else applies the app.
func onlyOurs(app App, problem *api.Problem) bool {
	if app.Supervised && problem != app.NotCompared {
		return false
	}
	appliedElsewhere := app.Supervised || app.Holder != "" || !app.Syncs
	switch {
	case problem.Cause == fault.RBAC:
		// Someone who only looks at an app needs no right to all of it.
		return appliedElsewhere || !app.AutoSync && app.Operation == nil
	case problem.Phase == fault.Read:
		return appliedElsewhere && (repositoryFails(problem) || app.Holder != "" && problem.Cause != fault.NotFound)
	}
	return false
}

// missingKind finds the kind in the words of reconsole, of client-go and of Argo CD.
var missingKind = regexp.MustCompile(`has no kind (\w+)|no matches for kind "(\w+)"|Make sure the "(\w+)" CRD`)

// missingKindOf is empty unless a problem is a missing CRD whose kind is known. resource may be nil.
func missingKindOf(problem *api.Problem, resource *api.Resource) string {
	switch named := missingKind.FindStringSubmatch(problem.Message); {
	case problem.Cause != fault.MissingCRD:
	case named != nil:
		return strings.Join(named[1:], "")
	case resource != nil:
		return resource.ID.Kind
	}
	return ""
}

// phaseFinding gives a problem its cause as its reason. what is equal for the apps that one and the same fault holds up.
func phaseFinding(app App, problem *api.Problem) (what string, finding api.Finding) {
	finding = api.Finding{
		Reason: api.Reason(problem.Cause), Harm: api.HarmBlocked, Context: objectsContext(app), Since: api.PhaseOf(&app.Phases, problem.Phase).FailingSince,
		Message: sentence(problem.Message), Remedy: problem.Remedy,
	}
	if finding.Message != problem.Error() {
		finding.Evidence = evidenceOf(problem)
	}
	switch {
	case problem.Phase == fault.Observe && (problem.Cause == fault.Unreachable || problem.Cause == fault.Credentials):
		// The remedy tells a cluster that is down from one API of it, and our connection from the controller's.
		return app.Cluster() + " " + problem.Remedy, finding
	case problem.Phase == fault.Observe && problem.Cause == fault.Timeout && app.Supervised && app.Loop == api.Stuck:
		// A silent controller is late for all its apps.
		finding.Context = app.ID.Context
		return app.Resource.GroupKind().String(), finding
	}
	resource := resourceOf(app, problem)
	if resource != nil {
		finding.Object, finding.Path = resource.ID, []api.ObjectID{resource.ID}
	}
	switch kind := missingKindOf(problem, resource); {
	case kind != "":
		if !strings.Contains(finding.Message, kind) {
			finding.Message, finding.Evidence = "the cluster has no kind "+kind, evidenceOf(problem)
		}
		return app.Cluster() + " " + kind, finding
	case problem.Cause == fault.Immutable && resource != nil && changesClaimTemplates(resource):
		finding.Offers = []api.Offer{{Label: "Replace the claim templates of " + api.KindAndName(resource.ID), Action: api.ReplaceTemplates{App: app.ID, Object: resource.ID}}}
	case slices.Contains([]fault.Cause{fault.Render, fault.Schema, fault.Validation, fault.Immutable}, problem.Cause), lostPath.MatchString(problem.Message):
		finding.Offers = rollbackOffer(app)
	case problem.Phase == fault.Read:
		finding.Offers = refreshOffer(app)
	case problem.Phase == fault.Apply && !app.Syncs:
		finding.Offers = rollbackOffer(app)
	// A problem that was found without a sync, such as a sealed value, would refuse one too.
	case problem.Phase == fault.Apply && (app.Supervised || app.Operation != nil && app.Operation.Problem != nil):
		finding.Offers = syncOffer(app)
	}
	return app.ID.String() + " " + problem.Error(), finding
}

// lostPath matches what reconsole and Argo CD say of a revision that lacks the app's folder.
var lostPath = regexp.MustCompile(`has no path "|app path does not exist`)

func changesClaimTemplates(resource *api.Resource) bool {
	return resource.ID.Is("apps", "StatefulSet") && slices.ContainsFunc(resource.Fields, func(field api.Field) bool {
		return strings.HasPrefix(field.Path, ".spec.volumeClaimTemplates")
	})
}

// namedObject matches Kind/namespace/name and Kind/name, as reconsole, Flux and Helm write them.
var namedObject = regexp.MustCompile(`\b[A-Z]\w*(?:/[a-z0-9][a-z0-9.:-]*){1,2}`)

// resourceOf finds the first of the app's objects that a problem names, or whose own step or dry run has failed alike.
func resourceOf(app App, problem *api.Problem) *api.Resource {
	byName := map[string]*api.Resource{}
	for _, resource := range app.Resources {
		byName[resource.ID.String()] = resource
	}
	found := byName[problem.Object]
	for _, name := range namedObject.FindAllString(problem.Message, -1) {
		found = cmp.Or(found, byName[strings.TrimRight(name, ".:")])
	}
	if op := app.Operation; op != nil && op.Problem == problem {
		for _, step := range op.Steps {
			if step.State == api.StepFailed {
				found = cmp.Or(found, byName[step.Object.String()])
			}
		}
	}
	return found
}

// waitedInVain matches what Flux, Helm and Argo CD say once an object has not become healthy.
// A wait that ends while it asks for the status fails in client-go's rate limiter.
var waitedInVain = regexp.MustCompile(`(?i)health check failed|timeout waiting for|not ready\. status|exceeded its progress deadline|failed early due to stalled resources|` +
	`client rate limiter Wait returned an error|with chart \S+: (context deadline exceeded|timed out waiting for the condition)`)

// IsSymptom reports whether a finding says only that a sync has waited for objects in vain. A finding about those objects says why.
func IsSymptom(finding api.Finding) bool {
	switch fault.Cause(finding.Reason) {
	case fault.Timeout:
		return true
	case fault.Other:
		return waitedInVain.MatchString(finding.Message)
	}
	return false
}
