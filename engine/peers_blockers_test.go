package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// openAll starts a console on some apps of one namespace.
func (b *peerBench) openAll(namespace string, names ...string) {
	var targets []string
	for _, name := range names {
		targets = append(targets, namespace+"/"+name)
	}
	b.process = b.start(Console, targets...)
}

func TestRealArgoCDBlockers(t *testing.T) {
	program := testenv.Program(t, "ARGOCD_BIN")
	c := testenv.Fresh(t)
	c.StartArgoCD(t, program, "")
	const once = "automated: {}, retry: {limit: 0}"
	for name, test := range map[string]func(argoBench){
		"a failed PreSync hook": func(b argoBench) {
			b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/migrate.yaml", asHook(failingMigration(), "PreSync", "BeforeHookCreation"))
			b.create("shop", "", once)
			b.wantFailedMigration(b.app, "PreSync")
			b.push("shop/migrate.yaml", asHook(jobManifest("migrate", "migrate:2", ""), "PreSync", "BeforeHookCreation"))
			b.seeSynced()
			b.awaitBlockers("")
		},
		"one that its delete policy removes": func(b argoBench) {
			b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/migrate.yaml", asHook(failingMigration(), "PreSync", "HookFailed"))
			b.create("shop", "", once)
			b.wantDeletedMigration(b.app)
		},
		"a repository that refuses two apps": func(b argoBench) {
			b.commit("shop/a.yaml", configMap("a", "k: v"), "cart/b.yaml", configMap("b", "k: v"))
			b.closed()
			for _, path := range []string{"shop", "cart"} {
				b.Apply(b.t, "installer", argoNS, b.manifest(path, b.spec(path, "", "")))
			}
			b.openAll(argoNS, "cart", "shop")
			b.awaitBlockers("source / [cart shop]", "the login is missing or refused")
		},
		"a repository that refuses only this machine": func(b argoBench) {
			b.commit("shop/a.yaml", configMap("a", "k: v"))
			b.closed()
			b.Apply(b.t, "installer", argoNS, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: repository}},
  stringData: {url: %q, username: controller, password: sesame}}`, b.ns, b.url))
			b.create("shop", "", once)
			b.see("Argo CD's word", func(app *App) bool { return app.Verdict() == "Argo CD says Synced" })
			b.awaitBlockers("")
		},
		"a CRD that two apps lack": func(b argoBench) {
			for _, path := range []string{"one", "two"} {
				b.commit(path+"/g.yaml", "{apiVersion: absent.example.com/v1, kind: Gadget, metadata: {name: g}}")
				b.Apply(b.t, "installer", argoNS, b.manifest(path, b.spec(path, "", once)))
			}
			b.openAll(argoNS, "one", "two")
			b.awaitBlockers("missing-crd Gadget/g [one two]")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newPeerBench(t, c)
			b.publish = argoBench{b}.refresh
			test(argoBench{b})
		})
	}
}

// kustomization makes one that applies the folder of its own name.
func (b releaseBench) kustomization(name, more string) {
	b.Apply(b.t, "installer", b.ns, fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %[1]s},
  spec: {interval: 1h, retryInterval: 1h, prune: true, path: %[1]s, targetNamespace: %[2]s, sourceRef: {kind: GitRepository, name: repo}, %[3]s}}`, name, b.ns, more))
}

// chain makes web, which depends on api, which depends on db.
func (b releaseBench) chain(db string) {
	b.commit("db/a.yaml", db, "api/a.yaml", configMap("api", "k: v"), "web/a.yaml", configMap("web", "k: v"))
	b.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
	b.kustomization("api", "dependsOn: [{name: db}]")
	b.kustomization("web", "dependsOn: [{name: api}]")
}

// hookedRelease installs version 1.0.0, and has 2.0.0 ready, whose pre-upgrade hook fails.
func (b releaseBench) hookedRelease(annotations, spec string) {
	charts := servers.NewCharts(b.t)
	files := map[string]string{"templates/a.yaml": configMap("a", "k: v")}
	charts.Add("shop", "1.0.0", files)
	files["templates/migrate.yaml"] = annotated(failingMigration(), annotations)
	charts.Add("shop", "2.0.0", files)
	b.source("HelmRepository", "url: '"+charts.URL+"'")
	b.Apply(b.t, "installer", b.ns, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
  spec: {interval: 1h, chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}}, `+spec+`}}`)
	b.open(b.ns, "shop")
	b.seeReleased(1)
	b.awaitBlockers("")
	b.change("chart: {spec: {version: 2.0.0}}")
}

func TestRealFluxBlockers(t *testing.T) {
	source, kustomize, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFluxWithSources(t, source, kustomize, helm)
	for name, test := range map[string]func(releaseBench){
		"a chain whose root is absent, fails, is suspended and is mended": func(b releaseBench) {
			b.chain("kind: [")
			b.openAll(b.ns, "api", "web")
			b.awaitBlockers("dependency Kustomization/db [api web]", "does not exist", "web → api → db")
			b.kustomization("db", "")
			b.awaitBlockers("dependency Kustomization/db [api web]", "is failing")
			b.openAll(b.ns, "api", "db", "web")
			b.awaitBlockers("render / [api db web]")
			b.do(Pause{App: b.id("db"), Reason: "restoring"})
			b.commit("db/a.yaml", configMap("db", "k: v"))
			b.awaitBlockers("dependency Kustomization/db [api db web]\nrender / [db]", "is suspended", "restoring", "Mend the source of db first")
			b.do(Resume{App: b.id("db")})
			b.awaitValue("v", "configmap/web", "data", "k")
			b.awaitBlockers("")
		},
		"a chain whose root crashes": func(b releaseBench) {
			b.chain(deployment("db", "db:crash"))
			b.kustomization("db", "wait: true, timeout: 30s")
			b.openAll(b.ns, "api", "db", "web")
			b.awaitBlockers("crash-loop Deployment/db [api db web]")
			b.await("db", "the health check's end", func(app *App) bool { return app.Loop == Broken })
			b.awaitBlockers("crash-loop Deployment/db [api db web]")
		},
		"a circle": func(b releaseBench) {
			b.chain(configMap("db", "k: v"))
			b.kustomization("db", "dependsOn: [{name: api}]")
			b.openAll(b.ns, "api", "db", "web")
			b.awaitBlockers("dependency Kustomization/api [api db web]", "circle: api → db → api")
		},
		"a GitRepository that starts to fail": func(b releaseBench) {
			b.chain(configMap("db", "k: v"))
			b.kustomization("db", "")
			b.openAll(b.ns, "api", "db", "web")
			b.awaitValue("v", "configmap/web", "data", "k")
			b.awaitBlockers("")
			b.closed()
			b.source("GitRepository", "url: '"+b.url+"', ref: {branch: main}")
			if finding := b.awaitBlockers("source GitRepository/repo [api db web]", "authentication required"); time.Since(finding.Since) > patience {
				b.t.Errorf("it began at %s", finding.Since)
			}
		},
		"a chart that its repository lacks": func(b releaseBench) {
			b.hookedRelease("helm.sh/hook: test", "")
			b.change("chart: {spec: {version: 3.0.0}}")
			b.awaitBlockers("source HelmChart/"+b.ns+"-shop [shop]", "3.0.0")
		},
		"a HelmRelease's failed hook": func(b releaseBench) {
			b.hookedRelease("helm.sh/hook: pre-upgrade", "")
			b.wantFailedMigration(b.app, "pre-upgrade")
		},
		"one after which Flux rolls back": func(b releaseBench) {
			b.hookedRelease("helm.sh/hook: pre-upgrade", "upgrade: {remediation: {remediateLastFailure: true}}")
			testenv.Eventually(b.t, "the rollback", func() bool {
				return strings.Contains(b.shown(helmRelease, "status", "conditions"), "RollbackSucceeded")
			})
			b.open(b.ns, "shop")
			b.wantFailedMigration(b.app, "pre-upgrade")
		},
		"one that its delete policy removes": func(b releaseBench) {
			b.hookedRelease("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed", "")
			b.wantDeletedMigration(b.app)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(releaseBench{newPeerBench(t, c)})
		})
	}
}
