package policy

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

// write is an automatic write that comes some time after the last one.
type write struct {
	gap           time.Duration
	options       plan.Options
	before, after *compare.Result
}

func heal(reverted ...diff.Field) write {
	return write{options: plan.Options{Reverts: true}, before: differing(reverted...)}
}

func synced(before, after *compare.Result) write {
	return write{options: plan.Options{Changes: true, Reverts: true}, before: before, after: after}
}

func (w write) times(n int) []write { return slices.Repeat([]write{w}, n) }

func (w write) in(gap time.Duration) write {
	w.gap = gap
	return w
}

var (
	rivalsField = field("k", diff.Revert, "rival")
	otherField  = field("other", diff.Revert, "someone")
	changed     = differing(field("k", diff.Change))
)

func TestFights(t *testing.T) {
	once := heal(rivalsField)
	fight := func(path, opponent string, heals int, next time.Duration) *api.Fight {
		return &api.Fight{Path: path, Opponent: opponent, Reverts: heals, NextHeal: now.Add(next)}
	}
	for name, row := range map[string]struct {
		writes []write
		// quiet is the time from the last write until now.
		quiet time.Duration
		want  *api.Fight
	}{
		"four heals are no fight":                       {writes: once.times(4)},
		"five are, and the opponent is named":           {writes: once.times(5), want: fight(".data.k", "rival", 5, 2*time.Second)},
		"each further heal doubles the delay":           {writes: once.times(7), want: fight(".data.k", "rival", 7, 8*time.Second)},
		"the delay has a bound":                         {writes: once.times(100), want: fight(".data.k", "rival", 100, 5*time.Minute)},
		"heals that are far apart are no fight":         {writes: once.in(FightWindow + time.Second).times(9)},
		"our own delay does not end a fight":            {writes: append(once.times(20), once.in(5*time.Minute)), want: fight(".data.k", "rival", 21, 5*time.Minute)},
		"a fight ends when the opponent gives up":       {writes: once.times(5), quiet: FightWindow + 3*time.Second},
		"a heal after that starts the count again":      {writes: append(once.times(5), once.in(time.Minute))},
		"so does a heal of another field":               {writes: append(once.times(4), heal(otherField))},
		"but not if the fought field is healed with it": {writes: append(once.times(4), heal(otherField, rivalsField)), want: fight(".data.k", "rival", 5, 2*time.Second)},
		"a field that is removed has no manager":        {writes: heal(field("k", diff.Revert)).times(5), want: fight(".data.k", "someone who removes it", 5, 2*time.Second)},
		"an object that is deleted has no field":        {writes: heal().times(5), want: fight("", "someone who deletes it", 5, 2*time.Second)},
		"many commits are no fight":                     {writes: synced(changed, differing()).times(9)},
		"a change that never holds is one":              {writes: synced(changed, changed).times(5), want: fight(".data.k", "the server or a webhook", 5, 2*time.Second)},
	} {
		t.Run(name, func(t *testing.T) {
			at := now.Add(-row.quiet)
			for _, w := range row.writes {
				at = at.Add(-w.gap)
			}
			var f Fight
			for _, w := range row.writes {
				at = at.Add(w.gap)
				f.Wrote(w.options, w.before, w.after, at)
			}
			if got := f.View(now); !reflect.DeepEqual(got, row.want) {
				t.Errorf("got %+v, want %+v", got, row.want)
			}
		})
	}
}

func TestWhichWritesCountTowardsAFight(t *testing.T) {
	awaitsAdoption := differing(field("k", diff.Change))
	awaitsAdoption.Diff.OwnershipOnly = true
	keeping := write{options: Decide(given{changedInSource("a"), generatesASecret("a")}.state(), now).Plan.Options, before: changed, after: differing(newPassword())}
	keeping.after.Manifest.Unstable = true
	type outcome struct{ healed, counted, futile bool }
	for name, row := range map[string]struct {
		write write
		want  outcome
	}{
		"a heal does":                             {heal(rivalsField), outcome{healed: true, counted: true}},
		"so does a sync that reverts":             {synced(differing(rivalsField), differing()), outcome{healed: true, counted: true}},
		"a sync around a hotfix does not":         {write{options: plan.Options{Changes: true}, before: differing(rivalsField, field("new", diff.Change))}, outcome{}},
		"a change that is still to be made does":  {synced(changed, changed), outcome{counted: true, futile: true}},
		"not if a newer manifest is what differs": {synced(changed, awaitsAdoption), outcome{}},
		"nor if the sync has kept an older value": {keeping, outcome{}},
		"nor if the object has left the app":      {synced(changed, nil), outcome{}},
	} {
		t.Run(name, func(t *testing.T) {
			var f Fight
			healed, counted := f.Wrote(row.write.options, row.write.before, row.write.after, now)
			if got := (outcome{healed, counted, f.futile}); got != row.want {
				t.Errorf("got %+v, want %+v", got, row.want)
			}
		})
	}
}
