package lease

import (
	"bytes"
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/crash"
)

const (
	// maxClockSkew is the most by which two clocks are assumed to differ. A Lease whose renewTime is older is dead
	// without a wait.
	maxClockSkew = 10 * time.Minute
	// rememberDeleted is how long a deleted Lease is remembered. Many records may still name it, and each would cost a
	// request.
	rememberDeleted = time.Minute
	gone            = "gone"
)

// leaseCache is the part of cluster.Observer that follows Leases.
type leaseCache interface {
	Want(cluster.Key)
	Release(cluster.Key)
	Get(context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)
	Reread(context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)
	Kept(context.Context, cluster.Type, string) ([]*cluster.Object, error)
}

// Peers tells which other processes are alive. It times their renewals by this
// process's clock, so clocks need not agree.
type Peers struct {
	ctx      context.Context
	observer leaseCache
	own      *Own

	mu    sync.Mutex
	known map[cluster.Key]*peerState
}

// peerState is what this process has seen of another's Lease.
type peerState struct {
	// version is the last resourceVersion that was seen, and since is when it was first seen.
	version string
	since   time.Time
	// dead is set once the server has confirmed that there is no newer version. alive is the last answer of Alive.
	dead, alive bool
	timer       *time.Timer
}

// NewPeers follows Leases through an observer, whose changes must be passed to Notice.
func NewPeers(ctx context.Context, observer *cluster.Observer, own *Own) *Peers {
	observer.WantAll(Type.GroupKind())
	return newPeers(ctx, observer, own)
}

func newPeers(ctx context.Context, observer leaseCache, own *Own) *Peers {
	p := &Peers{ctx: ctx, observer: observer, own: own, known: map[cluster.Key]*peerState{}}
	if own.options.Group != "" {
		own.acquired = p.sweep
	}
	return p
}

// Alive reports whether a Lease's process may still be writing. One that cannot be read counts as alive.
func (p *Peers) Alive(ctx context.Context, key cluster.Key) bool {
	if p.own.isOwn(key) {
		return p.own.Check(key) == nil
	}
	last := p.follow(key)
	alive := p.isAlive(ctx, key, last)
	p.mu.Lock()
	flipped := last.alive != alive
	last.alive = alive
	p.mu.Unlock()
	if flipped {
		p.own.options.Changed()
	}
	return alive
}

func (p *Peers) follow(key cluster.Key) *peerState {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] == nil {
		p.known[key] = &peerState{alive: true, timer: time.AfterFunc(duration, func() { p.review(key) })}
		p.observer.Want(key)
	}
	return p.known[key]
}

func (p *Peers) isAlive(ctx context.Context, key cluster.Key, last *peerState) (alive bool) {
	seen, err := p.observer.Get(ctx, Type, key)
	if err != nil {
		return true
	}
	if current, dead := p.observe(last, seen); current || dead {
		return current
	}
	// The watch may lag, so death is confirmed with the server.
	if seen, err = p.observer.Reread(cluster.Urgent(ctx), Type, key); err != nil {
		last.timer.Reset(2 * retryEvery)
		return true
	}
	if current, _ := p.observe(last, seen); current {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last.dead = last.version == versionOf(seen); last.dead && seen == nil {
		time.AfterFunc(rememberDeleted, func() { p.forget(key, last) })
	}
	return !last.dead
}

// observe records a version of a Lease, or its absence. current reports whether it has been renewed recently enough.
func (p *Peers) observe(last *peerState, seen *cluster.Object) (current, dead bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if version := versionOf(seen); last.version != version {
		last.version, last.since, last.dead = version, time.Now(), false
		if renewed := decode(seen).Spec.RenewTime; seen == nil || (renewed != nil && time.Since(renewed.Time) > maxClockSkew) {
			last.since = time.Time{}
		} else {
			last.timer.Reset(duration)
		}
	}
	return time.Since(last.since) < duration, last.dead
}

func (p *Peers) forget(key cluster.Key, last *peerState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] == last && last.dead {
		last.timer.Stop()
		delete(p.known, key)
		p.observer.Release(key)
	}
}

func versionOf(seen *cluster.Object) string {
	if seen == nil {
		return gone
	}
	return seen.ResourceVersion
}

// decode gives an empty Lease for one that is absent or malformed.
func decode(seen *cluster.Object) (lease coordinationv1.Lease) {
	if seen != nil && seen.Decode(&lease) != nil {
		return coordinationv1.Lease{}
	}
	return lease
}

// Notice must be called when the observer reports a change of an object. It does not block.
func (p *Peers) Notice(key cluster.Key) {
	if key.GroupKind() != Type.GroupKind() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] != nil {
		go p.review(key)
	}
}

// review checks a Lease again, and a runner deletes it if it is dead. A process that was only frozen can then not
// renew it either.
func (p *Peers) review(key cluster.Key) {
	defer crash.Guard()
	if p.ctx.Err() != nil || p.Alive(p.ctx, key) || p.own.options.Group == "" || p.own.Key().Name == "" {
		return
	}
	// A Lease of our own that looks dead may be one that is being made just now.
	if p.own.isOwn(key) {
		p.own.acquiring.Lock()
		defer p.own.acquiring.Unlock()
	}
	// A record may name any Lease as its holder, so only ours are deleted.
	seen, _ := p.observer.Get(p.ctx, Type, key)
	if decode(seen).Labels[managedByLabel] == managedBy && strings.HasPrefix(key.Name, prefix) && !p.Alive(p.ctx, key) {
		_ = p.own.client.Delete(p.ctx, Type, seen, cluster.DeleteOptions{})
	}
}

// sweep reviews the Leases in this process's namespace for as long as its own is valid, so that those of dead
// processes are deleted.
func (p *Peers) sweep(own cluster.Key) {
	for p.own.Check(own) == nil {
		leases, _ := p.observer.Kept(p.ctx, Type, own.Namespace)
		for _, seen := range leases {
			if strings.HasPrefix(seen.Key.Name, prefix) {
				p.review(seen.Key)
			}
		}
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(renewEvery):
		}
	}
}

// ShouldTakeOver reports whether an app should move to this process from its holder, another replica of the same runner. It
// uses rendezvous hashing: an app belongs to the live replica with the highest hash of app and replica. So few apps
// move when a replica comes or goes.
func (p *Peers) ShouldTakeOver(ctx context.Context, app string, holder cluster.Key) bool {
	own := p.own.Key()
	if own.Name == "" {
		return false
	}
	leases, _ := p.observer.Kept(ctx, Type, own.Namespace)
	isReplica := false
	for _, seen := range leases {
		if seen.Key == own || decode(seen).Labels[groupLabel] != p.own.options.Group || !p.Alive(ctx, seen.Key) {
			continue
		}
		if bytes.Compare(score(app, seen.Key), score(app, own)) > 0 {
			return false
		}
		isReplica = isReplica || seen.Key == holder
	}
	return isReplica
}

func score(app string, member cluster.Key) []byte {
	sum := sha256.Sum256([]byte(app + "\x00" + member.Name))
	return sum[:]
}
