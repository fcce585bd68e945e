package policy

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

// A field that is healed FightHeals times, each within FightWindow of the last, is being fought over.
const (
	FightHeals        = 5
	FightWindow       = 30 * time.Second
	firstFightDelay   = 2 * time.Second
	longestFightDelay = 5 * time.Minute
)

// Fight counts the heals of one object's most often healed field, and delays further ones.
type Fight struct {
	path, opponent string
	heals          int
	last           time.Time
	delay          backoff.Backoff
	// futile says that the opponent is the server or a webhook, which undoes a change from the source in the write itself.
	futile bool
}

// Wrote notes an automatic write, given the object's results before and after it. after may be nil.
// healed is true if the write undid a change by hand. counted is true if it was added to the count that starts a fight.
func (f *Fight) Wrote(options plan.Options, before, after *compare.Result, now time.Time) (healed, counted bool) {
	applied := options.Applied(before)
	switch lost := lostChange(options, after); {
	case lost != nil:
		// The write did not hold. Without a delay, the loop would repeat it at once and for ever.
		f.count(lost.Path.String(), "the server or a webhook", now)
		f.futile = true
		return false, true
	case options.Changes && !slices.ContainsFunc(applied, func(field diff.Field) bool { return field.Fate == diff.Revert }):
		return false, false
	}
	path, opponent := "", "someone who deletes it"
	if len(applied) > 0 {
		field := applied[max(0, slices.IndexFunc(applied, func(field diff.Field) bool { return field.Path.String() == f.path }))]
		path, opponent = field.Path.String(), "someone who removes it"
		if len(field.Owners) > 0 {
			opponent = field.Owners[0].Manager
		}
	}
	f.count(path, opponent, now)
	return true, true
}

// lostChange is a change in the source that a sync has written and that still differs, or nil. A generated value that it has kept is none.
func lostChange(options plan.Options, after *compare.Result) *diff.Field {
	if after == nil || after.Diff.OwnershipOnly {
		return nil
	}
	for _, field := range options.Applied(after) {
		if field.Fate == diff.Change {
			return &field
		}
	}
	return nil
}

func (f *Fight) count(path, opponent string, now time.Time) {
	if f.path != path || f.over(now) {
		*f = Fight{path: path}
	}
	f.opponent, f.last = opponent, now
	if f.heals++; f.heals >= FightHeals {
		f.delay.Fail(now, firstFightDelay, longestFightDelay, 2)
	}
}

func (f *Fight) over(now time.Time) bool {
	return now.Sub(f.last) > FightWindow && now.Sub(f.delay.Next) > FightWindow
}

// View is nil unless a fight is going on.
func (f *Fight) View(now time.Time) *api.Fight {
	if f.heals < FightHeals || f.over(now) {
		return nil
	}
	return &api.Fight{Path: f.path, Opponent: f.opponent, Reverts: f.heals, NextHeal: f.delay.Next}
}
