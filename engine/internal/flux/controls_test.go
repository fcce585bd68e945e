package flux

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

var now = time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)

// requesting is the patch that sets these annotations of reconcile.fluxcd.io to now.
func requesting(names string) string {
	var entries string
	for name := range strings.FieldsSeq(names) {
		entries += "reconcile.fluxcd.io/" + name + ": " + at2 + ", "
	}
	return "metadata: {annotations: {" + entries + "}}"
}

func TestSync(t *testing.T) {
	drifted, failed := foreign.SyncRequest{Drifted: true}, readyIs("False", "UpgradeFailed")
	stored := []string{storedRelease{}.secret(t)}
	for name, c := range map[string]struct {
		fixture
		request       foreign.SyncRequest
		want, refusal string
	}{
		"a Kustomization is only asked":        {fixture{status: failed}, drifted, "requestedAt", ""},
		"so is a release without drift":        {fixture{helm: true}, foreign.SyncRequest{}, "requestedAt", ""},
		"and one that corrects drift":          {fixture{helm: true, spec: "driftDetection: {mode: enabled}"}, drifted, "requestedAt", ""},
		"other drift takes a forced upgrade":   {released(""), drifted, "requestedAt forceAt", ""},
		"a pending upgrade needs no force":     {released("values: {a: b}"), drifted, "requestedAt", ""},
		"a failed release gets new retries":    {fixture{helm: true, status: failed}, foreign.SyncRequest{}, "requestedAt resetAt", ""},
		"pruning, where the app prunes anyway": {fixture{spec: "prune: true"}, foreign.SyncRequest{Prune: true}, "requestedAt", ""},
		"pruning for one sync":                 {fixture{}, foreign.SyncRequest{Prune: true}, "", "cannot prune"},
		"a rollback":                           {fixture{}, foreign.SyncRequest{Rollback: true}, "", "no rollback"},
		"chosen objects":                       {fixture{}, foreign.SyncRequest{Objects: []cluster.Key{{}}}, "", "chosen objects"},
		"a suspended app":                      {fixture{spec: "suspend: true"}, foreign.SyncRequest{}, "", "paused"},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Now = now
			patch, err := c.driver().Sync(c.read(t, stored...), nil, c.request)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v and %v, want %q", patch, err, c.refusal)
				}
				return
			}
			kubetest.Must(t, err)
			kubetest.WantYAML(t, patch, requesting(c.want))
			// Whatever the diff does not show needs a caveat, and a new try needs a yes.
			if caveat, question := c.driver().Syncing(c.read(t, stored...), c.request); (caveat != "") != (c.want != "requestedAt") || (question != "") != strings.Contains(c.want, "resetAt") {
				t.Errorf("the caveat is %q and the question %q", caveat, question)
			}
		})
	}
}

func TestARefreshAsksTheSource(t *testing.T) {
	for want, f := range map[string]fixture{
		"GitRepository/prod/repo":   {},
		"OCIRepository/prod/chart":  {helm: true, spec: "chartRef: {kind: OCIRepository, name: chart}"},
		"HelmRepository/flux/index": {helm: true, spec: "chart: {spec: {sourceRef: {kind: HelmRepository, name: index, namespace: flux}}}"},
	} {
		patches := f.driver().Refresh(f.read(t), false, now)
		if len(patches) != 1 || patches[0].Object.String() != want {
			t.Fatalf("got %+v, want a patch of %s", patches, want)
		}
		kubetest.WantYAML(t, patches[0].Body, requesting("requestedAt"))
	}
}

func TestAChartFromAnOCIRepositoryIsRefreshedThroughItsHelmChart(t *testing.T) {
	f := fixture{helm: true, spec: "chart: {spec: {sourceRef: {kind: HelmRepository, name: repo}}}"}
	if got := f.driver().Refresh(f.read(t, sourceOf("HelmRepository", "type: oci", "")), false, now)[0].Object.String(); got != "HelmChart/prod/prod-shop" {
		t.Errorf("got %s", got)
	}
}

func TestARuleIsFoundHoweverItIsStored(t *testing.T) {
	rule := ignore.Rule{Kind: "Service", Pointers: []string{"/a", "/b"}}
	for stored, want := range map[string]bool{
		"{paths: [/b, /a], target: {group: ^$, kind: Service}}":      true,
		"{paths: [/a, /b], target: {kind: Service}}":                 true,
		"{paths: [/a, /b], target: {group: serving, kind: Service}}": false,
		"{paths: [/a, /b], target: {kind: Service, version: v1}}":    false,
	} {
		content := fixture{spec: "ignore: [{paths: [/c], target: {name: 'a.*'}}, " + stored + "]"}.object(t).Content()
		edit, found := Kustomizations().Unignore(content, rule)
		if found != want {
			t.Errorf("%s: found %t", stored, found)
		} else if found {
			kubetest.WantYAML(t, edit.Value, stored)
		}
	}
}

func TestEdits(t *testing.T) {
	must := func(edits []foreign.Edit, err error) []foreign.Edit {
		kubetest.Must(t, err)
		return edits
	}
	parent, suspend := cluster.Key{Kind: "Parent", Name: "root"}, []string{"/spec/suspend"}
	plain, declared := fixture{}.object(t), fixture{spec: "suspend: false"}.object(t)
	for name, c := range map[string]struct {
		edits []foreign.Edit
		want  string
	}{
		"a pause":       {Kustomizations().Pause(nil), "App/shop: set /spec/suspend to true"},
		"a resume":      {Releases().Resume(), "App/shop: remove /spec/suspend"},
		"self-heal off": {must(Releases().SelfHeal(nil, false)), `App/shop: set /spec/driftDetection/mode to "warn"`},
		"self-heal on":  {must(Releases().SelfHeal(nil, true)), `App/shop: set /spec/driftDetection/mode to "enabled"`},
		"a parent Kustomization leaves a new field alone": {Kustomizations().Exempt(parent, plain, suspend), ""},
		"it may declare one that exists": {
			Kustomizations().Exempt(parent, declared, suspend), `Kustomization/prod/shop: set /metadata/annotations/kustomize.toolkit.fluxcd.io~1reconcile to "disabled"`,
		},
		"a parent release gets a rule": {
			Releases().Exempt(parent, plain, suspend),
			`Parent/root: add {"paths":["/spec/suspend"],"target":{"kind":"Kustomization","name":"shop","namespace":"prod"}} to /spec/driftDetection/ignore`,
		},
	} {
		var got []string
		for _, edit := range c.edits {
			got = append(got, edit.Describe(cluster.Key{Kind: "App", Name: "shop"}, false))
		}
		if _, err := foreign.DecodeHold(foreign.Hold{Edits: c.edits}.Encode()); err != nil || strings.Join(got, "\n") != c.want {
			t.Errorf("%s: got %q, want %q; undoing it: %v", name, got, c.want, err)
		}
	}
}

func TestAnAddedIgnoreRuleIsReadBack(t *testing.T) {
	for _, f := range []fixture{{}, {helm: true}} {
		for _, rule := range []ignore.Rule{
			{Group: "*", Kind: "*", Pointers: []string{"/a"}},
			{Kind: "Service", Pointers: []string{"/a"}},
			{Group: "apps", Kind: "Deployment", Namespace: "prod", Name: "web", Pointers: []string{"/a"}},
		} {
			edit, err := f.driver().Ignore(rule)
			kubetest.Must(t, err)
			content := f.object(t).Content()
			edit.Apply(content)
			if own := f.driver().Read(kubetest.ObjectOf(t, content), kubetest.Lookup(t)).Own; len(own) != 1 || !own[0].Equal(rule) {
				t.Errorf("%s came back as %v", rule.Summary(), own)
			}
		}
	}
}

func TestWhatFluxCannotDoIsRefused(t *testing.T) {
	flux, refusals := Kustomizations(), map[string]error{}
	_, refusals["a cancel"] = flux.Terminate(nil)
	_, refusals["a Kustomization's self-heal"] = flux.SelfHeal(nil, false)
	_, refusals["a jq expression"] = flux.Ignore(ignore.Rule{Kind: "Job", JQ: []string{".a"}})
	_, refusals["a manager"] = flux.Ignore(ignore.Rule{Kind: "Job", Managers: []string{"a"}})
	_, refusals["a glob"] = flux.Ignore(ignore.Rule{Kind: "J*", Pointers: []string{"/a"}})
	for name, err := range refusals {
		if err == nil {
			t.Errorf("%s is not refused", name)
		}
	}
}
