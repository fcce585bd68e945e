package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

// Tree gives an object and all that it owns, down to Pods. The zero key stands for the app.
func Tree(key cluster.Key) Look[*api.Node] {
	return func(ctx context.Context, in *Inspector) (*api.Node, error) { return in.tree(ctx, key, true) }
}

// PodsBelow is Tree without the printer columns, which cost a request. It fails for a hook that is gone, to say where its log went.
func PodsBelow(key cluster.Key) Look[*api.Node] {
	return func(ctx context.Context, in *Inspector) (*api.Node, error) {
		root, err := in.tree(ctx, key, false)
		if err != nil {
			return nil, err
		}
		return root, lostLog(root)
	}
}

// PodsWith gives a root without a kind, whose children are the Pods that have some labels. missing is the error if there are none.
func PodsWith(namespace, selector string, missing error) Look[*api.Node] {
	return func(ctx context.Context, in *Inspector) (*api.Node, error) {
		wanted, err := labels.Parse(selector)
		if err != nil {
			return nil, err
		}
		pods, root := in.list(ctx, listingKey{kinds.Pod, namespace}), &api.Node{}
		if pods.problem != nil {
			return nil, pods.problem
		}
		for _, pod := range pods.objects {
			if node := in.parse(pod).Node; wanted.Matches(labels.Set(node.Labels)) {
				root.Children = append(root.Children, &node)
			}
		}
		if root.Children == nil {
			return nil, missing
		}
		return root, nil
	}
}

var (
	// ownedKinds has the kinds that each built-in kind creates.
	ownedKinds = map[string][]schema.GroupKind{
		"Deployment.apps": {kinds.ReplicaSet}, "CronJob.batch": {kinds.Job},
		"ReplicaSet.apps": {kinds.Pod}, "StatefulSet.apps": {kinds.Pod}, "DaemonSet.apps": {kinds.Pod}, "Job.batch": {kinds.Pod}, "ReplicationController": {kinds.Pod},
	}
	// workloadKinds are the kinds that an operator may create to run the Pods of a custom resource.
	workloadKinds = []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
		{Group: "batch", Kind: "CronJob"}, kinds.ReplicaSet, kinds.Job, kinds.Pod,
	}
)

func isCustom(key cluster.Key) bool {
	return !scheme.Scheme.IsGroupRegistered(key.Group) && key.Group != kinds.CRD.Group && key.Group != "apiregistration.k8s.io"
}

func (in *Inspector) tree(ctx context.Context, key cluster.Key, withColumns bool) (*api.Node, error) {
	view := in.subject.Objects.View()
	nodeOf := func(resource *api.Resource) *api.Node {
		node := &api.Node{ID: resource.ID, UID: resource.UID, Health: resource.Health, Reason: resource.HealthReason}
		if r := in.subject.Objects.Result(resource.ID); r != nil && r.Live != nil {
			own := in.parse(r.Live)
			node.Labels, node.Created, node.Containers = own.Labels, own.Created, own.Containers
			in.addChildren(ctx, node, own, 0)
			if withColumns && isCustom(node.ID) {
				node.Columns = in.columns(ctx, r)
			}
		} else if resource.Health == api.HealthUnknown {
			node.Problem = resource.Problem
		}
		return node
	}
	if hook := in.hookOf(ctx, view, key); hook != nil {
		return hook, nil
	}
	if resource := view.Resource(key); resource != nil {
		return nodeOf(resource), nil
	}
	if node := view.Upstream.Find(key); node != nil {
		return node, nil
	}
	if key != (cluster.Key{}) {
		return in.untracked(ctx, key)
	}
	root := &api.Node{ID: cluster.Key{Namespace: view.ID.Namespace, Name: view.ID.Name}, Health: view.Health, Upstream: view.Upstream}
	for _, resource := range view.Resources {
		root.Children = append(root.Children, nodeOf(resource))
	}
	root.Children = in.withHooks(ctx, view, root.Children)
	if len(view.Resources) == 0 {
		root.Problem = cmp.Or(view.Phases.Read.Problem, view.Phases.Observe.Problem, view.Phases.Diff.Problem, view.NotCompared)
	}
	return root, nil
}

// untracked is the tree of an object that the source does not have, such as one Pod.
func (in *Inspector) untracked(ctx context.Context, key cluster.Key) (*api.Node, error) {
	if in.observer != nil && slices.Contains(workloadKinds, key.GroupKind()) {
		for _, object := range in.list(ctx, listingKey{key.GroupKind(), key.Namespace}).objects {
			if object.Key == key {
				return in.subtree(ctx, in.parse(object), 0), nil
			}
		}
	}
	_, object, err := in.subject.Cache.Live(ctx, key)
	if err != nil {
		return nil, err
	}
	return in.subtree(ctx, in.parse(object), 0), nil
}

func (in *Inspector) subtree(ctx context.Context, parsed *treeNode, depth int) *api.Node {
	node := parsed.Node
	in.addChildren(ctx, &node, parsed, depth)
	return &node
}

func (in *Inspector) addChildren(ctx context.Context, node *api.Node, own *treeNode, depth int) {
	// ownerReferences can form a cycle, so the depth is bounded.
	const maxDepth = 6
	childKinds := ownedKinds[node.ID.GroupKind().String()]
	if isCustom(node.ID) {
		childKinds = workloadKinds
	}
	if node.ID.Namespace == "" || depth == maxDepth {
		return
	}
	for _, kind := range childKinds {
		owned, problem := in.ownedBy(ctx, listingKey{kind, node.ID.Namespace}, node.UID)
		node.Problem = cmp.Or(node.Problem, problem)
		for _, parsed := range owned {
			if child := in.subtree(ctx, parsed, depth+1); !parsed.scaledToZero || len(child.Children) > 0 {
				node.Children = append(node.Children, child)
			}
		}
	}
	for _, name := range own.claims {
		node.Children = append(node.Children, in.claim(ctx, cluster.Key{Kind: kinds.Claim.Kind, Namespace: node.ID.Namespace, Name: name}))
	}
}

func (in *Inspector) ownedBy(ctx context.Context, key listingKey, uid string) ([]*treeNode, *fault.Error) {
	found := in.list(ctx, key)
	if found.byOwner == nil {
		found.byOwner = map[string][]*treeNode{}
		for _, object := range found.objects {
			parsed := in.parse(object)
			for _, owner := range parsed.owners {
				found.byOwner[owner] = append(found.byOwner[owner], parsed)
			}
		}
		in.listings[key] = found
	}
	// By length first, so that db-2 comes before db-10.
	return slices.SortedFunc(slices.Values(found.byOwner[uid]), func(a, b *treeNode) int {
		return cmp.Or(cmp.Compare(len(a.ID.Name), len(b.ID.Name)), strings.Compare(a.ID.Name, b.ID.Name))
	}), found.problem
}

func (in *Inspector) claim(ctx context.Context, key cluster.Key) *api.Node {
	claims := in.list(ctx, listingKey{kinds.Claim, key.Namespace})
	if claims.problem != nil {
		return &api.Node{ID: key, Health: api.HealthUnknown, Reason: "cannot be read"}
	}
	for _, object := range claims.objects {
		if object.Key == key {
			node := in.parse(object).Node
			return &node
		}
	}
	return &api.Node{ID: key, Health: api.Missing}
}

// table holds the printer columns of one kind in one namespace.
type table struct {
	columns map[string][]api.Column
	// current has the versions of the objects for which the columns were read. A newer version needs a new request.
	current map[*cluster.Object]bool
}

// columns returns none if they cannot be read, since a tree is useful without them.
func (in *Inspector) columns(ctx context.Context, r *compare.Result) []api.Column {
	key := listingKey{r.Key.GroupKind(), r.Key.Namespace}
	if known := in.tables[key]; known == nil || !known.current[r.Live] {
		fresh := &table{current: map[*cluster.Object]bool{}}
		for _, other := range in.subject.Objects.Results() {
			if other.Key.GroupKind() == key.kind {
				fresh.current[other.Live] = true
			}
		}
		fresh.columns, _ = in.subject.Cache.Client.Columns(ctx, r.Type, key.namespace)
		in.tables[key] = fresh
	}
	return in.tables[key].columns[r.Key.Name]
}
