package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestSummary(t *testing.T) {
	for want, all := range map[string]objects{
		"no object to write": {in("Job/h hook=PreSync")},
		"2 objects to create, 1 object to update, 1 object to prune, 1 object with an ownership-only change, 1 object that could not be compared": {
			in("ConfigMap/a", fixture.Unreadable), in("ConfigMap/b", fixture.OwnershipOnly), dropped("ConfigMap/c"),
			in("ConfigMap/d", fixture.Edited), in("ConfigMap/e", fixture.New), in("ConfigMap/f", fixture.Deleted),
		},
	} {
		if got := (scene{options: pruning, objects: all}).plan(t).Summary(); got != "Revision 2222222: "+want+"." {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	const byHelm = " {metadata: {managedFields: [{manager: helm, operation: Apply}, {manager: operator, operation: Apply}]}}"
	changed, quiet := objects{in("ConfigMap/a", fixture.Changed)}, current
	quiet.Pause = hold
	for name, c := range map[string]struct {
		scene scene
		// want has a phrase of each warning.
		want list
	}{
		"none for an ordinary sync":        {scene{objects: changed}, nil},
		"the app stays paused":             {scene{objects: changed, record: record.Record{Pause: hold}}, list{"ann has paused this app (hotfix). It stays paused."}},
		"which no idle sync need say":      {scene{record: quiet}, nil},
		"a paused object is written":       {scene{objects: changed, record: pausing("ConfigMap/a")}, list{"ann has paused ConfigMap/shop/a (hotfix); this sync writes it"}},
		"a conflict is left":               {scene{objects: objects{in("ConfigMap/a", fixture.InConflict)}}, list{".data.held is held by operator, and is left as it is."}},
		"which a heal need not say":        {scene{options: heal, objects: objects{in("ConfigMap/a", fixture.InConflict)}}, nil},
		"each spared object says why":      {scene{objects: objects{dropped("ConfigMap/a"), dropped("ConfigMap/b sync-options=Prune=false")}}, list{"stays unless you prune", "and is never pruned"}},
		"adopting leaves a tool its claim": {scene{objects: objects{in("ConfigMap/a reconsole.dev/record="+byHelm, fixture.OwnershipOnly)}}, list{"helm keeps its claim on the fields of 1 object."}},
		"which is said only once":          {scene{objects: objects{in("ConfigMap/a"+byHelm, fixture.Changed)}}, nil},
		"and not under ForceConflicts":     {scene{objects: objects{in("ConfigMap/a reconsole.dev/record= sync-options=ForceConflicts=true"+byHelm, fixture.Changed)}}, nil},
		"Replace removes added fields": {
			scene{objects: objects{in("ConfigMap/a sync-options=Replace=true", fixture.Changed, fixture.Differs(fixture.Field(diff.Stay, "data.added")))}}, list{"has Replace=true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.scene.plan(t).Warnings(); !slices.EqualFunc(got, c.want, strings.Contains) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	t.Run("the source is down", func(t *testing.T) {
		p := scene{}.plan(t)
		p.Desired.Rendered.Stale = &fault.Error{Message: "no route"}
		if got := p.Warnings(); !slices.Equal(got, list{"The source is down, so this is its last good revision: no route"}) {
			t.Errorf("got %q", got)
		}
	})
}

func TestASyncThatLeavesAConflictFailsAndAHealDoesNot(t *testing.T) {
	held := objects{in("ConfigMap/b", fixture.InConflict), in("ConfigMap/a", fixture.InConflict)}
	if got := (scene{objects: held}).plan(t).ConflictProblem(); got == nil || got.Object != "ConfigMap/shop/a" {
		t.Errorf("a sync gives %+v", got)
	}
	if got := (scene{options: heal, objects: held}).plan(t).ConflictProblem(); got != nil {
		t.Errorf("a heal gives %+v", got)
	}
}

func TestAllOwnedElsewhere(t *testing.T) {
	hook, theirs := in("Job/h hook=PreSync"), in("ConfigMap/a", fixture.OwnedElsewhere)
	for name, c := range map[string]struct {
		scene           scene
		confirmed, want bool
	}{
		"every object is another app's":  {scene{objects: objects{hook, theirs}}, false, true},
		"a yes takes them over":          {scene{objects: objects{hook, theirs}}, true, false},
		"a yes counts only if asked for": {scene{options: auto, objects: objects{hook, theirs}}, true, true},
		"one object is ours":             {scene{objects: objects{hook, theirs, in("ConfigMap/b")}}, false, false},
		"another refusal does not count": {scene{objects: objects{hook, in("ConfigMap/a", fixture.Refused)}}, false, false},
		"an app may have only hooks":     {scene{objects: objects{hook}}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.scene.plan(t)
			if p.Confirmed = c.confirmed; p.AllOwnedElsewhere() != c.want {
				t.Errorf("want %t", c.want)
			}
		})
	}
}
