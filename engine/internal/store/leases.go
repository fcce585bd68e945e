package store

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/lease"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// Leases says which processes are alive in one cluster. Each process that writes keeps one Lease there.
type Leases struct {
	own       *lease.Own
	peers     *lease.Peers
	namespace string
}

// NewLeases makes no Lease until this process first writes. changed is called when a process has come or gone.
func NewLeases(ctx context.Context, cache *clustercache.Cache, options api.Options, changed func()) *Leases {
	own := lease.NewOwn(cache.Client, lease.Options{Manager: api.FieldManager, Group: replicaGroup(options), Changed: changed})
	l := &Leases{own: own, peers: lease.NewPeers(ctx, cache.Observer, own), namespace: cache.Namespace()}
	cache.Listen(l.peers.Notice)
	return l
}

// replicaGroup is the same for all runners of the same targets, and empty for any other process.
func replicaGroup(options api.Options) string {
	if options.Mode != api.Headless {
		return ""
	}
	return digest.Short([]byte(strings.Join(slices.Sorted(slices.Values(options.Targets)), "\x00")))
}

func leaseOf(holder *record.Holder) cluster.Key {
	return lease.Type.Key(holder.Namespace, holder.Lease)
}

// IsOwn reports whether a holder, which may be nil, is this process with a Lease that is still good.
func (l *Leases) IsOwn(holder *record.Holder) bool {
	return holder != nil && l.own.Check(leaseOf(holder)) == nil
}

// IsLiveOther reports whether a holder, which may be nil, is another process that may still be writing.
func (l *Leases) IsLiveOther(ctx context.Context, holder *record.Holder) bool {
	return holder != nil && !l.IsOwn(holder) && l.alive(ctx, holder)
}

func (l *Leases) alive(ctx context.Context, holder *record.Holder) bool {
	return l.peers.Alive(ctx, leaseOf(holder))
}

// self names this process by its Lease, and makes that if need be. The app's namespace is tried if the context's is forbidden.
func (l *Leases) self(ctx context.Context, app api.AppID) (*record.Holder, error) {
	who := fmt.Sprintf("%s (pid %d)", clustercache.LocalUser(), os.Getpid())
	key, err := l.own.Acquire(ctx, who, l.namespace, app.Namespace)
	if err != nil {
		return nil, diagnose.API(fmt.Errorf("making this process's Lease: %w", err), fault.Apply, key, lease.Type.Plural)
	}
	return &record.Holder{Namespace: key.Namespace, Lease: key.Name, Who: who}, nil
}

// Release ends this process's Lease, so that others may take its apps over at once.
func (l *Leases) Release(ctx context.Context) { l.own.Release(ctx) }
