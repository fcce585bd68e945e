package desired_test

import (
	"reflect"
	"slices"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/sources"
)

func manifest(t *testing.T, spec string) *desired.Manifest {
	t.Helper()
	return fixture.State(t, definition.App{}, spec).Objects[0]
}

// Stored inventories have these digests, which the released code has computed. A Secret's does not depend on its values.
func TestDigestsAreTheReleasedOnes(t *testing.T) {
	for spec, want := range map[string]string{
		"ConfigMap/a {data: {k: v}}":                              "9052c7dd7cf54639",
		"Secret/a {data: {b: eA==, c: eA==}, stringData: {a: x}}": "4760e705e9de4706",
		"Secret/a {data: {b: eQ==, c: eQ==}, stringData: {a: z}}": "4760e705e9de4706",
	} {
		if got := manifest(t, spec).Digest; got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestHookAnnotations(t *testing.T) {
	for annotations, want := range map[string]*desired.Hook{
		"hook-delete-policy=HookFailed":                                                     nil,
		"hook=PreSync":                                                                      {Events: list{"PreSync"}, DeleteBefore: true},
		"hook=Sync helm.sh/hook=post-install":                                               {Events: list{"Sync"}, DeleteBefore: true},
		"hook=Sync hook-delete-policy=HookSucceeded":                                        {Events: list{"Sync"}, DeleteOnSuccess: true},
		"hook=Sync hook-delete-policy=HookFailed,BeforeHookCreation":                        {Events: list{"Sync"}, DeleteBefore: true, DeleteOnFailure: true},
		"hook=Sync hook-delete-policy=HookFailed helm.sh/hook-delete-policy=hook-succeeded": {Events: list{"Sync"}, DeleteOnSuccess: true, DeleteOnFailure: true},
		"helm.sh/hook-delete-policy=before-hook-creation,hook-failed {metadata: {annotations: {helm.sh/hook: 'pre-install, pre-upgrade'}}}": {
			Events: list{"pre-install", "pre-upgrade"}, OfHelm: true, DeleteBefore: true, DeleteOnFailure: true,
		},
	} {
		if got := desired.AnnotationsOf(fixture.Live(t, "Job/a "+annotations).JSON).Hook(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", annotations, got, want)
		}
	}
}

func TestRunsIn(t *testing.T) {
	for _, c := range []struct {
		event    string
		occasion desired.Occasion
		want     list
	}{
		{"Sync", desired.Install, list{desired.Sync}},
		{"SyncFail", desired.Rollback, list{desired.SyncFail}},
		{"pre-install", desired.Install, list{desired.PreSync}},
		{"pre-install", desired.Upgrade, nil},
		{"post-upgrade", desired.Upgrade, list{desired.PostSync}},
		{"post-upgrade", desired.Rollback, nil},
		{"pre-rollback", desired.Rollback, list{desired.PreSync}},
		{"test", desired.Install, nil},
	} {
		hook := &desired.Hook{Events: list{c.event}}
		if got := slices.DeleteFunc(slices.Clone(desired.Stages), func(stage string) bool { return !hook.RunsIn(stage, c.occasion) }); !slices.Equal(got, c.want) {
			t.Errorf("%s runs in %q on %s", c.event, got, c.occasion)
		}
	}
}

func TestOnlyAJobWithALifetimeExpires(t *testing.T) {
	for spec, want := range map[string]bool{"Job/a {spec: {ttlSecondsAfterFinished: 0}}": true, "Job/a": false, "Workflow/a {spec: {ttlSecondsAfterFinished: 0}}": false} {
		if manifest(t, spec).Expires() != want {
			t.Errorf("%s: want %t", spec, want)
		}
	}
}

func TestStepsSpellAPathAsTheSourceHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		spec string
		path fields.Path
		want []sources.Step
	}{
		"a Secret's data":       {"Secret/a {data: {k: eA==}}", fields.Named("data", "k"), []sources.Step{{Field: "data"}, {Field: "k"}}},
		"a Secret's stringData": {"Secret/a {stringData: {k: x}}", fields.Named("data", "k"), []sources.Step{{Field: "stringData"}, {Field: "k"}}},
		"an item by its key": {
			"Service/a {ports: [{port: 80}]}", fieldpath.MakePathOrDie("ports", fieldpath.KeyByFields("port", 80)), []sources.Step{{Field: "ports"}, {Keys: map[string]string{"port": "80"}}},
		},
		"an item by its index": {"Pod/a {args: [a, b]}", fieldpath.MakePathOrDie("args", 1), []sources.Step{{Field: "args"}, {Index: 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := manifest(t, c.spec).Steps(c.path); !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		from, to list
		action   api.Change
		lines    list
	}{
		"none between equal objects": {from: list{"ConfigMap/a"}, to: list{"ConfigMap/a"}},
		"a new object":               {nil, list{"Pod/a"}, api.Create, list{"+ apiVersion: v1", "+ kind: Pod", "+ metadata:", "+   name: a"}},
		"a dropped hook": {list{"Pod/a hook=Sync"}, nil, api.Prune, list{
			"- apiVersion: v1", "- kind: Pod", "- metadata:", "-   annotations:", "-     argocd.argoproj.io/hook: Sync", "-   name: a",
		}},
		"a Secret shows which key has changed, and no value": {
			list{"Secret/a {stringData: {password: old, user: ann}}"}, list{"Secret/a {stringData: {password: new, user: ann}}"}, api.Update,
			list{"@@ 2 unchanged", "  metadata:", "    name: a", "  stringData:", "-   password: '********'", "+   password: ++++++++", "    user: '********'"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := desired.Differences(fixture.State(t, definition.App{}, c.from...), fixture.State(t, definition.App{}, c.to...))
			kubetest.Must(t, err)
			if len(got) != min(len(c.lines), 1) || (len(got) == 1 && (got[0].Action != c.action || !slices.Equal(got[0].Lines, c.lines))) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
