package report

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
)

func TestChangesInEachFormat(t *testing.T) {
	web, settings := engine.ObjectID{Kind: "Deployment", Namespace: "shop", Name: "web"}, engine.ObjectID{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
	level := []engine.ChangedField{{Path: ".data.level", After: new("a|b")}}
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	changes := &engine.Changes{Gaps: []string{"Events *expire*."}, Entries: []engine.ChangeEntry{
		{
			Time: at, Object: settings, Via: engine.ViaHand, Summary: "ConfigMap/settings data.level = a|b", Healed: true,
			Fields: level, Objects: []engine.ChangedObject{{ID: settings, Action: engine.Update, Fields: level}},
		},
		{Time: at, App: engine.AppID{Name: "shop"}, By: "Ada\x1b[2J", Via: engine.ViaCommit, Commit: "4f2a9c1", Summary: "Tidy", Objects: []engine.ChangedObject{
			{ID: settings, Action: engine.Prune}, {ID: web, Action: engine.Update, Fields: []engine.ChangedField{{Path: ".spec.paused", Before: new(""), After: new("true")}}},
		}},
	}}
	asJSON := func(p *Printer, changes *engine.Changes) {
		if err := ChangesJSON(p, changes); err != nil {
			t.Fatal(err)
		}
	}
	for name, test := range map[string]struct {
		print   func(*Printer, *engine.Changes)
		changes *engine.Changes
		want    []string
	}{
		"text": {Changes, changes, []string{
			"ns:shop someone hand ConfigMap/settings data.level = a|b (healed)", `shop Ada\x1b[2J commit 4f2a9c1 Tidy: ConfigMap/settings, Deployment/web`, "Events *expire*.",
		}},
		"markdown": {ChangesMarkdown, changes, []string{`| 2030-01-02 03:04:05 | ns:shop | someone | hand | ConfigMap/settings data.level = a\|b (healed) |`, `- Events \*expire\*.`}},
		"json": {asJSON, changes, []string{
			`"object": "ConfigMap/shop/settings", "by": "", "via": "hand"`, `"fields": [ { "path": ".data.level", "after": "a|b" } ]`,
			`"fields": [ { "object": "Deployment/shop/web", "path": ".spec.paused", "before": "", "after": "true" } ]`, `"action": "delete"`,
		}},
		"no change":         {Changes, &engine.Changes{}, []string{"No change is known."}},
		"no change as JSON": {asJSON, &engine.Changes{}, []string{`{ "changes": [], "gaps": [] }`}},
	} {
		var out strings.Builder
		test.print(NewPrinter(&out), test.changes)
		for _, want := range test.want {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, out.String())
			}
		}
	}
}
