package engine

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

func (b *bench) kustomization(name, more string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s}
spec: {interval: 10m, prune: true, path: ./shop, targetNamespace: %s, sourceRef: {kind: GitRepository, name: repo}, %s}
`, name, b.ns, more)
}

func (b *bench) fluxLabelled(app, manifest string) string {
	labels := fmt.Sprintf("labels: {kustomize.toolkit.fluxcd.io/name: %s, kustomize.toolkit.fluxcd.io/namespace: %s}, ", app, b.ns)
	return strings.Replace(manifest, "\nmetadata: {", "\nmetadata: {"+labels, 1)
}

func ready(status, reason, message string) string {
	return fmt.Sprintf("observedGeneration: 100, conditions: [{type: Ready, status: %q, reason: %s, message: %q, lastTransitionTime: %q}]",
		status, reason, message, time.Now().UTC().Format(time.RFC3339))
}

// fluxFetches has the GitRepository report a revision. Its CRD admits no file:// URL, so the repository is served.
func (b *bench) fluxFetches(revision string) {
	b.Apply(b.t, "installer", b.ns, fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: repo}
spec: {interval: 1m, url: %q, ref: {branch: main}}`, b.served()))
	b.Patch(b.t, "source-controller", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", fmt.Sprintf(
		`status: {artifact: {revision: "main@sha1:%s", path: p, url: u, digest: "sha256:0", lastUpdateTime: "2020-01-01T00:00:00Z"}}`, revision), "status")
}

func (b *bench) served() string {
	git, err := exec.LookPath("git")
	if err != nil {
		b.t.Fatal(err)
	}
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + b.repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=anyone"}})
	b.t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func fluxFates(b *bench) {
	t := b.t
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/built"
	first := b.commit("shop/a.yaml", configMap("a", `k: "${tier}", region: "${region:=eu}", tuned: x, scoped: x`), "shop/deep/web.yaml", deployment("web", "web:1"),
		"shop/off.yaml", configMap("left", "k: one"), "shop/hook.yaml", annotated(configMap("plain", "k: one"), "helm.sh/hook: pre-install"))
	// Flux has not fetched this one.
	b.commit("shop/later.yaml", configMap("later", "k: one"))
	b.fluxFetches(first)
	b.Apply(t, "installer", b.ns, configMap("vars", "tier: gold")+"---\n"+b.kustomization("built",
		"images: [{name: web, newTag: '2'}], postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}, "+
			"ignore: [{paths: [/data/tuned]}, {paths: [/data/scoped], target: {kind: Config.*, version: v1}}, {paths: [/data/k], target: {labelSelector: absent}}]"))
	for _, manifest := range []string{configMap("a", "k: gold, region: eu, tuned: x, scoped: x"), deployment("web", "web:2"), configMap("left", "k: one"), configMap("old", "k: one")} {
		b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("built", manifest))
	}
	b.Patch(t, "kustomize-controller", b.ns, ref, fmt.Sprintf(`status: {%s, lastAppliedRevision: "main@sha1:%s", inventory: {entries: [{id: %s_old__ConfigMap, v: v1}]}}`,
		ready("True", "ReconciliationSucceeded", "applied"), first, b.ns), "status")
	p := b.attach("built")
	if app := p.awaitFates("built", "ConfigMap/old prune", "ConfigMap/plain create"); app.Driver != DriverFlux || app.LastAppliedRevision != first || app.Revision != first {
		t.Errorf("the app is %+v", app)
	}
	if apps, err := Render(t.Context(), b.options(Once, b.ns+"/built")); err != nil || !strings.Contains(fmt.Sprintf("%s", apps[0].Objects), `"k":"gold"`) {
		t.Errorf("it renders as %v, %v", apps, err)
	}

	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", `data: {byKubectl: x, tuned: hot, scoped: hot}`)
	b.Patch(t, "operator", b.ns, "configmap/a", `data: {byOperator: x}`)
	b.Patch(t, "kubectl-set", b.ns, "deployment/web", `spec: {template: {spec: {containers: [{name: main, env: [{name: TRACE, value: "1"}]}]}}}`)
	b.Patch(t, "operator", b.ns, "configmap/left", `{metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}, data: {k: hot}}`)
	b.Patch(t, "installer", b.ns, "configmap/vars", `data: {tier: silver}`)
	p.awaitFates("built", "ConfigMap/old prune", "ConfigMap/plain create", "ConfigMap/a .data.byKubectl revert", "ConfigMap/a .data.byOperator stay", "ConfigMap/a .data.tuned ignored",
		"ConfigMap/a .data.scoped ignored", "ConfigMap/a .data.k change", `Deployment/web .spec.template.spec.containers[name="main"].env[name="TRACE"].value revert`,
		"ConfigMap/left .data.k ignored", "ConfigMap/left .metadata.annotations.kustomize.toolkit.fluxcd.io/reconcile stay")

	b.Patch(t, "kustomize-controller", b.ns, ref, "status: {"+ready("False", "BuildFailed", "no kustomization")+"}", "status")
	b.Patch(t, "source-controller", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", "status: {"+ready("False", "AuthenticationFailed", "no secret")+"}", "status")
	p.await("built", "both failures", func(app *App) bool {
		read := app.Phases.Read.Problem
		return app.Loop == Broken && app.Phases.Diff.Problem != nil && read != nil && read.Cause == fault.Credentials
	})
	b.Delete(t, b.ns, "configmap/vars")
	p.awaitFates("built", "ConfigMap/old unknown")
}

func fluxActions(b *bench) {
	t := b.t
	const ref, requestedAt = "kustomizations.kustomize.toolkit.fluxcd.io/child", "reconcile.fluxcd.io/requestedAt"
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: one")))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("child", configMap("a", "k: one")))
	b.Apply(t, "installer", b.ns, b.kustomization("parent", ""))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("parent", b.kustomization("child", "suspend: false")))
	p, id := b.attach("child"), b.id("child")
	if parent := p.named("child").Parent; parent == nil || *parent != b.id("parent") {
		t.Errorf("its parent is %v", parent)
	}
	p.wantRefusal(Pause{App: id, SelfHealOnly: true}, "no self-heal switch")
	p.wantRefusal(Rollback{App: id, Revision: "abc"}, "no rollback")
	p.wantRefusal(Cancel{App: id}, "cannot end")
	p.wantRefusal(Sync{App: id, Objects: []ObjectID{kinds.ConfigMap.Key(b.ns, "a")}}, "chosen objects")
	p.wantRefusal(AddRules{App: id, Rules: []Rule{{Kind: "ConfigMap", JQ: []string{".data"}}}}, "no jq")

	before := b.shown(ref, "spec") + b.shown(ref, "metadata", "annotations")
	p.do(Pause{App: id, Reason: "incident"})
	b.wantShown("true", ref, "spec", "suspend")
	b.wantShown("disabled", ref, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile")
	p.wantRefusal(Sync{App: id}, "paused")
	p.do(Pause{App: id, Reason: "nearly over", For: time.Second})
	p.await("child", "the pause has expired", func(app *App) bool {
		return app.Pause == nil && b.shown(ref, "spec")+b.shown(ref, "metadata", "annotations") == before
	})

	// The field is reconsole's now, and Flux does not take back one that has the declared value.
	p.do(Pause{App: id, Reason: "again"})
	b.wantShown("disabled", ref, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile")
	p.do(Resume{App: id})

	p.do(Refresh{App: id})
	b.wantShown(requestedAt, "gitrepositories.source.toolkit.fluxcd.io/repo", "metadata", "annotations")
	p.do(Sync{App: id})
	b.wantShown(requestedAt, ref, "metadata", "annotations")
	rule := Rule{Group: "apps", Kind: "Deployment", Pointers: []string{"/spec/replicas"}}
	p.do(AddRules{App: id, Rules: []Rule{rule}})
	b.wantShown("[map[paths:[/spec/replicas] target:map[group:apps kind:Deployment]]]", ref, "spec", "ignore")
	p.do(RemoveRule{App: id, Rule: rule})
	b.wantShown("<nil>", ref, "spec", "ignore")
}

func fluxRelease(b *bench) {
	t := b.t
	const ref = "helmreleases.helm.toolkit.fluxcd.io/chart"
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(map[string]any{"name": "chart", "version": 2, "manifest": "---\n# Source: a.yaml\n" + configMap("a", "k: one")})
	_ = zipper.Close()
	b.Apply(t, "helm-controller", b.ns, fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: sh.helm.release.v1.chart.v2}
stringData: {release: %s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: chart, meta.helm.sh/release-namespace: %s}}
data: {k: one}
`, base64.StdEncoding.EncodeToString(packed.Bytes()), b.ns))
	b.Apply(t, "installer", b.ns, b.kustomization("chart", "")+`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: chart}
spec: {interval: 10m, chartRef: {kind: OCIRepository, name: chart}}`)
	b.Patch(t, "helm-controller", b.ns, ref, fmt.Sprintf(`status: {%s, history: [{name: chart, namespace: %s, version: 2, status: deployed, chartName: chart, chartVersion: 1.2.3,
  digest: d, configDigest: d, firstDeployed: "2020-01-01T00:00:00Z", lastDeployed: "2020-01-01T00:00:00Z"}]}`, ready("True", "UpgradeSucceeded", "done"), b.ns), "status")
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", `data: {k: hot, added: x}`)

	// A Kustomization has its name.
	const name = "chart.helmrelease"
	p, id := b.attach(name), b.id(name)
	if app := p.awaitFates(name, "ConfigMap/a .data.k revert", "ConfigMap/a .data.added stay"); app.SelfHeal || app.LastAppliedRevision != "1.2.3" || app.BaselineName != "Helm's release 2" {
		t.Errorf("the app is %+v", app)
	}
	if preview := p.preview(Sync{App: id}); !strings.Contains(fmt.Sprint(preview.Warnings), "upgrade is forced") || len(preview.Confirmations) > 0 {
		t.Errorf("the preview is %+v", preview)
	}
	p.do(Sync{App: id})
	b.wantShown("forceAt", ref, "metadata", "annotations")
	p.do(Resume{App: id, SelfHealOnly: true})
	b.wantShown("enabled", ref, "spec", "driftDetection", "mode")
	p.do(Pause{App: id, SelfHealOnly: true})
	b.wantShown("warn", ref, "spec", "driftDetection", "mode")
	p.await(name, "self-heal off", func(app *App) bool { return app.SelfHealOff != nil && !app.SelfHeal })

	b.Patch(t, "helm-controller", b.ns, ref, "status: {"+ready("False", "RollbackSucceeded", "rolled back")+"}", "status")
	p.await(name, "the failure", func(app *App) bool { return app.Loop == Broken })
	if _, err := p.try(Sync{App: id}, false); err == nil {
		t.Error("a failed release is tried again without a yes")
	}
	p.do(Sync{App: id})
	b.wantShown("resetAt", ref, "metadata", "annotations")

	b.Patch(t, "installer", b.ns, ref, "spec: {upgrade: {timeout: 30m}}")
	b.Patch(t, "helm-controller", b.ns, ref, "status: {"+ready("Unknown", "Progressing", "upgrading")+"}", "status")
	p.await(name, "the upgrade", func(app *App) bool { return app.Activity == "upgrading" })
	if patience := time.Until(p.controllerState(id).Due); patience < time.Hour || patience > 63*time.Minute {
		t.Errorf("it counts as stuck in %s; want two timeouts and two minutes", patience)
	}
	if warnings := p.preview(Pause{App: id}).Warnings; !strings.Contains(fmt.Sprint(warnings), "no pause ends it") {
		t.Errorf("a pause warns %q", warnings)
	}
}

func fluxKeep(b *bench) {
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", `url: "db://app:${password}@one", plain: one`)))
	b.Apply(b.t, "installer", b.ns, manifestOfKind("v1", "Secret", "vars", "stringData: {password: open-sesame}")+"---\n"+
		b.kustomization("filled", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("filled", configMap("a", `url: "db://app:open-sesame@one", plain: one`)))
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", `data: {url: "db://app:other@two", plain: two, copy: "is open-sesame", script: "echo ${HOME}"}`)
	preview := b.attach("filled").preview(Keep{App: b.id("filled")})
	if !strings.Contains(preview.Text, "plain: two") || strings.Contains(fmt.Sprintf("%s %s %s", preview.Text, preview.Warnings, preview.Notes), "sesame") {
		b.t.Errorf("it would write\n%s", preview.Text)
	}
	for _, want := range []string{".data.url cannot be kept: Flux fills it in from ${password}", "Its value comes from ", ".data.copy cannot be kept: it holds", ".data.script cannot be kept: Flux would"} {
		if !strings.Contains(fmt.Sprint(preview.Warnings), want) {
			b.t.Errorf("%q lacks %q", preview.Warnings, want)
		}
	}
}
