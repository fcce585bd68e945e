package argocd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	oneSource = "source: {repoURL: 'https://git.example.com/shop', path: shop}"
	here      = "destination: {server: 'https://kubernetes.default.svc', namespace: prod}"
	// The Application is created at 01:00.
	at2, at3 = "'2026-01-05T02:00:00Z'", "'2026-01-05T03:00:00Z'"
)

// resource has further entries for the parts of the Application argocd/shop.
type resource struct{ metadata, spec, operation, status string }

func (r resource) object(t *testing.T) *cluster.Object {
	t.Helper()
	if !strings.Contains(r.spec, "source") {
		r.spec = oneSource + ", " + r.spec
	}
	if !strings.Contains(r.spec, "destination") {
		r.spec = here + ", " + r.spec
	}
	if r.operation != "" {
		r.operation = "operation: {" + r.operation + "}"
	}
	return kubetest.Object(t, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {name: shop, namespace: argocd, creationTimestamp: '2026-01-05T01:00:00Z', %s}, spec: {project: default, %s}, status: {%s}, %s}`,
		r.metadata, r.spec, r.status, r.operation))
}

// read maps the Application in a cluster that has these other objects.
func (r resource) read(t *testing.T, others ...string) *foreign.App {
	t.Helper()
	return Driver{}.Read(r.object(t), kubetest.Lookup(t, others...))
}

func argocdCM(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {" + data + "}}"
}

func automatedPolicy(entries string) string { return "syncPolicy: {automated: {" + entries + "}}" }

func hasWarning(app *foreign.App, part string) bool {
	return slices.ContainsFunc(app.Warnings, func(warning string) bool { return strings.Contains(warning, part) })
}

func TestSyncPolicy(t *testing.T) {
	for spec, want := range map[string]struct{ auto, selfHeal, prune bool }{
		"":                  {},
		automatedPolicy(""): {auto: true},
		automatedPolicy("enabled: true, selfHeal: true, prune: true"):  {true, true, true},
		automatedPolicy("enabled: false, selfHeal: true, prune: true"): {},
	} {
		app := resource{spec: spec}.read(t)
		if def := app.Definition; app.Automatic != want.auto || app.Healing != want.selfHeal || def.AutoSync != want.auto || def.SelfHeal != want.selfHeal || def.Prune != want.prune {
			t.Errorf("%s: automatic %t, healing %t, defined as %+v", spec, app.Automatic, app.Healing, def)
		}
		if warned := hasWarning(app, "Self-heal is off"); warned != (want.auto && !want.selfHeal) {
			t.Errorf("%s: the warnings are %q", spec, app.Warnings)
		}
	}
}

func TestTheDefinitionOfAPausedAppHasThePolicyThatAResumeRestores(t *testing.T) {
	hold := foreign.Hold{Edits: []foreign.Edit{automated("enabled", false)}}
	app := resource{metadata: "annotations: {" + foreign.PauseAnnotation + ": '" + hold.Encode() + "'}", spec: automatedPolicy("enabled: false, selfHeal: true")}.read(t)
	if app.Pause == nil || app.Automatic || app.Healing || !app.Definition.AutoSync || !app.Definition.SelfHeal {
		t.Errorf("got %+v with %+v", app, app.Definition)
	}
}

func TestThePhaseOfACondition(t *testing.T) {
	for _, c := range []struct{ kind, message, want string }{
		{"InvalidSpecError", "application repo is not permitted", "read/other"},
		{"ComparisonError", "Failed to load target state: authentication required", "read/credentials"},
		{"ComparisonError", "Failed to load target state: `kustomize build` failed", "diff/render"},
		{"ComparisonError", "Failed to load live state: pods is forbidden", "observe/rbac"},
		{"ComparisonError", "Failed to compare desired state to live state", "diff/render"},
		{"SyncError", "Failed sync attempt", "apply/other"},
		{"DeletionError", "no luck", "apply/other"},
		{"OrphanedResourceWarning", "has 1 orphaned resource", ""},
	} {
		app := resource{status: fmt.Sprintf("conditions: [{type: %s, message: %q}]", c.kind, c.message)}.read(t)
		if got := strings.Join(kubetest.Causes(app.Problems...), " "); got != c.want || hasWarning(app, c.message) != (c.want == "") {
			t.Errorf("%s: got %q and the warnings %q, want %q", c.message, got, app.Warnings, c.want)
		}
	}
}

func TestRevisionsAndHistory(t *testing.T) {
	app := resource{status: `sync: {status: OutOfSync, revisions: [d, e]}, health: {status: Degraded},
  history: [{revision: a, initiatedBy: {automated: true}, source: {path: old}}, {revision: b, initiatedBy: {username: oncall}, ` + oneSource + `}],
  operationState: {phase: Failed, message: broke, operation: {sync: {revision: HEAD}}, syncResult: {revision: c}}`}.read(t)
	kubetest.WantYAML(t, []string{app.Sync, app.Health, app.Revision, app.LastAttempted, app.LastApplied}, "[OutOfSync, Degraded, 'd,e', c, b]")
	kubetest.WantYAML(t, app.Redefined, "[a]")
	var history []string
	for _, entry := range app.History {
		history = append(history, entry.Revision+" "+entry.By+" "+entry.Result)
	}
	kubetest.WantYAML(t, history, "[a auto-sync Succeeded, b oncall Succeeded, c someone Failed]")
}

func TestOperations(t *testing.T) {
	state := func(sync, entries, results string) string {
		return "sync: {status: " + sync + "}, operationState: {startedAt: " + at2 + ", " + entries + ", syncResult: {resources: [" + results + "]}}"
	}
	const (
		failedObject, failedHook = "{status: SyncFailed, message: refused}", "{hookType: PreSync, hookPhase: Failed}"
		failed, terminated       = "phase: Failed, message: broke", "phase: Failed, message: Operation terminated"
	)
	for name, c := range map[string]struct {
		resource
		busy           bool
		steps, problem string
	}{
		"requested":                        {resource{operation: "sync: {}"}, true, "", ""},
		"running":                          {resource{status: state("OutOfSync", "phase: Running", "{status: Synced}, {hookPhase: Running}, {status: PruneSkipped}")}, true, "done waiting skipped", ""},
		"terminating":                      {resource{status: state("OutOfSync", "phase: Terminating", "")}, true, "", ""},
		"succeeded":                        {resource{status: state("Synced", "phase: Succeeded", "{hookPhase: Running}")}, false, "done", ""},
		"failed":                           {resource{status: state("OutOfSync", failed, failedObject)}, false, "failed", "broke"},
		"in error":                         {resource{status: state("OutOfSync", "phase: Error, message: broke", "")}, false, "", "broke"},
		"awaiting a retry":                 {resource{status: state("OutOfSync", "phase: Running, message: broke, finishedAt: "+at3, failedObject)}, true, "failed", "broke"},
		"failed, but in sync since":        {resource{status: state("Synced", failed, failedObject)}, false, "failed", ""},
		"in sync, but a hook failed":       {resource{status: state("Synced", failed, failedHook)}, false, "failed", "broke"},
		"cancelled during a hook":          {resource{status: state("OutOfSync", terminated, failedHook)}, false, "failed", ""},
		"cancelled after an object failed": {resource{status: state("OutOfSync", terminated, failedObject)}, false, "failed", "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			app := c.read(t)
			var steps, problems []string
			if op := app.Operation; op != nil {
				for _, step := range op.Steps {
					steps = append(steps, step.State)
				}
				if op.Finished.IsZero() != c.busy {
					t.Errorf("finished at %s", op.Finished)
				}
			}
			for _, problem := range app.Problems {
				problems = append(problems, problem.Message)
			}
			if app.Busy != c.busy || strings.Join(steps, " ") != c.steps || strings.Join(problems, " ") != c.problem {
				t.Errorf("busy %t, steps %q, problems %q", app.Busy, steps, problems)
			}
		})
	}
}

func TestASyncThatAwaitsItsRetryHasNotFailedForGood(t *testing.T) {
	for phase, want := range map[string]string{"Running": "Retrying", "Failed": "Failed"} {
		app := resource{status: "operationState: {phase: " + phase + ", finishedAt: " + at3 + ", syncResult: {revision: a}}"}.read(t)
		if len(app.History) != 1 || app.History[0].Result != want {
			t.Errorf("in the phase %s the history is %v", phase, app.History)
		}
	}
}

func TestSelfHealStopsAfterAFailedSyncOfThisRevision(t *testing.T) {
	for revision, want := range map[string]bool{"a": true, "newer": false} {
		app := resource{spec: automatedPolicy("selfHeal: true"), status: "sync: {revision: " + revision + "}, operationState: {phase: Failed, syncResult: {revision: a}}"}.read(t)
		if hasWarning(app, "After a failed sync") != want {
			t.Errorf("at %s the warnings are %q", revision, app.Warnings)
		}
	}
}

func TestWhenAnAppCountsAsStuck(t *testing.T) {
	const compared, changed = "reconciledAt: " + at3, "managedFields: [{time: " + at2 + "}]"
	for name, c := range map[string]struct {
		resource
		settings, due, message string
	}{
		"never compared":                     {resource{}, "", "01:02", "never looked"},
		"two polls and two minutes":          {resource{status: compared}, "", "03:08", "has not looked"},
		"a longer interval, with its jitter": {resource{status: compared}, "timeout.reconciliation: 10m, timeout.reconciliation.jitter: 5m", "03:32", "has not looked"},
		"an interval in days":                {resource{status: compared}, "timeout.reconciliation: 1d", "03:04", "has not looked"},
		"polling is off":                     {resource{status: compared}, "timeout.reconciliation: 0s", "", ""},
		"an invalid spec is not compared":    {resource{status: compared + ", conditions: [{type: InvalidSpecError}]"}, "", "", ""},
		"skip-reconcile":                     {resource{metadata: "annotations: {argocd.argoproj.io/skip-reconcile: 'true'}"}, "", "", ""},
		"a refresh is unanswered":            {resource{metadata: changed + ", annotations: {argocd.argoproj.io/refresh: hard}", status: compared}, "", "02:02", "last request"},
		"a sync is not started":              {resource{metadata: changed, operation: "sync: {}", status: compared}, "", "02:02", "last request"},
		"a sync is not ended":                {resource{metadata: changed, status: compared + ", operationState: {phase: Terminating, startedAt: " + at2 + "}"}, "", "02:02", "last request"},
		"a sync runs for 15 minutes":         {resource{operation: "sync: {}", status: compared + ", operationState: {phase: Running, startedAt: " + at2 + "}"}, "", "02:15", "has been running"},
		"a wait for a retry does not count":  {resource{status: compared + ", operationState: {phase: Running, startedAt: " + at2 + ", finishedAt: " + at2 + "}"}, "", "03:08", "has not looked"},
	} {
		t.Run(name, func(t *testing.T) {
			app := c.read(t, argocdCM(c.settings))
			var due, message string
			if app.Stalled != nil {
				due, message = strings.TrimSuffix(app.Due.UTC().Format(time.TimeOnly), ":00"), app.Stalled.Message
			}
			if due != c.due || !strings.Contains(message, c.message) {
				t.Errorf("due at %q with %q, want %q with %q", due, message, c.due, c.message)
			}
		})
	}
}

func TestWhetherTheDestinationIsThisCluster(t *testing.T) {
	const resources = "resources: [{kind: Job, namespace: prod, name: hook, hook: true}, {kind: Service, namespace: prod, name: web, status: Synced}]"
	trackedBy := func(app string) []string {
		return []string{"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: prod, annotations: {" + trackingAnnotation + ": '" + app + ":/Service:prod/web'}}}"}
	}
	for name, c := range map[string]struct {
		destination string
		others      []string
		here        bool
	}{
		"the default server":                   {"server: 'https://kubernetes.default.svc'", nil, true},
		"in-cluster":                           {"name: in-cluster", nil, true},
		"another server":                       {"server: 'https://eu.example.com'", trackedBy("shop"), false},
		"a name, with the app's object here":   {"name: eu", trackedBy("shop"), true},
		"a name, with another app's object":    {"name: eu", trackedBy("bank"), false},
		"a name, with that of a namesake":      {"name: eu", trackedBy("team_shop"), false},
		"a name, with none of the app's found": {"name: eu", nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			app := resource{spec: "destination: {" + c.destination + "}", status: resources}
			if here := (Driver{}).InCluster(app.object(t), kubetest.Lookup(t, c.others...)); here != c.here {
				t.Errorf("got %t", here)
			}
			if objects := fmt.Sprint(app.read(t).Objects); objects != "map[Service/prod/web:Synced]" {
				t.Errorf("the objects are %s", objects)
			}
		})
	}
	for spec, want := range map[string]string{here: "[Service/prod/web]", "destination: {name: eu}": "[Service/prod/web]", "destination: {server: eu}": "[]"} {
		if got := fmt.Sprint(Driver{}.Inventory(resource{spec: spec, status: resources}.object(t))); got != want {
			t.Errorf("%s: the inventory is %s, want %s", spec, got, want)
		}
	}
}

func TestLookingForTheDestinationReadsThreeObjectsAndNoSecret(t *testing.T) {
	var asked []string
	Driver{}.InCluster(resource{spec: "destination: {name: eu}", status: `resources: [{kind: Secret, namespace: prod, name: secret}, {kind: Namespace, name: prod},
  {kind: Service, namespace: prod, name: a}, {kind: Service, namespace: prod, name: b}, {kind: Service, namespace: prod, name: c}, {kind: Service, namespace: prod, name: d}]`}.object(t),
		func(key cluster.Key) (*cluster.Object, error) {
			asked = append(asked, key.Name)
			return nil, nil
		})
	kubetest.WantYAML(t, asked, "[a, b, c]")
}

func TestGlobalIgnoreRules(t *testing.T) {
	const key, status = "resource.customizations.ignoreDifferences.", "{group: '*', kind: '*', jsonPointers: [/status]}"
	for name, c := range map[string]struct{ data, rule, warning string }{
		"a kind of a group": {key + "apps_Deployment: 'jsonPointers: [/spec/replicas]'", "{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]},", ""},
		"a core kind":       {key + "Service: 'jqPathExpressions: [.spec]'", "{kind: Service, jqPathExpressions: [.spec]},", ""},
		"every kind":        {key + "all: 'managedFieldsManagers: [tuner]'", "{group: '*', kind: '*', managedFieldsManagers: [tuner]},", ""},
		"the nested form": {
			`resource.customizations: '{apps/Deployment: {ignoreDifferences: "jsonPointers: [/a]"}, Job: {health.lua: x}}'`, "{group: apps, kind: Deployment, jsonPointers: [/a]},", "",
		},
		"a malformed rule":          {key + "Service: 'jqPathExpressions: [\"(\"]'", "", "a part that cannot be used"},
		"ignoreResourceUpdates too": {"resource.customizations.ignoreResourceUpdates.all: 'jsonPointers: [/a]'", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			app := resource{}.read(t, argocdCM(c.data))
			kubetest.WantYAML(t, app.Global, "["+c.rule+status+"]")
			if hasWarning(app, c.warning) != (c.warning != "") {
				t.Errorf("the warnings are %q", app.Warnings)
			}
		})
	}
	app := Driver{}.Read(resource{}.object(t), func(cluster.Key) (*cluster.Object, error) { return nil, errors.New("forbidden") })
	if !hasWarning(app, "argocd/argocd-cm cannot be read") {
		t.Errorf("without argocd-cm the warnings are %q", app.Warnings)
	}
}
