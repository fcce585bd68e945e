package foreign

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestAnEditIsUndoneExactly(t *testing.T) {
	set, add := Set(false, "spec", "auto", "enabled"), Append(map[string]int{"id": 1}, "spec", "rules")
	for name, c := range map[string]struct {
		edit          Edit
		before, after string
		// meanwhile, if set, is what somebody makes of after. undone is then the result, in place of before.
		meanwhile, undone string
	}{
		"a value is replaced":            {edit: set, before: "spec: {auto: {enabled: true}}", after: "spec: {auto: {enabled: false}}"},
		"a value that was already there": {edit: set, before: "spec: {auto: {enabled: false}}", after: "spec: {auto: {enabled: false}}"},
		"maps made on the way go again":  {edit: set, before: "{}", after: "spec: {auto: {enabled: false}}"},
		"a map that was empty stays":     {edit: set, before: "spec: {auto: {}}", after: "spec: {auto: {enabled: false}}"},
		"a field is removed":             {edit: Set(nil, "spec", "auto"), before: "spec: {auto: {prune: true}}", after: "spec: {}"},
		"a list made for the item goes":  {edit: add, before: "{}", after: "spec: {rules: [{id: 1}]}"},
		"a list that was empty stays":    {edit: add, before: "spec: {rules: []}", after: "spec: {rules: [{id: 1}]}"},
		"other items stay":               {edit: add, before: "spec: {rules: [{id: 2}]}", after: "spec: {rules: [{id: 2}, {id: 1}]}"},
		"a later change by someone else stays": {
			edit: set, before: "{}", after: "spec: {auto: {enabled: false}}", meanwhile: "spec: {auto: {enabled: true}}", undone: "spec: {auto: {enabled: true}}",
		},
		"the last item to go takes the list along": {
			edit: add, before: "spec: {a: 1, rules: [{id: 2}]}", after: "spec: {a: 1, rules: [{id: 2}, {id: 1}]}", meanwhile: "spec: {a: 1, rules: [{id: 1}]}", undone: "spec: {a: 1}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			content := kubetest.Content(t, c.before)
			edit := c.edit.Against(content)
			for range 2 {
				edit.Apply(content)
				kubetest.WantYAML(t, content, c.after)
			}
			if c.meanwhile != "" {
				content, c.before = kubetest.Content(t, c.meanwhile), c.undone
			}
			// Another process undoes it, from the annotation.
			var stored Edit
			kubetest.Must(t, json.Unmarshal([]byte(kubetest.JSON(t, edit)), &stored))
			if !stored.Same(c.edit) || stored.Same(c.edit.On(cluster.Key{Name: "other"})) {
				t.Errorf("stored as %+v", stored)
			}
			stored.Undo(content)
			kubetest.WantYAML(t, content, c.before)
		})
	}
}

func TestDescribe(t *testing.T) {
	app, parent := cluster.Key{Kind: "App", Name: "shop"}, cluster.Key{Kind: "App", Name: "root"}
	for _, c := range []struct {
		edit     Edit
		do, undo string
	}{
		{Set(true, "spec", "a/b"), "App/shop: set /spec/a~1b to true", "App/shop: remove /spec/a~1b"},
		{Edit{Path: []string{"mode"}, Before: "warn"}, "App/shop: remove /mode", `App/shop: set /mode to "warn"`},
		{Append("x", "list").On(parent), `App/root: add "x" to /list`, `App/root: remove "x" from /list`},
	} {
		if do, undo := c.edit.Describe(app, false), c.edit.Describe(app, true); do != c.do || undo != c.undo {
			t.Errorf("got %q and %q, want %q and %q", do, undo, c.do, c.undo)
		}
	}
}

func storedPause(t *testing.T) string {
	sample, err := os.ReadFile("testdata/pause-v1.json")
	kubetest.Must(t, err)
	return strings.TrimSpace(string(sample))
}

func TestAStoredPauseIsReadBack(t *testing.T) {
	stored := storedPause(t)
	if hold, err := DecodeHold(stored); err != nil || hold.Encode() != stored {
		t.Errorf("got %+v, %v", hold, err)
	}
	for name, altered := range map[string]string{
		"another version":               strings.Replace(stored, `"version":1`, `"version":2`, 1),
		"a field that no pause changes": strings.Replace(stored, `["spec","syncPolicy","automated","enabled"]`, `["spec","source"]`, 1),
		"a negative depth":              strings.Replace(stored, `"keep":4`, `"keep":-1`, 1),
		"text that is cut short":        stored[:20],
	} {
		if hold, err := DecodeHold(altered); err == nil {
			t.Errorf("%s was taken: %+v", name, hold)
		}
	}
}

func TestBeginUndoesOnlyTheAppsOwnEdits(t *testing.T) {
	spec := func(enabled string) string {
		return "{syncPolicy: {automated: {enabled: " + enabled + "}}, ignoreApplicationDifferences: [{name: shop, jsonPointers: [/spec/syncPolicy/automated/enabled]}]}"
	}
	for name, c := range map[string]struct {
		annotation, enabled string
		paused              bool
		warnings            int
	}{
		"a pause":              {storedPause(t), "true", true, 0},
		"no pause":             {"", "false", false, 0},
		"a damaged annotation": {"{", "false", false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			app, restored := Begin(kubetest.Object(t, "{metadata: {annotations: {"+PauseAnnotation+": '"+c.annotation+"'}}, spec: "+spec("false")+"}"))
			kubetest.WantYAML(t, restored["spec"], spec(c.enabled))
			if (app.Pause != nil) != c.paused || app.SelfHealOff != nil || len(app.Warnings) != c.warnings {
				t.Errorf("got %+v", app)
			}
		})
	}
}
