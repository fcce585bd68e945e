package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestRealManifestsDiffCleanBeforeAndAfterAdoption(t *testing.T) {
	if testing.Short() {
		t.Skip("large CRDs take minutes under the race detector")
	}
	t.Parallel()
	folders := []string{
		"example-apps/guestbook", "example-apps/sock-shop", "kube-prometheus/manifests",
		"podinfo/deploy/overlays/dev", "podinfo/deploy/overlays/staging", "podinfo/deploy/overlays/production",
	}
	testenv.Corpus(t, folders[0])
	// An APIService without a backend would trouble the other tests.
	c := testenv.Fresh(t)
	for _, folder := range folders {
		t.Run(folder, func(t *testing.T) {
			b := benchOn(t, c)
			options := b.options(Once, testenv.Corpus(t, folder))
			options.Bare.Name = "shop"
			b.applyAllClientSide(options)
			server := startEngine(t, options)
			options.LocalDiff = true
			local := startEngine(t, options)
			wantNoDifference(t, server, Server, true)
			wantNoDifference(t, local, Local, true)

			templates := b.podTemplates(server)
			server.do(Sync{App: b.id("shop")})
			if !slices.Equal(templates, b.podTemplates(server)) {
				t.Errorf("adoption changed a Pod template:\n%q\n%q", templates, b.podTemplates(server))
			}
			local.await("shop", "the adoption", func(app *App) bool {
				return !slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.OwnershipOnly })
			})
			wantNoDifference(t, server, Server, false)
			wantNoDifference(t, local, Local, false)
		})
	}
}

func (b *bench) applyAllClientSide(options Options) {
	apps, err := Render(b.t.Context(), options)
	if err != nil {
		b.t.Fatal(err)
	}
	for _, prerequisites := range []bool{true, false} {
		for _, encoded := range apps[0].Objects {
			switch object := parseManifest(b.t, string(encoded)); {
			case (object.GetKind() == "Namespace" || object.GetKind() == kinds.CRD.Kind) != prerequisites:
			case object.GetKind() == kinds.CRD.Kind:
				// A large one does not fit into the annotation.
				b.createAs("kubectl-create", object)
			default:
				b.applyClientSide(string(encoded))
			}
		}
	}
}

func wantNoDifference(t *testing.T, p *process, method Method, ownershipOnly bool) {
	t.Helper()
	app := p.named("shop")
	for _, resource := range app.Resources {
		wantFates(t, resource)
		if resource.Action != None || resource.Method != method || resource.OwnershipOnly != ownershipOnly {
			t.Errorf("%s: action %s by the %s method, ownership only %t", resource.ID, resource.Action, resource.Method, resource.OwnershipOnly)
		}
	}
	if app.Sync != Synced || len(app.Resources) == 0 {
		t.Errorf("not in sync:\n%s", describeSnapshot(p.Snapshot()))
	}
}

func (b *bench) podTemplates(p *process) []string {
	var templates []string
	for _, resource := range p.named("shop").Resources {
		if resource.ID.Group == "apps" {
			spec, _ := b.Get(b.t, resource.ID.Namespace, refOf(resource.ID)).Object["spec"].(map[string]any)
			templates = append(templates, fmt.Sprint(spec["template"]))
		}
	}
	return templates
}
