package prune_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

func TestCascade(t *testing.T) {
	member := func(spec string) prune.Member {
		live := fixture.Live(t, spec)
		return prune.Member{Live: live, Type: cluster.Type{Plural: strings.ToLower(live.Key.Kind) + "s"}}
	}
	moved, managed := member("ConfigMap/a"), member("ConfigMap/a")
	moved.RenderedBy, managed.ManagedBy = &fixture.OtherApp, "Flux"
	const kept = "ConfigMap/shop/a stays: it asks to be kept."
	type list = []string
	for name, c := range map[string]struct {
		members          []prune.Member
		options          definition.Options
		doomed, warnings list
	}{
		"everything goes, data too":       {members: []prune.Member{member("Namespace/shop"), member("PersistentVolumeClaim/a")}, doomed: list{"Namespace/shop", "PersistentVolumeClaim/a"}},
		"Prune=false does not bind it":    {members: []prune.Member{member("ConfigMap/a sync-options=Prune=false")}, doomed: list{"ConfigMap/a"}},
		"Delete=false stays":              {members: []prune.Member{member("ConfigMap/a sync-options=Delete=false")}, warnings: list{kept}},
		"what Helm keeps stays":           {members: []prune.Member{member("ConfigMap/a helm.sh/resource-policy=keep")}, warnings: list{kept}},
		"what another app renders stays":  {members: []prune.Member{moved}, warnings: list{"ConfigMap/shop/a stays: the app shop/store renders it."}},
		"what a controller manages stays": {members: []prune.Member{managed}, warnings: list{"ConfigMap/shop/a stays: Flux manages it."}},
		"the app's Delete=false is a default": {
			members: []prune.Member{member("ConfigMap/a"), member("ConfigMap/b sync-options=Delete=true")}, options: definition.Options{Delete: definition.Never},
			doomed: list{"ConfigMap/b"}, warnings: list{kept},
		},
		"the Namespace of what stays is spared, and its other objects are not": {
			members: []prune.Member{member("Namespace/shop"), member("Namespace/other"), member("ConfigMap/a sync-options=Delete=false"), member("ConfigMap/b")},
			doomed:  list{"Namespace/other", "ConfigMap/b"}, warnings: list{kept, "Namespace/shop stays: ConfigMap/shop/a would go with it."},
		},
		"the CRD of what stays is spared": {
			members:  []prune.Member{member(fixture.GadgetCRD("Namespaced")), member("Gadget/g sync-options=Delete=false")},
			warnings: list{"Gadget/shop/g stays: it asks to be kept.", "CustomResourceDefinition/gadgets.example.com stays: Gadget/shop/g would go with it."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			members, warnings := prune.Cascade(c.members, c.options)
			var doomed list
			for _, m := range members {
				doomed = append(doomed, fixture.Reference(m.Live.Key))
			}
			if !slices.Equal(doomed, c.doomed) || !slices.Equal(warnings, c.warnings) {
				t.Errorf("it deletes %q, and warns %q", doomed, warnings)
			}
		})
	}
}
