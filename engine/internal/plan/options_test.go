package plan_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestChoose(t *testing.T) {
	const forced, replaced = "sync-options=ForceConflicts=true", "sync-options=Replace=true"
	conflict, shared := fixture.Field(diff.Conflict, "spec.a", "operator"), fixture.Field(diff.Conflict, "spec.a", "helm", api.FieldManager)
	scaled, force := conflict, plan.Options{Force: true}
	scaled.Autoscaled = true
	for name, c := range map[string]struct {
		options              plan.Options
		annotation           string
		field                diff.Field
		revised, selfHealOff bool
		want                 diff.Choice
	}{
		"a conflict is left":                           {options: byHand, field: conflict, want: diff.Leave},
		"a person may force it":                        {options: force, field: conflict, want: diff.Apply},
		"nobody forces an autoscaler's field":          {options: force, annotation: forced, field: scaled, want: diff.Leave},
		"an added field is left even by force":         {options: force, field: fixture.Field(diff.Stay, "spec.a"), want: diff.Leave},
		"an ignored field is left even by force":       {options: force, field: fixture.Field(diff.Ignored, "spec.a"), want: diff.Leave},
		"ForceConflicts lets a heal take a conflict":   {options: heal, annotation: forced, field: conflict, want: diff.Apply},
		"so does Replace":                              {options: heal, annotation: replaced, field: conflict, want: diff.Apply},
		"without self-heal it is left":                 {options: changesOnly, annotation: forced, field: conflict, want: diff.Leave},
		"until the object's source changes":            {options: changesOnly, annotation: forced, field: conflict, revised: true, want: diff.Apply},
		"self-heal off protects it even then":          {options: changesOnly, annotation: forced, field: conflict, revised: true, selfHealOff: true, want: diff.Leave},
		"but not a value that we still share":          {options: changesOnly, annotation: forced, field: shared, revised: true, selfHealOff: true, want: diff.Apply},
		"a sync of one field does what it is told":     {options: plan.Options{Field: conflict.ID, FieldChoice: diff.Match}, field: conflict, want: diff.Match},
		"a sync of one field leaves every other field": {options: plan.Options{Field: conflict.ID, FieldChoice: diff.Apply}, field: fixture.Field(diff.Change, "spec.b"), want: diff.Leave},
	} {
		t.Run(name, func(t *testing.T) {
			var stored record.Record
			if c.selfHealOff {
				stored.SelfHealOff = hold
			}
			inputs, results := fixture.Compared(t, definition.App{}, stored, in("Deployment/web "+c.annotation, fixture.Differs(c.field)))
			r := results.Of(fixture.Key("Deployment/web"))
			r.Diff.OwnershipOnly = c.revised
			p := plan.Build(inputs, c.options, results.Differing(), results)
			if got := p.Choose(r, c.field); got != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
			if left := c.field.Fate == diff.Conflict && c.want == diff.Leave; (len(p.Conflicts) == 1) != left {
				t.Errorf("the conflicts are %q", references(p.Conflicts))
			}
		})
	}
}

func TestReplaces(t *testing.T) {
	const replaced = "ConfigMap/a sync-options=Replace=true"
	added := fixture.Differs(fixture.Field(diff.Stay, "data.added"))
	both, off := objects{in(replaced, fixture.Changed, fixture.Edited, added)}, record.Record{SelfHealOff: hold}
	for name, c := range map[string]struct {
		scene scene
		want  bool
	}{
		"a sync removes what was added":       {scene{options: auto, objects: both}, true},
		"a heal does not":                     {scene{options: heal, objects: both}, false},
		"nor the loop while self-heal is off": {scene{options: changesOnly, objects: both, record: off}, false},
		"a person does even then":             {scene{objects: both, record: off}, true},
		"not without the option":              {scene{objects: objects{in("ConfigMap/a", fixture.Changed, added)}}, false},
		"not if nothing was added":            {scene{objects: objects{in(replaced, fixture.Changed)}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			if p := c.scene.plan(t); p.Replaces(p.Steps[0].Result) != c.want {
				t.Errorf("want %t", c.want)
			}
		})
	}
}
