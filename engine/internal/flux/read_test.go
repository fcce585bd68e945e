package flux

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

// An app is created at 01:00.
const at2 = "'2026-01-05T02:00:00Z'"

// fixture has further entries for the parts of the Kustomization or HelmRelease prod/shop.
type fixture struct {
	helm                   bool
	metadata, spec, status string
}

func (f fixture) driver() foreign.Driver {
	if f.helm {
		return Releases()
	}
	return Kustomizations()
}

func (f fixture) object(t *testing.T) *cluster.Object {
	t.Helper()
	if !strings.Contains(f.spec, "Ref:") {
		f.spec = map[bool]string{false: "sourceRef", true: "chartRef"}[f.helm] + ": {kind: GitRepository, name: repo}, " + f.spec
	}
	kind := f.driver().Kind()
	return kubetest.Object(t, fmt.Sprintf(`{apiVersion: %s/v1, kind: %s,
  metadata: {name: shop, namespace: prod, creationTimestamp: '2026-01-05T01:00:00Z', %s}, spec: {interval: 10m, %s}, status: {%s}}`,
		kind.Group, kind.Kind, f.metadata, f.spec, f.status))
}

// read maps the app in a cluster that has a sound source. others are added, and may replace that.
func (f fixture) read(t *testing.T, others ...string) *foreign.App {
	t.Helper()
	return f.driver().Read(f.object(t), kubetest.Lookup(t, append([]string{sourceOf("GitRepository", "", fetched)}, others...)...))
}

const fetched = "artifact: {revision: 'main@sha1:3f2a'}"

func sourceOf(kind, spec, status string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: repo, namespace: prod}, spec: {url: 'https://git.example.com/shop', %s}, status: {%s}}", sourceGroup, kind, spec, status)
}

func readyIs(status, reason string) string {
	return fmt.Sprintf("conditions: [{type: Ready, status: %q, reason: %s, message: text, lastTransitionTime: %s}]", status, reason, at2)
}

func problemsOf(app *foreign.App) string { return strings.Join(kubetest.Causes(app.Problems...), " ") }
func whyNoDiff(app *foreign.App) string {
	return strings.Join(kubetest.Causes(app.RenderInputs.Missing), " ")
}

func TestTheReadyConditionGivesThePhase(t *testing.T) {
	for _, c := range []struct{ status, reason, health, problem string }{
		{"True", "ReconciliationSucceeded", "Healthy", ""},
		{"Unknown", "Progressing", "Progressing", ""},
		{"False", "DependencyNotReady", "Progressing", ""},
		{"False", "ArtifactFailed", "", "read/other"},
		{"False", "SourceNotReady", "", "read/other"},
		{"False", "ValuesError", "", "read/other"},
		{"False", "BuildFailed", "", "diff/render"},
		{"False", "HealthCheckFailed", "Degraded", "observe/other"},
		{"False", "ReconciliationFailed", "", "apply/other"},
		{"False", "PruneFailed", "", "apply/other"},
		{"False", "UpgradeFailed", "", "apply/other"},
	} {
		app := fixture{status: readyIs(c.status, c.reason)}.read(t)
		if app.Health != c.health || problemsOf(app) != c.problem || (app.Sync == "Synced") != (c.status == "True") {
			t.Errorf("%s: sync %q, health %q, problems %q", c.reason, app.Sync, app.Health, problemsOf(app))
		}
	}
	if app := (fixture{helm: true, status: "conditions: [{type: Ready, status: 'True'}, {type: Drifted, status: 'True'}]"}).read(t); app.Sync != "OutOfSync" {
		t.Errorf("a release that has drifted is %q", app.Sync)
	}
}

func TestAFailedUpgradeLeadsAndWaits(t *testing.T) {
	const rolledBack = `observedGeneration: 2, conditions: [{type: Stalled, status: 'True', reason: RetriesExceeded},
  {type: Ready, status: 'False', reason: %s, message: rolled back}, {type: Remediated, status: 'True', reason: RollbackSucceeded},
  {type: %s, status: 'False', message: 'timeout waiting'}]`
	for name, c := range map[string]struct {
		metadata, spec, reason, failed, problem string
		waits                                   bool
	}{
		"an upgrade":            {"generation: 2", "", "RollbackSucceeded", "Released", "apply/timeout timeout waiting. rolled back", true},
		"a test":                {"generation: 2", "", "RollbackSucceeded", "TestSuccess", "apply/timeout timeout waiting. rolled back", true},
		"a later failure":       {"generation: 3", "", "ValuesError", "Released", "read/other rolled back", false},
		"a sync is asked for":   {"generation: 2, annotations: {" + requestedAt + ": now}", "", "RollbackSucceeded", "Released", "apply/timeout timeout waiting. rolled back", false},
		"a resume starts again": {"generation: 2", "suspend: true", "RollbackSucceeded", "Released", "apply/timeout timeout waiting. rolled back", false},
	} {
		app := fixture{true, c.metadata, c.spec, fmt.Sprintf(rolledBack, c.reason, c.failed)}.read(t)
		if got := problemsOf(app) + " " + app.Problems[0].Message; got != c.problem || (app.Waiting != "") != c.waits {
			t.Errorf("%s: the problem is %q, and it waits because %q", name, got, app.Waiting)
		}
	}
	if words := Releases().Pausing(); strings.Contains(words, "Kustomization") || strings.Contains(words, "waited for") {
		t.Errorf("the pause of a HelmRelease says %q", words)
	}
}

func TestASourcesFailureComesFirst(t *testing.T) {
	for _, helm := range []bool{false, true} {
		app := fixture{helm: helm, status: readyIs("False", "ArtifactFailed")}.read(t, sourceOf("GitRepository", "", readyIs("False", "AuthenticationFailed")))
		if problemsOf(app) != "read/credentials read/other" || app.Problems[0].Object != "GitRepository/prod/repo" {
			t.Errorf("%s: got %v", app.Key, app.Problems)
		}
	}
}

func TestPolicy(t *testing.T) {
	type policy struct{ automatic, healing, suspended, definedSelfHeal, prune bool }
	selfHealOff := foreign.Hold{Edits: []foreign.Edit{{Path: []string{"spec", "driftDetection", "mode"}, Value: "warn", Before: "enabled"}}}
	for name, c := range map[string]struct {
		fixture
		want policy
	}{
		"a Kustomization always heals":      {fixture{}, policy{automatic: true, healing: true, definedSelfHeal: true}},
		"unless it is suspended":            {fixture{spec: "suspend: true, prune: true"}, policy{suspended: true, definedSelfHeal: true, prune: true}},
		"a HelmRelease does not by default": {fixture{helm: true}, policy{automatic: true, prune: true}},
		"but with drift detection":          {fixture{helm: true, spec: "driftDetection: {mode: enabled}"}, policy{true, true, false, true, true}},
		"self-heal off is not its definition": {
			fixture{helm: true, metadata: "annotations: {" + foreign.SelfHealOffAnnotation + ": '" + selfHealOff.Encode() + "'}", spec: "driftDetection: {mode: warn}"},
			policy{automatic: true, definedSelfHeal: true, prune: true},
		},
	} {
		app := c.read(t)
		if got := (policy{app.Automatic, app.Healing, app.Suspended, app.Definition.SelfHeal, app.Definition.Prune}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWorkThatIsUnderWay(t *testing.T) {
	const asked = "annotations: {" + requestedAt + ": now}"
	type work struct{ busy, writing, lingering bool }
	for name, c := range map[string]struct {
		fixture
		want work
	}{
		"a request":                   {fixture{metadata: asked}, work{busy: true}},
		"one that was handled":        {fixture{metadata: asked, status: "lastHandledReconcileAt: now"}, work{}},
		"one to a suspended app":      {fixture{metadata: asked, spec: "suspend: true"}, work{}},
		"a reconciliation":            {fixture{spec: "suspend: true", status: readyIs("Unknown", "Progressing")}, work{writing: true}},
		"health checks write nothing": {fixture{status: "conditions: [{type: Ready, status: Unknown}, {type: Reconciling, message: Running health checks for main}]"}, work{}},
		"a Helm action":               {fixture{helm: true, status: readyIs("Unknown", "Progressing")}, work{lingering: true}},
	} {
		app := c.read(t)
		if got := (work{app.Busy, app.Writing, app.InFlightWarning != ""}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhenAnAppCountsAsStuck(t *testing.T) {
	const changed = "managedFields: [{time: " + at2 + "}]"
	ready, working := readyIs("True", "Succeeded"), readyIs("Unknown", "Progressing")
	for name, c := range map[string]struct {
		fixture
		due string
	}{
		"never reconciled":                   {fixture{}, "01:02"},
		"suspended":                          {fixture{spec: "suspend: true"}, ""},
		"failing, which is Broken instead":   {fixture{status: readyIs("False", "BuildFailed")}, ""},
		"a change is unanswered":             {fixture{metadata: "generation: 2, " + changed, status: "observedGeneration: 1, " + ready}, "02:02"},
		"a request is unanswered":            {fixture{metadata: "annotations: {" + requestedAt + ": now}, " + changed, status: ready}, "02:02"},
		"two intervals and two minutes":      {fixture{status: ready + ", history: [{lastReconciled: " + at2 + "}]"}, "02:22"},
		"the timeout defaults to interval":   {fixture{status: working}, "02:22"},
		"two timeouts and two minutes":       {fixture{spec: "timeout: 1m", status: working}, "02:04"},
		"Helm's timeout is five minutes":     {fixture{helm: true, status: working}, "02:12"},
		"or that of its longest action":      {fixture{helm: true, spec: "upgrade: {timeout: 20m}, test: {timeout: 1m}", status: working}, "02:42"},
		"an idle release tells of no checks": {fixture{helm: true, status: ready + ", history: [{lastDeployed: " + at2 + "}]"}, ""},
	} {
		app, due := c.read(t), ""
		if app.Stalled != nil {
			due = strings.TrimSuffix(app.Due.UTC().Format(time.TimeOnly), ":00")
		}
		if due != c.due {
			t.Errorf("%s: due at %q, want %q", name, due, c.due)
		}
	}
}

func TestInventory(t *testing.T) {
	const entries = "inventory: {entries: [{id: prod_web_apps_Deployment}, {id: _prod__Namespace}, {id: _system__view_rbac_ClusterRole}, {id: prod_a_b_rbac_Role}, {id: broken}]}"
	kubetest.WantYAML(t, Kustomizations().Inventory(fixture{status: entries}.object(t)), `[
  {group: apps, kind: Deployment, namespace: prod, name: web}, {group: '', kind: Namespace, namespace: '', name: prod},
  {group: rbac, kind: ClusterRole, namespace: '', name: 'system:view'}, {group: rbac, kind: Role, namespace: prod, name: a_b}]`)
	remote := fixture{spec: "kubeConfig: {}", status: entries}
	if here, objects := Kustomizations().Inventory(remote.object(t)), remote.read(t).Objects; len(here) > 0 || len(objects) != 4 {
		t.Errorf("an app for another cluster has %v here, and %v in all", here, objects)
	}
}

func historyOf(app *foreign.App) []string {
	history := []string{"applied " + app.LastApplied}
	for _, entry := range app.History {
		history = append(history, entry.Revision+" "+entry.Result)
	}
	return history
}

func TestHistoryIsOldestFirst(t *testing.T) {
	kubetest.WantYAML(t, historyOf(fixture{status: `lastAppliedRevision: 'main@sha1:a', history: [
  {metadata: {revision: 'main@sha1:b'}, lastReconciledStatus: BuildFailed}, {metadata: {revision: 'main@sha1:a'}, lastReconciledStatus: ReconciliationSucceeded}]`}.read(t)),
		"[applied a, a Succeeded, b Failed]")
	kubetest.WantYAML(t, historyOf(fixture{helm: true, status: `history: [
  {chartVersion: v3, status: failed}, {chartVersion: v2, status: deployed}, {chartVersion: v1, status: superseded}]`}.read(t)),
		"[applied v2, v1 Succeeded, v2 Succeeded, v3 Failed]")
}

func TestAKustomizationIsRenderedAtTheFetchedRevision(t *testing.T) {
	const oci = "sourceRef: {kind: OCIRepository, name: repo}"
	for name, c := range map[string]struct{ spec, source, target, pin, noDiff string }{
		"the default branch":    {"", sourceOf("GitRepository", "", fetched), "main", "3f2a", ""},
		"a tag beats a branch":  {"", sourceOf("GitRepository", "ref: {branch: b, tag: t}", fetched), "t", "3f2a", ""},
		"a name beats a tag":    {"", sourceOf("GitRepository", "ref: {tag: t, name: refs/x}", fetched), "refs/x", "3f2a", ""},
		"a commit beats a name": {"", sourceOf("GitRepository", "ref: {name: refs/x, commit: c}", fetched), "c", "3f2a", ""},
		"an OCI digest":         {oci, sourceOf("OCIRepository", "", "artifact: {revision: 'v1@sha256:ab'}"), "v1", "sha256:ab", ""},
		"nothing fetched":       {source: sourceOf("GitRepository", "", ""), noDiff: "read/not-found"},
		"a source that is gone": {spec: "sourceRef: {kind: GitRepository, name: repo, namespace: other}", source: sourceOf("GitRepository", "", fetched), noDiff: "read/not-found"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fixture{spec: c.spec}.read(t, c.source)
			if whyNoDiff(app) != c.noDiff {
				t.Fatalf("no diff because of %q, want %q", whyNoDiff(app), c.noDiff)
			}
			if c.noDiff == "" {
				kubetest.WantYAML(t, append(app.RenderInputs.Pins, app.Revision, app.Definition.Sources[0].TargetRevision), fmt.Sprintf("[%q, %[1]q, %q]", c.pin, c.target))
			}
		})
	}
}

func TestAKustomizationsOverrides(t *testing.T) {
	app := fixture{spec: `path: ./shop, targetNamespace: live, namePrefix: a-,
  images: [{name: a, newTag: v2}, {name: b, newName: c}, {name: d, digest: 'sha256:ab'}]`}.read(t, sourceOf("GitRepository", "secretRef: {name: login}", fetched))
	source := app.Definition.Sources[0]
	kubetest.WantYAML(t, source.Kustomize, "{namespace: live, namePrefix: a-, images: ['a=a:v2', b=c, 'd=d@sha256:ab']}")
	kubetest.WantYAML(t, []string{source.Path, app.Secrets.Namespace, app.Secrets.Fields}, "[shop, prod, metadata.name=login]")
}

func TestOnlyWhatFluxFetchesIsRendered(t *testing.T) {
	app := fixture{}.read(t, sourceOf("GitRepository", "sparseCheckout: [./apps, base]", fetched))
	kubetest.WantYAML(t, app.Definition.Sources[0].Fallback, "{flux: true, sparse: [./apps, base]}")
	app = fixture{spec: "sourceRef: {kind: OCIRepository, name: repo}"}.read(t, sourceOf("OCIRepository", "layerSelector: {mediaType: a/b, operation: extract}", fetched))
	kubetest.WantYAML(t, app.Definition.Sources[0].Fallback, "{flux: true, layer: a/b}")
}

func TestVariables(t *testing.T) {
	const from = "substituteFrom: [{kind: ConfigMap, name: plain}, {kind: Secret, name: hidden}]"
	for name, c := range map[string]struct{ postBuild, variables, confidential, noDiff string }{
		"none means no substitution":              {"", "null", "null", ""},
		"unless it is always asked for":           {"substituteStrategy: Always", "{}", "null", ""},
		"inline beats later, which beats earlier": {"substitute: {c: inline}, " + from, "{a: b25l, b: secret, c: inline}", "[secret]", ""},
		"an optional holder may be absent":        {"substituteFrom: [{kind: Secret, name: absent, optional: true}]", "null", "null", ""},
		"another may not":                         {"substituteFrom: [{kind: Secret, name: absent}]", "null", "null", "read/not-found"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fixture{spec: "postBuild: {" + c.postBuild + "}"}.read(t,
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: prod}, data: {a: b25l, b: plain, c: plain}}",
				"{apiVersion: v1, kind: Secret, metadata: {name: hidden, namespace: prod}, data: {b: c2VjcmV0}}")
			kubetest.WantYAML(t, []any{app.RenderInputs.Variables, app.Confidential, whyNoDiff(app)}, fmt.Sprintf("[%s, %s, %q]", c.variables, c.confidential, c.noDiff))
		})
	}
}
