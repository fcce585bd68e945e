package engine

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
)

// A field that is healed fightHeals times, each within fightWindow of the last, is being fought over.
const (
	fightHeals        = 5
	fightWindow       = 30 * time.Second
	firstFightDelay   = 2 * time.Second
	longestFightDelay = 5 * time.Minute
)

// fight counts the heals of one object's most often healed field.
type fight struct {
	path, opponent string
	heals          int
	last           time.Time
	delay          backoff
	// futile marks a fight over a change that is still to be made after each write.
	futile bool
}

func (f *fight) over() bool {
	return time.Since(f.last) > fightWindow && time.Since(f.delay.next) > fightWindow
}

// healed notes a heal of some fields or, with none, of the object's deletion.
func (f *fight) healed(reverts []diff.Field) {
	path, opponent := "", "someone who deletes it"
	if len(reverts) > 0 {
		field := reverts[max(0, slices.IndexFunc(reverts, func(field diff.Field) bool { return field.Path.String() == f.path }))]
		path, opponent = field.Path.String(), "someone who removes it"
		if len(field.Owners) > 0 {
			opponent = field.Owners[0].Manager
		}
	}
	f.count(path, opponent)
}

// wroteInVain notes a write that has not settled a change, which the loop would otherwise repeat without pause.
func (f *fight) wroteInVain(change diff.Field) {
	f.count(change.Path.String(), "the server or a webhook")
	f.futile = true
}

func (f *fight) count(path, opponent string) {
	if f.path != path || f.over() {
		*f = fight{path: path}
	}
	f.opponent, f.last = opponent, time.Now()
	if f.heals++; f.heals >= fightHeals {
		f.delay.fail(firstFightDelay, longestFightDelay, 2)
	}
}

func (f *fight) view() *Fight {
	if f.heals < fightHeals || f.over() {
		return nil
	}
	return &Fight{Path: f.path, Opponent: f.opponent, Reverts: f.heals, NextHeal: f.delay.next}
}
