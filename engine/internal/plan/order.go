package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

// Group is a set of steps that run together. It must be done, and healthy, before the next begins.
type Group struct {
	stage int
	// Prune marks the deletions that follow the applies, so that a renamed object exists before the old one goes.
	Prune bool
	Turn  prune.Turn
	wave  int
	// clears marks the deletions without which the applies of their wave would be refused.
	clears bool
	place  int
}

// Group is the step's group.
func (s *Step) Group() Group {
	stage := slices.Index(desired.Stages, s.Stage)
	if s.Action == api.Prune && s.clearsFor == nil {
		return Group{stage: stage, Prune: true, Turn: s.pruneTurn}
	}
	return Group{stage: stage, wave: s.Wave, clears: s.clearsFor != nil, place: s.place}
}

func (g Group) compare(other Group) int {
	return cmp.Or(cmp.Compare(g.stage, other.stage), compareBools(g.Prune, other.Prune), g.Turn.Compare(other.Turn),
		cmp.Compare(g.wave, other.wave), compareBools(other.clears, g.clears), cmp.Compare(g.place, other.place))
}

// Rank orders the steps of one group by kind. Steps of equal rank may run at once.
func (s *Step) Rank() int {
	switch {
	case s.Action == api.Prune:
		return -desired.KindRank(s.Object)
	case s.Remakes() && !prune.HoldsObjects(s.Object):
		// Its wait may be long, and must not hold up the rest of its wave.
		return math.MaxInt
	}
	return desired.KindRank(s.Object)
}

// Remakes reports whether the step waits for an object that is being deleted, and then creates it again.
func (s *Step) Remakes() bool { return s.Action == api.Create && !s.Hook && s.Result.Terminating() }

// MakesRoomFor reports whether the step is a prune that goes ahead of the writes of an object's kind, since it is in the way of one.
func (s *Step) MakesRoomFor(key cluster.Key) bool {
	return s.clearsFor != nil && s.Object.GroupKind() == key.GroupKind()
}

func (p *Plan) sort() {
	p.createNeededFirst()
	p.placePrunes()
	slices.SortStableFunc(p.Steps, func(x, y *Step) int {
		return cmp.Or(x.Group().compare(y.Group()), cmp.Compare(x.Rank(), y.Rank()), x.Object.Compare(y.Object))
	})
}

// createNeededFirst moves the creation of an object to the wave of the first object or hook that cannot do without it.
// That wave would otherwise wait for ever. An update stays in its own wave.
func (p *Plan) createNeededFirst() {
	creations, lastWave := map[cluster.Key]*Step{}, math.MinInt
	for _, s := range p.Steps {
		// A hook of the same name stands in for the object until its wave.
		if !s.Hook && s.Action == api.Create && !p.Desired.Unmanaged[s.Object] {
			creations[s.Object], lastWave = s, max(lastWave, s.Wave)
		}
	}
	if len(creations) == 0 || !p.Whole() {
		return
	}
	var moveNeeds func(user *desired.Manifest, to *Step)
	moveNeeds = func(user *desired.Manifest, to *Step) {
		for _, key := range desired.Needs(user.Key, user.JSON) {
			if s := creations[key]; s != nil && to.Group().compare(s.Group()) < 0 {
				s.Stage, s.Wave, s.place = to.Stage, to.Wave, to.place
				moveNeeds(s.Result.Manifest, to)
			}
		}
	}
	for _, m := range p.Desired.Objects {
		// Nothing waits for a CronJob's Pods.
		if m.Wave < lastWave && !m.Key.Is("batch", "CronJob") {
			moveNeeds(m, &Step{Step: api.Step{Stage: desired.Sync, Wave: m.Wave}})
		}
	}
	for _, s := range p.Steps {
		if s.Hook {
			moveNeeds(s.HookManifest, s)
		}
	}
}

// placePrunes gives each prune its turn. One that clears the way goes right before the object that waits for it.
func (p *Plan) placePrunes() {
	prunes := p.prunes()
	turns := turnsOf(prunes, nil)
	for _, s := range prunes {
		if s.clearsFor != nil {
			s.Stage, s.Wave = s.clearsFor.Stage, s.clearsFor.Wave
		} else {
			s.pruneTurn, s.Wave = turns[s.Object], turns[s.Object].Wave
		}
	}
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
