package blockers

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestAParentThatWaitedInVainJoinsItsChild(t *testing.T) {
	const limiter = "client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
	parent := func(name, child, message string) App {
		return app(name, failing(fault.Apply, fault.Other, message), func(a *App) { a.Resources = append(a.Resources, &api.Resource{ID: kustomization(child)}) })
	}
	waitsFor := func(name, child string) App {
		return parent(name, child, "health check failed after 30s: timeout waiting for: [Kustomization/prod/"+child+" status: 'InProgress']")
	}
	timedOut := app("billing", failing(fault.Apply, fault.Other, "Helm upgrade failed for release prod/billing with chart billing@1.0.0: "+limiter))
	healthy := func(health api.Health) App { return app("billing", func(a *App) { a.Health = health }) }
	for name, c := range map[string]struct {
		apps []App
		want []string
	}{
		"a child that has failed":  {[]App{waitsFor("root", "releases"), waitsFor("releases", "billing"), timedOut}, []string{"billing releases root"}},
		"a wait that names nobody": {[]App{parent("releases", "billing", limiter), timedOut}, []string{"billing releases"}},
		"a child that still waits": {[]App{waitsFor("releases", "billing"), healthy(api.Progressing)}, []string{"billing releases"}},
		"a child that has mended":  {[]App{waitsFor("releases", "billing"), healthy(api.Healthy)}, []string{"releases"}},
		"a wait for its own object": {
			[]App{parent("releases", "billing", "timeout waiting for: [Deployment/prod/web status: 'InProgress']"), timedOut}, []string{"releases", "billing"},
		},
	} {
		var got []string
		for _, finding := range Find(c.apps, now).Findings {
			var names []string
			for _, id := range finding.Apps {
				names = append(names, id.Name)
			}
			if got = append(got, strings.Join(names, " ")); !IsSymptom(finding) {
				t.Errorf("%s: %q is no symptom", name, finding.Message)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
