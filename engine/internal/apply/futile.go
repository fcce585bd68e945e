package apply

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/workloads"
)

// verdictTimeout is how long the volume controller may take to look at a new claim.
const verdictTimeout = 10 * time.Second

// futile reports whether an object cannot become healthy until the sync has gone past the chosen objects. A wait for it would never end.
func (w *waiter) futile(ctx context.Context, r *compare.Result, chosen func(*desired.Manifest) bool) bool {
	if r.Live == nil || r.Terminating() {
		return false
	}
	if r.Key.GroupKind() == kinds.Claim {
		return w.awaitsFirstPod(ctx, r.Live)
	}
	return slices.ContainsFunc(backends(w.plan.Desired, r.Live), func(backend *desired.Manifest) bool {
		result := w.env.Objects.Result(backend.Key)
		return !chosen(backend) && result != nil && result.Live == nil
	})
}

// awaitsFirstPod reports whether a claim stays pending until a Pod uses it. If that Pod's workload is among the chosen, the wait for it covers the claim.
func (w *waiter) awaitsFirstPod(ctx context.Context, live *cluster.Object) bool {
	var claim corev1.PersistentVolumeClaim
	if live.Decode(&claim) != nil || !health.AwaitsConsumer(live.Content()) {
		return false
	}
	name := *claim.Spec.StorageClassName
	if late, known := w.bindsLate[name]; known {
		return late
	}
	client := w.env.Cache.Client
	served, err := client.Type(ctx, desired.StorageClass.WithVersion(""))
	var stored *cluster.Object
	if err == nil {
		stored, err = client.Get(ctx, served, served.Key("", name))
	}
	var class storagev1.StorageClass
	switch {
	case apierrors.IsForbidden(err):
		if !w.seemsToBindLate(ctx, live) {
			return false
		}
		class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
	case stored == nil || stored.Decode(&class) != nil || class.VolumeBindingMode == nil:
		return false
	}
	if w.bindsLate == nil {
		w.bindsLate = map[string]bool{}
	}
	w.bindsLate[name] = *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	return w.bindsLate[name]
}

// seemsToBindLate is for someone who may not read a claim's class. It waits for the volume controller's first word on the claim,
// since until then any new claim looks as if it awaited a Pod. If no Event can be read, a claim that stays untouched counts as such.
func (w *waiter) seemsToBindLate(ctx context.Context, claim *cluster.Object) (late bool) {
	w.poll(ctx, verdictTimeout, func(time.Time) bool {
		now := w.env.Objects.Result(claim.Key)
		if late = now != nil && now.Live != nil && health.AwaitsConsumer(now.Live.Content()); !late {
			return true
		}
		events, _ := w.env.Cache.Client.List(ctx, kinds.Event, claim.Key.Namespace, cluster.ListOptions{Fields: "involvedObject.uid=" + claim.UID})
		has := func(reason string) bool {
			return slices.ContainsFunc(events, func(object *cluster.Object) bool {
				var event struct{ Reason string }
				return object.Decode(&event) == nil && event.Reason == reason
			})
		}
		if has("WaitForFirstConsumer") {
			return true
		}
		late = !has("ProvisioningFailed") && !has("FailedBinding")
		return !late
	})
	return late && ctx.Err() == nil
}

// backends lists the app's objects whose absence makes an object unhealthy: an autoscaler's target, or what serves an APIService.
func backends(d *desired.State, live *cluster.Object) (found []*desired.Manifest) {
	switch {
	case live.Key.GroupKind() == kinds.Autoscaler:
		found = append(found, d.ByKey[kinds.ScaleTarget(live.JSON, live.Key.Namespace)])
	case live.Key.Is("apiregistration.k8s.io", "APIService"):
		var registered struct {
			Spec struct {
				Service struct{ Namespace, Name string }
			}
		}
		// The server has accepted it, so it decodes.
		_ = live.Decode(&registered)
		if service := d.ByKey[cluster.Key{Kind: "Service", Namespace: registered.Spec.Service.Namespace, Name: registered.Spec.Service.Name}]; service != nil {
			found = append(selectedBy(d, service), service)
		}
	}
	return slices.DeleteFunc(found, func(m *desired.Manifest) bool { return m == nil })
}

// selectedBy lists the app's workloads whose Pods a Service selects.
func selectedBy(d *desired.State, service *desired.Manifest) (found []*desired.Manifest) {
	var parsed struct {
		Spec struct{ Selector labels.Set }
	}
	if json.Unmarshal(service.JSON, &parsed) != nil || len(parsed.Spec.Selector) == 0 {
		return nil
	}
	for _, m := range d.Objects {
		if m.Key.Group != "apps" || m.Key.Namespace != service.Key.Namespace {
			continue
		}
		if pod := workloads.Of(&cluster.Object{Key: m.Key, JSON: m.JSON}).Spec.Template; parsed.Spec.Selector.AsSelector().Matches(labels.Set(pod.Labels)) {
			found = append(found, m)
		}
	}
	return found
}
