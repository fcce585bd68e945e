package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsole/reconsole/internal/crash"
)

const (
	firstRelistDelay = 100 * time.Millisecond
	lastRelistDelay  = 5 * time.Second
	// A refusal may last for good, so it is retried more slowly.
	lastRefusedDelay = 30 * time.Second
	// A watch cannot tell that it has lost an event. So the list is read again after this many watches.
	watchesPerList = 10
)

var errStalled = errors.New("the watch stalled")

// informer lists and watches one type, in one namespace or in all. It replaces client-go's informer, which decodes and
// keeps every object. This one keeps only the wanted objects, and keeps them as JSON. It also notices a watch that
// hangs without closing.
type informer struct {
	observer  *Observer
	scope     scope
	relistNow chan struct{}
	// ctx ends with the observer's, or when a cluster-wide informer replaces this one.
	ctx     context.Context
	cancel  context.CancelFunc
	retired atomic.Bool

	mu sync.Mutex
	store
	// ready is closed once the list that callers should wait for has ended.
	ready      chan struct{}
	listed     bool
	err        error
	staleSince time.Time
}

func newInformer(observer *Observer, s scope) *informer {
	ctx, cancel := context.WithCancel(observer.ctx)
	return &informer{observer: observer, scope: s, ctx: ctx, cancel: cancel, relistNow: make(chan struct{}, 1), ready: make(chan struct{}), store: newStore()}
}

func (i *informer) wait(ctx context.Context) error {
	i.mu.Lock()
	ready := i.ready
	i.mu.Unlock()
	select {
	case <-ready:
	case <-i.ctx.Done():
		if listed, _, _ := i.state(); !listed {
			return i.ctx.Err()
		}
	case <-ctx.Done():
		return ctx.Err()
	}
	_, _, err := i.state()
	return err
}

func (i *informer) state() (listed bool, staleSince time.Time, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.listed, i.staleSince, i.err
}

// relist asks for a new list, and makes wait block until that has ended. It does nothing if one is already awaited.
func (i *informer) relist() {
	i.mu.Lock()
	defer i.mu.Unlock()
	select {
	case <-i.ready:
		i.ready = make(chan struct{})
		select {
		case i.relistNow <- struct{}{}:
		default:
		}
	default:
	}
}

func (i *informer) run() {
	defer crash.Guard()
	ctx, delay := i.ctx, firstRelistDelay
	for ctx.Err() == nil {
		began := time.Now()
		position, err := i.list(ctx)
		if err == nil {
			if err = i.follow(ctx, position); err == nil {
				continue
			}
		}
		if time.Since(began) > lastRelistDelay {
			delay = firstRelistDelay
		}
		select {
		case <-time.After(delay):
		case <-i.relistNow:
		case <-ctx.Done():
		}
		limit := lastRelistDelay
		if refusesKind(err) {
			limit = min(lastRefusedDelay, i.observer.options.WatchFor/4)
		}
		delay = min(2*delay, limit)
	}
}

func (i *informer) list(ctx context.Context) (string, error) {
	began, fresh := time.Now(), newStore()
	position, err := i.observer.client.list(ctx, i.scope.Type, i.scope.namespace, i.observer.selection(i.scope.Type), func(object *Object) {
		fresh.put(object, i.observer.keeps(object))
	})

	i.mu.Lock()
	var changed []Key
	var pairs [][2]*Object
	if err == nil {
		before := i.objects
		fresh.position = position
		changed = i.replace(fresh, began)
		for _, key := range changed {
			if after, exists := i.lookUp(key); before[key] != nil && (after != nil || !exists) {
				pairs = append(pairs, [2]*Object{before[key], after})
			}
		}
		i.listed, i.staleSince = true, time.Time{}
	}
	flipped := (err == nil) != (i.err == nil)
	i.err = err
	select {
	case <-i.ready:
	default:
		close(i.ready)
	}
	i.mu.Unlock()

	for _, pair := range pairs {
		i.observer.replaced(pair[0], pair[1])
	}
	if flipped && err == nil && i.scope.namespace == "" {
		i.observer.retireNamespaced(i.scope.Type)
	}
	if flipped {
		changed = append(changed, i.observer.wantedIn(i.scope)...)
	}
	i.observer.options.StateChanged()
	for _, key := range changed {
		i.observer.options.Changed(key)
	}
	return position, err
}

// follow watches until a list is needed. It returns nil if one was asked for or is due.
func (i *informer) follow(ctx context.Context, position string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	lastEvent := time.Now()
	go func() {
		defer crash.Guard()
		var err error
		for n := 0; err == nil && n < watchesPerList; n++ {
			position, err = i.watch(ctx, position, &lastEvent)
		}
		ended <- err
	}()
	select {
	case <-i.relistNow:
		cancel()
		<-ended
		return nil
	case err := <-ended:
		if err == nil {
			return nil
		}
		if !errors.Is(err, errStalled) {
			lastEvent = time.Now()
		}
		i.mu.Lock()
		i.staleSince = lastEvent
		i.mu.Unlock()
		i.observer.options.StateChanged()
		return err
	}
}

// watch runs one watch request to its end and returns where the next resumes.
func (i *informer) watch(ctx context.Context, position string, lastEvent *time.Time) (string, error) {
	lifetime, began := i.observer.options.WatchFor, time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, lifetime+min(lifetime, 5*time.Second), errStalled)
	defer cancel()
	body, err := i.observer.selection(i.scope.Type).narrow(i.observer.client.request("GET", i.scope.Type, i.scope.namespace, ""), "PartialObjectMetadata").
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", position).
		Param("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds()))).Stream(ctx)
	if err == nil {
		defer body.Close()
		for decoder := json.NewDecoder(body); err == nil; {
			if err = i.readEvent(decoder, &position); err == nil {
				*lastEvent = time.Now()
			}
		}
	}
	if cause := context.Cause(ctx); cause != nil {
		return position, cause
	}
	// A watch that closes at once would otherwise be reopened in a tight loop.
	if errors.Is(err, io.EOF) && time.Since(began) > lifetime/2 {
		*lastEvent = time.Now()
		return position, nil
	}
	return position, err
}

func (i *informer) readEvent(decoder *json.Decoder, position *string) error {
	var event struct {
		Type   watch.EventType
		Object json.RawMessage
	}
	if err := decoder.Decode(&event); err != nil {
		return err
	}
	if event.Type == watch.Error {
		var status metav1.Status
		if err := json.Unmarshal(event.Object, &status); err != nil {
			return err
		}
		return &apierrors.StatusError{ErrStatus: status}
	}
	parse := parseObject
	if i.observer.selection(i.scope.Type).Table {
		parse = parseTableEvent
	}
	object, err := parse(i.scope.Type, event.Object)
	if err != nil {
		return err
	}
	*position = object.ResourceVersion

	i.mu.Lock()
	before := i.objects[object.Key]
	changed := i.apply(event.Type, object, i.observer.keeps(object))
	i.mu.Unlock()
	if !changed {
		return nil
	}
	if event.Type == watch.Deleted {
		i.observer.replaced(before, nil)
	} else {
		i.observer.replaced(before, object)
	}
	i.observer.options.Changed(object.Key)
	return nil
}

func (i *informer) get(key Key) (object *Object, exists bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.lookUp(key)
}

// cacheEntry is what the informer knew of an object at one resourceVersion.
type cacheEntry struct {
	object   *Object
	exists   bool
	position string
}

func (i *informer) entry(key Key) cacheEntry {
	i.mu.Lock()
	defer i.mu.Unlock()
	object, exists := i.lookUp(key)
	return cacheEntry{object, exists, i.position}
}

// missed reports whether the watch has lost an event. read comes from the server, later than the entry. An event was
// lost if the watch had already passed read's version and the entry did not have it.
func (e cacheEntry) missed(read *Object) bool {
	if read == nil || e.position == "" || newer(read.ResourceVersion, e.position) {
		return false
	}
	return !e.exists || (e.object != nil && newer(read.ResourceVersion, e.object.ResourceVersion))
}

func (i *informer) kept(namespace string) []*Object {
	i.mu.Lock()
	defer i.mu.Unlock()
	var objects []*Object
	for key, object := range i.objects {
		if namespace == "" || key.Namespace == namespace {
			objects = append(objects, object)
		}
	}
	return objects
}

func (i *informer) advance(object *Object) {
	i.mu.Lock()
	before := i.objects[object.Key]
	changed := i.putAhead(object)
	i.mu.Unlock()
	if changed {
		i.observer.replaced(before, object)
		i.observer.options.Changed(object.Key)
	}
}

// forget drops an object that the server no longer has, unless a newer one has come since it was seen.
func (i *informer) forget(key Key, seen *Object) {
	i.mu.Lock()
	unchanged := i.objects[key] == seen
	if unchanged && seen != nil {
		i.remove(key)
	}
	i.mu.Unlock()
	if unchanged && seen != nil {
		i.observer.replaced(seen, nil)
		i.observer.options.Changed(key)
	}
}
