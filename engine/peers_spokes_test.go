package engine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

// TestRealSpokes has each controller on one sandbox deploy to a second.
func TestRealSpokes(t *testing.T) {
	argo, kustomize, helm := testenv.Program(t, "ARGOCD_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	hub, spoke := testenv.Fresh(t), testenv.Fresh(t)
	hub.StartArgoCD(t, argo, "")
	hub.InstallCRDs(t, "flux")
	hub.StartFlux(t, kustomize)
	hub.StartFlux(t, helm)
	for name, deploy := range map[string]func(*fleet) AppID{
		"Argo CD, by a name whose server differs": argoDeploysFar,
		"kustomize-controller, by its server":     kustomizationDeploysFar,
		"helm-controller, by its server":          releaseDeploysFar,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(benchOn(t, hub), spoke)
			f.spoke.Apply(t, "installer", f.ns, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
			app := deploy(f)
			mendOnASpoke(f, app)
		})
	}
}

func argoDeploysFar(f *fleet) AppID {
	login := f.spoke.User(f.t, f.ns).Config
	config, _ := json.Marshal(map[string]map[string][]byte{"tlsClientConfig": {"caData": login.CAData, "certData": login.CertData, "keyData": login.KeyData}})
	f.commit("shop/web.yaml", deployment("web", "web:1"))
	f.Apply(f.t, "installer", argoNS, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: eu, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: eu, server: %q, config: %q}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s}, spec: {project: default,
  source: {repoURL: %q, targetRevision: main, path: shop}, destination: {name: eu, namespace: %s}, syncPolicy: {%s}}}`,
		login.Host, config, f.name, f.served(), f.ns, automated))
	return AppID{Context: "sandbox", Namespace: argoNS, Name: f.name}
}

// withKubeConfig gives Flux a way to the spoke, through the same proxy as the context has.
func withKubeConfig(f *fleet) fluxBench {
	kubeconfig, err := os.ReadFile(f.proxy.Kubeconfig)
	if err != nil {
		f.t.Fatal(err)
	}
	f.Apply(f.t, "installer", f.ns, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: far}, stringData: {value: %q}}", kubeconfig))
	return fluxBench{&peerBench{bench: f.bench, t: f.t, url: f.served()}}
}

const toTheSpoke = "kubeConfig: {secretRef: {name: far}}"

func kustomizationDeploysFar(f *fleet) AppID {
	f.commit("shop/web.yaml", deployment("web", "web:1"))
	b := withKubeConfig(f)
	b.pack()
	f.Apply(f.t, "installer", f.ns, b.manifest(f.name, "shop", "3s", toTheSpoke))
	return f.id(f.name)
}

func releaseDeploysFar(f *fleet) AppID {
	f.commit("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}", "shop/templates/web.yaml", deployment("web", "web:1"))
	b := withKubeConfig(f)
	f.Apply(f.t, "installer", f.ns, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: repo}, spec: {interval: 1m, url: "oci://127.0.0.1/shop"}}`)
	b.offer("ocirepositories", "latest@sha256:"+strings.Repeat("ab", sha256.Size))
	f.Apply(f.t, "installer", f.ns, fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s},
  spec: {interval: 3s, chartRef: {kind: OCIRepository, name: repo}, driftDetection: {mode: enabled}, %s}}`, f.name, toTheSpoke))
	return f.id(f.name)
}

// mendOnASpoke goes through an incident: look, hotfix under a pause, and resume.
func mendOnASpoke(f *fleet, id AppID) {
	t := f.t
	options := f.onHub(Console, "eu")
	options.Targets, options.Interval = []string{id.String()}, 2*time.Second
	p := startEngine(t, options)
	inSync := func(app *App) bool {
		return app.Settled && app.Destination == "eu" && app.NotCompared == nil && len(app.Resources) == 1 && app.Sync == Synced && app.Health == Healthy
	}
	object := p.await(id.Name, "its objects on the spoke", inSync).Resources[0].ID
	tree, err := p.Tree(t.Context(), id, object)
	if err != nil || len(tree.Pods()) != 1 {
		t.Fatalf("the tree is %+v, %v", tree, err)
	}
	lines := 0
	if err := p.Logs(t.Context(), id, object, LogOptions{}, func(LogLine) { lines++ }); err != nil || lines == 0 {
		t.Errorf("the log has %d lines, %v", lines, err)
	}

	hotfix := func() bool { return strings.Contains(f.spoke.shown("deployment/web", "spec"), "web:hotfix") }
	p.do(Patch{App: id, Object: object, Edit: SetImage{Image: "web:hotfix"}, StopSelfHeal: true})
	p.awaitFates(id.Name, `Deployment/web .spec.template.spec.containers[name="main"].image revert`)
	p.throughout(8*time.Second, "the hotfix is there", hotfix)

	alone := startEngine(t, f.onSpoke(Once, id.Name)).named(id.Name)
	if alone == nil || !slices.ContainsFunc(resourceNamed(alone, "Deployment/web").Fields, func(field Field) bool { return field.Live == "web:hotfix" }) {
		t.Errorf("on the spoke alone, the app is %+v", alone)
	}

	p.do(Resume{App: id})
	testenv.Eventually(t, "the revert", func() bool { return !hotfix() })
	p.await(id.Name, "no drift", inSync)
	if f.Get(t, f.ns, "deployment/web") != nil {
		t.Error("the hub has the workload too")
	}
}
