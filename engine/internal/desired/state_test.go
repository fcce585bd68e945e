package desired_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

type list = []string

// spell gives manifests on one line, each with its wave unless that is 0.
func spell(manifests []*desired.Manifest) string {
	var words list
	for _, m := range manifests {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s@%d", m.DisplayKey(), m.Wave), "@0"))
	}
	return strings.Join(words, " ")
}

func TestResolve(t *testing.T) {
	const crd = "CustomResourceDefinition/gadgets.example.com"
	for name, c := range map[string]struct {
		source         list
		adjust         func(*desired.Render, *desired.Scope)
		objects, hooks string
		// warnings has a phrase of each.
		warnings list
		guessed  bool
	}{
		"an object is in the app's namespace":    {source: list{"ConfigMap/a"}, objects: "ConfigMap/shop/a"},
		"unless it names its own":                {source: list{"ConfigMap/other/a", "ConfigMap/a"}, objects: "ConfigMap/other/a ConfigMap/shop/a"},
		"a cluster-scoped object has none":       {source: list{"PersistentVolume/other/a"}, objects: "PersistentVolume/a"},
		"the app's own CRD gives a kind one":     {source: list{"Gadget/g", fixture.GadgetCRD("Namespaced")}, objects: crd + " Gadget/shop/g"},
		"or takes it away":                       {source: list{"Gadget/other/g", fixture.GadgetCRD("Cluster")}, objects: crd + " Gadget/g"},
		"an unknown kind is guessed to have one": {source: list{"Gadget/g"}, objects: "Gadget/shop/g", guessed: true},
		"unless the inventory says otherwise": {source: list{"Gadget/g"}, objects: "Gadget/g", guessed: true, adjust: func(_ *desired.Render, s *desired.Scope) {
			s.Inventory = map[cluster.Key]record.Item{{Group: "example.com", Kind: "Gadget", Name: "g"}: {}}
		}},
		"a driver may give another default namespace": {
			source: list{"ConfigMap/a", "ConfigMap/other/a"}, objects: "ConfigMap/default/a ConfigMap/other/a",
			adjust: func(r *desired.Render, _ *desired.Scope) { r.Namespace = "default" },
		},
		"of two sources the last wins": {
			source: list{"ConfigMap/a sync-wave=1", "ConfigMap/a sync-wave=2"}, objects: "ConfigMap/shop/a@2", warnings: list{"ConfigMap/shop/a is in two sources"},
			adjust: func(r *desired.Render, _ *desired.Scope) { r.Rendered.Objects[1].Source = 1 },
		},
		"child apps are no objects": {source: list{"Application/a", "ApplicationSet/a"}},
		"unless the driver has no children": {
			source: list{"Application/a"}, objects: "Application/shop/a", adjust: func(r *desired.Render, _ *desired.Scope) { r.NoChildren = true },
		},
		"the order is by wave, kind and name": {
			source:  list{"Secret/late sync-wave=1", "Deployment/a", "ConfigMap/b", "ConfigMap/a", "Workflow/a", "Job/early sync-wave=-1"},
			objects: "Job/shop/early@-1 ConfigMap/shop/a ConfigMap/shop/b Deployment/shop/a Workflow/shop/a Secret/shop/late@1",
		},
		"a Namespace and a CRD move to their first user's wave": {
			source:  list{"Gadget/x/g sync-wave=-2", "ConfigMap/x/a sync-wave=-1", "Namespace/x", "Namespace/unused", fixture.GadgetCRD("Namespaced")},
			objects: "Namespace/x@-2 " + crd + "@-2 Gadget/x/g@-2 ConfigMap/x/a@-1 Namespace/unused",
		},
		"a hook is such a user":           {source: list{"Namespace/x", "Job/x/h hook=Sync sync-wave=-1"}, objects: "Namespace/x@-1", hooks: "Job/x/h@-1"},
		"they never move to a later wave": {source: list{"Namespace/x", "ConfigMap/x/a sync-wave=1"}, objects: "Namespace/x ConfigMap/x/a@1"},
		"a sync wave outranks a weight":   {source: list{"Job/a hook=Sync sync-wave=3 helm.sh/hook-weight=1", "Job/b hook=Sync helm.sh/hook-weight=2"}, hooks: "Job/shop/b@2 Job/shop/a@3"},
		"a wave may lack its quotes":      {source: list{"ConfigMap/a {metadata: {annotations: {argocd.argoproj.io/sync-wave: 4}}}"}, objects: "ConfigMap/shop/a@4"},
		"a hook may have no name":         {source: list{"Job/ hook=PreSync {metadata: {generateName: run-}}"}, hooks: "Job/shop/run-"},
		"Skip is neither object nor hook": {source: list{"Job/a hook=Skip", "Job/b hook=PreSync,Skip"}},
		"crd-install is an object":        {source: list{"ConfigMap/a helm.sh/hook=crd-install"}, objects: "ConfigMap/shop/a"},
		"a hook that never runs is named": {source: list{"Job/a helm.sh/hook=pre-delete"}, warnings: list{"Job/shop/a: the hook pre-delete is not supported"}},
		"it runs at its other events":     {source: list{"Job/a hook=PostDelete,PreSync"}, hooks: "Job/shop/a", warnings: list{"PostDelete is not supported"}},
		"an unknown option is named":      {source: list{"ConfigMap/a sync-options=Prun=false"}, objects: "ConfigMap/shop/a", warnings: list{"ConfigMap/shop/a: the sync option Prun=false"}},
		"a driver may switch the annotations off": {
			source: list{"Job/a hook=PreSync sync-wave=x"}, objects: "Job/shop/a", adjust: func(r *desired.Render, _ *desired.Scope) { r.NoHooks = true },
		},
	} {
		t.Run(name, func(t *testing.T) {
			render, scope := fixture.Render(t, definition.App{}, c.source...), fixture.Scope()
			if c.adjust != nil {
				c.adjust(render, &scope)
			}
			d, err := desired.Resolve(t.Context(), render, scope)
			kubetest.Must(t, err)
			if spell(d.Objects) != c.objects || spell(d.Hooks) != c.hooks || d.GuessedScope != c.guessed || !slices.EqualFunc(d.Warnings, c.warnings, strings.Contains) {
				t.Errorf("objects %q, hooks %q, guessed %t, warnings %q", spell(d.Objects), spell(d.Hooks), d.GuessedScope, d.Warnings)
			}
			if len(d.ByKey) != len(d.Objects) || slices.ContainsFunc(d.Objects, func(m *desired.Manifest) bool { return d.Manifest(m.Key) != m }) {
				t.Errorf("the index is %v", d.ByKey)
			}
		})
	}
}

func TestResolveRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		source list
		want   string
	}{
		"an object declared twice":     {list{"ConfigMap/a", "ConfigMap/shop/a"}, "all.yaml:2: ConfigMap/shop/a: it is also declared at all.yaml:1"},
		"a hook that is an object too": {list{"ConfigMap/shop/a hook=PostSync", "ConfigMap/a"}, "all.yaml:1: the hook ConfigMap/shop/a is also declared at all.yaml:2"},
		"a wave that is no number":     {list{"ConfigMap/a sync-wave=first"}, `all.yaml:1: ConfigMap/shop/a: the sync wave "first" is not a number`},
		"generateName outside a hook":  {list{"Job/ {metadata: {generateName: run-}}"}, "all.yaml:1: Job/shop/run-: only a hook may have generateName in place of a name"},
		"the app's own record":         {list{"ConfigMap/reconsole.shop"}, "the source holds ConfigMap/shop/reconsole.shop, which is the app's own record"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := desired.Resolve(t.Context(), fixture.Render(t, definition.App{}, c.source...), fixture.Scope())
			if problem := fault.From(err, fault.Read); problem == nil || problem.Error() != c.want || problem.Cause != fault.Render || problem.Remedy == "" {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
	t.Run("to guess while discovery fails", func(t *testing.T) {
		down := errors.New("down")
		scope := desired.Scope{Namespaced: func(context.Context, schema.GroupKind) (bool, bool, error) { return false, false, down }}
		if _, err := desired.Resolve(t.Context(), fixture.Render(t, definition.App{}, "ConfigMap/a"), scope); !errors.Is(err, down) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAStateKnowsItsHooksAutoscalersAndOptions(t *testing.T) {
	d := fixture.State(t, definition.App{Options: definition.Options{PruneLast: true, Replace: true}},
		"Job/skipped hook=Skip", "Job/h hook=PreSync,PostSync", "ConfigMap/a sync-options=Replace=false,Force=true",
		"HorizontalPodAutoscaler/scaler {spec: {scaleTargetRef: {kind: Deployment, name: web}}}")
	if len(d.Unmanaged) != 2 || !d.Unmanaged[fixture.Key("Job/skipped")] || !slices.Equal(d.HookNotes, list{"Job/shop/skipped (Skip)", "Job/shop/h (PreSync, PostSync)"}) {
		t.Errorf("unmanaged are %v, with the notes %q", d.Unmanaged, d.HookNotes)
	}
	if d.Scaled[fixture.Key("Deployment/web")] != "scaler" {
		t.Errorf("scaled are %v", d.Scaled)
	}
	if got := d.Manifest(fixture.Key("ConfigMap/a")).Options; got != (definition.Options{PruneLast: true, Force: true}) {
		t.Errorf("the options are %+v", got)
	}
}

func TestUpdate(t *testing.T) {
	same := func(*desired.Render) {}
	for name, c := range map[string]struct {
		object string
		// edit makes a new render from a copy of the earlier one. Without it, the render is the same.
		edit func(*desired.Render)
		// served is the scope in which the cluster now serves every kind, if any.
		served                 string
		changed, kept, guessed bool
	}{
		"the same render changes nothing":        {object: "ConfigMap/a", kept: true},
		"a commit elsewhere keeps the manifests": {object: "ConfigMap/a", edit: same, changed: true, kept: true},
		"a new definition does not":              {object: "ConfigMap/a", edit: func(r *desired.Render) { r.Definition = &definition.App{} }, changed: true},
		"nor do new objects": {object: "ConfigMap/a", changed: true, edit: func(r *desired.Render) {
			r.Rendered = fixture.Render(t, definition.App{}, "ConfigMap/a {data: {k: v}}").Rendered
		}},
		"a guess stands while the kind is unknown": {object: "Gadget/g", kept: true, guessed: true},
		"a right guess keeps the manifests":        {object: "Gadget/g", served: "Namespaced", kept: true},
		"a wrong guess does not":                   {object: "Gadget/g", served: "Cluster", changed: true},
		"a new render is guessed anew":             {object: "Gadget/g", edit: same, changed: true, guessed: true},
	} {
		t.Run(name, func(t *testing.T) {
			earlier, scope := fixture.State(t, definition.App{}, c.object), fixture.Scope()
			render, guessed := earlier.Render, earlier.GuessedScope
			if c.edit != nil {
				next := *render
				render = &next
				c.edit(render)
			}
			if c.served != "" {
				scope.Namespaced = func(context.Context, schema.GroupKind) (bool, bool, error) { return c.served != "Cluster", true, nil }
			}
			next, changed, err := desired.Update(t.Context(), earlier, render, scope)
			kubetest.Must(t, err)
			if kept := next.Objects[0] == earlier.Objects[0]; changed != c.changed || kept != c.kept || next.GuessedScope != c.guessed || next.Render != render {
				t.Errorf("changed %t, kept %t, guessed %t", changed, kept, next.GuessedScope)
			}
			if earlier.GuessedScope != guessed || (c.edit != nil && earlier.Render == render) {
				t.Error("the earlier state was changed")
			}
		})
	}
	t.Run("a first render and a lost one are changes", func(t *testing.T) {
		first, changed, err := desired.Update(t.Context(), nil, fixture.Render(t, definition.App{}, "ConfigMap/a"), fixture.Scope())
		if err != nil || !changed || len(first.Objects) != 1 {
			t.Fatalf("got %v, %t, %v", first, changed, err)
		}
		for _, earlier := range []*desired.State{first, nil} {
			if next, changed, err := desired.Update(t.Context(), earlier, nil, fixture.Scope()); err != nil || changed != (earlier != nil) || next.Manifest(first.Objects[0].Key) != nil {
				t.Errorf("got %v, %t, %v", next, changed, err)
			}
		}
	})
}

func TestMatchesInventory(t *testing.T) {
	for name, c := range map[string]struct {
		object fixture.Object
		want   bool
	}{
		"what was applied matches":       {fixture.InSource("ConfigMap/a"), true},
		"a changed object does not":      {fixture.InSource("ConfigMap/a", fixture.Changed), false},
		"unless it is random":            {fixture.InSource("ConfigMap/a", fixture.Changed, fixture.Unstable), true},
		"a new object does not":          {fixture.InSource("ConfigMap/a", fixture.New), false},
		"a dropped object does not":      {fixture.Dropped("ConfigMap/a"), false},
		"unless it has been retired too": {fixture.Dropped("ConfigMap/a", fixture.Retired), true},
	} {
		t.Run(name, func(t *testing.T) {
			if in, _ := fixture.Compared(t, definition.App{}, record.Record{}, c.object); in.Desired.MatchesInventory(in.Record) != c.want {
				t.Errorf("want %t", c.want)
			}
		})
	}
}
