package argocd

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	webID       = trackingAnnotation + ": 'shop:apps/Deployment:prod/web'"
	annotated   = "annotations: {" + webID + "}"
	labelled    = "labels: {" + instanceLabel + ": shop}"
	writtenByUs = ", managedFields: [{manager: argocd-controller}]"
)

func web(t *testing.T, metadata string) *cluster.Object {
	t.Helper()
	return kubetest.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: prod, "+metadata+"}}")
}

func trackingID(id string) string { return "annotations: {" + trackingAnnotation + ": '" + id + "'}" }

func TestWhichAppTracksAnObject(t *testing.T) {
	for name, c := range map[string]struct {
		object *cluster.Object
		want   string
	}{
		"a tracking id":                        {web(t, annotated), "Application/shop"},
		"of an app in another namespace":       {web(t, trackingID("team_shop:apps/Deployment:prod/web")), "Application/team/shop"},
		"one copied from another name":         {web(t, trackingID("shop:apps/Deployment:prod/api")), ""},
		"one copied from another namespace":    {web(t, trackingID("shop:apps/Deployment:test/web")), ""},
		"one copied from another kind":         {web(t, trackingID("shop:/Service:prod/web")), ""},
		"a malformed one":                      {web(t, trackingID("shop")), ""},
		"a label, where Argo CD has written":   {web(t, labelled+writtenByUs), "Application/shop"},
		"a label that a chart may have set":    {web(t, labelled), ""},
		"the label of Argo CD's own chart":     {web(t, "labels: {argocd.argoproj.io/instance: shop, "+instanceLabel+": release}"+writtenByUs), "Application/shop"},
		"a copied id is not saved by a label":  {web(t, trackingID("shop:/Service:prod/web")+", "+labelled+writtenByUs), ""},
		"a cluster-scoped object with a colon": {kubetest.Object(t, "{apiVersion: rbac/v1, kind: ClusterRole, metadata: {name: 'a:b', "+trackingID("shop:rbac/ClusterRole:prod/a:b")+"}}"), "Application/shop"},
	} {
		got := ""
		if owner, marked := (Driver{}).TrackedBy(c.object.Key, foreign.MetadataOf(c.object)); marked {
			got = owner.String()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSetOf(t *testing.T) {
	for apiVersion, want := range map[string]bool{"argoproj.io/v1alpha1": true, "example.com/v1": false} {
		app := resource{metadata: "ownerReferences: [{apiVersion: " + apiVersion + ", kind: ApplicationSet, name: shops}]"}.object(t)
		if set, found := SetOf(app.Key, foreign.MetadataOf(app)); found != want || (found && set.String() != "ApplicationSet/argocd/shops") {
			t.Errorf("%s: got %s, %t", apiVersion, set, found)
		}
	}
}

func TestTheTrackingMetadataThatArgoCDAdds(t *testing.T) {
	const method = "application.resourceTrackingMethod: "
	deployment := web(t, "").Key
	for name, c := range map[string]struct {
		settings, status string
		key              cluster.Key
		live             *cluster.Object
		want             string
	}{
		"an annotation by default": {key: deployment, want: annotated},
		"a label":                  {settings: method + "label", key: deployment, want: labelled},
		"both":                     {settings: method + "annotation+label", key: deployment, want: annotated + ", " + labelled},
		"a label of another name":  {settings: method + "label, application.instanceLabelKey: app", key: deployment, want: "labels: {app: shop}"},
		"the installation's id":    {settings: "installationID: eu", key: deployment, want: "annotations: {" + webID + ", argocd.argoproj.io/installation-id: eu}"},
		"without a setting, the live object's label": {key: deployment, live: web(t, labelled), want: labelled},
		"a setting wins over the live object":        {settings: method + "annotation", key: deployment, live: web(t, labelled), want: annotated},
		"a label that Argo CD did not apply is not its": {
			key: deployment, live: web(t, labelled+", annotations: {"+webID+", kubectl.kubernetes.io/last-applied-configuration: '{}'}"), want: annotated,
		},
		"an app outside Argo CD's namespace":           {status: "controllerNamespace: gitops", key: deployment, want: trackingID("argocd_shop:apps/Deployment:prod/web")},
		"a cluster-scoped object gets the destination": {key: cluster.Key{Kind: "Namespace", Name: "a"}, want: trackingID("shop:/Namespace:prod/a")},
		"a CRD gets none":                              {key: cluster.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := kubetest.Content(t, "metadata: {}")
			resource{status: c.status}.read(t, argocdCM(c.settings)).Prepare(c.key, manifest, c.live)
			kubetest.WantYAML(t, manifest, "metadata: {"+c.want+"}")
		})
	}
}

func TestAnObjectsSyncOptionsWinOverTheApps(t *testing.T) {
	type effect struct{ serverSide, replaces, overwritesIgnored, neverPruned bool }
	for _, c := range []struct {
		app, object string
		want        effect
	}{
		{"", "", effect{overwritesIgnored: true}},
		{"RespectIgnoreDifferences=true, ServerSideApply=true, Prune=false", "", effect{serverSide: true, neverPruned: true}},
		{"ServerSideApply=true, Prune=false", "ServerSideApply=false, Prune=confirm", effect{overwritesIgnored: true}},
		{"", "Replace=true, Prune=false, RespectIgnoreDifferences=true", effect{replaces: true, overwritesIgnored: true, neverPruned: true}},
	} {
		app := resource{spec: "ignoreDifferences: [{kind: Service, jsonPointers: [/a]}], syncPolicy: {syncOptions: [" + c.app + "]}"}.read(t)
		live := web(t, "annotations: {argocd.argoproj.io/sync-options: '"+c.object+"'}")
		caveats, removal := app.Caveats(live.Content(), live), app.Removal(live)
		got := effect{!app.Prepare(live.Key, live.Content(), live).ClientSide, caveats.Added != "", caveats.Ignored != "", removal.Keep}
		if got != c.want || hasWarning(app, "only hide differences") != c.want.overwritesIgnored || strings.Contains(removal.Note, "confirm") != strings.Contains(c.object, "confirm") {
			t.Errorf("%q and %q: got %+v with %q and %q, want %+v", c.app, c.object, got, app.Warnings, removal.Note, c.want)
		}
	}
}

func TestWhichDroppedObjectsArgoCDPrunes(t *testing.T) {
	for name, c := range map[string]struct {
		metadata string
		want     foreign.Removal
	}{
		"one with its tracking id":           {annotated, foreign.Removal{}},
		"one with its label":                 {labelled, foreign.Removal{}},
		"not one without either":             {"", foreign.Removal{Untracked: true}},
		"not one with a copied id":           {trackingID("shop:apps/Deployment:prod/api"), foreign.Removal{Untracked: true}},
		"not another app's, despite a label": {trackingID("bank:apps/Deployment:prod/web") + ", " + labelled, foreign.Removal{Untracked: true}},
		"an extraneous one too":              {"annotations: {" + webID + ", argocd.argoproj.io/compare-options: IgnoreExtraneous}", foreign.Removal{Extraneous: true}},
	} {
		if got := (resource{}).read(t).Removal(web(t, c.metadata)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
