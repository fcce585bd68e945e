package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsole/reconsole/cluster"
)

// Node is an object in a resource tree, with the objects that it owns. A Pod's children are its claims.
type Node struct {
	ID      ObjectID
	UID     string
	Labels  map[string]string
	Created time.Time
	Health  Health
	// Reason explains Health, such as "2/3 ready" or "OOMKilled, CrashLoopBackOff".
	Reason string
	// Columns are a custom resource's printer columns.
	Columns []Column
	// Containers are a Pod's, starting with the one that logs are read from by default.
	Containers []Container
	Children   []*Node
	// Problem says why children may be absent.
	Problem *Problem
}

// Column is one printer column's value.
type Column = cluster.Column

// Container is the state of one of a Pod's containers.
type Container struct {
	Name     string `json:"name"`
	Restarts int    `json:"restarts"`
	Running  bool   `json:"running"`
	// Started holds once it has run, and so has a log.
	Started bool `json:"started"`
}

// Walk calls visit with the node and all below it, each parent before its children.
func (n *Node) Walk(visit func(node *Node, depth int)) { n.walk(visit, 0) }

func (n *Node) walk(visit func(*Node, int), depth int) {
	visit(n, depth)
	for _, child := range n.Children {
		child.walk(visit, depth+1)
	}
}

// Pods returns the Pods at and below the node.
func (n *Node) Pods() []*Node {
	var pods []*Node
	n.Walk(func(node *Node, _ int) {
		if node.ID.GroupKind() == podKind && node.UID != "" && !slices.ContainsFunc(pods, func(pod *Node) bool { return pod.UID == node.UID }) {
			pods = append(pods, node)
		}
	})
	return pods
}

// Restarts adds up those of a Pod's containers.
func (n *Node) Restarts() (sum int) {
	for _, container := range n.Containers {
		sum += container.Restarts
	}
	return sum
}

func (n *Node) firstProblem() (problem *Problem) {
	n.Walk(func(node *Node, _ int) { problem = cmp.Or(problem, node.Problem) })
	return problem
}

// Tree gives an object and all that it owns, down to Pods. The zero ObjectID
// stands for the app: a root without a kind, whose children are its objects.
func (e *Engine) Tree(ctx context.Context, id AppID, key ObjectID) (*Node, error) {
	return lookOnce(ctx, e, id, func(ctx context.Context, l *lens) (*Node, error) { return l.tree(ctx, key, true) })
}

// WatchTree shows see the Tree, now and after each change, until ctx ends.
func (e *Engine) WatchTree(ctx context.Context, id AppID, key ObjectID, see func(*Node, error)) {
	keepLooking(ctx, e, id, func(ctx context.Context, l *lens) (*Node, error) { return l.tree(ctx, key, true) }, see)
}

var (
	podKind        = schema.GroupKind{Kind: "Pod"}
	claimKind      = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	replicaSetKind = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}

	ownedKinds = map[string][]schema.GroupKind{
		"Deployment.apps": {replicaSetKind}, "CronJob.batch": {jobKind},
		"ReplicaSet.apps": {podKind}, "StatefulSet.apps": {podKind}, "DaemonSet.apps": {podKind}, "Job.batch": {podKind}, "ReplicationController": {podKind},
	}
	// operatedKinds are those through which a custom resource's operator may run Pods.
	operatedKinds = []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
		{Group: "batch", Kind: "CronJob"}, replicaSetKind, jobKind, podKind,
	}
)

func isCustom(key ObjectID) bool {
	return !scheme.Scheme.IsGroupRegistered(key.Group) && key.Group != crdGroup && key.Group != "apiregistration.k8s.io"
}

func (l *lens) tree(ctx context.Context, key ObjectID, withColumns bool) (*Node, error) {
	view := l.app.snapshot()
	grow := func(resource *Resource) *Node {
		node := &Node{ID: resource.ID, UID: resource.UID, Health: resource.Health, Reason: resource.HealthReason}
		if v, err := l.app.verdictOf(resource.ID); err == nil && v.live != nil {
			own := l.parse(v.live)
			node.Labels, node.Created, node.Containers = own.Labels, own.Created, own.Containers
			l.addChildren(ctx, node, own, 0)
			if withColumns && isCustom(node.ID) {
				node.Columns = l.columns(ctx, v)
			}
		} else if resource.Health == HealthUnknown {
			node.Problem = resource.Problem
		}
		return node
	}
	if resource := view.Resource(key); resource != nil {
		return grow(resource), nil
	}
	if key != (ObjectID{}) {
		return l.stranger(ctx, key)
	}
	root := &Node{ID: ObjectID{Namespace: view.ID.Namespace, Name: view.ID.Name}, Health: view.Health}
	for _, resource := range view.Resources {
		root.Children = append(root.Children, grow(resource))
	}
	if len(view.Resources) == 0 {
		root.Problem = cmp.Or(view.Phases.Read.Problem, view.Phases.Observe.Problem, view.Phases.Diff.Problem)
	}
	return root, nil
}

// stranger is the tree of an object that the source does not have, such as one Pod.
func (l *lens) stranger(ctx context.Context, key ObjectID) (*Node, error) {
	if l.observer != nil && slices.Contains(operatedKinds, key.GroupKind()) {
		for _, object := range l.list(ctx, listingKey{key.GroupKind(), key.Namespace}).objects {
			if object.Key == key {
				return l.branch(ctx, l.parse(object), 0), nil
			}
		}
	}
	_, object, err := l.app.site.live(ctx, key)
	if err != nil {
		return nil, err
	}
	return l.branch(ctx, l.parse(object), 0), nil
}

func (l *lens) branch(ctx context.Context, m *member, depth int) *Node {
	node := m.Node
	l.addChildren(ctx, &node, m, depth)
	return &node
}

func (l *lens) addChildren(ctx context.Context, node *Node, own *member, depth int) {
	// Nothing stops ownerReferences from forming a ring.
	const deepest = 6
	kinds := ownedKinds[node.ID.GroupKind().String()]
	if isCustom(node.ID) {
		kinds = operatedKinds
	}
	if node.ID.Namespace == "" || depth == deepest {
		return
	}
	for _, kind := range kinds {
		owned, problem := l.ownedBy(ctx, listingKey{kind, node.ID.Namespace}, node.UID)
		node.Problem = cmp.Or(node.Problem, problem)
		for _, m := range owned {
			if child := l.branch(ctx, m, depth+1); !m.scaledToZero || len(child.Children) > 0 {
				node.Children = append(node.Children, child)
			}
		}
	}
	for _, name := range own.claims {
		node.Children = append(node.Children, l.claim(ctx, ObjectID{Kind: claimKind.Kind, Namespace: node.ID.Namespace, Name: name}))
	}
}

func (l *lens) ownedBy(ctx context.Context, key listingKey, uid string) ([]*member, *Problem) {
	found := l.list(ctx, key)
	if found.byOwner == nil {
		found.byOwner = map[string][]*member{}
		for _, object := range found.objects {
			m := l.parse(object)
			for _, owner := range m.owners {
				found.byOwner[owner] = append(found.byOwner[owner], m)
			}
		}
		l.listings[key] = found
	}
	// By length first, so that db-2 comes before db-10.
	return slices.SortedFunc(slices.Values(found.byOwner[uid]), func(a, b *member) int {
		return cmp.Or(cmp.Compare(len(a.ID.Name), len(b.ID.Name)), strings.Compare(a.ID.Name, b.ID.Name))
	}), found.problem
}

func (l *lens) claim(ctx context.Context, key ObjectID) *Node {
	claims := l.list(ctx, listingKey{claimKind, key.Namespace})
	if claims.problem != nil {
		return &Node{ID: key, Health: HealthUnknown, Reason: "cannot be read"}
	}
	for _, object := range claims.objects {
		if object.Key == key {
			node := l.parse(object).Node
			return &node
		}
	}
	return &Node{ID: key, Health: Missing}
}

// table holds the printer columns of one kind in one namespace.
type table struct {
	columns map[string][]Column
	// current has the objects that were live before the columns were read.
	current map[*cluster.Object]bool
}

// columns are an extra, so an object whose columns cannot be read has none.
func (l *lens) columns(ctx context.Context, v *verdict) []Column {
	key := listingKey{v.key.GroupKind(), v.key.Namespace}
	if known := l.tables[key]; known == nil || !known.current[v.live] {
		fresh := &table{current: map[*cluster.Object]bool{}}
		for _, other := range l.app.verdicts() {
			if other.key.GroupKind() == key.kind {
				fresh.current[other.live] = true
			}
		}
		fresh.columns, _ = l.app.site.client.Columns(ctx, v.served, key.namespace)
		l.tables[key] = fresh
	}
	return l.tables[key].columns[v.key.Name]
}
