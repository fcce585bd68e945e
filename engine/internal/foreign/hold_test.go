package foreign

import (
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

// oldArgo plays an Application of Argo CD 2.14, which is paused by removing its policy and drops a false selfHeal.
type oldArgo struct {
	t       *testing.T
	content map[string]any
}

func (a oldArgo) hold(annotation string, edit Edit) {
	edit = edit.Against(a.content)
	edit.Apply(a.content)
	Set(Hold{Edits: []Edit{edit}}.Encode(), "metadata", "annotations", annotation).Apply(a.content)
	if !edit.InEffect(a.content) {
		a.t.Errorf("%s is not in effect in %v", edit.Pointer(), a.content)
	}
}

func (a oldArgo) end(annotation string) {
	hold, err := DecodeHold(get(a.content, []string{"metadata", "annotations", annotation}).(string))
	kubetest.Must(a.t, err)
	if hold.Edits[0].Undo(a.content); hold.Edits[0].Outlasts(a.content) {
		a.t.Errorf("%s is not undone in %v", annotation, a.content)
	}
	Set(nil, "metadata", "annotations", annotation).Apply(a.content)
}

func (a oldArgo) play(step string) {
	policy := []string{"spec", "syncPolicy", "automated"}
	switch step {
	case "off":
		a.hold(SelfHealOffAnnotation, Set(false, "spec", "syncPolicy", "automated", "selfHeal"))
	case "pause":
		a.hold(PauseAnnotation, Set(nil, policy...))
	case "on":
		a.end(SelfHealOffAnnotation)
	case "resume":
		a.end(PauseAnnotation)
	case "manual":
		Set(nil, policy...).apply(a.content)
	}
	if automated, _ := get(a.content, policy).(map[string]any); automated["selfHeal"] == false {
		delete(automated, "selfHeal")
	}
}

func TestHoldsEndInAnyOrderUnderAnOlderArgoCD(t *testing.T) {
	const healing, notHealing, manual = "{automated: {prune: true, selfHeal: true}}", "{automated: {prune: true}}", "{}"
	for steps, want := range map[string]string{
		"off":                 notHealing,
		"off on":              healing,
		"off pause on":        manual,
		"off pause on resume": healing,
		"off pause resume":    notHealing,
		"off pause resume on": healing,
		"pause off":           manual,
		"pause off resume":    notHealing,
		"pause off resume on": healing,
		"pause off on resume": healing,
		"off manual on":       manual,
	} {
		t.Run(steps, func(t *testing.T) {
			a := oldArgo{t, kubetest.Content(t, "spec: {syncPolicy: "+healing+"}")}
			for step := range strings.FieldsSeq(steps) {
				a.play(step)
			}
			kubetest.WantYAML(t, get(a.content, []string{"spec", "syncPolicy"}), want)
		})
	}
}

func TestAnAbsentSwitchForAutoSyncIsNotOff(t *testing.T) {
	if Set(false, "spec", "syncPolicy", "automated", "enabled").InEffect(kubetest.Content(t, "spec: {syncPolicy: {automated: {}}}")) {
		t.Error("a CRD that prunes the field would pass for paused")
	}
}

func TestStoredLastingEditsAreReadBack(t *testing.T) {
	sample, err := os.ReadFile("testdata/edits-v1.json")
	kubetest.Must(t, err)
	hold, err := DecodeHold(string(sample))
	if err != nil || hold.Encode() != strings.TrimSpace(string(sample)) {
		t.Fatalf("got %+v, %v", hold, err)
	}
	const rules = "spec: {project: a, ignoreDifferences: [{kind: Secret, jsonPointers: [/data]}]}"
	content, removal := kubetest.Content(t, rules), hold.Edits[1]
	removal.Apply(content)
	kubetest.WantYAML(t, content, "spec: {project: a}")
	removal.Undo(content)
	kubetest.WantYAML(t, content, rules)
}

func TestWhetherTheControllerLacksARevision(t *testing.T) {
	for _, c := range []struct {
		theirs, ours string
		want         bool
	}{
		{"abc", "abc", false}, {"abc", "def", true}, {"", "abc", false}, {"abc", "", false},
		{"v1.2.0_b,abc", "1.2.0+b,abc", false}, {"1.2.0,abc", "1.2.0,def", true}, {"abc", "abc,def", true},
	} {
		if got := (&App{Revision: c.theirs}).Lacks(c.ours); got != c.want {
			t.Errorf("%q and %q: got %t", c.theirs, c.ours, got)
		}
	}
}

func TestUsableRule(t *testing.T) {
	for name, c := range map[string]struct {
		rule     ignore.Rule
		want     string
		warnings int
	}{
		"a sound rule":        {ignore.Rule{Kind: "Job", Pointers: []string{"/a"}}, "Job: /a", 0},
		"a pointer without /": {ignore.Rule{Kind: "Job", Pointers: []string{"a", "/b"}, Managers: []string{"m"}}, "Job: /b, fields of m", 1},
		"a broken expression": {ignore.Rule{Kind: "Job", JQ: []string{"(", ".a"}}, "Job: .a", 1},
		"nothing is left":     {ignore.Rule{Kind: "Job", Pointers: []string{"a"}}, "", 1},
		"a broken kind":       {ignore.Rule{Kind: "{", Pointers: []string{"/a", "/b"}}, "", 1},
		"no field":            {ignore.Rule{Kind: "Job"}, "", 0},
	} {
		if usable, warnings, ok := UsableRule(c.rule); ok != (c.want != "") || (ok && usable.Summary() != c.want) || len(warnings) != c.warnings {
			t.Errorf("%s: got %s, %q, %t", name, usable.Summary(), warnings, ok)
		}
	}
}

// Anyone who may edit an app's resource may write these annotations.
func FuzzBegin(f *testing.F) {
	for _, name := range []string{"pause-v1.json", "edits-v1.json"} {
		sample, err := os.ReadFile("testdata/" + name)
		kubetest.Must(f, err)
		f.Add(string(sample), string(sample))
	}
	f.Add(`{"version":1,"edits":[{"path":["spec","syncPolicy","automated"],"before":{"prune":true},"keep":3}]}`,
		`{"version":1,"edits":[{"path":["spec","syncPolicy","automated","selfHeal"],"value":false,"before":true,"keep":9}]}`)
	f.Fuzz(func(t *testing.T, pause, selfHealOff string) {
		resource := kubetest.ObjectOf(t, map[string]any{
			"metadata": map[string]any{"annotations": map[string]any{PauseAnnotation: pause, SelfHealOffAnnotation: selfHealOff}},
			"spec":     map[string]any{"project": "shop"},
		})
		app, restored := Begin(resource)
		if get(restored, []string{"spec", "project"}) != "shop" {
			t.Errorf("undoing a hold has changed another field: %v", restored)
		}
		if app.SelfHealOff != nil {
			for _, edit := range app.SelfHealOff.Edits {
				edit.Outlasts(resource.Content())
			}
		}
	})
}
