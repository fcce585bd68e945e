package policy

import (
	"fmt"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/managers"
	"github.com/reconsole/reconsole/internal/text"
)

// ScalingWindow is for how long reverts count. It outlasts the usual interval of a Kustomization, and Argo CD's longest wait between heals.
const ScalingWindow = 15 * time.Minute

// ScalingFight follows one workload whose replicas both an autoscaler and another controller's syncs may set.
type ScalingFight struct {
	// scaledTo is the count that the autoscaler was last seen to hold, or nil if someone else has written it since.
	scaledTo *int64
	reverts  int
	last     time.Time
}

// See takes the workload's next state, and returns the fight that is going on, or nil. controller is what applies the
// app, and heals says that it undoes changes unasked.
//
// Where the source is known, a fight is told before its first round, since a one-off command sees only one moment.
func (f *ScalingFight) See(s compare.Scaling, controller api.Writer, heals bool, now time.Time) *api.Fight {
	if s.Autoscaler == (managers.Autoscaler{}) || s.Compared && s.Source == nil || s.Ignored {
		*f = ScalingFight{}
		return nil
	}
	if now.Sub(f.last) > ScalingWindow {
		f.reverts = 0
	}
	if f.scaledTo != nil && *f.scaledTo != s.Live && s.WrittenBy(controller.Kind) && !s.WrittenBy(api.WriterAutoscaler) {
		f.reverts, f.last = f.reverts+1, now
	}
	if f.scaledTo = nil; s.WrittenBy(api.WriterAutoscaler) {
		f.scaledTo = &s.Live
	}
	// One revert may be the sync of a commit.
	fought := f.reverts > 1
	if source := s.Source; source != nil {
		// An autoscaler leaves a workload at zero alone.
		outOfBounds := *source > 0 && (*source < s.Autoscaler.Min || *source > s.Autoscaler.Max)
		fought = f.reverts > 0 || outOfBounds || f.scaledTo != nil && s.Live != *source
	}
	if !heals || !fought {
		return nil
	}
	fight := &api.Fight{
		Path: compare.ReplicasPath.String(), Opponent: s.Autoscaler.String(), Reverts: f.reverts,
		Message: fmt.Sprintf("%s and %s both set the replicas, so they go back and forth", s.Autoscaler, controller.Name),
		Remedy:  "Ignore /spec/replicas, or remove replicas from the source: `reconsole keep --remove` does that.",
	}
	if f.reverts > 0 {
		fight.Message += fmt.Sprintf(" (%s so far)", text.Count(f.reverts, "revert"))
	}
	return fight
}
