package clustercache

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
)

// leadersLifetime is how long a list of Leases is used. Operators seldom come and go, and Leases change too often to be watched.
const leadersLifetime = 5 * time.Minute

var leaseType = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, Plural: "leases", Namespaced: true}

// Operators finds the workloads behind field managers, by the Leases that their Pods renew.
type Operators struct {
	cache *Cache

	mu     sync.Mutex
	listed time.Time
	// leaders has a list for each namespace that was asked for; "" stands for all. workloads has each leader's, or zero.
	leaders   map[string]leaderList
	workloads map[cluster.Key]cluster.Key
}

type leaderList struct {
	leaders   []managers.Leader
	forbidden bool
}

// Behind finds the operator that writes under a manager's name. groups are as for managers.LeaderAmong, and namespace
// is searched if the cluster may not be. The result is zero without evidence.
func (o *Operators) Behind(ctx context.Context, manager, namespace string, groups []string) api.Writer {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.listed) > leadersLifetime {
		o.listed, o.leaders, o.workloads = time.Now(), map[string]leaderList{}, map[cluster.Key]cluster.Key{}
	}
	list := o.list(ctx, "")
	if list.forbidden && namespace != "" {
		list = o.list(ctx, namespace)
	}
	leader, found := managers.LeaderAmong(list.leaders, manager, groups)
	if !found {
		return api.Writer{}
	}
	workload, known := o.workloads[leader.Pod]
	if !known {
		if workload = o.workloadOf(ctx, leader.Pod); ctx.Err() == nil {
			o.workloads[leader.Pod] = workload
		}
	}
	if workload.Name == "" {
		return api.Writer{}
	}
	return api.Writer{
		Kind: api.WriterOperator, Name: workload.String(), Object: workload,
		Evidence: "its Pod " + leader.Pod.Name + " renews the Lease " + leader.Lease + " under that name",
	}
}

func (o *Operators) list(ctx context.Context, namespace string) leaderList {
	list, known := o.leaders[namespace]
	if known {
		return list
	}
	leases, err := o.cache.Client.List(cluster.Urgent(ctx), leaseType, namespace, cluster.ListOptions{Fields: "metadata.namespace!=kube-node-lease"})
	for _, lease := range leases {
		if leader, held := managers.LeaderOf(lease); held && err == nil {
			list.leaders = append(list.leaders, leader)
		}
	}
	if list.forbidden = apierrors.IsForbidden(err); err == nil || list.forbidden {
		o.leaders[namespace] = list
	}
	return list
}

// workloadOf gives a Pod's Deployment, another controller, or the Pod itself. It is zero if the Pod cannot be read.
func (o *Operators) workloadOf(ctx context.Context, key cluster.Key) cluster.Key {
	_, pod, _ := o.cache.Fresh(ctx, key)
	if pod == nil {
		return cluster.Key{}
	}
	controller := ControllerOf(pod)
	if controller.GroupKind() == kinds.ReplicaSet {
		if _, set, _ := o.cache.Fresh(ctx, controller); set != nil && ControllerOf(set).Name != "" {
			return ControllerOf(set)
		}
	}
	if controller.Group != kinds.ReplicaSet.Group {
		return key
	}
	return controller
}
