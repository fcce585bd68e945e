package policy

import (
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

func TestTheWaitsAfterFailuresInARow(t *testing.T) {
	own := func(retry definition.Retry) func(*State) { return func(s *State) { s.Definition.Retry = &retry } }
	for name, row := range map[string]struct {
		given   given
		seconds []int
	}{
		"they double up to the poll interval":       {given{}, []int{1, 2, 4, 8, 16, 32, 60, 60}},
		"a short interval does not make them short": {given{func(s *State) { s.Interval = time.Millisecond }}, []int{1, 1}},
		"a sync with hooks waits longer":            {given{withHook}, []int{5, 10, 20, 40, 80, 160, 180}},
		"the app's own rule comes first":            {given{withHook, own(definition.Retry{Duration: time.Second, Factor: 3, MaxDuration: 10 * time.Second})}, []int{1, 3, 9, 10}},
		"a factor of zero counts as one":            {given{own(definition.Retry{Duration: 2 * time.Second, MaxDuration: time.Minute})}, []int{2, 2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s := row.given.state()
			var got []int
			for range row.seconds {
				s.Retry = AfterFailure(s.Retry, &plan.Plan{Options: plan.Options{Changes: true}, Inputs: s.Inputs}, false, s.Interval, now)
				got = append(got, int(s.Retry.Next.Sub(now).Seconds()))
			}
			if !slices.Equal(got, row.seconds) || s.Retry.Failures != len(got) {
				t.Errorf("waited %v seconds, and counted %d failures", got, s.Retry.Failures)
			}
		})
	}
}

func TestWhatCountsAsAFailure(t *testing.T) {
	for name, row := range map[string]struct {
		options   plan.Options
		cancelled bool
		want      backoff.Backoff
	}{
		"a failed heal does not hold up a sync":    {plan.Options{Reverts: true}, false, backoff.Backoff{}},
		"a cancelled sync is left alone for a day": {plan.Options{Changes: true}, true, backoff.Backoff{Failures: 1, Next: now.Add(24 * time.Hour)}},
		"a cancelled heal uses up no retry":        {plan.Options{Reverts: true}, true, backoff.Backoff{Next: now.Add(24 * time.Hour)}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &plan.Plan{Options: row.options, Inputs: given{}.state().Inputs}
			if got := AfterFailure(backoff.Backoff{}, p, row.cancelled, interval, now); got != row.want {
				t.Errorf("got %+v, want %+v", got, row.want)
			}
		})
	}
}
