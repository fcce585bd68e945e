package tui

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// A hotfix of an app whose values are in its definition: patch, keep, merge and resume, key by key.

const webTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
`

var webChart = map[string]string{"values.yaml": "replicas: 1\n", "templates/web.yaml": webTemplate}

// definedLab is a lab whose app shop is defined in a repository that is served over HTTP.
type definedLab struct {
	*lab
	repo *testenv.Repo
	url  string
}

func newDefinedLab(t *testing.T, on *testenv.Cluster) definedLab {
	t.Parallel()
	l := definedLab{lab: &lab{Cluster: on, t: t, namespace: on.Namespace(t)}, repo: testenv.NewRepo(t)}
	l.user, l.url = on.User(t, l.namespace), servers.NewGit(t, l.repo.Dir).URL
	l.setup.options = withKubeconfig(l.user.Kubeconfig)
	l.setup.options.Engine.CacheDir, l.setup.options.Engine.Interval = t.TempDir(), 200*time.Millisecond
	l.repo.Write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	for name, content := range webChart {
		l.repo.Write("chart/"+name, content)
	}
	return l
}

func (l definedLab) open(target string) console {
	l.setup.options.Engine.Targets = []string{target}
	return l.setup.start(l.t)
}

// hotfix scales web from 2 to 3 under a hold, keeps that on a branch, and merges the branch. Only file may change.
func (l definedLab) hotfix(c console, file string, shows ...string) {
	l.t.Helper()
	l.waitForValue(c, "2", "deployment/web", "spec", "replicas")
	c.WaitRow("Applications", "shop", "Synced")
	c.pick("shop")
	c.WaitIn("Owners", "replicas: 2")
	c.Press("P")
	c.choose("Scale")
	c.Wait("Replicas")
	c.Type("3\r")
	c.choose("Switch self-heal off|Pause the app")
	c.Wait("first")
	c.accept()
	c.WaitIn("Diff", "spec.replicas")
	l.wantValue("3", "deployment/web", "spec", "replicas")

	c.Press("w")
	c.Wait(append(shows, "3 # enough", "Nothing is pushed")...)
	c.choose("push the branch")
	c.Wait("pushed to")
	c.accept()
	want := strings.Replace(l.repo.Read(file), "2 # enough", "3 # enough", 1)
	l.merge(file)
	if got := l.repo.Read(file); got != want {
		l.t.Fatalf("%s is\n%s", file, got)
	}
}

func (l definedLab) merge(file string) {
	l.t.Helper()
	l.repo.Git("merge", "--ff-only", strings.TrimSpace(l.repo.Git("branch", "--list", "reconsole/*", "--no-merged")))
	if changed := l.repo.Git("diff", "--name-only", "HEAD^"); changed != file {
		l.t.Fatalf("the branch changes %s", changed)
	}
}

// resume ends the hold. Until done holds, the hotfix must not be reverted even for a moment.
func (l definedLab) resume(c console, key, shows string, done func() bool) {
	l.t.Helper()
	held := l.Patch(l.t, "test", l.namespace, "deployment/web", "metadata: {annotations: {resumed: soon}}").GetResourceVersion()
	c.Press(key)
	c.Wait(shows, "enter apply")
	if screen := c.Screen(); strings.Contains(screen, "evert the changes") {
		l.t.Fatalf("the resume would revert the hotfix:\n%s", screen)
	}
	c.Press("enter")
	c.WaitFor("the app to run again", done)
	last := l.Patch(l.t, "test", l.namespace, "deployment/web", "metadata: {annotations: {resumed: done}}").GetResourceVersion()
	versions, err := l.Client.AppsV1().Deployments(l.namespace).Watch(l.t.Context(), metav1.ListOptions{ResourceVersion: held})
	if err != nil {
		l.t.Fatal(err)
	}
	defer versions.Stop()
	for event := range versions.ResultChan() {
		if web, is := event.Object.(*appsv1.Deployment); !is || *web.Spec.Replicas != 3 {
			l.t.Fatalf("after the resume, the Deployment was %v", event.Object)
		} else if web.ResourceVersion == last {
			return
		}
	}
	l.t.Fatal("the watch has ended early")
}

func (l definedLab) application(name, namespace, source string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s}
spec:
  project: default
  destination: {server: https://kubernetes.default.svc, namespace: %s}
  syncPolicy: {automated: {selfHeal: true}}
  source:
    repoURL: %s
    targetRevision: main
    %s
`, name, namespace, l.url, source)
}

const inlineValues = "path: chart\n    helm:\n      values: |\n        # sized last spring\n        replicas: 2 # enough"

func TestAHotfixOfAChildIsKeptInItsParent(t *testing.T) {
	start := func(t *testing.T, interval time.Duration) (definedLab, console) {
		l := newDefinedLab(t, testenv.Shared(t))
		l.repo.Write("root/shop.yaml", l.application("shop", l.namespace, inlineValues))
		l.repo.Commit("Open the shop")
		l.setup.options.Engine.Bare.Auto, l.setup.options.Engine.Interval = true, interval
		c := l.open(l.url + "//root")
		// The list is sorted anew when shop turns healthy, which must not happen while the cursor is on its way.
		c.WaitRow("Applications", "shop", "Synced", "Healthy")
		l.hotfix(c, "root/shop.yaml", "spec.source.helm.values.replicas")
		return l, c
	}
	healing := func(c console) func() bool {
		return func() bool {
			return !strings.Contains(c.Screen(), "Self-heal switched off") && !strings.Contains(c.Screen(), "enter apply")
		}
	}
	t.Run("and resuming is then safe", func(t *testing.T) {
		l, c := start(t, 200*time.Millisecond)
		c.WaitIn("Diff", "resuming is safe")
		l.resume(c, selfHealKey, "Switch self-heal on", healing(c))
	})
	t.Run("and a resume reads a parent that has not been polled", func(t *testing.T) {
		l, c := start(t, time.Hour)
		l.resume(c, selfHealKey, "Switch self-heal on", healing(c))
		l.Patch(t, "kubectl-edit", l.namespace, "deployment/web", "spec: {replicas: 1}")
		l.waitForValue(c, "3", "deployment/web", "spec", "replicas")
	})
}

const (
	selfHealKey = "h"

	release       = "helmreleases.helm.toolkit.fluxcd.io/shop"
	kustomization = "kustomizations.kustomize.toolkit.fluxcd.io/apps"
	gitRepository = "gitrepositories.source.toolkit.fluxcd.io/repo"
	helmIndex     = "helmrepositories.source.toolkit.fluxcd.io/charts"
)

// defineRelease commits the HelmRelease shop, with more in its spec, and applies the Kustomization of its folder.
// Nothing is polled, so whatever Flux does after the merge, it has been asked to.
func (l definedLab) defineRelease(more string) {
	charts := servers.NewCharts(l.t)
	charts.Add("web", "1.0.0", webChart)
	l.repo.Write("apps/shop.yaml", `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  interval: 1h
  chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}
  driftDetection: {mode: enabled}
  `+more+"\n")
	l.repo.Commit("Open the shop")
	l.Apply(l.t, "installer", l.namespace, fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {interval: 1h, url: %q}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {interval: 1h, url: %q, ref: {branch: main}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps}
spec: {interval: 1h, prune: true, path: ./apps, targetNamespace: %s, sourceRef: {kind: GitRepository, name: repo}}`, charts.URL, l.url, l.namespace))
}

const releaseValues = "values:\n    replicas: 2 # enough"

func (l definedLab) running() bool {
	return l.value(release, "spec", "suspend") != "true" && l.value(release, "metadata", "annotations", "reconsole.dev/pause") == "<nil>"
}

// answer plays a controller that has been asked to reconcile.
func (l definedLab) answer(ref string, work func()) {
	asked := l.value(ref, "metadata", "annotations", "reconcile.fluxcd.io/requestedAt")
	if asked != l.value(ref, "status", "lastHandledReconcileAt") {
		work()
		l.Patch(l.t, "flux", l.namespace, ref, fmt.Sprintf("status: {lastHandledReconcileAt: %q}", asked), "status")
	}
}

// fetches plays source-controller.
func (l definedLab) fetches() {
	l.Patch(l.t, "source-controller", l.namespace, gitRepository, fmt.Sprintf(
		`status: {artifact: {revision: "main@sha1:%s", path: p, url: u, digest: "sha256:0", lastUpdateTime: "2020-01-01T00:00:00Z"}}`, l.repo.Git("rev-parse", "HEAD")), "status")
}

// applies plays kustomize-controller, with the revision that has been fetched.
func (l definedLab) applies() {
	if l.value(release, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile") == "disabled" {
		return
	}
	_, revision, _ := strings.Cut(l.value(gitRepository, "status", "artifact", "revision"), ":")
	l.Apply(l.t, "kustomize-controller", l.namespace, strings.Replace(l.repo.Git("show", revision+":apps/shop.yaml"), "{name: shop}", "{name: shop, "+l.fluxLabels()+"}", 1))
}

func (l definedLab) fluxLabels() string {
	return "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: " + l.namespace + "}"
}

// installs plays helm-controller.
func (l definedLab) installs() {
	// Flux adds its labels before Helm stores the manifest, and Helm adds its own marks afterwards.
	origin := "helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: " + l.namespace
	manifest := strings.Replace(webTemplate, "{{ .Values.replicas }}", "2", 1)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(map[string]any{
		"name": "shop", "namespace": l.namespace, "version": 1, "info": map[string]string{"status": "deployed"}, "config": map[string]int{"replicas": 2},
		"manifest": strings.Replace(manifest, "{name: web}", "{name: web, labels: {"+origin+"}}", 1), "apply_method": "ssa", "chart": map[string]any{"metadata": map[string]string{"name": "web", "version": "1.0.0"}},
	})
	_ = zipper.Close()
	l.Apply(l.t, "helm-controller", l.namespace, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.shop.v1, labels: {owner: helm, name: shop, status: deployed}}, stringData: {release: %s}}",
		base64.StdEncoding.EncodeToString(packed.Bytes())))
	l.Apply(l.t, "helm-controller", l.namespace, strings.Replace(manifest, "{name: web}", fmt.Sprintf(`{name: web, annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: %s},
  labels: {app.kubernetes.io/managed-by: Helm, %s}}`, l.namespace, origin), 1))
	l.Patch(l.t, "helm-controller", l.namespace, release, fmt.Sprintf(`status: {observedGeneration: 100, conditions: [{type: Ready, status: "True", reason: InstallSucceeded, message: done, lastTransitionTime: %q}],
  history: [{name: shop, namespace: %s, version: 1, status: deployed, chartName: web, chartVersion: 1.0.0, digest: d, configDigest: d, firstDeployed: %[1]q, lastDeployed: %[1]q}]}`,
		time.Now().UTC().Format(time.RFC3339), l.namespace), "status")
}

func TestAHotfixOfAHelmReleaseIsKeptInItsValues(t *testing.T) {
	t.Parallel()
	crds, sandbox := testenv.Corpus(t, "crds/flux"), testenv.Inert(t)
	sandbox.InstallCRDsFrom(t, crds)
	start := func(t *testing.T, more string) (definedLab, console, func() bool) {
		l := newDefinedLab(t, sandbox)
		l.defineRelease(more)
		l.fetches()
		l.applies()
		l.installs()
		c := l.open("shop")
		l.hotfix(c, "apps/shop.yaml", "spec.values.replicas")
		return l, c, func() bool {
			l.answer(gitRepository, l.fetches)
			l.answer(kustomization, l.applies)
			l.answer(helmIndex, func() {})
			if l.value(release, "spec", "suspend") != "true" {
				l.wantValue("3", release, "spec", "values", "replicas")
			}
			return l.running()
		}
	}
	t.Run("and resuming is safe once Flux has delivered them", func(t *testing.T) {
		l, c, playsFlux := start(t, releaseValues)
		l.fetches()
		l.applies()
		c.WaitIn("Diff", "resuming is safe")
		l.resume(c, "p", "Resume shop", playsFlux)
	})
	t.Run("and a resume has them delivered, although the pause keeps the parent away", func(t *testing.T) {
		l, c, playsFlux := start(t, "suspend: false\n  "+releaseValues)
		l.wantValue("disabled", release, "metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile")
		l.resume(c, "p", "newer definition", playsFlux)
	})
	t.Run("or in a ConfigMap, whose other readers are named", func(t *testing.T) {
		const from = "valuesFrom: [{kind: ConfigMap, name: values}]"
		l := newDefinedLab(t, sandbox)
		values := configMap("values", "values.yaml: |\n    replicas: 2 # enough")
		l.repo.Write("apps/values.yaml", values)
		l.defineRelease(from)
		l.Apply(t, "kustomize-controller", l.namespace, strings.Replace(values, "name: values", "name: values\n  "+l.fluxLabels(), 1))
		l.Apply(t, "installer", l.namespace, strings.Replace(l.repo.Read("apps/shop.yaml"), "name: shop", "name: blog", 1))
		l.fetches()
		l.applies()
		l.installs()
		l.hotfix(l.open("shop"), "apps/values.yaml", "1 other app: blog")
	})
}

// ignoreInGit scales web by hand under a pause, and merges the rule that key i writes for that field.
func (l definedLab) ignoreInGit(c console, file string, shows ...string) {
	l.t.Helper()
	c.WaitGone("enter apply")
	l.Patch(l.t, "kubectl-edit", l.namespace, "deployment/web", "spec: {replicas: 4}")
	c.WaitIn("Diff", "spec.replicas")
	c.Click("spec.replicas")
	c.Wait("i ignore", "[2] Diff")
	c.Press("i")
	c.choose("by a rule in Git")
	c.Wait(append(shows, "/spec/replicas")...)
	c.choose("push the branch")
	c.Wait("pushed to")
	c.accept()
	l.merge(file)
}

func (l definedLab) pause(c console) {
	l.t.Helper()
	c.WaitGone("In context")
	c.Press("p")
	c.Wait("Reason")
	c.Type("ignoring\r\r")
	c.accept()
}

func TestARuleIsWrittenIntoTheParent(t *testing.T) {
	l := newDefinedLab(t, testenv.Shared(t))
	l.repo.Write("root/shop.yaml", strings.Replace(l.application("shop", l.namespace, inlineValues), "selfHeal: true", "", 1))
	l.repo.Commit("Open the shop")
	l.setup.options.Engine.Bare.Auto = true
	c := l.open(l.url + "//root")
	l.waitForValue(c, "2", "deployment/web", "spec", "replicas")
	c.WaitRow("Applications", "shop", "Synced")
	c.pick("shop")
	l.ignoreInGit(c, "root/shop.yaml", "ignoreDifferences")
	c.WaitRow("Applications", "shop", "Synced")
	l.wantValue("4", "deployment/web", "spec", "replicas")
}

func TestRealFluxDeliversAKeptHotfix(t *testing.T) {
	source, kustomize, helm := testenv.Program(t, "FLUX_SOURCE_BIN"), testenv.Program(t, "FLUX_KUSTOMIZE_BIN"), testenv.Program(t, "FLUX_HELM_BIN")
	sandbox := testenv.Fresh(t)
	sandbox.InstallCRDs(t, "flux")
	sandbox.StartFluxWithSources(t, source, kustomize, helm)
	upgraded := func(l definedLab) func() bool {
		return func() bool {
			return l.running() && strings.Contains(l.value(release, "status", "conditions"), "succeeded for release "+l.namespace+"/shop.v2 ")
		}
	}
	poll := func(l definedLab) {
		l.Patch(l.t, "flux", l.namespace, gitRepository, fmt.Sprintf("metadata: {annotations: {reconcile.fluxcd.io/requestedAt: %q}}", time.Now().Format(time.RFC3339Nano)))
	}
	start := func(t *testing.T, more string, files map[string]string) (definedLab, console) {
		l := newDefinedLab(t, sandbox)
		for name, content := range files {
			l.repo.Write(name, content)
		}
		l.defineRelease(more)
		testenv.Eventually(t, "the first release", func() bool { return strings.Contains(l.value(release, "status", "conditions"), "InstallSucceeded") })
		return l, l.open("shop")
	}
	t.Run("in spec.values, and then a rule", func(t *testing.T) {
		l, c := start(t, releaseValues, nil)
		l.hotfix(c, "apps/shop.yaml")
		poll(l)
		c.WaitIn("Diff", "resuming is safe")
		l.resume(c, "p", "Resume shop", upgraded(l))
		l.pause(c)
		l.ignoreInGit(c, "apps/shop.yaml", "driftDetection")
		poll(l)
		c.WaitIn("Diff", "resuming is safe")
	})
	t.Run("although the pause keeps the parent away", func(t *testing.T) {
		l, c := start(t, "suspend: false\n  "+releaseValues, nil)
		l.hotfix(c, "apps/shop.yaml")
		l.resume(c, "p", "newer definition", upgraded(l))
	})
	t.Run("in the file of a generated ConfigMap", func(t *testing.T) {
		l, c := start(t, "valuesFrom: [{kind: ConfigMap, name: values}]", map[string]string{
			"apps/kustomization.yaml": "resources: [shop.yaml]\nconfigMapGenerator: [{name: values, files: [values.yaml]}]\nconfigurations: [names.yaml]\n",
			"apps/names.yaml":         "nameReference: [{kind: ConfigMap, version: v1, fieldSpecs: [{path: spec/valuesFrom/name, kind: HelmRelease}]}]\n",
			"apps/values.yaml":        "replicas: 2 # enough\n",
		})
		l.hotfix(c, "apps/values.yaml", "the name of ConfigMap")
		l.resume(c, "p", "newer definition", upgraded(l))
	})
}

func TestRealArgoCDDeliversAKeptHotfix(t *testing.T) {
	program := testenv.Program(t, "ARGOCD_BIN")
	sandbox := testenv.Fresh(t)
	sandbox.StartArgoCD(t, program, "")
	// start has a root app apply what files gives for the app's name, and returns a test of whether that app runs again.
	start := func(t *testing.T, files func(l definedLab, name string) map[string]string) (definedLab, console, func() bool) {
		l := newDefinedLab(t, sandbox)
		name := "shop-" + l.namespace[strings.LastIndex(l.namespace, "-")+1:]
		for file, content := range files(l, name) {
			l.repo.Write(file, content)
		}
		l.repo.Commit("Open the shop")
		l.Apply(t, "installer", testenv.ArgoNamespace, l.application("root-"+l.namespace, testenv.ArgoNamespace, "path: root"))
		testenv.Eventually(t, "the first sync", func() bool { return l.Get(t, l.namespace, "deployment/web") != nil })
		argo := *l.lab
		argo.namespace = testenv.ArgoNamespace
		return l, l.open(testenv.ArgoNamespace + "/" + name), func() bool {
			ref := "applications.argoproj.io/" + name
			return argo.value(ref, "spec", "syncPolicy", "automated") == "map[selfHeal:true]" && argo.value(ref, "status", "sync", "status") == "Synced" &&
				argo.value(ref, "status", "sync", "revision") == l.repo.Git("rev-parse", "HEAD")
		}
	}
	plain := func(l definedLab, name string) map[string]string {
		return map[string]string{"root/shop.yaml": l.application(name, l.namespace, inlineValues)}
	}
	poll := func(l definedLab) {
		l.Patch(l.t, "argocd", testenv.ArgoNamespace, "applications.argoproj.io/root-"+l.namespace, "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
	}
	t.Run("in a child's values, and then a rule", func(t *testing.T) {
		l, c, running := start(t, plain)
		l.hotfix(c, "root/shop.yaml")
		poll(l)
		c.WaitIn("Diff", "resuming is safe")
		l.resume(c, "p", "Resume shop", running)
		l.pause(c)
		l.ignoreInGit(c, "root/shop.yaml", "RespectIgnoreDifferences")
		poll(l)
		c.WaitRow("Applications", "shop", "Synced")
	})
	t.Run("in a parent chart's values, before the parent has polled", func(t *testing.T) {
		l, c, running := start(t, func(l definedLab, name string) map[string]string {
			return map[string]string{
				"root/Chart.yaml": "{apiVersion: v2, name: apps, version: 1.0.0}", "root/values.yaml": "shop:\n  replicas: 2 # enough\n",
				"root/templates/shop.yaml": l.application(name, l.namespace, "path: chart\n    helm:\n      values: |\n        {{- toYaml .Values.shop | nindent 8 }}"),
			}
		})
		l.hotfix(c, "root/values.yaml")
		l.resume(c, "p", "newer definition", running)
	})
	t.Run("in the element of an ApplicationSet", func(t *testing.T) {
		l, c, running := start(t, func(l definedLab, name string) map[string]string {
			_, template, _ := strings.Cut(l.application(name, l.namespace, "path: chart\n    helm: {values: 'replicas: {{.count}}'}"), "kind: Application\n")
			return map[string]string{"root/set.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: " + name + "}\nspec:\n  goTemplate: true\n" +
				"  generators:\n    - list:\n        elements:\n          - count: 2 # enough\n  template:\n    " + strings.ReplaceAll(strings.TrimSpace(template), "\n", "\n    ") + "\n"}
		})
		l.hotfix(c, "root/set.yaml")
		l.resume(c, "p", "newer definition", running)
	})
}
