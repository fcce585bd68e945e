package foreign

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// HelmHooks lists the hooks of a release, which is nil if it is gone or cannot be read. namespace is the release's.
// failure is why the last install, upgrade or test has failed, if it has.
func HelmHooks(stored *helmstore.Release, namespace string, failure *fault.Error) []api.HookRun {
	var runs []api.HookRun
	if stored != nil {
		for _, hook := range stored.Hooks {
			if run, shown := helmHook(stored, hook); shown {
				runs = append(runs, run)
			}
		}
	}
	// A hook that the server has refused never ran. The failure then has the cause, as for any object.
	if failure != nil && strings.Contains(failure.Message, "warning: Hook ") {
		return slices.DeleteFunc(runs, func(run api.HookRun) bool { return run.State == api.StepFailed })
	}
	if failure == nil {
		return runs
	}
	stage, named := stageOf(failure.Message), objectOf(failure.Message, namespace)
	// An earlier failure's hook is not to blame if the next attempt has failed before it made a release.
	i := slices.IndexFunc(runs, func(run api.HookRun) bool {
		return run.State == api.StepFailed && (run.Object == named || slices.Contains(strings.Split(run.Stage, ", "), stage))
	})
	// After Flux has uninstalled a failed release, only its message names the hook.
	if i < 0 && stage != "" && named.Name != "" {
		if i = slices.IndexFunc(runs, func(run api.HookRun) bool { return run.Object == named }); i < 0 {
			i, runs = len(runs), append(runs, api.HookRun{Object: named})
		}
	}
	if i >= 0 {
		run := &runs[i]
		run.State, run.Stage, run.Message, run.Failure = api.StepFailed, cmp.Or(stage, run.Stage), failure.Message, failure
	}
	return runs
}

func helmHook(stored *helmstore.Release, hook helmstore.Hook) (run api.HookRun, shown bool) {
	run.Stage = strings.Join(hook.Events, ", ")
	// A rollback copies its hooks from an earlier release, with the runs that they had there.
	ran := !hook.LastRun.StartedAt.Before(stored.Deployed.Truncate(time.Second))
	switch phase := hook.LastRun.Phase; {
	case ran && phase == release.HookPhaseFailed:
		run.State, run.Time = api.StepFailed, hook.LastRun.CompletedAt
	case ran && phase == release.HookPhaseSucceeded:
		run.State = api.StepDone
	case stored.Status.Pending():
		run.State, run.Time = api.StepWaiting, stored.Deployed
	}
	if run.State != api.StepFailed && hook.Kind != kinds.Job.Kind && hook.Kind != kinds.Pod.Kind {
		return run, false
	}
	// The read of a damaged release says so.
	objects, _ := helmstore.Objects(hook.Manifest)
	if len(objects) == 0 {
		return run, false
	}
	object := objects[0]
	run.Object = kinds.Key(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), cmp.Or(object.Namespace, stored.Namespace), object.Name)
	if run.Generated = object.Name == ""; run.Generated {
		run.Object.Name = manifest.StringAt(object.Value(), "metadata", "generateName")
	}
	return run, true
}

var (
	failedStage = regexp.MustCompile(`((?:pre|post)-\w+) hooks failed|failed ((?:pre|post)-install)|Helm (test) failed`)
	// Helm 4 says "Job/shop/migrate", and Helm 3 "job migrate failed".
	failedObject = regexp.MustCompile(`\b(Job|Pod)/([a-z0-9-]+)/([a-z0-9.-]*[a-z0-9])|\b(job|pod) ([a-z0-9.-]+) failed`)
)

// stageOf is the event whose hooks Helm's error blames, if it blames any.
func stageOf(message string) string {
	if named := failedStage.FindStringSubmatch(message); named != nil {
		return strings.Join(named[1:], "")
	}
	return ""
}

// objectOf is the Job or Pod that Helm's error names, or zero.
func objectOf(message, namespace string) api.ObjectID {
	named := failedObject.FindStringSubmatch(message)
	if named == nil {
		return api.ObjectID{}
	}
	kind := kinds.Pod
	if strings.EqualFold(named[1]+named[4], kinds.Job.Kind) {
		kind = kinds.Job
	}
	return kinds.Key(kind, cmp.Or(named[2], namespace), named[3]+named[5])
}
