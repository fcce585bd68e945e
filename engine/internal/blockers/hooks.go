package blockers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Remains is what the cluster has of a hook's last run.
type Remains struct {
	// Tree is nil if the hook has not been started.
	Tree   *api.Node
	Events []api.Event
	// Log has the last lines of the Pod named LogOf, which may be gone by now. NoLog says why they cannot be read.
	Log          []string
	LogOf, NoLog string
}

// Suspect reports whether a hook has failed, or may be failing now. The rules need the Remains of those only.
func Suspect(run api.HookRun) bool {
	return run.Failure != nil || run.Stopped || run.State == api.StepWaiting
}

// FailingPod is the newest Pod of a hook if that has failed or cannot start, or else nil.
func FailingPod(tree *api.Node) *api.Node {
	if tree == nil || tree.Health == api.Healthy || len(tree.Pods()) == 0 {
		return nil
	}
	newest := slices.MaxFunc(tree.Pods(), func(a, b *api.Node) int { return a.Created.Compare(b.Created) })
	if newest.Health != api.Degraded && !strings.HasPrefix(newest.Reason, corev1.PodReasonUnschedulable) {
		return nil
	}
	return newest
}

// hookFinding is nil unless a hook has failed the last sync, was failing when that was cancelled, or holds up the running one with a Pod that fails.
// explained is the phase's problem that the finding stands for.
func hookFinding(app App) (_ *api.Finding, explained *api.Problem) {
	if run := app.Delivery.FailedHook(); run != nil {
		finding := newHookFinding(app, *run, "failed", run.Message)
		if finding.Evidence = append(finding.Evidence, evidenceOf(run.Failure)...); finding.Since.IsZero() {
			finding.Since = app.Phases.Apply.FailingSince
		}
		finding.Offers = append(rollbackOffer(app), syncOffer(app)...)
		return finding, run.Failure
	}
	for _, run := range app.Delivery.Hooks {
		remains := app.Remains[run.Object]
		if why := lastTrouble(run, remains); run.Stopped && why != "" {
			finding := newHookFinding(app, run, "was failing when its sync was cancelled", why)
			finding.Offers = append(rollbackOffer(app), syncOffer(app)...)
			return finding, app.Phases.Apply.Problem
		}
		// An earlier run's object stays until the sync gets to the hook. The cluster's times are in whole seconds.
		if why := obstacle(remains); run.State == api.StepWaiting && why != "" && !remains.Tree.Created.Before(run.Time.Truncate(time.Second)) {
			if stalled := app.Phases.Apply.Problem; stalled != nil && stalled.Cause == fault.Timeout {
				explained = stalled
			}
			return newHookFinding(app, run, "is failing, and the sync waits for it", why), explained
		}
	}
	return nil, nil
}

// lastTrouble says how a hook has failed since its sync began, as far as that is known. A cancel may have deleted it.
func lastTrouble(run api.HookRun, remains Remains) string {
	if tree := remains.Tree; tree != nil && tree.UID != "" && !tree.Gone {
		if tree.Health == api.Healthy || tree.Created.Before(run.Time.Truncate(time.Second)) {
			return ""
		} else if why := obstacle(remains); why != "" {
			return why
		}
	}
	for _, event := range slices.Backward(remains.Events) {
		gaveUp := event.Reason == batchv1.JobReasonBackoffLimitExceeded || event.Reason == batchv1.JobReasonDeadlineExceeded
		if event.Warning && !event.Time.Before(run.Time.Truncate(time.Second)) && (gaveUp || lasting.MatchString(event.Reason+": "+event.Message)) {
			return strings.TrimPrefix(event.Message, "Error: ")
		}
	}
	if remains.LogOf != "" {
		return "its Pod has failed"
	}
	return ""
}

// lasting matches the warnings of a Job or Pod that will not start until someone acts.
var lasting = regexp.MustCompile(`^FailedCreate: |^Failed(Mount)?: .*(not found|non-existent|couldn't find key)`)

// obstacle says what keeps a hook from finishing, if anything does.
func obstacle(remains Remains) string {
	tree := remains.Tree
	if tree == nil || tree.UID == "" || tree.Health == api.Healthy {
		return ""
	}
	pod := FailingPod(tree)
	for _, event := range slices.Backward(remains.Events) {
		// Events go by names, which an earlier run has had too. A Job that has made a Pod is past its own warnings.
		current := tree.Find(event.Object) != nil && !event.Time.Before(tree.Created) && (event.Object.GroupKind() == kinds.Pod || len(tree.Pods()) == 0)
		if event.Warning && current && lasting.MatchString(event.Reason+": "+event.Message) {
			return strings.TrimPrefix(event.Message, "Error: ")
		}
	}
	if pod != nil {
		return cmp.Or(pod.Reason, "its Pod has failed")
	}
	return ""
}

func newHookFinding(app App, run api.HookRun, verb, why string) *api.Finding {
	remains := app.Remains[run.Object]
	finding := &api.Finding{
		Reason: api.ReasonHookFailed, Harm: api.HarmBlocked, Object: run.Object, Context: objectsContext(app), Since: run.Time,
		Remedy: "Mend what the hook's log or its Events show, and sync again.",
	}
	if !app.Syncs {
		finding.Remedy = "Mend what the hook's log or its Events show, and upgrade again."
	}
	tree := remains.Tree
	if tree != nil && tree.UID != "" {
		// The run's own time moves with each retry, and what caused it came before its object.
		if finding.Object = tree.ID; finding.Since.IsZero() || tree.Created.Before(finding.Since) || run.State == api.StepWaiting || run.Stopped {
			finding.Since = tree.Created
		}
	}
	// A plain exit says nothing, and the log's last line mostly does. A long one is left out, since a cut could split a secret.
	const longest = 150
	switch last := len(remains.Log) - 1; {
	case obstacle(remains) != "" && !strings.HasPrefix(obstacle(remains), "Error"):
		why = obstacle(remains)
	case last >= 0 && len(remains.Log[last]) <= longest:
		why = cmp.Or(strings.TrimSpace(remains.Log[last]), why)
	}
	finding.Path = []api.ObjectID{finding.Object}
	finding.Message = sentence(fmt.Sprintf("the %s %s %s: %s", strings.TrimSpace(run.Stage+" hook"), api.KindAndName(finding.Object), verb, why))
	if len(remains.Log) > 0 {
		finding.Evidence = []string{"the last lines of Pod/" + remains.LogOf + ":"}
		for _, line := range remains.Log {
			finding.Evidence = append(finding.Evidence, "  "+line)
		}
	} else if remains.NoLog != "" {
		finding.Evidence = []string{"its log cannot be read: " + remains.NoLog}
	}
	switch {
	case tree == nil:
	case tree.Gone && run.Stopped:
		finding.Evidence = append(finding.Evidence, api.KindAndName(run.Object)+" has been deleted with its log, as a cancel does")
	case tree.Gone:
		finding.Evidence = append(finding.Evidence, api.KindAndName(run.Object)+" has been deleted with its log, as a delete policy or a TTL does")
		finding.Remedy = "To keep the log of the next run, leave only BeforeHookCreation (before-hook-creation) in the hook's delete policy. Then run it again."
	case tree.Problem != nil:
		finding.Evidence = append(finding.Evidence, "its Pods cannot be read: "+tree.Problem.Message)
	case tree.UID == "":
		finding.Evidence = append(finding.Evidence, tree.Reason)
	case len(tree.Pods()) == 0 && tree.Health == api.Degraded:
		finding.Evidence = append(finding.Evidence, api.KindAndName(tree.ID)+" has no Pod left; with restartPolicy: Never, those that fail are kept")
	}
	finding.Evidence = append(finding.Evidence, lastWarnings(remains.Events)...)
	return finding
}

func lastWarnings(events []api.Event) (warnings []string) {
	const shown = 3
	for _, event := range events {
		if event.Warning {
			warnings = append(warnings, fmt.Sprintf("Event of %s: %s: %s", api.KindAndName(event.Object), event.Reason, text.Unwrap(event.Message)))
		}
	}
	return warnings[max(0, len(warnings)-shown):]
}
