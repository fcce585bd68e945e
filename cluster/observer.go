package cluster

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// maxNamespacedWatches is how many namespaces of one kind are watched one by one
// before a single watch of all namespaces is cheaper.
const maxNamespacedWatches = 4

// ObserverOptions configure an Observer. The callbacks must not block.
type ObserverOptions struct {
	// Changed is called when a kept object has changed or is gone. It is also called for each wanted object when its
	// list starts to fail, and when that works again.
	Changed func(Key)
	// Replaced, if set, is given each version of a kept object together with the next. after is nil once the object has
	// left the list. Two informers may report the same pair.
	Replaced func(before, after *Object)
	// StateChanged is called when State may give another answer.
	StateChanged func()
	// WatchFor is how long one watch runs. One that the server does not end on time has stalled.
	WatchFor time.Duration
	// Only narrows every list and watch.
	Only ListOptions
	// OnlyOf takes the place of Only for some kinds.
	OnlyOf map[schema.GroupKind]ListOptions
	// Keep, if set, chooses the objects that are kept without being wanted, in place of reconsole's own.
	// Nobody else has the object yet, so it may replace its JSON with less.
	Keep func(*Object) bool
}

// Observer keeps live objects current through informers that all its users share. It keeps only the objects that are
// wanted, those with AnnotationRecord or LabelRecord, and those that are being deleted.
type Observer struct {
	ctx            context.Context
	client         *Client
	options        ObserverOptions
	manyNamespaces atomic.Bool
	// releases observes Helm's stored releases, which this one leaves out of its lists of Secrets. Its informers start only
	// if such a Secret is asked for. It is nil if options.Only is set.
	releases *Observer

	mu         sync.Mutex
	informers  map[scope]*informer
	namespaced map[Type]int

	interestMu  sync.RWMutex
	wanted      map[Key]int
	wantedKinds map[schema.GroupKind]bool
}

type scope struct {
	Type
	namespace string
}

// State says how current an Observer's data is.
type State struct {
	Connected bool
	// Err is why the server cannot be reached or refuses the login.
	Err error
	// StaleSince is zero while every watch is live.
	StaleSince time.Time
}

// Observe makes an Observer whose informers start on demand and end with ctx.
func (c *Client) Observe(ctx context.Context, options ObserverOptions) *Observer {
	o := c.newObserver(ctx, options)
	if options.Only == (ListOptions{}) {
		o.releases = c.newObserver(ctx, options)
	}
	return o
}

func (c *Client) newObserver(ctx context.Context, options ObserverOptions) *Observer {
	return &Observer{
		ctx: ctx, client: c, options: options,
		informers:   map[scope]*informer{},
		namespaced:  map[Type]int{},
		wanted:      map[Key]int{},
		wantedKinds: map[schema.GroupKind]bool{},
	}
}

// Helm stores each revision of a release in a Secret of up to a megabyte. An app that has a Secret of its own must not download them all.
const releaseType, releasePrefix = "helm.sh/release.v1", "sh.helm.release.v1."

// of gives the observer whose informers cover an object.
func (o *Observer) of(key Key) *Observer {
	if o.releases != nil && key.Is("", "Secret") && strings.HasPrefix(key.Name, releasePrefix) {
		return o.releases
	}
	return o
}

// selection narrows the lists and watches of a type.
func (o *Observer) selection(t Type) ListOptions {
	if own, has := o.options.OnlyOf[t.GroupKind()]; has {
		return own
	}
	if o.releases != nil && t.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		return ListOptions{Fields: "type!=" + releaseType}
	}
	return o.options.Only
}

// replaced reports a new version to Replaced. before is nil for an object that was not kept.
func (o *Observer) replaced(before, after *Object) {
	if before != nil && o.options.Replaced != nil {
		o.options.Replaced(before, after)
	}
}

// ExpectNamespaces says how many namespaces will be asked about, so that the first watches are already the right ones.
func (o *Observer) ExpectNamespaces(count int) {
	if count > maxNamespacedWatches {
		o.manyNamespaces.Store(true)
	}
	if o.releases != nil {
		o.releases.ExpectNamespaces(count)
	}
}

// Want keeps an object and reports its changes until Release has been called as often.
func (o *Observer) Want(key Key) {
	o = o.of(key)
	o.interestMu.Lock()
	defer o.interestMu.Unlock()
	o.wanted[key]++
}

// Release undoes one Want.
func (o *Observer) Release(key Key) {
	o = o.of(key)
	o.interestMu.Lock()
	defer o.interestMu.Unlock()
	if o.wanted[key]--; o.wanted[key] <= 0 {
		delete(o.wanted, key)
	}
}

// WantAll keeps every object of a kind. Call it before the kind is first read.
func (o *Observer) WantAll(kind schema.GroupKind) {
	o.interestMu.Lock()
	defer o.interestMu.Unlock()
	o.wantedKinds[kind] = true
}

func (o *Observer) keeps(object *Object) bool {
	unasked := object.Record != "" || object.IsRecord || object.Terminating
	if o.options.Keep != nil {
		unasked = o.options.Keep(object)
	}
	o.interestMu.RLock()
	defer o.interestMu.RUnlock()
	return unasked || o.wanted[object.Key] > 0 || o.wantedKinds[object.Key.GroupKind()]
}

func (o *Observer) wantedIn(s scope) []Key {
	o.interestMu.RLock()
	defer o.interestMu.RUnlock()
	var keys []Key
	for key := range o.wanted {
		if key.Is(s.Group, s.Kind) && (s.namespace == "" || s.namespace == key.Namespace) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Get returns a wanted object, or nil if it does not exist. After an error it is unknown whether the object exists.
func (o *Observer) Get(ctx context.Context, t Type, key Key) (*Object, error) {
	informer, err := o.of(key).informerFor(ctx, t, key.Namespace)
	if err != nil {
		return nil, err
	}
	if object, exists := informer.get(key); object != nil || !exists {
		return object, nil
	}
	return o.Reread(ctx, t, key)
}

// Kept returns the kept objects of a type in one namespace, or in all when it is empty.
func (o *Observer) Kept(ctx context.Context, t Type, namespace string) ([]*Object, error) {
	informer, err := o.informerFor(ctx, t, namespace)
	if err != nil {
		return nil, err
	}
	return informer.kept(namespace), nil
}

// Terminating returns the kept objects that have been deleted and still exist, of any type. It makes no request.
func (o *Observer) Terminating() map[Key]*Object {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[Key]*Object{}
	for _, informer := range o.informers {
		for _, object := range informer.kept("") {
			if object.Terminating {
				found[object.Key] = object
			}
		}
	}
	return found
}

// Reread gets an object from the server and caches it. Use it where a lagging watch would do harm.
func (o *Observer) Reread(ctx context.Context, t Type, key Key) (*Object, error) {
	informers := o.of(key).covering(t, key.Namespace)
	before := make([]cacheEntry, len(informers))
	for i, informer := range informers {
		before[i] = informer.entry(key)
	}
	object, err := o.client.Get(ctx, t, key)
	if err != nil {
		return nil, err
	}
	for i, informer := range informers {
		if object == nil {
			informer.forget(key, before[i].object)
		} else {
			informer.advance(object)
		}
		if before[i].missed(object) {
			informer.relist()
		}
	}
	return object, nil
}

// Wrote caches the server's answer to a write, so that nothing acts on the state before it.
func (o *Observer) Wrote(t Type, object *Object) {
	for _, informer := range o.of(object.Key).covering(t, object.Key.Namespace) {
		informer.advance(object)
	}
}

// Relist has the informers of a type and namespace list again, and Get wait for that.
func (o *Observer) Relist(t Type, namespace string) {
	for _, informer := range o.covering(t, namespace) {
		informer.relist()
	}
	if o.releases != nil {
		o.releases.Relist(t, namespace)
	}
}

// State reports on the connection. A refusal of one kind is no fault of the connection.
func (o *Observer) State() State {
	o.mu.Lock()
	defer o.mu.Unlock()
	var state State
	for _, informer := range o.informers {
		listed, staleSince, err := informer.state()
		if refusesKind(err) {
			state.Connected = true
			continue
		}
		state.Connected = state.Connected || listed
		if err != nil && !apierrors.IsServiceUnavailable(err) {
			state.Err = err
		}
		if !staleSince.IsZero() && (state.StaleSince.IsZero() || staleSince.Before(state.StaleSince)) {
			state.StaleSince = staleSince
		}
	}
	return state
}

// refusesKind reports whether the server works, and will not list one kind.
func refusesKind(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

func (o *Observer) covering(t Type, namespace string) []*informer {
	o.mu.Lock()
	defer o.mu.Unlock()
	var found []*informer
	if clusterWide := o.informers[scope{t, ""}]; clusterWide != nil {
		found = append(found, clusterWide)
	}
	if namespaced := o.informers[scope{t, namespace}]; namespaced != nil && namespace != "" {
		found = append(found, namespaced)
	}
	return found
}

// informerFor returns an informer that has listed, falling back to one
// namespace where the whole cluster may not be read.
func (o *Observer) informerFor(ctx context.Context, t Type, namespace string) (*informer, error) {
	// Every node renews a Lease, so a watch of all namespaces would never rest.
	informer := o.choose(t, namespace, t.Group == "coordination.k8s.io")
	err := informer.wait(ctx)
	if apierrors.IsForbidden(err) && informer.scope.namespace != namespace {
		informer = o.choose(t, namespace, true)
		err = informer.wait(ctx)
	}
	if informer.retired.Load() {
		return o.informerFor(ctx, t, namespace)
	}
	return informer, err
}

// retireNamespaced ends a type's informers for single namespaces. They were needed while the cluster-wide list failed.
func (o *Observer) retireNamespaced(t Type) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for s, informer := range o.informers {
		if s.Type == t && s.namespace != "" {
			informer.retired.Store(true)
			informer.cancel()
			delete(o.informers, s)
		}
	}
}

func (o *Observer) choose(t Type, namespace string, namespacedOnly bool) *informer {
	o.mu.Lock()
	defer o.mu.Unlock()
	chosen := scope{t, namespace}
	if o.informers[chosen] == nil && !namespacedOnly &&
		(o.informers[scope{t, ""}] != nil || o.manyNamespaces.Load() || o.namespaced[t] >= maxNamespacedWatches) {
		chosen.namespace = ""
	}
	if o.informers[chosen] == nil {
		o.informers[chosen] = newInformer(o, chosen)
		o.namespaced[t]++
		go o.informers[chosen].run()
	}
	return o.informers[chosen]
}
