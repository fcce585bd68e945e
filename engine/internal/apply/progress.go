package apply

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/fault"
)

// step is a step of the plan with its state. The lock of progress guards api.Step and, for a hook, Result.
type step struct {
	plan.Step
	// Replacing and recreating each take two writes. These say that an attempt may have made the first, so the next attempt makes the second.
	replacing, recreating bool
}

// wait is one of a sync's waits, of which several may run at once.
type wait struct{ activity string }

// progress is how far a sync has come. Snapshots read it while the sync runs.
type progress struct {
	listener Listener
	// announcing is held from choosing the wait to show until the listener has it.
	// Otherwise, of two waits that end together, the listener could hear last of one that is over.
	announcing sync.Mutex

	mu    sync.Mutex
	steps []*step
	waits []*wait
	// moved is when something last happened.
	moved time.Time
}

func newProgress(p *plan.Plan, listener Listener) *progress {
	steps := make([]*step, len(p.Steps))
	for i, s := range p.Steps {
		steps[i] = &step{Step: *s}
	}
	return &progress{listener: listener, steps: steps, moved: time.Now()}
}

// update makes a change under the lock, and publishes it.
func (p *progress) update(change func()) {
	p.mu.Lock()
	change()
	p.moved = time.Now()
	p.mu.Unlock()
	p.listener.Progressed()
}

func (p *progress) finish(s *step, state api.StepState, message string, problem *fault.Error) {
	if !s.Hook {
		p.listener.StepEnded(s.Object, problem)
	}
	p.update(func() {
		if s.State, s.Message, s.Problem = state, message, problem; problem != nil {
			s.State, s.Message = api.StepFailed, "failed"
		}
	})
}

// beginWait notes that the sync waits for the cluster, which does not count as being stuck.
func (p *progress) beginWait(self *wait) (end func()) {
	p.update(func() { p.waits = append(p.waits, self) })
	return func() {
		p.announcing.Lock()
		defer p.announcing.Unlock()
		activity := ""
		p.update(func() {
			if p.waits = slices.DeleteFunc(p.waits, func(w *wait) bool { return w == self }); len(p.waits) > 0 {
				activity = p.waits[0].activity
			}
		})
		p.listener.Waiting(activity)
	}
}

// describeWait says what a wait is for. Only the oldest wait is announced.
// Each announcement wakes all the waits, so two that both announced themselves would wake each other for ever.
func (p *progress) describeWait(self *wait, activity string) {
	p.announcing.Lock()
	defer p.announcing.Unlock()
	p.mu.Lock()
	self.activity = activity
	oldest := p.waits[0] == self
	p.mu.Unlock()
	if oldest {
		p.listener.Waiting(activity)
	}
}

// snapshot copies the steps.
func (p *progress) snapshot() (steps []api.Step, waiting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	steps = make([]api.Step, len(p.steps))
	for i, s := range p.steps {
		steps[i] = s.Step.Step
	}
	return steps, len(p.waits) > 0
}

// busySince is when the sync last made progress. It is zero while the sync waits for the cluster.
func (p *progress) busySince() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waits) > 0 {
		return time.Time{}
	}
	return p.moved
}

// wrote reports whether an object's step is done.
func (p *progress) wrote(key cluster.Key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.steps, func(s *step) bool { return s.Object == key })
	return i >= 0 && p.steps[i].State == api.StepDone
}

// madeRoomFor reports whether the sync has deleted an object that may have been in the way of this one.
func (p *progress) madeRoomFor(key cluster.Key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.MakesRoomFor(key) && s.State == api.StepDone })
}

// firstFailure is the first failed step's problem, with a count of the others.
func (p *progress) firstFailure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first *fault.Error
	failures := 0
	for _, s := range p.steps {
		if s.Problem != nil {
			first = cmp.Or(first, s.Problem)
			failures++
		}
	}
	if failures == 0 {
		return nil
	}
	problem := *first
	if failures > 1 {
		problem.Message += fmt.Sprintf(" (and %d more failed)", failures-1)
	}
	return &problem
}
