// Package lease shows that this process is alive, and tells whether other processes are. A process has one Kubernetes
// Lease in a cluster, however many apps it holds. Own renews it, and Peers follows those of the others.
//
// It must not read or write records, or hand an app over. In doubt it must answer that this process may not write, and
// that another is still alive.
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
	"github.com/reconsole/reconsole/internal/crash"
)

// A process stops writing validFor after its last renewal. Others take it for dead only after duration. The gap
// between the two keeps them from ever writing at the same time.
const (
	renewEvery = 5 * time.Second
	validFor   = 11 * time.Second
	duration   = 15 * time.Second
	retryEvery = 500 * time.Millisecond
)

const (
	prefix         = "reconsole-"
	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "reconsole"
	groupLabel     = "reconsole.dev/replica-group"
)

// ErrLost refuses a write by a process that cannot show that it still holds its apps.
var ErrLost = errors.New("this process could not renew its Lease, so another may have taken the app over")

// Type is that of a Lease, which every supported server has.
var Type = cluster.Type{GroupVersionKind: coordinationv1.SchemeGroupVersion.WithKind("Lease"), Plural: "leases", Namespaced: true}

// Options say what a process's Lease is like.
type Options struct {
	Manager string
	// Group is shared by the replicas of a runner, and empty for other processes.
	Group string
	// Changed is called when this process has lost its Lease, or another has died or come back.
	Changed func()
}

// leaseClient is the part of cluster.Client that reads and writes Leases.
type leaseClient interface {
	Get(context.Context, cluster.Type, cluster.Key) (*cluster.Object, error)
	Create(context.Context, cluster.Type, string, any, cluster.WriteOptions) (*cluster.Object, error)
	Patch(context.Context, cluster.Type, cluster.Key, types.PatchType, any, cluster.WriteOptions) (*cluster.Object, error)
	Delete(context.Context, cluster.Type, *cluster.Object, cluster.DeleteOptions) error
}

// Own is this process's Lease in one cluster. It is made when first needed.
type Own struct {
	client   leaseClient
	options  Options
	acquired func(cluster.Key)
	// namePrefix starts the name of each Lease that this process makes.
	namePrefix string

	acquiring sync.Mutex
	mu        sync.Mutex
	key       cluster.Key
	renewed   time.Time
	stop      func()
}

// NewOwn prepares a Lease without making it.
func NewOwn(client *cluster.Client, options Options) *Own { return newOwn(client, options) }

func newOwn(client leaseClient, options Options) *Own {
	return &Own{client: client, options: options, acquired: func(cluster.Key) {}, namePrefix: prefix + randomName(10)}
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

// isOwn reports whether a Lease is this process's, or once was.
func (o *Own) isOwn(key cluster.Key) bool { return strings.HasPrefix(key.Name, o.namePrefix) }

// Key names the Lease. It is zero while there is none. A Lease that has expired is never renewed, because others may
// have taken over its apps. Acquire makes a new one.
func (o *Own) Key() cluster.Key {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.key
}

// Check returns ErrLost unless key is this process's Lease and has been renewed in time.
func (o *Own) Check(key cluster.Key) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if key != o.key || key.Name == "" || o.timeLeft() <= 0 {
		return ErrLost
	}
	return nil
}

func (o *Own) timeLeft() time.Duration {
	// The monotonic clock stands still while a laptop sleeps; the wall clock does not.
	return validFor - max(time.Since(o.renewed), time.Since(o.renewed.Round(0)))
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
		key = Type.Key(namespace, o.namePrefix+randomName(6))
		began := time.Now()
		_, err = o.client.Create(cluster.Urgent(ctx), Type, namespace, o.manifest(key, who), cluster.WriteOptions{Manager: o.options.Manager})
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			continue
		}
		if err == nil {
			renewing, stop := context.WithCancel(cluster.Urgent(context.Background()))
			o.mu.Lock()
			o.key, o.renewed, o.stop = key, began, stop
			o.mu.Unlock()
			go o.renewLoop(renewing, key, who)
			go o.acquired(key)
		}
		break
	}
	return key, err
}

func (o *Own) manifest(key cluster.Key, who string) *coordinationv1.Lease {
	labels := map[string]string{managedByLabel: managedBy}
	if o.options.Group != "" {
		labels[groupLabel] = o.options.Group
	}
	return &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: Type.APIVersion(), Kind: Type.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labels},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &who, LeaseDurationSeconds: new(int32(duration.Seconds())), RenewTime: new(metav1.NowMicro()),
		},
	}
}

// renewLoop renews the Lease until it is released or has expired.
func (o *Own) renewLoop(ctx context.Context, key cluster.Key, who string) {
	defer crash.Guard()
	for wait := renewEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if o.Check(key) != nil {
			o.options.Changed()
			return
		}
		began := time.Now()
		wait = retryEvery
		if o.renew(ctx, key, who) {
			wait = renewEvery - time.Since(began)
		}
	}
}

func (o *Own) renew(ctx context.Context, key cluster.Key, who string) bool {
	began := time.Now()
	o.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, o.timeLeft())
	o.mu.Unlock()
	defer cancel()
	// Unlike an update, a patch does not make a deleted Lease again.
	_, err := o.client.Patch(ctx, Type, key, types.MergePatchType, o.manifest(key, who), cluster.WriteOptions{Manager: o.options.Manager})
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.key != key || o.timeLeft() <= 0:
	case apierrors.IsNotFound(err):
		o.renewed = time.Time{}
	case err == nil:
		o.renewed = began
		return true
	}
	return false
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
