package findings

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

// Object is the little that the rules need of an object. It is never changed, and survives a trip through JSON.
type Object struct {
	Key    cluster.Key
	UID    string
	Labels map[string]string
	// Owner is its controller. It is zero if there is none.
	Owner cluster.Key
	// Changed is the last write to anything but its status.
	Created, Changed time.Time
	Conditions       []Condition `json:",omitzero"`
	Deletion         *Deletion   `json:",omitzero"`

	// At most one of these is set.
	Pod      *Pod                `json:",omitzero"`
	Workload *Workload           `json:",omitzero"`
	Service  *corev1.ServiceSpec `json:",omitzero"`
	Route    *Route              `json:",omitzero"`
	Node     *Node               `json:",omitzero"`
	Claim    *Claim              `json:",omitzero"`
	Slice    *Slice              `json:",omitzero"`
}

// Condition is an entry of status.conditions, of any kind.
type Condition struct {
	Type, Status                       string
	Reason, Message                    string      `json:",omitzero"`
	LastTransitionTime, LastUpdateTime metav1.Time `json:",omitzero"`
	ObservedGeneration                 int64       `json:",omitzero"`
}

func (c Condition) String() string {
	said := c.Type + "=" + c.Status
	if c.Reason != "" {
		said += " (" + c.Reason + ")"
	}
	if c.Message != "" {
		said += ": " + c.Message
	}
	return said
}

// conditionIn is zero if there is none of this type.
func conditionIn[T ~string](conditions []Condition, kind T) Condition {
	if i := slices.IndexFunc(conditions, func(c Condition) bool { return c.Type == string(kind) }); i >= 0 {
		return conditions[i]
	}
	return Condition{}
}

// Workload is a controller of Pods.
type Workload struct {
	Wanted int
	// Labels and Needs are those of its Pod template, and Ports the numbers and names that it declares.
	Labels map[string]string
	Ports  []string
	Needs  []Need
	// Current says that its controller has seen its spec, and Held that it replaces no Pod by itself.
	Current, Held bool
	// Updated counts the Pods of the present template among all its Pods. A StatefulSet names that template as Revision.
	Updated, Pods int
	Revision      string
}

// Node is what tells a Node's failure from its planned end.
type Node struct{ Leaving bool }

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Bound bool
	Class string
}

// Slice is an EndpointSlice.
type Slice struct{ Ready bool }

// Parse reads an object of any kind. What cannot be decoded stays empty, and so starts no rule.
func Parse(live *cluster.Object) *Object {
	var meta metav1.ObjectMeta
	_ = cluster.DecodeMetadata(live.JSON, &meta)
	o := &Object{Key: live.Key, UID: live.UID, Labels: meta.Labels, Created: meta.CreationTimestamp.Time, Changed: meta.CreationTimestamp.Time}
	if owner := metav1.GetControllerOfNoCopy(&meta); owner != nil {
		o.Owner = kinds.Key(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), live.Key.Namespace, owner.Name)
	}
	for _, entry := range meta.ManagedFields {
		if entry.Subresource != "status" && entry.Time != nil {
			o.Changed = latest(o.Changed, entry.Time.Time)
		}
	}
	switch kind := live.Key.GroupKind(); {
	case kind == kinds.Pod:
		o.Pod = podOf(decode[corev1.Pod](live))
	case slices.Contains(workloadKinds, kind):
		o.Workload = workloadOf(live)
	case kind == serviceKind:
		o.Service = &decode[corev1.Service](live).Spec
	case kind == ingressKind:
		o.Route = ingressOf(live)
	case kind.Group == gatewayGroup && strings.HasSuffix(kind.Kind, "Route"):
		o.Route = routeOf(live, meta.Generation)
	case kind == nodeKind:
		o.Node = nodeOf(decode[corev1.Node](live))
	case kind == kinds.Claim:
		claim := decode[corev1.PersistentVolumeClaim](live)
		o.Claim = &Claim{Bound: claim.Status.Phase == corev1.ClaimBound, Class: *cmp.Or(claim.Spec.StorageClassName, new(string))}
	case kind == sliceKind:
		o.Slice = &Slice{slices.ContainsFunc(decode[discoveryv1.EndpointSlice](live).Endpoints, func(e discoveryv1.Endpoint) bool {
			return e.Conditions.Ready == nil || *e.Conditions.Ready
		})}
	}
	if meta.DeletionTimestamp != nil {
		o.Deletion = deletionOf(live, &meta)
	}
	if o.Pod != nil || o.Workload != nil || o.Node != nil || o.Deletion != nil {
		o.Conditions = decode[struct {
			Status struct{ Conditions []Condition }
		}](live).Status.Conditions
	}
	if o.Pod != nil {
		o.Conditions = slices.DeleteFunc(o.Conditions, func(c Condition) bool { return c.Status == "True" && c.Type != string(corev1.PodReady) })
	}
	return o
}

func decode[T any](live *cluster.Object) *T {
	decoded := new(T)
	// A custom resource may give a name another type; the rest is read all the same.
	_ = live.Decode(decoded)
	return decoded
}

func workloadOf(live *cluster.Object) *Workload {
	w := workloads.Of(live)
	more := decode[struct {
		Spec   struct{ Paused bool }
		Status struct{ Replicas, UpdatedReplicas, UpdatedNumberScheduled, CurrentNumberScheduled int }
	}](live)
	template := &w.Spec.Template
	if w.Kind == cronJobKind.Kind {
		template = &w.Spec.JobTemplate.Spec.Template
	}
	return &Workload{
		Wanted: int(w.Wanted(nil)), Labels: template.Labels, Ports: portsOf(&template.Spec), Needs: needsOf(&template.Spec),
		Current: w.Status.ObservedGeneration >= w.Metadata.Generation, Held: more.Spec.Paused || w.OnDelete(), Revision: w.Status.UpdateRevision,
		Updated: more.Status.UpdatedReplicas + more.Status.UpdatedNumberScheduled, Pods: more.Status.Replicas + more.Status.CurrentNumberScheduled,
	}
}

func nodeOf(node *corev1.Node) *Node {
	return &Node{Leaving: node.DeletionTimestamp != nil || node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted"
	})}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// earliest passes over the zero time, which stands for unknown.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
