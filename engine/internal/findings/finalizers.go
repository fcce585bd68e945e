package findings

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// unanswered is how long a deletion may show no sign of a controller, and cleaningUp how long one may be at work.
	unanswered, cleaningUp = 30 * time.Second, 10 * time.Minute

	claimProtection = "kubernetes.io/pvc-protection"
)

// Deletion is that of an object which still exists.
type Deletion struct {
	// Due is when it should have gone. For a Pod that is the end of its grace period.
	Due time.Time
	// Answered says that something has written to it since.
	Answered   bool
	Finalizers []Finalizer
}

// Finalizer has the field manager that set it, if that is known.
type Finalizer struct{ Name, Manager string }

func deletionOf(live *cluster.Object, meta *metav1.ObjectMeta) *Deletion {
	d := &Deletion{Due: meta.DeletionTimestamp.Time}
	for _, name := range meta.Finalizers {
		d.Finalizers = append(d.Finalizers, Finalizer{Name: name})
	}
	if live.Key.GroupKind() == kinds.Namespace.GroupKind() {
		for _, name := range decode[corev1.Namespace](live).Spec.Finalizers {
			d.Finalizers = append(d.Finalizers, Finalizer{Name: string(name)})
		}
	}
	for _, entry := range meta.ManagedFields {
		// A kubelet writes to each Pod that it stops, which says nothing of a finalizer's controller.
		d.Answered = d.Answered || entry.Subresource == "status" && live.Key.GroupKind() != kinds.Pod && entry.Time != nil && !entry.Time.Before(meta.DeletionTimestamp)
		for i, f := range d.Finalizers {
			if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"v:\"`+f.Name+`\""`)) {
				d.Finalizers[i].Manager = entry.Manager
			}
		}
	}
	return d
}

// slowFinalizers wait for other objects or for a cloud, and write nothing meanwhile. The values say who removes them.
var slowFinalizers = map[string]string{
	"kubernetes":                     "Kubernetes, once all objects in the namespace are gone",
	metav1.FinalizerDeleteDependents: "Kubernetes, once all that it owns is gone",
	metav1.FinalizerOrphanDependents: "Kubernetes' garbage collector",
	claimProtection:                  "Kubernetes, once no Pod uses the claim",
	"kubernetes.io/pv-protection":    "Kubernetes, once no claim is bound to the volume",

	"customresourcecleanup.apiextensions.k8s.io":  "Kubernetes, once all objects of the kind are gone",
	"service.kubernetes.io/load-balancer-cleanup": "the cloud's controller, once the load balancer is gone",
	"service.k8s.aws/resources":                   "the AWS Load Balancer Controller",
	"ingress.k8s.aws/resources":                   "the AWS Load Balancer Controller",
	"networking.gke.io/ingress-finalizer-V2":      "GKE's Ingress controller",
	"resources-finalizer.argocd.argoproj.io":      "Argo CD, once the app's objects are gone",
	"finalizers.fluxcd.io":                        "Flux, once the app's objects are gone",
}

func (e *exam) examineDeletions(apps []*App) {
	var stuck []api.Finding
	examined := map[cluster.Key]bool{}
	examine := func(app *App, objects []*Object) {
		for _, object := range objects {
			if f := e.stuck(object); f != nil {
				f.Apps, f.Path, f.Offers = []api.AppID{app.ID}, []cluster.Key{object.Key}, removals(app.ID, object)
				stuck, examined[object.Key] = append(stuck, *f), true
			}
		}
	}
	for _, app := range apps {
		examine(app, slices.Concat(app.Objects, app.Leftovers))
	}
	for _, namespace := range slices.Sorted(maps.Keys(e.unmanaged)) {
		examine(e.unmanaged[namespace], slices.DeleteFunc(e.strays(namespace), func(o *Object) bool { return examined[o.Key] }))
	}
	for _, namespace := range slices.Sorted(maps.Keys(e.spaces)) {
		for _, g := range e.spaces[namespace].groups {
			if f := e.stuckPod(g); f != nil {
				stuck = append(stuck, *f)
			}
		}
	}
	// A namespace or an owner waits for what is stuck inside it, which is then the root cause.
	inside := map[cluster.Key]int{}
	for i, f := range stuck {
		for _, key := range append(slices.Clip(f.Path[:len(f.Path)-1]), kinds.Key(kinds.Namespace.GroupKind(), "", f.Object.Namespace)) {
			inside[key] = i
		}
	}
	for _, f := range stuck {
		if i, waits := inside[f.Object]; waits {
			stuck[i].Apps = union(stuck[i].Apps, f.Apps...)
		}
	}
	for _, f := range stuck {
		if _, waits := inside[f.Object]; !waits {
			e.report(f)
		}
	}
}

// strays are those objects beside the workloads of no app that are cheap to know. The right to list ConfigMaps is not required.
func (e *exam) strays(namespace string) []*Object {
	if e.spaces[namespace] == nil {
		return nil
	}
	configMaps, _ := e.cluster.ListMetadata(configMapKind, namespace)
	return slices.Concat(e.list(serviceKind, namespace).objects, e.spaces[namespace].routes, slices.SortedFunc(slices.Values(configMaps), byKey))
}

// removals offer to take finalizers off. Those that guard data, a cloud's resources or other objects are left to the editor.
func removals(app api.AppID, object *Object) (offers []api.Offer) {
	for _, f := range object.Deletion.Finalizers {
		if slowFinalizers[f.Name] == "" && object.Key.GroupKind() != secretKind {
			patch := api.Patch{App: app, Object: object.Key, UID: object.UID, Edit: api.DropFinalizer{Name: f.Name}}
			offers = append(offers, api.Offer{Label: "Remove the finalizer " + f.Name, Action: patch})
		}
	}
	return offers
}

// stuckPod gives one finding for all such Pods of a workload.
func (e *exam) stuckPod(g *group) *api.Finding {
	for _, pod := range g.pods {
		if pod.Key == g.key || g.faulty[pod] {
			continue
		}
		if f := e.stuck(pod); f != nil {
			f.Path = append(e.lineage(g), pod.Key)
			if f.Apps, f.Harm = e.appsOf(f.Path...), g.harm(); f.Apps != nil {
				f.Offers = removals(f.Apps[0], pod)
			}
			return f
		}
	}
	return nil
}

func (e *exam) stuck(object *Object) *api.Finding {
	d := object.Deletion
	if d == nil || len(d.Finalizers) == 0 {
		return nil
	}
	users := e.usersOf(object)
	grace := unanswered
	if slow := slices.ContainsFunc(d.Finalizers, func(f Finalizer) bool { return slowFinalizers[f.Name] != "" }); users == nil && (slow || d.Answered) {
		grace = cleaningUp
	}
	if !e.lasted(d.Due, grace) {
		return nil
	}
	// The age in the message moves on by the minute.
	age := max(e.now.Sub(d.Due).Truncate(time.Minute), unanswered)
	e.lasted(d.Due, age.Truncate(time.Minute)+time.Minute)
	f := &api.Finding{
		Reason: api.ReasonFinalizer, Harm: api.HarmBlocked, Object: object.Key, Since: d.Due,
		Remedy: "Get the finalizer's controller to run again. If it is gone for good, remove the finalizer, which skips its clean-up.",
	}
	var names []string
	for _, finalizer := range d.Finalizers {
		names = append(names, finalizer.Name)
		f.Evidence = append(f.Evidence, finalizer.Name+": "+e.controllerOf(object, finalizer))
	}
	f.Message = fmt.Sprintf("%s was deleted over %s ago, and is kept by the finalizer %s", api.KindAndName(object.Key), text.Age(age), strings.Join(names, " and "))
	if users != nil {
		f.Evidence, f.Remedy = append(f.Evidence, "used by "+strings.Join(users, ", ")), "It goes when its last Pod does, and its data may go with it. Save the data first if it is needed."
	}
	for _, c := range object.Conditions {
		// A namespace's conditions are true when they report trouble.
		if c.Message != "" && object.Pod == nil && (c.Status == "True") == (object.Key.GroupKind() == kinds.Namespace.GroupKind()) {
			f.Evidence = append(f.Evidence, text.Unwrap(c.String()))
		}
	}
	return f
}

// usersOf names the Pods that keep a claim and are not about to end.
func (e *exam) usersOf(claim *Object) (pods []string) {
	if claim.Claim == nil {
		return nil
	}
	for _, pod := range e.list(kinds.Pod, claim.Key.Namespace).objects {
		if pod.Deletion == nil && pod.Pod.Node != "" && slices.Contains(claimsOf(pod), claim.Key) {
			pods = append(pods, api.KindAndName(pod.Key))
		}
	}
	return pods
}

func (e *exam) controllerOf(object *Object, f Finalizer) string {
	if known := slowFinalizers[f.Name]; known != "" {
		return "removed by " + known
	}
	if f.Manager == "" {
		return "nothing says which controller set it"
	}
	switch writer := managers.Identify(api.Owner{Manager: f.Manager}, managers.Autoscaler{}); writer.Kind {
	case api.WriterKubernetes:
		return "set by " + writer.Name
	case "":
		return fmt.Sprintf("set by the controller %s (%s)", f.Manager, cmp.Or(e.cluster.Operator(object.Key, f.Manager), "no Pod of it was found"))
	default:
		return "set by " + writer.Name + ", so no controller is known to remove it"
	}
}
