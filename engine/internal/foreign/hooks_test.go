package foreign

import (
	"fmt"
	"testing"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestWhichOfHelmsHooksIsToBlame(t *testing.T) {
	deployed := time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)
	stored := func(status helmstore.Status, phase release.HookPhase, after time.Duration) *helmstore.Release {
		return &helmstore.Release{Namespace: "prod", Status: status, Deployed: deployed, Hooks: []helmstore.Hook{
			{Kind: "ConfigMap", Name: "settings", Events: []string{"pre-upgrade"}, Manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"},
			{
				Kind: "Job", Name: "migrate", Events: []string{"pre-install", "pre-upgrade"}, Manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}}",
				LastRun: release.HookExecution{Phase: phase, StartedAt: deployed.Add(after)},
			},
		}}
	}
	const both = "Job/prod/migrate (pre-install, pre-upgrade) "
	failed := stored(helmstore.Failed, release.HookPhaseFailed, time.Second)
	for name, c := range map[string]struct {
		release       *helmstore.Release
		failure, want string
	}{
		"it has succeeded":              {stored(helmstore.Deployed, release.HookPhaseSucceeded, time.Second), "", both + "done false"},
		"it may be running":             {stored("pending-upgrade", "", 0), "", both + "waiting false"},
		"a rollback's copy of a run":    {stored(helmstore.Deployed, release.HookPhaseFailed, -time.Hour), "", both + " false"},
		"it has timed out":              {failed, "pre-upgrade hooks failed: timed out waiting for the condition", "Job/prod/migrate (pre-upgrade) failed true"},
		"a later attempt fails earlier": {failed, "template: shop/templates/pre-upgrade.yaml:3: nil pointer", both + "failed false"},
		"the server has refused it":     {failed, "pre-upgrade hooks failed: warning: Hook pre-upgrade shop/templates/job.yaml failed: denied", ""},
		"uninstalled by Helm 3":         {nil, "failed pre-install: 1 error occurred:\n\t* job seed failed: BackoffLimitExceeded", "Job/prod/seed (pre-install) failed true"},
		"uninstalled by Helm 4":         {nil, "failed post-install: resource Job/jobs/seed not ready. status: Failed", "Job/jobs/seed (post-install) failed true"},
		"an ordinary Job":               {nil, "resource Job/prod/seed not ready. status: Failed", ""},
	} {
		var failure *fault.Error
		if c.failure != "" {
			failure = &fault.Error{Message: c.failure}
		}
		got := ""
		for _, run := range HelmHooks(c.release, "prod", failure) {
			got += fmt.Sprintf("%s (%s) %s %t", run.Object, run.Stage, run.State, run.Failure != nil)
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
