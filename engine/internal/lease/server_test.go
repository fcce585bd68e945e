package lease

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
)

// These tests run on synctest's clock, which jumps ahead whenever every goroutine waits.

// pass moves that clock, and lets everything that was due finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

var (
	leases  = coordinationv1.Resource("leases")
	errDown = errors.New("the server is down")
)

// server stores Leases. It refuses to create one in the namespace "closed".
type server struct {
	mu      sync.Mutex
	objects map[cluster.Key]*cluster.Object
	version int
}

func newServer() *server { return &server{objects: map[cluster.Key]*cluster.Object{}} }

func (s *server) store(lease *coordinationv1.Lease) *cluster.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	encoded, _ := json.Marshal(lease)
	object := &cluster.Object{Key: Type.Key(lease.Namespace, lease.Name), ResourceVersion: strconv.Itoa(s.version), JSON: encoded}
	s.objects[object.Key] = object
	return object
}

func (s *server) all() map[cluster.Key]*cluster.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.objects)
}

func (s *server) remove(key cluster.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
}

// connection is one process's client.
type connection struct {
	*server
	down atomic.Bool
	// latency is how long the answer to a renewal takes, in nanoseconds.
	latency atomic.Int64
}

func (c *connection) Get(_ context.Context, _ cluster.Type, key cluster.Key) (*cluster.Object, error) {
	if c.down.Load() {
		return nil, errDown
	}
	return c.all()[key], nil
}

func (c *connection) Create(_ context.Context, _ cluster.Type, namespace string, body any, _ cluster.WriteOptions) (*cluster.Object, error) {
	switch {
	case c.down.Load():
		return nil, errDown
	case namespace == "closed":
		return nil, apierrors.NewForbidden(leases, "", errors.New("no rights"))
	}
	return c.store(body.(*coordinationv1.Lease)), nil
}

func (c *connection) Patch(_ context.Context, _ cluster.Type, key cluster.Key, _ types.PatchType, body any, _ cluster.WriteOptions) (*cluster.Object, error) {
	switch {
	case c.down.Load():
		return nil, errDown
	case c.all()[key] == nil:
		return nil, apierrors.NewNotFound(leases, key.Name)
	}
	defer time.Sleep(time.Duration(c.latency.Load()))
	return c.store(body.(*coordinationv1.Lease)), nil
}

func (c *connection) Delete(_ context.Context, _ cluster.Type, seen *cluster.Object, _ cluster.DeleteOptions) error {
	if c.down.Load() {
		return errDown
	}
	c.remove(seen.Key)
	return nil
}

// cache is one process's observer. It is current until its watch is stalled.
type cache struct {
	*connection
	stalled atomic.Pointer[map[cluster.Key]*cluster.Object]
	wanted  atomic.Int32
}

func (c *cache) stall() { c.stalled.Store(new(c.all())) }

func (c *cache) Want(cluster.Key)    { c.wanted.Add(1) }
func (c *cache) Release(cluster.Key) { c.wanted.Add(-1) }

func (c *cache) Get(ctx context.Context, t cluster.Type, key cluster.Key) (*cluster.Object, error) {
	if stalled := c.stalled.Load(); stalled != nil {
		return (*stalled)[key], nil
	}
	return c.connection.Get(ctx, t, key)
}

func (c *cache) Reread(ctx context.Context, t cluster.Type, key cluster.Key) (*cluster.Object, error) {
	return c.connection.Get(ctx, t, key)
}

func (c *cache) Kept(context.Context, cluster.Type, string) ([]*cluster.Object, error) {
	return slices.Collect(maps.Values(c.all())), nil
}

// process is one reconsole, with a Lease in the namespace prod.
type process struct {
	own   *Own
	peers *Peers
	cache *cache
	key   cluster.Key
	// changes counts the calls of Options.Changed.
	changes atomic.Int32
}

func (s *server) start(t *testing.T, group string) *process {
	p := &process{cache: &cache{connection: &connection{server: s}}}
	p.own = newOwn(p.cache.connection, Options{Group: group, Changed: func() { p.changes.Add(1) }})
	p.peers = newPeers(t.Context(), p.cache, p.own)
	var err error
	if p.key, err = p.own.Acquire(t.Context(), "someone", "prod"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.own.Release(context.Background())
		pass(time.Duration(p.cache.latency.Load()))
	})
	return p
}

func (p *process) mayWrite() bool { return p.own.Check(p.key) == nil }
