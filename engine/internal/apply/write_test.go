package apply

import (
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestAnObjectThatChangesDuringASync(t *testing.T) {
	field := func(name, live string, fate diff.Fate) diff.Field {
		return diff.Field{ID: fields.IDOf(fields.Named("data", name)), Live: live, Fate: fate}
	}
	live := func(differing ...diff.Field) *compare.Result {
		return &compare.Result{Object: observe.Object{Type: kinds.ConfigMap, Live: &cluster.Object{}}, Finding: compare.Finding{Diff: diff.Result{Fields: differing}}}
	}
	seen, hotfix := field("k", "one", diff.Change), field("other", "hotfix", diff.Revert)
	absent, immutable, unreadable := &compare.Result{Object: observe.Object{Type: kinds.ConfigMap}}, live(seen), live()
	immutable.Recreate, unreadable.Problem = true, &fault.Error{}
	for name, row := range map[string]struct {
		options      plan.Options
		planned, now *compare.Result
		recreating   bool
		written      bool
	}{
		"an unchanged object is written":                    {byHand, live(seen), live(seen), false, true},
		"so is one that differs less":                       {byHand, live(seen, hotfix), live(seen), false, true},
		"so is one with a new field that the sync leaves":   {byHand, live(seen), live(seen, field("new", "x", diff.Stay)), false, true},
		"a person's sync reverts no hotfix that came later": {byHand, live(seen), live(seen, hotfix), false, false},
		"nor does it overwrite a value that was not shown":  {byHand, live(seen), live(field("k", "other", diff.Change)), false, false},
		"nor an object that has appeared":                   {byHand, absent, live(seen), false, false},
		"the loop goes by its policy":                       {autoSync, live(), live(seen), false, true},
		"an absent object is created":                       {byHand, absent, absent, false, true},
		"an object that was deleted meanwhile is not":       {autoSync, live(seen), absent, false, false},
		"unless this sync deleted it to create it again":    {byHand, immutable, absent, true, true},
		"an update never turns into a deletion":             {autoSync, live(seen), immutable, false, false},
		"an object that could not be compared is written":   {byHand, unreadable, live(seen), false, true},
		"so is one whose kind has arrived with this sync":   {byHand, &compare.Result{}, live(seen), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := &step{Step: plan.Step{Result: row.planned}, recreating: row.recreating}
			if got := asPlanned(row.options, s, row.now); got != row.written {
				t.Errorf("got %v", got)
			}
		})
	}
}
