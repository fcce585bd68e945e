package flux

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/sources"
)

const ownLabels = kustomizeGroup + "/name: shop, " + kustomizeGroup + "/namespace: prod"

func web(t *testing.T, metadata string) *cluster.Object {
	t.Helper()
	return kubetest.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: prod, "+metadata+"}}")
}

// told is an annotation for kustomize-controller.
func told(entry string) string { return "annotations: {" + kustomizeGroup + "/" + entry + "}" }

func TestWhichAppTracksAnObject(t *testing.T) {
	const labelled, owned = "labels: {" + ownLabels + "}", ", ownerReferences: [{kind: Service}]"
	for metadata, want := range map[string]bool{
		labelled: true,
		"labels: {" + kustomizeGroup + "/name: shop}": false,
		labelled + owned: false,
		labelled + owned + ", managedFields: [{manager: kustomize-controller}]": true,
	} {
		live := web(t, metadata)
		if owner, marked := Kustomizations().TrackedBy(live.Key, foreign.MetadataOf(live)); marked != want || (marked && owner != fixture{}.object(t).Key) {
			t.Errorf("%s: got %s, %t", metadata, owner, marked)
		}
		if owner, marked := Releases().TrackedBy(live.Key, foreign.MetadataOf(live)); marked {
			t.Errorf("%s: taken for an object of %s", metadata, owner)
		}
	}
}

func TestCommonMetadataOverwritesAllButTheTrackingLabels(t *testing.T) {
	manifest := kubetest.Content(t, "metadata: {labels: {team: old, tier: web}}")
	fixture{spec: "commonMetadata: {labels: {team: new, " + kustomizeGroup + "/name: other}, annotations: {note: a}}"}.read(t).Prepare(cluster.Key{}, manifest, nil)
	kubetest.WantYAML(t, manifest, "metadata: {labels: {team: new, tier: web, "+ownLabels+"}, annotations: {note: a}}")
}

func TestSubstitution(t *testing.T) {
	const variables = `postBuild: {substitute: {v: text, count: '3', lines: "a\nb", broken: 'hunter2: ['}}`
	for name, c := range map[string]struct{ spec, metadata, value, want, refusal string }{
		"a variable":               {variables, "", "${v}", "text", ""},
		"a number":                 {variables, "", "${count}", "3", ""},
		"a default":                {variables, "", "${unset:=d}", "d", ""},
		"line breaks are dropped":  {variables, "", "${lines}", "ab", ""},
		"no braces":                {variables, "", "$v", "$v", ""},
		"an escape":                {variables, "", "$${v}", "'${v}'", ""},
		"an app without variables": {"", "", "${v}", "'${v}'", ""},
		"an object that opts out":  {variables, told("substitute: disabled"), "${v}", "'${v}'", ""},
		"a malformed expression":   {variables, "", "${v", "", "a.yaml:3: substituting in Deployment/web"},
		"a value that breaks YAML": {variables, "", "${broken}", "", "a.yaml:3: Deployment/web is no manifest"},
	} {
		t.Run(name, func(t *testing.T) {
			content := web(t, c.metadata).Content()
			content["value"] = c.value
			rendered := &sources.Object{Kind: "Deployment", Name: "web", File: "a.yaml", Line: 3, JSON: []byte(kubetest.JSON(t, content))}
			finished, _, err := fixture{spec: c.spec}.read(t).Finish([]*sources.Object{rendered})
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got %v, want %q without the value", err, c.refusal)
				}
				return
			}
			kubetest.Must(t, err)
			kubetest.WantYAML(t, finished[0].Value()["value"], c.want)
			if rendered.Value()["value"] != c.value {
				t.Error("the rendered object, which others share, was changed")
			}
		})
	}
}

func TestWhatAnObjectTellsKustomizeController(t *testing.T) {
	type effect struct{ untouched, keepsKubectlFields bool }
	for name, c := range map[string]struct {
		manifest string
		live     *cluster.Object
		want     effect
	}{
		"nothing":                            {"", web(t, ""), effect{}},
		"Merge in the source":                {told("ssa: Merge"), nil, effect{keepsKubectlFields: true}},
		"merge on the live object":           {"", web(t, told("ssa: merge")), effect{keepsKubectlFields: true}},
		"Ignore":                             {told("ssa: Ignore"), nil, effect{untouched: true}},
		"reconcile disabled on the live one": {"", web(t, told("reconcile: disabled")), effect{untouched: true}},
		"or by a label":                      {"labels: {" + kustomizeGroup + "/reconcile: disabled}", nil, effect{untouched: true}},
		"IfNotPresent while it is absent":    {told("ssa: IfNotPresent"), nil, effect{}},
		"IfNotPresent once it exists":        {told("ssa: IfNotPresent"), web(t, ""), effect{untouched: true}},
	} {
		app, manifest := fixture{}.read(t), web(t, c.manifest)
		got := effect{app.Caveats(manifest.Content(), c.live).Untouched != "", !app.Prepare(manifest.Key, manifest.Content(), c.live).StripsKubectl}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhichDroppedObjectsFluxPrunes(t *testing.T) {
	const own = "labels: {" + ownLabels + "}, "
	prunes := fixture{spec: "prune: true"}
	for name, c := range map[string]struct {
		fixture
		live           string
		stranger, keep bool
	}{
		"its own":                       {prunes, own, false, false},
		"not without spec.prune":        {fixture{}, own, false, true},
		"not with prune disabled":       {prunes, own + told("prune: disabled"), false, true},
		"not with reconcile disabled":   {prunes, own + told("reconcile: disabled"), false, true},
		"not with ssa Ignore":           {prunes, own + told("ssa: Ignore"), false, true},
		"not one that another app took": {prunes, strings.Replace(own, "shop", "bank", 1), true, false},
		"none is claimed for a release": {fixture{helm: true}, own, true, false},
	} {
		if got := c.read(t).Removal(web(t, c.live)); got.Untracked != c.stranger || got.Keep != c.keep || (got.Note != "") != c.keep {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestIgnoreRules(t *testing.T) {
	for name, c := range map[string]struct {
		rule string
		// own is the rule in Argo CD's format. selected says that it has none, and applies to the Deployment.
		own             string
		selected, whole bool
		noDiff          string
	}{
		"no target means every object": {rule: "paths: [/a]", own: "[{group: '*', kind: '*', jsonPointers: [/a]}]"},
		"plain names":                  {rule: "paths: [/a], target: {kind: Deployment, name: web}", own: "[{group: '*', kind: Deployment, name: web, jsonPointers: [/a]}]"},
		"the core group":               {rule: "paths: [/a], target: {group: ^$, kind: Service}", own: "[{kind: Service, jsonPointers: [/a]}]"},
		"a path without its slash":     {rule: "paths: [b, /a]", own: "[{group: '*', kind: '*', jsonPointers: [/a]}]"},
		"a pattern":                    {rule: "paths: [/a], target: {kind: 'Job|Deploy.*'}", selected: true},
		"it must match the whole name": {rule: "paths: [/a], target: {name: 'w|b'}"},
		"a version":                    {rule: "paths: [/a], target: {version: v1}", selected: true},
		"another version":              {rule: "paths: [/a], target: {version: v2}"},
		"a label selector":             {rule: "paths: [/a], target: {labelSelector: 'tier in (web)'}", selected: true},
		"an annotation that it lacks":  {rule: "paths: [/a], target: {annotationSelector: tier=web}"},
		"the whole object":             {rule: "paths: [''], target: {name: web}", whole: true},
		"the whole of another":         {rule: "paths: [''], target: {name: api}"},
		"a malformed pattern":          {rule: "paths: [/a], target: {name: '('}", noDiff: "diff/render"},
		"a malformed selector":         {rule: "paths: [/a], target: {labelSelector: 'a in'}", noDiff: "diff/render"},
	} {
		t.Run(name, func(t *testing.T) {
			live := web(t, "labels: {tier: web}")
			kustomization := fixture{spec: "ignore: [{" + c.rule + "}]"}.read(t)
			release := released("driftDetection: {ignore: [{"+c.rule+"}]}").read(t, storedRelease{}.secret(t))
			for _, app := range []*foreign.App{kustomization, release} {
				kubetest.WantYAML(t, app.Own, c.own)
				if selected := len(app.Rules(live.Key, live.Content())) > 0; selected != c.selected || whyNoDiff(app) != c.noDiff {
					t.Errorf("%s: selected %t, no diff because of %q", app.Key, selected, whyNoDiff(app))
				}
				if whole := app.Caveats(live.Content(), live).Untouched != ""; whole != c.whole {
					t.Errorf("%s: ignored whole: %t", app.Key, whole)
				}
			}
		})
	}
}

func TestAnObjectCanSwitchDriftDetectionOff(t *testing.T) {
	live := web(t, "annotations: {"+helmGroup+"/driftDetection: disabled}")
	if caveats := released("").read(t, storedRelease{}.secret(t)).Caveats(live.Content(), live); !strings.Contains(caveats.Untouched, "only an upgrade") {
		t.Errorf("got %+v", caveats)
	}
	if caveats := released("values: {a: b}").read(t, storedRelease{}.secret(t)).Caveats(live.Content(), live); caveats.Untouched != "" {
		t.Errorf("a pending upgrade is said to leave it: %+v", caveats)
	}
}
