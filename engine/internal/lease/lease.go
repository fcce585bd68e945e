// Package lease proves that a process is alive, with one Kubernetes Lease
// however many apps it holds, and tells whether other processes are.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
)

// A process stops writing well before others may take it for dead.
const (
	renewEvery = 5 * time.Second
	validFor   = 11 * time.Second
	duration   = 15 * time.Second
	retryEvery = 500 * time.Millisecond
)

// ErrLost refuses a write by a process that cannot show that it still holds its apps.
var ErrLost = errors.New("this process could not renew its Lease, so another may have taken the app over")

// Type is that of a Lease, which every supported server has.
var Type = cluster.Type{GroupVersionKind: coordinationv1.SchemeGroupVersion.WithKind("Lease"), Plural: "leases", Namespaced: true}

// Own is this process's Lease in one cluster. It is made when first needed.
type Own struct {
	client  *cluster.Client
	manager string
	// changed is called when the Lease has become valid or lost.
	changed func()

	acquiring sync.Mutex
	mu        sync.Mutex
	key       cluster.Key
	renewed   time.Time
	stop      func()
}

// NewOwn prepares a Lease without making it.
func NewOwn(client *cluster.Client, manager string, changed func()) *Own {
	return &Own{client: client, manager: manager, changed: changed}
}

// Key names the Lease; it is zero while there is none. A Lease that has lapsed
// is never used again, since others may have acted on its end.
func (o *Own) Key() cluster.Key {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.key
}

// Check returns ErrLost unless key is this process's Lease and has been renewed in time.
func (o *Own) Check(key cluster.Key) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	// The monotonic clock stands still while a laptop sleeps; the wall clock does not.
	if key != o.key || key.Name == "" || max(time.Since(o.renewed), time.Since(o.renewed.Round(0))) > validFor {
		return ErrLost
	}
	return nil
}

// Acquire returns the Lease, making it in the first of the namespaces that allows it.
func (o *Own) Acquire(ctx context.Context, who string, namespaces ...string) (key cluster.Key, err error) {
	o.acquiring.Lock()
	defer o.acquiring.Unlock()
	if key = o.Key(); o.Check(key) == nil {
		return key, nil
	}
	o.release(ctx)
	for _, namespace := range namespaces {
		key = Type.Key(namespace, "reconsole-"+strings.ToLower(rand.Text()[:12]))
		began := time.Now()
		_, err = o.client.Create(cluster.Urgent(ctx), Type, namespace, manifest(key, who), cluster.WriteOptions{Manager: o.manager})
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			continue
		}
		if err == nil {
			renewing, stop := context.WithCancel(cluster.Urgent(context.Background()))
			o.mu.Lock()
			o.key, o.renewed, o.stop = key, began, stop
			o.mu.Unlock()
			go o.keep(renewing, key, who)
		}
		break
	}
	return key, err
}

func manifest(key cluster.Key, who string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		TypeMeta: metav1.TypeMeta{APIVersion: Type.APIVersion(), Kind: Type.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels: map[string]string{"app.kubernetes.io/managed-by": "reconsole"},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &who, LeaseDurationSeconds: new(int32(duration.Seconds())), RenewTime: new(metav1.NowMicro()),
		},
	}
}

func (o *Own) keep(ctx context.Context, key cluster.Key, who string) {
	for wait := renewEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if o.Check(key) != nil {
			o.changed()
			return
		}
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, renewEvery/2)
		// Unlike an update, a patch does not make a deleted Lease again.
		_, err := o.client.Patch(attempt, Type, key, types.MergePatchType, manifest(key, who), cluster.WriteOptions{Manager: o.manager})
		cancel()
		wait = retryEvery
		o.mu.Lock()
		switch {
		case o.key != key:
		case apierrors.IsNotFound(err):
			o.renewed = time.Time{}
		case err == nil:
			o.renewed, wait = began, renewEvery
		}
		o.mu.Unlock()
	}
}

// Release deletes the Lease, which frees all its apps at once.
func (o *Own) Release(ctx context.Context) {
	o.acquiring.Lock()
	defer o.acquiring.Unlock()
	o.release(ctx)
}

func (o *Own) release(ctx context.Context) {
	o.mu.Lock()
	key, stop := o.key, o.stop
	o.key, o.stop = cluster.Key{}, nil
	o.mu.Unlock()
	if stop == nil {
		return
	}
	stop()
	// If this fails the Lease simply runs out.
	if seen, _ := o.client.Get(cluster.Urgent(ctx), Type, key); seen != nil {
		_ = o.client.Delete(cluster.Urgent(ctx), Type, seen, cluster.DeleteOptions{})
	}
}
