package figures

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/internal/testenv"
)

// allowedGrowth is how much more the last fifth of the run may use than the second.
const allowedGrowth = 1.15

// lagging says what is not yet in sync, if anything.
func (s *soak) lagging() string {
	held := 0
	for _, r := range s.replicas {
		seen := r.scrape()
		if seen.synced < len(s.apps) || seen.running < len(s.apps) || seen.held == 0 {
			return fmt.Sprintf("%s has %d apps in sync, %d without a fault and %d held: %s", r.name, seen.synced, seen.running, seen.held, seen.trouble)
		}
		if !seen.overflowBroken {
			return r.name + " does not have the chart that overflows the stack as Broken"
		}
		held += seen.held
	}
	if held != len(s.apps) {
		return fmt.Sprintf("%d apps are held", held)
	}
	byApp := map[string][]string{}
	for _, c := range s.clusters {
		list, err := c.Client.CoreV1().ConfigMaps(corev1.NamespaceAll).List(s.t.Context(), metav1.ListOptions{})
		must(s.t, err)
		for _, object := range list.Items {
			if object.Name != "kube-root-ca.crt" {
				byApp[object.Namespace] = append(byApp[object.Namespace], object.Name+object.Data["mode"])
			}
		}
	}
	for _, a := range s.apps {
		if want := []string{"bystander", a.only(), "reconsole." + a.name, "routes", "settings" + a.mode()}; !slices.Equal(byApp[a.name], want) {
			return fmt.Sprintf("%s has the ConfigMaps %v, want %v", a.name, byApp[a.name], want)
		}
	}
	return ""
}

// identities gives the UID of each object that nobody has a reason to delete.
func (s *soak) identities() map[string]string {
	uids := map[string]string{}
	for _, name := range []string{
		"configmaps.v1.", "secrets.v1.", "services.v1.", "serviceaccounts.v1.", "deployments.v1.apps", "poddisruptionbudgets.v1.policy",
		"roles.v1.rbac.authorization.k8s.io", "rolebindings.v1.rbac.authorization.k8s.io", "networkpolicies.v1.networking.k8s.io",
	} {
		resource, _ := schema.ParseResourceArg(name)
		for _, c := range s.clusters {
			list, err := c.Dynamic.Resource(*resource).List(s.t.Context(), metav1.ListOptions{})
			must(s.t, err)
			for _, object := range list.Items {
				if name := object.GetName(); strings.HasPrefix(object.GetNamespace(), "app-") && (name == "web" || name == "settings" || name == "bystander" || strings.HasPrefix(name, "reconsole.")) {
					uids[resource.Resource+"/"+object.GetNamespace()+"/"+name] = string(object.GetUID())
				}
			}
		}
	}
	return uids
}

// write is a replica's request that the API server carried out.
type write struct {
	testenv.Request
	by *replica
}

// checkAudit finds deletions of what the source still had, and objects that two replicas wrote with no change of holder between.
func (s *soak) checkAudit() {
	byApp := map[string][]write{}
	for _, r := range s.replicas {
		for i, c := range s.clusters {
			for _, request := range c.Writes(s.t, r.users[i]) {
				if request.Code < http.StatusMultipleChoices && request.Resource != "leases" && request.Resource != "events" {
					byApp[request.Namespace] = append(byApp[request.Namespace], write{request, r})
				}
			}
		}
	}
	writes, deletions := 0, 0
	for _, a := range s.apps {
		slices.SortFunc(byApp[a.name], func(x, y write) int { return x.At.Compare(y.At) })
		var writer *replica
		for _, w := range byApp[a.name] {
			if w.Verb == "delete" {
				deletions++
				if retired, found := a.retired[w.Name]; !found || w.At.Before(retired) {
					s.t.Errorf("%s wrongly deleted at %s: %s", w.by.name, w.At, w.Request)
				}
			}
			if w.Name == "reconsole."+a.name {
				writer = nil
				continue
			}
			if writes++; writer != nil && writer != w.by {
				s.t.Errorf("%s wrote at %s, while %s held the app: %s", w.by.name, w.At, writer.name, w.Request)
			}
			writer = w.by
		}
		delete(byApp, a.name)
	}
	if len(byApp) > 0 {
		s.t.Errorf("written outside the apps: %v", byApp)
	}
	s.t.Logf("the audit logs show %d writes of objects, %d of them deletions", writes, deletions)
}

// checkMemory compares medians, and leaves the first fifth of the run to the filling of caches.
func (s *soak) checkMemory(samples []usage) {
	const parts = 5
	if len(samples) < parts {
		s.t.Error("the run was too short to judge its memory")
		return
	}
	for _, measure := range []struct {
		name string
		of   func(usage) float64
	}{
		{"resident MiB", func(u usage) float64 { return u.resident / (1 << 20) }},
		{"MiB of heap at which Go collects", func(u usage) float64 { return u.heapGoal / (1 << 20) }},
		{"goroutines", func(u usage) float64 { return u.goroutines }},
	} {
		var medians [parts]float64
		for i := range medians {
			var values []float64
			for _, sample := range samples[i*len(samples)/parts : (i+1)*len(samples)/parts] {
				values = append(values, measure.of(sample))
			}
			slices.Sort(values)
			medians[i] = values[len(values)/2]
		}
		s.t.Logf("%s in each fifth of the run: %.0f", measure.name, medians)
		if medians[parts-1] > allowedGrowth*medians[1] {
			s.t.Errorf("the %s grew", measure.name)
		}
	}
}
