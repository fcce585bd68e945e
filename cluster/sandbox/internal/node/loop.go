package node

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const workersPerLoop = 4

// loop calls sync with a private copy of each object of one kind that changes, until it succeeds.
type loop[T runtime.Object] struct {
	informer cache.SharedIndexInformer
	queue    workqueue.TypedRateLimitingInterface[string]
	sync     func(context.Context, T) error
	gone     func(ctx context.Context, key string) error // optional
}

func newLoop[T runtime.Object](client cache.Getter, resource string, example T, sync func(context.Context, T) error) *loop[T] {
	source := cache.NewListWatchFromClient(client, resource, "", fields.Everything())
	return &loop[T]{
		informer: cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 2*time.Second)),
		sync:     sync,
	}
}

func (l *loop[T]) run(ctx context.Context) {
	// Adding a handler fails only on an informer that has stopped.
	_, _ = l.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: l.enqueue, DeleteFunc: l.enqueue, UpdateFunc: func(_, object any) { l.enqueue(object) },
	})
	var workers sync.WaitGroup
	for range workersPerLoop {
		workers.Go(func() { l.work(ctx) })
	}
	go l.informer.RunWithContext(ctx) // not awaited: it may sit out a back-off before it notices the end
	<-ctx.Done()
	l.queue.ShutDown()
	workers.Wait()
}

func (l *loop[T]) work(ctx context.Context) {
	for {
		key, closed := l.queue.Get()
		if closed {
			return
		}
		if err := l.handle(ctx, key); err == nil {
			l.queue.Forget(key)
		} else {
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "will retry", "object", key)
			}
			l.queue.AddRateLimited(key)
		}
		l.queue.Done(key)
	}
}

func (l *loop[T]) handle(ctx context.Context, key string) error {
	if object, found := l.get(key); found {
		return l.sync(ctx, object)
	}
	if l.gone == nil {
		return nil
	}
	return l.gone(ctx, key)
}

func (l *loop[T]) get(key string) (object T, found bool) {
	cached, found, err := l.informer.GetStore().GetByKey(key)
	if err != nil || !found {
		return object, false
	}
	return cached.(T).DeepCopyObject().(T), true
}

// revisit queues the chosen objects of a namespace, or of all if it is empty. chosen must not change them.
func (l *loop[T]) revisit(namespace string, chosen func(T) bool) {
	// Listing fails only without the namespace index, which newLoop makes.
	_ = cache.ListAllByNamespace(l.informer.GetIndexer(), namespace, labels.Everything(), func(object any) {
		if chosen(object.(T)) {
			l.enqueue(object)
		}
	})
}

func (l *loop[T]) enqueue(object any) {
	if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
		l.queue.Add(key)
	}
}
