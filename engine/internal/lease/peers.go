package lease

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/reconsole/reconsole/cluster"
)

// longDead is how old a renewal must be for no clock's skew to explain it.
const longDead = 10 * time.Minute

// Peers tells which other processes are alive. It times their renewals by this
// process's clock, so clocks need not agree.
type Peers struct {
	observer *cluster.Observer
	// expired is called when a Lease may have run out.
	expired func(cluster.Key)

	mu    sync.Mutex
	known map[cluster.Key]*sighting
}

type sighting struct {
	version string
	since   time.Time
	timer   *time.Timer
}

// NewPeers follows Leases through an observer.
func NewPeers(observer *cluster.Observer, expired func(cluster.Key)) *Peers {
	return &Peers{observer: observer, expired: expired, known: map[cluster.Key]*sighting{}}
}

// Alive reports whether a Lease's process may still be writing. One that cannot be read counts as alive.
func (p *Peers) Alive(ctx context.Context, key cluster.Key) bool {
	p.follow(key)
	seen, err := p.observer.Get(ctx, Type, key)
	if err != nil || p.current(key, seen) {
		return true
	}
	p.mu.Lock()
	confirmed := p.known[key].timer == nil && p.known[key].version == versionOf(seen)
	p.mu.Unlock()
	if confirmed {
		return false
	}
	// The watch may lag, so death is confirmed with the server.
	if seen, err = p.observer.Reread(ctx, Type, key); err != nil || p.current(key, seen) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known[key].version, p.known[key].timer = versionOf(seen), nil
	return false
}

func versionOf(seen *cluster.Object) string {
	if seen == nil {
		return "gone"
	}
	return seen.ResourceVersion
}

func (p *Peers) follow(key cluster.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] == nil {
		p.known[key] = &sighting{}
		p.observer.Want(key)
	}
}

func (p *Peers) current(key cluster.Key, seen *cluster.Object) bool {
	var lease coordinationv1.Lease
	if seen == nil {
		return false
	}
	if seen.Decode(&lease) == nil && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > longDead {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.known[key]
	if last.version != seen.ResourceVersion {
		if last.timer != nil {
			last.timer.Stop()
		}
		last.version, last.since = seen.ResourceVersion, time.Now()
		last.timer = time.AfterFunc(duration, func() { p.expired(key) })
	}
	return time.Since(last.since) < duration
}
