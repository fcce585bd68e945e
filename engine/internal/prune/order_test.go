package prune_test

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestTheTurnsOfARemoval(t *testing.T) {
	const mounting = " {spec: {template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}}}"
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"waves are reversed, and kinds within them": {
			[]string{"ConfigMap/a", "Deployment/web", "Secret/late sync-wave=1", "Job/early sync-wave=-1"}, "Secret/late | Deployment/web ConfigMap/a | Job/early",
		},
		"PruneLast comes after all":                  {[]string{"ConfigMap/a sync-wave=5 sync-options=PruneLast=true", "ConfigMap/b"}, "ConfigMap/b | ConfigMap/a"},
		"a custom resource goes before its operator": {[]string{"Deployment/operator", "Gadget/g"}, "Gadget/g | Deployment/operator"},
		"a Namespace outlasts what it holds":         {[]string{"Namespace/shop sync-wave=1", "ConfigMap/a sync-wave=-1", "ConfigMap/b"}, "ConfigMap/b | ConfigMap/a Namespace/shop"},
		"so does a CRD":                              {[]string{fixture.GadgetCRD("Namespaced"), "Gadget/g sync-wave=-1"}, "Gadget/g | CustomResourceDefinition/gadgets.example.com"},
		"a claim outlasts its user, and a volume its claim": {
			[]string{"PersistentVolume/disk sync-wave=2", "PersistentVolumeClaim/data sync-wave=1 {spec: {volumeName: disk}}", "Deployment/web" + mounting},
			"Deployment/web PersistentVolumeClaim/data PersistentVolume/disk",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var members []prune.Member
			for _, spec := range c.objects {
				members = append(members, prune.Member{Live: fixture.Live(t, spec)})
			}
			var words []string
			for _, turn := range prune.InTurns(members, &definition.App{}) {
				for _, m := range turn {
					words = append(words, fixture.Reference(m.Live.Key))
				}
				words = append(words, "|")
			}
			if got := strings.Join(words[:len(words)-1], " "); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAWeightOrdersOnlyTheDeletionsOfAnApplication(t *testing.T) {
	operator, gadget := fixture.Live(t, "Deployment/operator helm.sh/hook-weight=5"), fixture.Live(t, "Gadget/g")
	for bare, c := range map[bool]struct {
		wave  int
		first string
	}{true: {0, "g"}, false: {5, "operator"}} {
		wave := prune.Decide(prune.Candidate{App: fixture.App, Bare: bare, Live: operator}).Wave
		first := prune.InTurns([]prune.Member{{Live: operator}, {Live: gadget}}, &definition.App{Bare: bare})[0][0].Live.Key.Name
		if wave != c.wave || first != c.first {
			t.Errorf("with bare=%t a prune has the wave %d, and a removal begins with %s", bare, wave, first)
		}
	}
}

func TestWhatIsInTheWay(t *testing.T) {
	const service = "Service/old {spec: {clusterIP: 10.0.0.9, healthCheckNodePort: 30002, ports: [{nodePort: 30001}]}}"
	refused := func(cause fault.Cause, message string) *fault.Error {
		return &fault.Error{Cause: cause, Message: message}
	}
	for name, c := range map[string]struct {
		old, manifest string
		refusal       *fault.Error
		want          string
	}{
		"a node port":                      {service, "Service/new {spec: {ports: [{port: 1}, {nodePort: 30001}]}}", nil, "the node port 30001, which Service/shop/new needs"},
		"that of a health check":           {service, "Service/far/new {spec: {healthCheckNodePort: 30002}}", nil, "the node port 30002"},
		"a cluster IP":                     {service, "Service/new {spec: {clusterIPs: [10.0.0.9]}}", nil, "the cluster IP 10.0.0.9"},
		"not another port":                 {service, "Service/new {spec: {ports: [{nodePort: 30003}]}}", nil, ""},
		"not that both are headless":       {"Service/old {spec: {clusterIP: None}}", "Service/new {spec: {clusterIP: None}}", nil, ""},
		"not if the new one fails anyway":  {service, "Service/new {spec: {ports: [{nodePort: 30001}]}}", refused(fault.RBAC, "no"), ""},
		"a webhook names it":               {"Ingress/old", "Ingress/new", refused(fault.Admission, `host "a" is already defined in ingress shop/old`), "named in the server's refusal"},
		"the server names it by its kind":  {"PriorityClass/old", "PriorityClass/new", refused(fault.Admission, "PriorityClass old is already marked as default."), "named in"},
		"a longer name is another":         {"Ingress/old", "Ingress/new", refused(fault.Admission, "defined in ingress shop/old-2"), ""},
		"a name may be any word":           {"Ingress/host", "Ingress/new", refused(fault.Admission, "the host is not allowed"), ""},
		"a quota that is used up":          {"Secret/old", "Secret/new", refused(fault.Quota, "exceeded quota: q"), "uses the quota"},
		"not by an object of another kind": {"ConfigMap/old", "Secret/new", refused(fault.Quota, "exceeded quota: q"), ""},
		"nor of another namespace":         {"Secret/far/old", "Secret/new", refused(fault.Quota, "exceeded quota: q"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := prune.InTheWay(fixture.Live(t, c.old), fixture.State(t, definition.App{}, c.manifest).Objects[0], c.refusal); !says(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
