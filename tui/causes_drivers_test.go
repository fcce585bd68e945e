package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/testenv"
)

const (
	applications    = "applications.argoproj.io"
	kustomizations  = "kustomizations.kustomize.toolkit.fluxcd.io"
	gitRepositories = "gitrepositories.source.toolkit.fluxcd.io"
)

var bothApps = []string{"shop", "blog"}

var ourEngine = gitOps{name: engine.DriverReconsole, poll: func(*incident) {}, define: func(i *incident) []string {
	file := filepath.Join(i.t.TempDir(), "apps.yaml")
	writeFile(i.t, file, i.applications())
	return []string{file}
}}

var argoCD = gitOps{name: engine.DriverArgoCD, define: func(i *incident) []string {
	i.Apply(i.t, "installer", i.namespace, i.applications())
	return i.inCluster()
}, poll: func(i *incident) {
	for _, app := range bothApps {
		i.Patch(i.t, "argocd-server", i.namespace, applications+"/"+app, "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
	}
}}

var flux = gitOps{name: engine.DriverFlux, define: func(i *incident) []string {
	const source = "sourceRef: {kind: GitRepository, name: repo}"
	i.Apply(i.t, "installer", i.namespace, fmt.Sprintf(
		"{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {interval: 1h, url: %q, ref: {branch: main}}}", i.server.URL))
	for _, app := range bothApps {
		definition := fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %[1]s},
  spec: {interval: 1h, prune: true, path: ./%[1]s, targetNamespace: %[2]s, %[3]s}}`, app, i.namespace, source)
		if app == "shop" && i.chart {
			definition = `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
  spec: {interval: 1h, chart: {spec: {chart: ./shop, reconcileStrategy: Revision, ` + source + `}}}}`
		}
		i.Apply(i.t, "installer", i.namespace, definition)
	}
	return i.inCluster()
}, poll: func(i *incident) {
	i.Patch(i.t, "flux", i.namespace, gitRepositories+"/repo", fmt.Sprintf("metadata: {annotations: {reconcile.fluxcd.io/requestedAt: %q}}", time.Now().Format(time.RFC3339Nano)))
}}

func (i *incident) inCluster() []string {
	return []string{i.namespace + "/shop", i.namespace + "/blog"}
}

// applications define both apps, for Argo CD and for our engine.
func (i *incident) applications() (all string) {
	for _, app := range bothApps {
		all += fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  project: default
  source: {repoURL: %[2]q, targetRevision: main, path: %[1]s}
  destination: {server: "https://kubernetes.default.svc", namespace: %[3]s}
  syncPolicy: {automated: {prune: true}}
`, app, i.server.URL, i.namespace)
	}
	return all
}

// The tests on the real controllers skip without them: see docs/drivers.md.

func TestRealArgoCDsCausesAreNamedOnTheFirstScreen(t *testing.T) {
	program := testenv.Program(t, "ARGOCD_BIN")
	cluster := testenv.Fresh(t)
	installGatewayAPI(t, cluster) // before Argo CD learns the cluster's kinds
	cluster.StartArgoCD(t, program, "")
	plantEach(t, cluster, argoCD, causes)
}

func TestRealFluxsCausesAreNamedOnTheFirstScreen(t *testing.T) {
	source, kustomize, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	cluster := testenv.Fresh(t)
	cluster.InstallCRDs(t, "flux")
	installGatewayAPI(t, cluster)
	cluster.StartFluxWithSources(t, source, kustomize, helm)
	plantEach(t, cluster, flux, causes)
}

// TestCausesAreNamedUnderPlayedControllers takes one cause by commit and one by hand, with the test in the controller's place.
func TestCausesAreNamedUnderPlayedControllers(t *testing.T) {
	t.Parallel()
	cluster := testenv.Shared(t)
	installCRD(t, cluster, applications, "v1alpha1", "Application", "")
	installCRD(t, cluster, kustomizations, "v1", "Kustomization", "status: {}")
	installCRD(t, cluster, gitRepositories, "v1", "GitRepository", "status: {}")
	some := slices.DeleteFunc(slices.Clone(causes), func(c cause) bool {
		return c.reason != engine.ReasonNoEndpoints && c.reason != engine.ReasonOutOfMemory
	})
	for _, driver := range []gitOps{played(argoCD, (*incident).playArgoCD), played(flux, (*incident).playFlux)} {
		t.Run(string(driver.name), func(t *testing.T) {
			t.Parallel()
			plantEach(t, cluster, driver, some)
		})
	}
}

// played is a driver whose controller is a function, which deploys one app at a commit.
func played(driver gitOps, deploy func(i *incident, app, manifests, revision string)) gitOps {
	poll := func(i *incident) {
		for app, file := range map[string]string{"shop": i.shopFile(), "blog": "blog/post.yaml"} {
			deploy(i, app, i.repo.Read(file), i.repo.Git("rev-parse", "main"))
		}
	}
	return gitOps{name: driver.name, poll: poll, define: func(i *incident) []string {
		defer poll(i)
		return driver.define(i)
	}}
}

func (i *incident) playArgoCD(app, manifests, revision string) {
	const manager = "argocd-controller"
	var resources []string
	for _, object := range i.Apply(i.t, manager, i.namespace, manifests) {
		kind := object.GroupVersionKind()
		i.Patch(i.t, manager, i.namespace, kind.Kind+"/"+object.GetName(), fmt.Sprintf(
			`metadata: {annotations: {argocd.argoproj.io/tracking-id: "%s:%s/%s:%s/%s"}}`, app, kind.Group, kind.Kind, i.namespace, object.GetName()))
		resources = append(resources, fmt.Sprintf("{group: %q, version: %s, kind: %s, namespace: %s, name: %s, status: Synced}", kind.Group, kind.Version, kind.Kind, i.namespace, object.GetName()))
	}
	source := fmt.Sprintf("{repoURL: %q, targetRevision: main, path: %s}", i.server.URL, app)
	i.synced[app] = append(i.synced[app], fmt.Sprintf("{id: %d, revision: %q, deployedAt: %q, initiatedBy: {automated: true}, source: %s}", len(i.synced[app]), revision, timestamp(), source))
	i.Patch(i.t, manager, i.namespace, applications+"/"+app, fmt.Sprintf(
		"status: {reconciledAt: %q, sync: {status: Synced, revision: %q}, health: {status: Healthy}, resources: [%s], history: [%s]}",
		timestamp(), revision, strings.Join(resources, ", "), strings.Join(i.synced[app], ", ")))
}

func (i *incident) playFlux(app, manifests, revision string) {
	const manager = "kustomize-controller"
	var inventory []string
	for _, object := range i.Apply(i.t, manager, i.namespace, manifests) {
		kind := object.GroupVersionKind()
		i.Patch(i.t, manager, i.namespace, kind.Kind+"/"+object.GetName(), fmt.Sprintf(
			"metadata: {labels: {kustomize.toolkit.fluxcd.io/name: %s, kustomize.toolkit.fluxcd.io/namespace: %s}}", app, i.namespace))
		inventory = append(inventory, fmt.Sprintf("{id: %s_%s_%s_%s, v: %s}", i.namespace, object.GetName(), kind.Group, kind.Kind, kind.Version))
	}
	revision = "main@sha1:" + revision
	ready := fmt.Sprintf(`observedGeneration: 1, conditions: [{type: Ready, status: "True", reason: Succeeded, message: done, observedGeneration: 1, lastTransitionTime: %q}]`, timestamp())
	i.Patch(i.t, "source-controller", i.namespace, gitRepositories+"/repo", fmt.Sprintf(
		`status: {%s, artifact: {revision: %q, path: all.tgz, url: "", digest: "sha256:0", lastUpdateTime: %q}}`, ready, revision, timestamp()), "status")
	i.Patch(i.t, manager, i.namespace, kustomizations+"/"+app, fmt.Sprintf(
		"status: {%s, lastAppliedRevision: %[2]q, lastAttemptedRevision: %[2]q, inventory: {entries: [%[3]s]}}", ready, revision, strings.Join(inventory, ", ")), "status")
}
