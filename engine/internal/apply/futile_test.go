package apply

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
)

func TestWhatAnObjectCannotBeHealthyWithout(t *testing.T) {
	d := fixture.State(t, definition.App{}, "Service/api {spec: {selector: {app: api}}}",
		"Deployment/api {spec: {template: {metadata: {labels: {app: api, tier: back}}}}}", "Deployment/web {spec: {template: {metadata: {labels: {app: web}}}}}")
	registered := func(service string) *cluster.Object {
		live := fixture.Live(t, "APIService/v1.example {spec: {service: {namespace: shop, name: "+service+"}}}")
		live.Key.Group = "apiregistration.k8s.io"
		return live
	}
	for name, c := range map[string]struct {
		live *cluster.Object
		want string
	}{
		"an autoscaler's target":        {fixture.Live(t, "HorizontalPodAutoscaler/h {spec: {scaleTargetRef: {kind: Deployment, name: web}}}"), "Deployment/web"},
		"not one outside the app":       {fixture.Live(t, "HorizontalPodAutoscaler/h {spec: {scaleTargetRef: {kind: Deployment, name: other}}}"), ""},
		"an API's Service and its Pods": {registered("api"), "Deployment/api Service/api"},
		"not another's Service":         {registered("other"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			var names []string
			for _, m := range backends(d, c.live) {
				names = append(names, fixture.Reference(m.Key))
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
