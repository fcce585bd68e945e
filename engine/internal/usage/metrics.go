package usage

import (
	"context"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	metricsGroup = "metrics.k8s.io"
	// simulatedAnnotation is on each answer of the sandbox's metrics API.
	simulatedAnnotation = "sandbox.reconsole.dev/simulated"
	parallelRequests    = 4
)

// metrics is a PodMetrics or a NodeMetrics.
type metrics struct {
	Metadata   metav1.ObjectMeta
	Usage      corev1.ResourceList
	Containers []struct {
		Name  string
		Usage corev1.ResourceList
	}
}

// consumer is a container of a Pod, or a Node.
type consumer struct {
	object    cluster.Key
	container string
}

type measurements struct {
	used      map[consumer]corev1.ResourceList
	simulated bool
	// problem is the first reason why some are absent.
	problem *fault.Error
}

// measure makes one request for each namespace of the Pods, and one for the Node, which may be nil.
func measure(ctx context.Context, client *cluster.Client, node *corev1.Node, pods []*corev1.Pod) measurements {
	found := measurements{used: map[consumer]corev1.ResourceList{}}
	var mu sync.Mutex
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	read := func(kind, namespace string, options cluster.ListOptions) {
		requests.Go(func() error {
			all, err := listMetrics(ctx, client, kind, namespace, options)
			mu.Lock()
			defer mu.Unlock()
			for _, m := range all {
				found.add(m)
			}
			return err
		})
	}
	if node != nil {
		read("NodeMetrics", "", cluster.ListOptions{Fields: "metadata.name=" + node.Name})
	}
	for namespace, options := range narrowest(pods) {
		read("PodMetrics", namespace, options)
	}
	found.problem = fault.From(requests.Wait(), fault.Observe)
	return found
}

func (found *measurements) add(m metrics) {
	found.simulated = found.simulated || m.Metadata.Annotations[simulatedAnnotation] == "true"
	if m.Usage != nil {
		found.used[consumer{object: nodeKey(m.Metadata.Name)}] = m.Usage
	}
	for _, container := range m.Containers {
		found.used[consumer{kinds.Key(kinds.Pod, m.Metadata.Namespace, m.Metadata.Name), container.Name}] = container.Usage
	}
}

func nodeKey(name string) cluster.Key { return cluster.Key{Kind: "Node", Name: name} }

// narrowest selects the Pods of each namespace by the labels that they share, or a single one by its name.
func narrowest(pods []*corev1.Pod) map[string]cluster.ListOptions {
	options, shared := map[string]cluster.ListOptions{}, map[string]labels.Set{}
	for _, pod := range pods {
		common, seen := shared[pod.Namespace]
		if !seen {
			shared[pod.Namespace], options[pod.Namespace] = maps.Clone(pod.Labels), cluster.ListOptions{Fields: "metadata.name=" + pod.Name}
			continue
		}
		maps.DeleteFunc(common, func(name, value string) bool { other, has := pod.Labels[name]; return !has || other != value })
		options[pod.Namespace] = cluster.ListOptions{Labels: common.String()}
	}
	return options
}

func listMetrics(ctx context.Context, client *cluster.Client, kind, namespace string, options cluster.ListOptions) ([]metrics, error) {
	served, err := client.Type(ctx, schema.GroupVersionKind{Group: metricsGroup, Kind: kind})
	if diagnose.UnknownKind(err) {
		return nil, fault.New(fault.Observe, fault.Other, "Install metrics-server to see what is used.", "this cluster has no metrics API")
	}
	var objects []*cluster.Object
	if err == nil {
		objects, err = client.List(ctx, served, namespace, options)
	}
	if err != nil {
		return nil, diagnose.API(err, fault.Observe, cluster.Key{Group: metricsGroup, Namespace: namespace}, served.Plural)
	}
	all := make([]metrics, len(objects))
	for i, object := range objects {
		if err := object.Decode(&all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}
