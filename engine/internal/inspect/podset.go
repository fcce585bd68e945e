package inspect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// PodSet is the Pods that stand behind an object.
type PodSet struct {
	Pods []*cluster.Object
	// Problem says why some may be absent.
	Problem *fault.Error
}

// Nodes gives each Pod as a tree shows it.
func (s PodSet) Nodes() (nodes []*api.Node) {
	for _, pod := range s.Pods {
		nodes = append(nodes, &newTreeNode(pod).Node)
	}
	return nodes
}

// PodSetOf gives the Pods that a Service selects, that a Node or a Namespace holds, or that are in any other object's
// Tree. The zero key stands for the app.
func PodSetOf(key cluster.Key) Look[PodSet] {
	return func(ctx context.Context, in *Inspector) (PodSet, error) {
		switch {
		case key.GroupKind() == kinds.Pod:
			return in.onePod(ctx, key)
		case key.Is("", "Service"):
			return in.podsSelectedBy(ctx, key)
		case key.Is("", "Node"):
			return in.podsOnNode(ctx, key), nil
		case key.Is("", "Namespace"):
			all := in.list(ctx, listingKey{kinds.Pod, key.Name})
			return PodSet{all.objects, all.problem}, nil
		}
		return in.podsInTree(ctx, key)
	}
}

func (in *Inspector) onePod(ctx context.Context, key cluster.Key) (PodSet, error) {
	if in.observer != nil {
		listed := in.list(ctx, listingKey{kinds.Pod, key.Namespace}).objects
		if i := slices.IndexFunc(listed, func(pod *cluster.Object) bool { return pod.Key == key }); i >= 0 {
			return PodSet{Pods: []*cluster.Object{listed[i]}}, nil
		}
	}
	_, pod, err := in.subject.Cache.Existing(ctx, key, "")
	if err != nil {
		return PodSet{}, err
	}
	return PodSet{Pods: []*cluster.Object{pod}}, nil
}

func (in *Inspector) podsSelectedBy(ctx context.Context, key cluster.Key) (PodSet, error) {
	var service corev1.Service
	_, object, err := in.subject.Cache.Live(ctx, key)
	if err == nil {
		err = object.Decode(&service)
	}
	if err != nil {
		return PodSet{}, err
	}
	if len(service.Spec.Selector) == 0 {
		return PodSet{}, fault.New(fault.Observe, fault.Other, "Name a Pod or a workload instead.", "%s has no selector, so it has no Pods", key)
	}
	all, selector := in.list(ctx, listingKey{kinds.Pod, key.Namespace}), labels.SelectorFromSet(service.Spec.Selector)
	set := PodSet{Problem: all.problem}
	for _, pod := range all.objects {
		if selector.Matches(labels.Set(in.parse(pod).Labels)) {
			set.Pods = append(set.Pods, pod)
		}
	}
	return set, nil
}

// podsOnNode asks the server to choose, and keeps no watch: that would bring every Pod of the cluster.
func (in *Inspector) podsOnNode(ctx context.Context, node cluster.Key) (set PodSet) {
	client := in.subject.Cache.Client
	served, err := client.Type(ctx, kinds.Pod.WithVersion(""))
	if err == nil {
		set.Pods, err = client.List(ctx, served, "", cluster.ListOptions{Fields: fields.OneTermEqualSelector("spec.nodeName", node.Name).String()})
	}
	set.Problem = diagnose.API(err, fault.Observe, cluster.Key{}, served.Plural)
	return set
}

func (in *Inspector) podsInTree(ctx context.Context, key cluster.Key) (PodSet, error) {
	root, err := in.tree(ctx, key, false)
	if err != nil {
		return PodSet{}, err
	}
	set, wanted, namespaces := PodSet{Problem: firstProblem(root)}, map[string]bool{}, []string(nil)
	root.Walk(func(node *api.Node, _ int) {
		if node.ID.GroupKind() == kinds.Pod && node.UID != "" {
			wanted[node.UID], namespaces = true, append(namespaces, node.ID.Namespace)
		}
	})
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		all := in.list(ctx, listingKey{kinds.Pod, namespace})
		if set.Problem == nil {
			set.Problem = all.problem
		}
		for _, pod := range all.objects {
			if wanted[pod.UID] {
				set.Pods = append(set.Pods, pod)
			}
		}
	}
	return set, nil
}
