package worker

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/slot"
)

// pool decides which job gets a worker.
//
// Every job begins in the quick lane, and nearly all end there. One that outlasts the pool's patience must move to
// the slow lane. If that is full, the job is stopped, and waits its turn without a worker. So endless programs hold
// up only slow ones.
type pool struct {
	program     program
	quick, slow lane
	patience    time.Duration
	idleLife    time.Duration

	mu     sync.Mutex
	idle   []*process
	groups map[string]*group
}

func newPool(self program) *pool {
	return &pool{
		// One group may fill all of the quick lane but one place.
		program: self, quick: make(lane, min(runtime.GOMAXPROCS(0), 4)+1), slow: make(lane, 2),
		patience: 2 * time.Second, idleLife: time.Minute, groups: map[string]*group{},
	}
}

// lane has room for a number of jobs.
type lane chan struct{}

func (l lane) enter(ctx context.Context) bool {
	select {
	case l <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l lane) tryEnter() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l lane) leave() { <-l }

func (p *pool) run(ctx context.Context, j *job) (err error) {
	g := p.join(j.Program)
	defer p.leave(j.Program, g)
	defer p.reportDelay(ctx, g)()
	t := &turn{pool: p, job: j, group: g}
	defer func() { t.end(err) }()
	for {
		if err := t.inQuickLane(ctx); !errors.Is(err, errStopped) {
			return err
		}
		switch {
		case t.leads:
			return t.inSlowLane(ctx)
		case t.fetched:
		default:
			if failure := g.awaitLeader(ctx); failure != nil {
				return j.share(failure)
			}
		}
	}
}

// reportDelay tells the caller, until stop is called, that its job is overdue or stands behind one that is.
func (p *pool) reportDelay(ctx context.Context, g *group) (stop func()) {
	if g.suspect() {
		slot.Delayed(ctx)
	}
	done := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for wait := p.patience; ; wait = p.patience / 2 {
			select {
			case <-done:
				return
			case <-time.After(wait):
				slot.Delayed(ctx)
			}
		}
	})
	return func() {
		close(done)
		reporting.Wait()
	}
}

// turn is a job's way through the lanes.
type turn struct {
	pool  *pool
	job   *job
	group *group
	// leads says that it is the one job of its group that may use the slow lane.
	leads bool
	// fetched says that the last attempt was stopped while it waited for a download.
	fetched bool
	// took is the length of the last attempt.
	took time.Duration
}

func (t *turn) inQuickLane(ctx context.Context) error {
	p, g := t.pool, t.group
	if !g.quick.enter(ctx) {
		return cancelled(ctx)
	}
	if !p.quick.enter(ctx) {
		g.quick.leave()
		return cancelled(ctx)
	}
	leaveQuick := sync.OnceFunc(func() {
		p.quick.leave()
		g.quick.leave()
	})
	defer leaveQuick()
	moved := false
	defer func() {
		if moved {
			p.slow.leave()
		}
	}()
	return t.attempt(ctx, max(p.patience, g.usualTime()), func(doing activity) bool {
		if !moved {
			t.fetched = doing == fetching
			t.leads = !t.fetched && g.tryLead()
			moved = t.leads && p.slow.tryEnter()
			leaveQuick()
		}
		return moved
	})
}

func (t *turn) inSlowLane(ctx context.Context) error {
	if !t.pool.slow.enter(ctx) {
		return cancelled(ctx)
	}
	defer t.pool.slow.leave()
	return t.attempt(ctx, t.pool.patience, func(activity) bool { return true })
}

func (t *turn) attempt(ctx context.Context, patience time.Duration, mayGoOn func(activity) bool) (err error) {
	if ctx.Err() != nil {
		return cancelled(ctx)
	}
	w, err := t.pool.take(ctx)
	if ctx.Err() != nil && err != nil {
		return cancelled(ctx)
	} else if err != nil {
		return t.job.Fail("Start reconsole again, and check its limits on processes and memory.", "could not start a worker process: "+err.Error())
	}
	reusable, began := false, time.Now()
	defer func() {
		if t.took = time.Since(began); reusable {
			t.pool.put(w)
		} else {
			w.kill()
		}
	}()
	reusable, err = (&attempt{job: t.job, worker: w, patience: patience, mayGoOn: mayGoOn}).run(ctx)
	return err
}

// end tells the rest of the group how its leader has fared.
func (t *turn) end(err error) {
	if !t.leads {
		return
	}
	failure, _ := errors.AsType[*LimitError](err)
	if err != nil {
		t.took = 0
	}
	t.group.resign(failure, t.took)
}

// take returns the worker that was used last, so that those which are not needed stay idle and end.
func (p *pool) take(ctx context.Context) (*process, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		w := p.idle[len(p.idle)-1]
		p.idle = slices.Delete(p.idle, len(p.idle)-1, len(p.idle))
		if w.retire.Stop() && w.alive() {
			p.mu.Unlock()
			return w, nil
		}
	}
	p.mu.Unlock()
	return p.program.start(ctx)
}

func (p *pool) put(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	w.retire = time.AfterFunc(p.idleLife, func() {
		p.mu.Lock()
		p.idle = slices.DeleteFunc(p.idle, func(other *process) bool { return other == w })
		p.mu.Unlock()
		w.kill()
	})
}

func (p *pool) join(program string) *group {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.groups[program]
	if g == nil {
		g = &group{quick: make(lane, cap(p.quick)-1)}
		if program != "" {
			p.groups[program] = g
		}
	}
	g.members++
	return g
}

func (p *pool) leave(program string, g *group) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g.members--; g.members == 0 {
		delete(p.groups, program)
	}
}
