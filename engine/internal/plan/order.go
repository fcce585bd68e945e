package plan

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
)

// Group is a set of steps that run together. It must be done, and healthy, before the next begins.
type Group struct {
	stage int
	// Prune marks deletions. Last marks those that wait until everything else is healthy.
	Prune, Last bool
	wave        int
}

// Group is the step's group.
func (s *Step) Group() Group {
	g := Group{stage: slices.Index(desired.Stages, s.Stage), wave: s.Wave}
	if s.Action == api.Prune {
		// Prunes follow the applies, so that a renamed object exists before the old one goes. They run by reverse wave.
		g.Prune, g.Last, g.wave = true, s.Result.Prune.Options.PruneLast, -s.Wave
	}
	return g
}

// Rank orders the steps of one group by kind. Steps of equal rank may run at once.
func (s *Step) Rank() int {
	if s.Action == api.Prune {
		return -desired.KindRank(s.Object)
	}
	return desired.KindRank(s.Object)
}

func (p *Plan) sort() {
	slices.SortStableFunc(p.Steps, func(x, y *Step) int {
		a, b := x.Group(), y.Group()
		return cmp.Or(cmp.Compare(a.stage, b.stage), compareBools(a.Prune, b.Prune), compareBools(a.Last, b.Last),
			cmp.Compare(a.wave, b.wave), cmp.Compare(x.Rank(), y.Rank()), x.Object.Compare(y.Object))
	})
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
