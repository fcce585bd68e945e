package argocd

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestWhatCostsAnAppItsDiff(t *testing.T) {
	const repo = "repoURL: 'https://git.example.com/shop'"
	for name, c := range map[string]struct {
		resource
		noDiff, warning string
	}{
		"an unknown key":              {resource{spec: "source: {" + repo + ", channel: beta}"}, "the key channel", ""},
		"an unknown key of a tool":    {resource{spec: "sources: [{" + repo + "}, {" + repo + ", helm: {postRender: a}}]"}, "the key helm.postRender", ""},
		"not one in an unused source": {resource{spec: "source: {channel: beta}, sources: [{" + repo + "}]"}, "", ""},
		"not any key in Helm values":  {resource{spec: "source: {" + repo + ", helm: {valuesObject: {channel: beta}}}"}, "", ""},
		"a named plugin":              {resource{spec: "source: {" + repo + ", plugin: {env: [{name: A, value: b}]}}"}, "plugin", ""},
		"a discovered plugin":         {resource{status: "sourceType: Plugin"}, "plugin", ""},
		"one among several sources":   {resource{status: "sourceTypes: [Helm, Plugin]"}, "plugin", ""},
		"a pointer without its slash": {resource{spec: "ignoreDifferences: [{kind: Job, jsonPointers: [spec]}]"}, "", "a pointer starts with /"},
		"an option with a bad value":  {resource{spec: "syncPolicy: {syncOptions: [Prune=maybe, Replace=confirm, PrunePropagationPolicy=true]}"}, "", "Prune=maybe"},
		"a bad retry":                 {resource{spec: "syncPolicy: {retry: {backoff: {duration: soon, factor: 0}}}"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			app := c.read(t)
			missing := app.RenderInputs.Missing
			if (missing != nil) != (c.noDiff != "") || (missing != nil && !strings.Contains(missing.Message, c.noDiff)) || hasWarning(app, c.warning) != (c.warning != "") {
				t.Errorf("no diff because of %v, with the warnings %q", missing, app.Warnings)
			}
		})
	}
	options := resource{spec: oneSource + ", syncPolicy: {syncOptions: [Prune=maybe, CreateNamespace=true, SkipDryRunOnMissingResource=true]}"}.read(t).Definition.Options
	kubetest.WantYAML(t, options, "{createNamespace: true, skipDryRunOnMissingResource: true}")
}

func TestSkipReconcileIsAnyBoolean(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "True": true, "1": true, "t": true, "false": false, "yes": false, "": false} {
		if got := (resource{metadata: "annotations: {" + prefix + "skip-reconcile: '" + value + "'}"}).read(t); got.Suspended != want || got.Refresh.Suspended != want {
			t.Errorf("%q: got %t", value, got.Suspended)
		}
	}
}

func TestParseDuration(t *testing.T) {
	const invalid = -1
	for written, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1d": 24 * time.Hour, "0": 0, "0d": 0, "65535d": longestDuration,
		"": invalid, "d": invalid, "1.5d": invalid, "-1d": invalid, "-1s": invalid, "1d2h": invalid,
	} {
		if got, ok := parseDuration(written); ok != (want != invalid) || (ok && got != want) {
			t.Errorf("%q: got %s, %t", written, got, ok)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("1d", "60s", "jsonPointers: [/a, b]")
	f.Add("2562047h", "65535d", "jqPathExpressions: ['(']")
	f.Fuzz(func(t *testing.T, interval, jitter, rule string) {
		config := kubetest.ObjectOf(t, map[string]any{"data": map[string]any{
			"timeout.reconciliation": interval, "timeout.reconciliation.jitter": jitter, "resource.customizations.ignoreDifferences.all": rule,
		}})
		s := readSettings("argocd", func(cluster.Key) (*cluster.Object, error) { return config, nil })
		if _, err := ignore.CompileAll(s.rules); err != nil || s.interval < 0 || 2*s.interval < 0 {
			t.Errorf("the interval is %s, and the rules give %v", s.interval, err)
		}
	})
}

func TestTheControllersPods(t *testing.T) {
	const label = "app.kubernetes.io/name"
	owned := "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: team, ownerReferences: [{kind: ArgoCD, name: cd}]}}"
	for home, want := range map[string]string{
		"argocd":           label + "=argocd-application-controller",
		"openshift-gitops": label + " in (argocd-application-controller,openshift-gitops-application-controller)",
		"team":             label + " in (argocd-application-controller,cd-application-controller)",
	} {
		if got := (resource{status: "controllerNamespace: " + home}).read(t, owned).Pods; got.Namespace != home || got.Labels != want {
			t.Errorf("%s: got %+v", home, got)
		}
	}
}

func TestAnAppOutsideArgoCDsNamespace(t *testing.T) {
	const named = "destination: {name: eu}"
	away := resource{spec: named, status: "controllerNamespace: gitops, resources: [{group: apps, kind: Deployment, namespace: prod, name: web}]"}
	if name := away.read(t).RenderInputs.Name; name != "argocd_shop" || IsAtHome(away.object(t)) || !IsAtHome(resource{}.object(t)) {
		t.Errorf("it renders as %q", name)
	}
	for instance, want := range map[string]bool{"argocd_shop": true, "shop": false} {
		live := string(web(t, trackingID(instance+":apps/Deployment:prod/web")).JSON)
		if got := (Driver{}).InCluster(away.object(t), kubetest.Lookup(t, live)); got != want {
			t.Errorf("an object of %s: got %t", instance, got)
		}
	}
}

func TestAnotherInstallationsObject(t *testing.T) {
	live := web(t, "annotations: {"+webID+", "+installationID+": hub}")
	for data, another := range map[string]bool{"installationID: hub": false, "installationID: eu": true, "": true} {
		lookup := kubetest.Lookup(t, argocdCM(data))
		if got := OfAnotherInstallation(foreign.MetadataOf(live), nil, lookup); got != another || (resource{}).read(t, argocdCM(data)).Removal(live).Untracked != another {
			t.Errorf("%q: got %t", data, got)
		}
	}
	if (resource{}).read(t).Removal(live).Untracked {
		t.Error("without argocd-cm, the app's own object counts as another installation's")
	}
}

func TestTrackingByLabelWithoutASetting(t *testing.T) {
	const replaced = ", managedFields: [{manager: argocd-application-controller}]"
	live := web(t, labelled+replaced)
	if _, tracked := (Driver{}).TrackedBy(live.Key, foreign.MetadataOf(live)); !tracked {
		t.Error("an object that was written under Replace=true is not tracked")
	}
	app := resource{metadata: labelled + replaced}.object(t)
	if owner, tracked := (Driver{}).TrackedBy(app.Key, foreign.MetadataOf(app)); tracked {
		t.Errorf("a write of its status makes an Application an object of %s", owner)
	}
	unlabelled := web(t, `managedFields: [{manager: argocd-controller}],
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata":{"labels":{"app.kubernetes.io/instance":"shop"}}}'}`)
	manifest := kubetest.Content(t, "metadata: {}")
	resource{}.read(t).Prepare(unlabelled.Key, manifest, unlabelled)
	kubetest.WantYAML(t, manifest, "metadata: {"+labelled+"}")
}

func TestASyncPastTheCachedRevisionAlsoRefreshes(t *testing.T) {
	for name, c := range map[string]struct {
		metadata string
		request  foreign.SyncRequest
		want     string
	}{
		"the cached revision":   {"", foreign.SyncRequest{Revision: "a"}, "null"},
		"a newer one":           {"", foreign.SyncRequest{Revision: "b"}, "annotations: {" + prefix + "refresh: normal}"},
		"a hard refresh stays":  {"annotations: {" + prefix + "refresh: hard}", foreign.SyncRequest{Revision: "b"}, "annotations: {" + prefix + "refresh: hard}"},
		"a rollback needs none": {"", foreign.SyncRequest{Revision: "b", Rollback: true}, "null"},
	} {
		t.Run(name, func(t *testing.T) {
			r := resource{metadata: c.metadata, status: "sync: {revision: a}, history: [{revision: b}]"}
			patch, err := Driver{}.Sync(r.read(t), r.object(t).Content(), c.request)
			kubetest.Must(t, err)
			kubetest.WantYAML(t, patch["metadata"], c.want)
		})
	}
}

func TestARuleIsRemovedAsItIsListed(t *testing.T) {
	r := resource{spec: "ignoreDifferences: [{kind: Job, jsonPointers: [bad]}, {group: '', kind: Service, jsonPointers: [/b, bad, /a]}]"}
	content := r.object(t).Content()
	edit, found := Driver{}.Unignore(content, r.read(t).Own[0])
	if !found {
		t.Fatal("it is not found")
	}
	edit.Apply(content)
	kubetest.WantYAML(t, decodeContent(content).Spec.IgnoreDifferences, "[{kind: Job, jsonPointers: [bad]}]")
}

func TestARevisionIsResolvedAsArgoCDDoes(t *testing.T) {
	app := resource{spec: "source: {repoURL: 'https://git.example.com/shop', targetRevision: '1.*', tagPrefix: shop/}"}.read(t)
	if source := app.Definition.Sources[0]; app.RenderInputs.Missing != nil || source.TagPrefix != "shop/" || !source.Fallback.ArgoCD {
		t.Errorf("got %+v, and no diff because of %v", source, app.RenderInputs.Missing)
	}
}
