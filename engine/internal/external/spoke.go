package external

import (
	"context"
	"sync"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// errUnasked stands for an answer that a spoke has yet to give.
var errUnasked = fault.New(fault.Observe, fault.Unreachable, "Try again in a moment.", "its cluster has not answered yet")

// spokeReads are the objects that one app's Load needs from its spoke. Load only takes the answers that are there, and notes
// what it lacks. So a spoke that hangs never holds the link's lock, which a pause needs.
type spokeReads struct {
	cluster *reconcile.Cluster
	// outdated is called when an answer is lacking or may have changed. It must not block.
	outdated func()

	// asking is held through answer.
	asking sync.Mutex

	mu sync.Mutex
	// reached is errUnasked until the first contact.
	reached *fault.Error
	reads   map[cluster.Key]*spokeRead
	closed  bool
}

type spokeRead struct {
	object  *cluster.Object
	problem *fault.Error
	// needed says that the last Load has asked for it.
	needed    bool
	stopWatch func()
}

func newSpokeReads(c *reconcile.Cluster, outdated func()) *spokeReads {
	return &spokeReads{cluster: c, outdated: outdated, reached: errUnasked, reads: map[cluster.Key]*spokeRead{}}
}

// begin starts a Load, and returns its Lookup. It forgets what the Load before did not need.
func (s *spokeReads) begin() foreign.Lookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, read := range s.reads {
		if !read.needed {
			read.stopWatch()
			delete(s.reads, key)
		}
		read.needed = false
	}
	return s.peek
}

func (s *spokeReads) peek(key cluster.Key) (*cluster.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errUnasked
	}
	if s.reads[key] == nil {
		s.reads[key] = &spokeRead{problem: errUnasked, stopWatch: s.cluster.Watch(key, s.outdated)}
		s.outdated()
	}
	read := s.reads[key]
	if read.needed = true; read.problem != nil {
		return nil, read.problem
	}
	return read.object, nil
}

// contact says why the spoke has not been reached. s is nil for an app whose objects are on the hub.
func (s *spokeReads) contact() *fault.Error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reached
}

// answer reads all that Load has asked for, and calls load if any of it has changed. That may ask for more.
func (s *spokeReads) answer(ctx context.Context, load func()) {
	// The apps of a spoke share this wait, so it is made before they queue up.
	outage := s.cluster.Reach(ctx)
	s.asking.Lock()
	defer s.asking.Unlock()
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	changed := !sameProblem(s.reached, outage)
	s.reached = outage
	s.mu.Unlock()
	for done := map[*spokeRead]bool{}; ctx.Err() == nil; {
		key, read := s.next(done)
		if read == nil && !changed {
			return
		} else if read == nil {
			load()
			changed = false
			continue
		}
		var object *cluster.Object
		problem := outage
		if outage == nil {
			if object, problem = observed(ctx, s.cluster, key); isOutage(problem) {
				outage = problem
			}
		}
		s.mu.Lock()
		if done[read] = true; ctx.Err() == nil && (read.object != object || !sameProblem(read.problem, problem)) {
			read.object, read.problem, changed = object, problem, true
		}
		s.mu.Unlock()
	}
}

func (s *spokeReads) next(done map[*spokeRead]bool) (cluster.Key, *spokeRead) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, read := range s.reads {
		if !done[read] {
			return key, read
		}
	}
	return cluster.Key{}, nil
}

// sameProblem ignores the message, which names another port or request each time.
func sameProblem(a, b *fault.Error) bool {
	return a == b || a != nil && b != nil && a != errUnasked && a.Cause == b.Cause
}

// close ends the watches.
func (s *spokeReads) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, read := range s.reads {
		read.stopWatch()
	}
	s.reads, s.closed = nil, true
}
