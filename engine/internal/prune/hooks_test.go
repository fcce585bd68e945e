package prune_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

func TestBeforeHook(t *testing.T) {
	for name, c := range map[string]struct {
		old              string
		deleteBefore     bool
		deleted, refused bool
	}{
		"our last run is deleted by its policy":       {old: "ConfigMap/a", deleteBefore: true, deleted: true},
		"without that policy it is applied over":      {old: "ConfigMap/a"},
		"a Job is deleted under any policy":           {old: "Job/a", deleted: true},
		"so is a Pod":                                 {old: "Pod/a", deleted: true},
		"so is a Workflow":                            {old: "Workflow/a", deleted: true},
		"a hook that Helm has left is deleted":        {old: "Job/a helm.sh/hook=pre-install" + unmarked, deleted: true},
		"a stranger's object is refused":              {old: "Job/a" + unmarked, deleteBefore: true, refused: true},
		"another app's hook is refused":               {old: "Job/a hook=PreSync" + theirs, deleteBefore: true, refused: true},
		"our claim is applied over, and not deleted":  {old: "PersistentVolumeClaim/a", deleteBefore: true},
		"a Namespace made beforehand is applied over": {old: "Namespace/a" + unmarked, deleteBefore: true},
		"a CRD is applied over":                       {old: fixture.GadgetCRD("Cluster"), deleteBefore: true},
		"another app's claim is refused":              {old: "PersistentVolumeClaim/a" + theirs, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			deleted, err := prune.BeforeHook(fixture.App, &desired.Hook{DeleteBefore: c.deleteBefore}, fixture.Live(t, c.old))
			if deleted != c.deleted || (err != nil) != c.refused {
				t.Errorf("got %t, %v", deleted, err)
			}
		})
	}
}

func TestAfterHook(t *testing.T) {
	onSuccess, onFailure := desired.Hook{DeleteOnSuccess: true}, desired.Hook{DeleteOnFailure: true}
	always := desired.Hook{DeleteOnSuccess: true, DeleteOnFailure: true}
	for name, c := range map[string]struct {
		object           string
		hook             desired.Hook
		stage            string
		state            api.StepState
		syncFailed, want bool
	}{
		"without a policy it stays":                   {"Job/a", desired.Hook{DeleteBefore: true}, desired.PreSync, api.StepDone, false, false},
		"HookSucceeded deletes a success":             {"Job/a", onSuccess, desired.PreSync, api.StepDone, false, true},
		"HookSucceeded leaves a failure":              {"Job/a", onSuccess, desired.PreSync, api.StepFailed, true, false},
		"HookFailed deletes a failure":                {"Job/a", onFailure, desired.PreSync, api.StepFailed, true, true},
		"HookFailed leaves a success":                 {"Job/a", onFailure, desired.PreSync, api.StepDone, false, false},
		"HookFailed deletes a failed sync's success":  {"Job/a", onFailure, desired.PreSync, api.StepDone, true, true},
		"HookFailed leaves a SyncFail hook's success": {"Job/a", onFailure, desired.SyncFail, api.StepDone, true, false},
		"one that is still running stays":             {"Job/a", always, desired.PreSync, api.StepWaiting, true, false},
		"a Namespace stays under any policy":          {"Namespace/a", always, desired.PreSync, api.StepDone, false, false},
		"a CRD stays under any policy":                {"CustomResourceDefinition/a", always, desired.PreSync, api.StepFailed, true, false},
		"HookSucceeded deletes a claim too":           {"PersistentVolumeClaim/a", onSuccess, desired.PreSync, api.StepDone, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			if got := prune.AfterHook(&c.hook, api.Step{Object: fixture.Key(c.object), Stage: c.stage, State: c.state}, c.syncFailed); got != c.want {
				t.Errorf("got %t", got)
			}
		})
	}
}
