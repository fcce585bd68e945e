package argocd

import (
	"fmt"
	"testing"
)

func TestWhichHookIsToBlame(t *testing.T) {
	hook := func(stage, entries string) string {
		return fmt.Sprintf("{group: batch, kind: Job, name: %s, hookType: %[1]s, syncPhase: %[1]s, %s}", stage, entries)
	}
	const failed = "phase: Failed, message: broke"
	for name, c := range map[string]struct{ state, results, want string }{
		"it has failed":             {failed, hook("PreSync", "hookPhase: Failed"), "PreSync failed true; "},
		"it is running":             {"phase: Running", hook("PreSync", "hookPhase: Running"), "PreSync waiting false; "},
		"a person has stopped it":   {"phase: Failed, message: Operation terminated", hook("PreSync", "hookPhase: Failed, message: Terminated"), "PreSync failed false; stopped; "},
		"it had failed before that": {"phase: Failed, message: Operation terminated (retried 3 times).", hook("PreSync", "hookPhase: Failed, message: backoff limit"), "PreSync failed true; "},
		"the server has refused it": {failed, hook("PreSync", "status: SyncFailed, hookPhase: Failed"), ""},
		"an object failed first":    {failed, "{kind: Service, status: SyncFailed}, " + hook("Sync", "hookPhase: Failed"), "Sync failed false; "},
		"it runs after the failure": {failed, hook("SyncFail", "hookPhase: Failed"), "SyncFail failed false; "},
	} {
		app := resource{status: fmt.Sprintf(`resources: [{group: batch, kind: Job, name: earlier, hook: true}, {kind: ConfigMap, name: settings, hook: true}],
  operationState: {%s, syncResult: {resources: [%s]}}`, c.state, c.results)}.read(t)
		got := ""
		for _, run := range app.Delivery.Hooks {
			got += fmt.Sprintf("%s %s %t; ", run.Object.Name, run.State, run.Failure != nil)
			if run.Stopped {
				got += "stopped; "
			}
		}
		if want := c.want + "earlier  false; "; got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}
