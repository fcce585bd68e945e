package engine

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// helmStores plays helm-controller, which installs the first release of the HelmRelease shop by a three-way merge.
func (b *bench) helmStores(values map[string]string, manifests ...string) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(map[string]any{
		"name": "shop", "namespace": b.ns, "version": 1, "info": map[string]string{"status": "deployed"}, "config": values,
		"manifest": strings.Join(manifests, "\n---\n"), "chart": map[string]any{"metadata": map[string]string{"name": "shop", "version": "1.0.0"}},
	})
	_ = zipper.Close()
	b.Apply(b.t, "helm-controller", b.ns, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.shop.v1, labels: {owner: helm, name: shop, status: deployed}}, stringData: {release: %s}}",
		base64.StdEncoding.EncodeToString(packed.Bytes())))
	for _, manifest := range manifests {
		// The objects are patched into being, so that no apply of Flux's owns their fields.
		header, data, _ := strings.Cut(manifest, "\ndata:")
		name := b.Apply(b.t, "installer", b.ns, header)[0].GetName()
		b.Patch(b.t, "helm-controller", b.ns, "configmap/"+name, fmt.Sprintf(`{metadata: {annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: %s},
  labels: {app.kubernetes.io/managed-by: Helm, helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: %[1]s}}, data:%s}`, b.ns, data))
	}
	b.Patch(b.t, "helm-controller", b.ns, helmRelease, fmt.Sprintf(`status: {%s, history: [{name: shop, namespace: %s, version: 1, status: deployed, chartName: shop, chartVersion: 1.0.0,
  digest: d, configDigest: d, firstDeployed: "2020-01-01T00:00:00Z", lastDeployed: "2020-01-01T00:00:00Z"}]}`, ready("True", "InstallSucceeded", "done"), b.ns), "status")
}

func fluxUpgrade(b *bench) {
	t, charts := b.t, servers.NewCharts(b.t)
	charts.Add("shop", "2.0.0", map[string]string{
		"templates/a.yaml":   configMap("a", `k: "{{ .Release.Revision }}", word: "{{ upper .Values.word }}", added: x`),
		"templates/new.yaml": configMap("new", "k: one"),
	})
	secret := func(word string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: values}, stringData: {word: " + word + "}}"
	}
	const spec = "{interval: 1h, chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: repo}}"
	b.Apply(t, "installer", b.ns, fmt.Sprintf(`%s
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: repo}, spec: {url: %q}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: %s-shop}, spec: %s}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec: {interval: 1h, suspend: true, chart: {spec: %[4]s}, valuesFrom: [{kind: Secret, name: values, valuesKey: word, targetPath: word}]}`, secret("first-secret"), charts.URL, b.ns, spec))
	b.Patch(t, "source-controller", b.ns, "helmcharts.source.toolkit.fluxcd.io/"+b.ns+"-shop", fmt.Sprintf(`status: {%s, observedChartName: shop,
  artifact: {revision: 1.0.0, path: a, url: "http://source-controller/a", digest: "sha256:ab", lastUpdateTime: "2020-01-01T00:00:00Z"}}`, ready("True", "Pulled", "")), "status")
	b.helmStores(map[string]string{"word": "first-secret"}, configMap("a", `k: "1", word: first-secret, dropped: x`), configMap("old", "k: one"))

	p, id := b.attach("shop"), b.id("shop")
	if history, err := p.History(p.context(), id); err != nil || len(history) != 1 || history[0].Release != 1 || !history[0].NoRollback {
		t.Errorf("the history is %+v, %v", history, err)
	}
	if app := p.awaitFates("shop"); app.Baseline != BaselineSource || !app.SafeToResume() || len(charts.Requests("")) > 0 {
		t.Errorf("with nothing pending, the app is %+v", app)
	}

	b.Apply(t, "installer", b.ns, secret("second-secret"))
	b.Patch(t, "installer", b.ns, helmRelease, "spec: {chart: {spec: {version: 3.0.0}}}")
	p.await("shop", "the stored release", func(app *App) bool {
		return app.Settled && app.Baseline == BaselineApplied && app.Sync == OutOfSync && warns(app, "3.0.0")
	})
	if preview := p.preview(Resume{App: id}); !slices.Contains(preview.Confirmations, actions.ResumeBlindly) {
		t.Errorf("a resume asks %q", preview.Confirmations)
	}
	if values, err := p.Values(p.context(), id, "1"); err != nil || strings.Contains(values, "-secret") {
		t.Errorf("the values from before the rotation are %s, %v", values, err)
	}

	b.Patch(t, "installer", b.ns, helmRelease, "spec: {chart: {spec: {version: 2.x}}}")
	app := p.awaitFates("shop", "ConfigMap/new create", "ConfigMap/old prune",
		"ConfigMap/a .data.k change", "ConfigMap/a .data.word change", "ConfigMap/a .data.added change", "ConfigMap/a .data.dropped change")
	if shown := strings.ToLower(fmt.Sprint(resourceNamed(app, "ConfigMap/a").Fields)); app.Revision != "2.0.0" || strings.Contains(shown, "-secret") {
		t.Errorf("at %s, the fields are %s", app.Revision, shown)
	}
	if preview := p.preview(Resume{App: id}); len(preview.Resources) != 3 || len(preview.Confirmations) > 0 {
		t.Errorf("the resume is %+v", preview)
	}
	if app.Health != Healthy {
		t.Errorf("a release that lacks only what its upgrade adds is %s", app.Health)
	}
	if preview := p.preview(Keep{App: id}); !preview.Nothing {
		t.Errorf("a pending upgrade is taken for changes by hand: %+v", preview)
	}
	b.Apply(t, "kubectl", b.ns, configMap("a", "k: hot"))
	p.await("shop", "the change by hand", func(app *App) bool {
		return slices.ContainsFunc(resourceNamed(app, "ConfigMap/a").Fields, func(field Field) bool { return field.Path == ".data.k" && field.Fate == FateRevert })
	})
	p.wantRefusal(Keep{App: id}, "the source has changed it too")

	b.Patch(t, "installer", b.ns, helmRelease, "spec: {releaseName: other}")
	p.await("shop", "the new name", func(app *App) bool { return app.Settled && warns(app, "uninstalled") })
	if preview := p.preview(Resume{App: id}); !strings.Contains(fmt.Sprint(preview.Confirmations), "uninstall") {
		t.Errorf("a resume that uninstalls asks %q", preview.Confirmations)
	}

	result := p.begin(Resume{App: id}, true)
	b.answers("helmrepositories.source.toolkit.fluxcd.io/repo", func() { b.wantShown("true", helmRelease, "spec", "suspend") })
	if err := <-result; err != nil {
		t.Errorf("once Flux has the repository's index, the resume gave %v", err)
	}
}

func pauseUnderAResourceSet(b *bench) {
	const set = "resourcesets.fluxcd.controlplane.io/apps"
	t := b.t
	b.Apply(t, "installer", "", `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: resourcesets.fluxcd.controlplane.io}
spec:
  group: fluxcd.controlplane.io
  scope: Namespaced
  names: {kind: ResourceSet, plural: resourcesets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	testenv.Eventually(t, "the CRD is served", func() bool {
		_, err := b.Client.Discovery().ServerResourcesForGroupVersion("fluxcd.controlplane.io/v1")
		return err == nil
	})
	b.Apply(t, "installer", b.ns, "{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: apps}, spec: {resources: [{spec: {suspend: false}}]}}")
	labels := "metadata: {labels: {resourceset.fluxcd.controlplane.io/name: apps, resourceset.fluxcd.controlplane.io/namespace: " + b.ns + "}, "
	for name, spec := range map[string]string{"declared": "suspend: false", "plain": ""} {
		b.Apply(t, "flux-operator", b.ns, strings.Replace(b.kustomization(name, spec), "metadata: {", labels, 1))
	}
	p := b.attach("declared", "plain")
	if preview := p.preview(Pause{App: b.id("plain")}); strings.Contains(preview.Text, "ResourceSet") {
		t.Errorf("a pause that the set leaves alone takes\n%s", preview.Text)
	}
	p.do(Pause{App: b.id("declared")})
	b.wantShown("disabled", set, "metadata", "annotations", "fluxcd.controlplane.io/reconcile")
	p.await("plain", "the stopped set", func(app *App) bool { return app.Upstream != nil && app.Upstream.Children[0].Health == Suspended })
	p.do(Resume{App: b.id("declared")})
	b.wantShown("<nil>", set, "metadata", "annotations")
}
