package engine

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// TestRealFlux plays source-controller, whose part is to pack a commit and say so in a status.
func TestRealFlux(t *testing.T) {
	program := testenv.Program(t, "FLUX_KUSTOMIZE_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, program)
	tests := map[string]func(fluxBench){
		"overrides, substitutions, rules and marks give the fates":       fluxFatesComeTrue,
		"a pause holds under a parent, also one that declares it active": fluxChild,
		"its failures have their phases and causes":                      fluxFails,
		"a pause holds under a parent that is applying":                  fluxPauseUnderABusyParent,
		"a rule lasts under a parent, and each form of rule binds":       fluxRules,
		"commits have their authors, and the handover its items":         fluxHandover,
	}
	for _, folder := range []string{
		"example-apps/guestbook", "example-apps/sock-shop", "example-apps/kustomize-guestbook", "podinfo/kustomize", "podinfo/deploy/overlays/dev",
	} {
		tests["the verdicts agree on "+folder] = func(b fluxBench) { b.agreesOn(folder) }
	}
	for name, incident := range incidents {
		tests[name] = func(b fluxBench) {
			b.commit("shop/all.yaml", incident.source)
			b.create("shop", "3s", "")
			b.seeSynced()
			incident.solve(b.peerBench)
		}
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fluxBench{newPeerBench(t, c)}
			b.publish = b.pack
			test(b)
		})
	}
}

type fluxBench struct{ *peerBench }

func (b fluxBench) pack() {
	b.Apply(b.t, "installer", b.ns, fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: repo}
spec: {interval: 1m, url: %q, ref: {branch: main}}`, b.url))
	b.offer("gitrepositories", "main@sha1:"+b.repo.Git("rev-parse", "HEAD"))
}

// offer serves the repository's files as the artifact of the source named repo.
func (b fluxBench) offer(plural, revision string) {
	dir := b.t.TempDir()
	b.repo.Git("archive", "-o", filepath.Join(dir, "all.tgz"), "HEAD")
	packed, err := os.ReadFile(filepath.Join(dir, "all.tgz"))
	if err != nil {
		b.t.Fatal(err)
	}
	files := httptest.NewServer(http.FileServer(http.Dir(dir)))
	b.t.Cleanup(files.Close)
	ref := plural + ".source.toolkit.fluxcd.io/repo"
	b.Patch(b.t, "source-controller", b.ns, ref, fmt.Sprintf(`status: {observedGeneration: 1,
  conditions: [{type: Ready, status: "True", reason: Succeeded, message: stored, observedGeneration: 1, lastTransitionTime: %[4]q}],
  artifact: {revision: %[1]q, path: all.tgz, url: "%[2]s/all.tgz", digest: "sha256:%[3]x", lastUpdateTime: %[4]q}}`,
		revision, files.URL, sha256.Sum256(packed), time.Now().UTC().Format(time.RFC3339)), "status")
}

func (b fluxBench) manifest(name, path, interval, more string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s}
spec: {interval: %s, prune: true, path: ./%s, targetNamespace: %s, sourceRef: {kind: GitRepository, name: repo}, %s}
`, name, interval, path, b.ns, more)
}

func (b fluxBench) create(path, interval, more string) {
	b.pack()
	b.Apply(b.t, "installer", b.ns, b.manifest("shop", path, interval, more))
	b.open(b.ns, "shop")
}

func (b fluxBench) sync() {
	b.t.Helper()
	b.do(Sync{App: b.app, Wait: true})
}

func (b fluxBench) agreesOn(folder string) {
	top, _, _ := strings.Cut(folder, "/")
	b.repo.Copy(testenv.Corpus(b.t, top), top)
	b.repo.Commit("Add the app")
	b.create(folder, "1h", "")
	app := b.seeSynced()
	if inventory := b.controllerState(b.app).Objects; len(inventory) != len(app.Resources) {
		b.t.Fatalf("Flux has applied %v, and we render %d objects", inventory, len(app.Resources))
	}
	b.wantFatesComeTrue(b.sync)
	b.meddle()
	b.see("the drift", func(app *App) bool { return app.Sync == OutOfSync })
	b.wantFatesComeTrue(b.sync)
	b.seeSynced()
}

func fluxFatesComeTrue(b fluxBench) {
	const marks = "kustomize.toolkit.fluxcd.io/"
	b.commit("shop/a.yaml", configMap("a", `k: "${tier}", region: "${region:=eu}", plain: "$tier $${tier}", tuned: x, scoped: x, ruled: x, dropped: x`),
		"shop/deep/web.yaml", deployment("web", "web:1"), "shop/old.yaml", configMap("old", "k: one"),
		"shop/left.yaml", configMap("left", "k: one"), "shop/kept.yaml", annotated(configMap("kept", "k: one"), marks+"prune: disabled"),
		"shop/merged.yaml", annotated(configMap("merged", "k: one"), marks+"ssa: Merge"),
		"shop/once.yaml", annotated(configMap("once", "k: one"), marks+"ssa: IfNotPresent"))
	b.Apply(b.t, "installer", b.ns, configMap("vars", "tier: gold"))
	b.create("shop", "1h", `images: [{name: web, newTag: '2'}], commonMetadata: {labels: {team: a}, annotations: {note: b}},
  patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]'}],
  postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]},
  ignore: [{paths: [/data/tuned]}, {paths: [/data/scoped], target: {kind: Config.*, labelSelector: team=a}}]`)
	b.seeSynced()
	b.do(AddRules{App: b.app, Rules: []Rule{{Kind: "ConfigMap", Name: "a", Pointers: []string{"/data/ruled"}}}})
	b.sync()

	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", `data: {byKubectl: x, region: hot}`)
	b.Patch(b.t, "operator", b.ns, "configmap/a", `data: {byOperator: x, tuned: hot, scoped: hot}`)
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", `data: {ruled: hot}`)
	b.Patch(b.t, "kubectl", b.ns, "deployment/web", `spec: {replicas: 3}`, "scale")
	b.Patch(b.t, "kubectl-rollout", b.ns, "deployment/web", `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`)
	b.Patch(b.t, "operator", b.ns, "configmap/left", `{metadata: {annotations: {`+marks+`reconcile: disabled}}, data: {k: hot}}`)
	for _, name := range []string{"merged", "once"} {
		b.Patch(b.t, "kubectl-edit", b.ns, "configmap/"+name, `data: {k: hot, added: x}`)
	}
	b.wantFatesComeTrue(b.sync)
	b.wantShown("map[byOperator:x dropped:x k:gold plain:$tier ${tier} region:eu ruled:hot scoped:hot tuned:hot]", "configmap/a", "data")

	b.do(Pause{App: b.app})
	b.Patch(b.t, "installer", b.ns, "configmap/vars", "data: {tier: silver}")
	b.push("shop/a.yaml", strings.Replace(b.repo.Read("shop/a.yaml"), ", dropped: x", "", 1), "shop/old.yaml", "", "shop/kept.yaml", "", "shop/new.yaml", configMap("new", "k: one"))
	b.wantFatesComeTrue(func() {
		b.do(Resume{App: b.app})
		b.sync()
	})
	b.seeSynced()
}

func fluxChild(b fluxBench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	has := func(image string) bool { return strings.Contains(b.shown("deployment/web", "spec"), image) }
	state := func() string { return b.shown(ref, "spec") + b.shown(ref, "metadata", "annotations") }
	wantPauseHolds := func() {
		b.t.Helper()
		b.seeSynced()
		before := state()
		b.do(Patch{App: b.app, Object: b.workloadID("web"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true})
		b.throughout(10*time.Second, "the hotfix and the pause are there", func() bool {
			pause := b.named("shop").Pause
			return has("web:hotfix") && pause != nil && pause.By == b.user.Name
		})
		if b.do(Resume{App: b.app}); state() != before {
			b.t.Errorf("resuming left %s; want %s", state(), before)
		}
		testenv.Eventually(b.t, "the revert", func() bool { return has("web:1") })
	}
	b.commit("shop/web.yaml", deployment("web", "web:1"), "root/shop.yaml", b.manifest("shop", "shop", "2s", ""))
	b.pack()
	b.Apply(b.t, "installer", b.ns, b.manifest("root", "root", "2s", ""))
	b.awaitValue("2s", ref, "spec", "interval")
	b.open(b.ns, "shop")
	wantPauseHolds()

	b.push("root/shop.yaml", b.manifest("shop", "shop", "2s", "suspend: false"))
	b.awaitValue("false", ref, "spec", "suspend")
	b.Patch(b.t, "flux-client-side-apply", b.ns, ref, "spec: {suspend: true}")
	b.awaitValue("false", ref, "spec", "suspend")
	wantPauseHolds()
	// The resume has left the field reconsole's.
	wantPauseHolds()
}

func fluxFails(b fluxBench) {
	fails := func(phase fault.Phase, cause fault.Cause, files ...string) {
		b.t.Helper()
		b.commit(files...)
		b.pack()
		b.see(fmt.Sprint(phase, " failing for ", cause), func(app *App) bool {
			problem := api.PhaseOf(&app.Phases, phase).Problem
			return app.Loop == Broken && problem != nil && problem.Cause == cause
		})
	}
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.create("shop", "1h", "wait: true, timeout: 5s, postBuild: {substitute: {tier: gold}}")
	b.seeSynced()
	fails(fault.Read, fault.NotFound, "shop/a.yaml", "", "README", "No app.")
	fails(fault.Diff, fault.Render, "shop/a.yaml", configMap("a", "k: '${unset}'"))
	fails(fault.Apply, fault.Validation, "shop/a.yaml", configMap("a", "'no key': one"))
	fails(fault.Observe, fault.MissingCRD, "shop/a.yaml", "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\n")
	fails(fault.Observe, fault.Other, "shop/a.yaml", databaseSet("3Gi"))
	b.push("shop/a.yaml", configMap("a", "k: two"))
	b.see("its recovery", func(app *App) bool { return app.Loop == Running && app.Sync == Synced })
}

func TestRealHelmController(t *testing.T) {
	const ref = "helmreleases.helm.toolkit.fluxcd.io/shop"
	program := testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, program)
	b := fluxBench{newPeerBench(t, c)}
	b.repo.Copy(testenv.Corpus(t, "podinfo/charts/podinfo"), "podinfo")
	b.repo.Commit("Add the chart")
	b.Apply(t, "installer", b.ns, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: repo}, spec: {interval: 1m, url: "oci://127.0.0.1/podinfo"}}`)
	b.offer("ocirepositories", "latest@sha256:"+strings.Repeat("ab", sha256.Size))
	b.Apply(t, "installer", b.ns, `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: repo}
  values: {redis: {enabled: true}}
  commonMetadata: {labels: {team: a}}
  install: {disableWait: true}
  upgrade: {disableWait: true}
`)
	b.open(b.ns, "shop")
	inSync := func(app *App) bool {
		return app.Settled && app.Sync == Synced && app.Health == Healthy && app.Loop == Running && len(app.Resources) > 0 && app.Resources[0].Action == None
	}
	b.see("the release", inSync)

	// First by an upgrade, and then by drift correction.
	for range 2 {
		b.meddle()
		b.wantFatesComeTrue(b.sync)
		b.see("no drift", inSync)
		b.do(Resume{App: b.app, SelfHealOnly: true})
		b.wantShown("enabled", ref, "spec", "driftDetection", "mode")
		b.sync()
	}

	b.Patch(t, "installer", b.ns, ref, "spec: {interval: 2s}")
	hotfix := func() bool { return strings.Contains(b.shown("deployment/shop-podinfo", "spec"), "web:hotfix") }
	b.do(Patch{App: b.app, Object: b.workloadID("shop-podinfo"), Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true})
	b.throughout(10*time.Second, "the hotfix is there", hotfix)
	b.do(Resume{App: b.app})
	testenv.Eventually(t, "the revert", func() bool { return !hotfix() })
}

func fluxRules(b fluxBench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	b.commit("shop/a.yaml", configMap("a", "k: one, ruled: x"), "shop/whole.yaml", configMap("whole", "k: one"), "root/shop.yaml",
		b.manifest("shop", "shop", "1h", `ignore: [{paths: [""], target: {name: whole}}]`))
	b.busyParent()
	b.awaitValue("1h", ref, "spec", "interval")
	b.open(b.ns, "shop")
	b.seeSynced()
	b.do(AddRules{App: b.app, Rules: []Rule{{Kind: "ConfigMap", Name: "a", Pointers: []string{"/data/ruled"}}}})
	b.throughout(6*time.Second, "the rule is there", func() bool { return strings.Contains(b.shown(ref, "spec", "ignore"), "/data/ruled") })
	b.Patch(b.t, "operator", b.ns, "configmap/a", "data: {k: hot, ruled: hot}")
	b.wantFatesComeTrue(b.sync)
	b.wantShown("ruled:hot", "configmap/a", "data")

	b.Patch(b.t, "operator", b.ns, "configmap/whole", "data: {k: hot}")
	b.wantFatesComeTrue(func() {
		if _, err := b.try(Sync{App: b.app, Wait: true}, true); err == nil || !strings.Contains(fmt.Sprint(b.named("shop").Warnings), "fails while it differs") {
			b.t.Errorf("the sync gave %v, with the warnings %q", err, b.named("shop").Warnings)
		}
	})
	b.wantShown("hot", "configmap/whole", "data", "k")
}

// busyParent makes a Kustomization of the folder root. It has so much to apply that it is nearly always in a
// reconciliation, which knows nothing of a new exemption.
func (b fluxBench) busyParent() {
	var others []string
	for i := range 60 {
		others = append(others, configMap(fmt.Sprint("other-", i), "k: one"))
	}
	b.commit("root/others.yaml", strings.Join(others, "\n---\n"))
	b.pack()
	b.Apply(b.t, "installer", b.ns, b.manifest("root", "root", "100ms", ""))
}

func fluxPauseUnderABusyParent(b fluxBench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	b.commit("shop/a.yaml", configMap("a", "k: one"), "root/shop.yaml", b.manifest("shop", "shop", "1h", "suspend: false"))
	b.busyParent()
	b.awaitValue("1h", ref, "spec", "interval")
	b.open(b.ns, "shop")
	b.seeSynced()
	b.do(Pause{App: b.app})
	b.throughout(6*time.Second, "it is suspended", func() bool { return b.shown(ref, "spec", "suspend") == "true" })
}
