package plan_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestOrder(t *testing.T) {
	fresh := func(spec string) fixture.Object { return in(spec, fixture.New) }
	for name, c := range map[string]struct {
		objects objects
		want    string
	}{
		"one wave goes by kind, then by name": {
			objects{fresh("Gadget/g"), fresh("Deployment/web"), fresh("ConfigMap/b"), fresh("ConfigMap/a"), fresh("Secret/z"), fresh("Namespace/x")},
			"create Namespace/x, create Secret/z, create ConfigMap/a, create ConfigMap/b, create Deployment/web, create Gadget/g",
		},
		"waves outrank kinds": {
			objects{fresh("ConfigMap/late sync-wave=10"), fresh("ConfigMap/next sync-wave=2"), fresh("Deployment/web"), fresh("Job/early sync-wave=-1")},
			"create Job/early | create Deployment/web | create ConfigMap/next | create ConfigMap/late",
		},
		"stages outrank waves": {
			objects{in("Job/fail hook=SyncFail sync-wave=-9"), in("Job/post hook=PostSync sync-wave=-5"), fresh("ConfigMap/a"), in("Job/pre hook=PreSync sync-wave=5")},
			"PreSync hook Job/pre | create ConfigMap/a | PostSync hook Job/post | SyncFail hook Job/fail",
		},
		"a Sync hook takes its place among the objects": {
			objects{in("Job/h hook=Sync"), fresh("ConfigMap/a"), fresh("ConfigMap/b sync-wave=1")},
			"create ConfigMap/a, hook Job/h | create ConfigMap/b",
		},
		"Helm's weights order hooks": {
			objects{in("Job/a helm.sh/hook=pre-upgrade helm.sh/hook-weight=2"), in("Job/b helm.sh/hook=pre-upgrade helm.sh/hook-weight=-2")},
			"PreSync hook Job/b | PreSync hook Job/a",
		},
		"a hook runs in each of its stages":      {objects{in("Job/h hook=PostSync,PreSync")}, "PreSync hook Job/h | PostSync hook Job/h"},
		"a hook without a name shows its prefix": {objects{in("Job/ hook=PreSync {metadata: {generateName: run-}}")}, "PreSync hook Job/run-"},
		"a PreSync hook gets its Namespace and its CRD first": {
			objects{in("Gadget/jobs/g hook=PreSync"), fresh(fixture.GadgetCRD("Namespaced")), fresh("Namespace/jobs"), fresh("Namespace/other")},
			"PreSync create Namespace/jobs, PreSync create CustomResourceDefinition/gadgets.example.com, PreSync hook Gadget/jobs/g | create Namespace/other",
		},
		"a PostSync hook moves nothing": {objects{in("Job/jobs/h hook=PostSync"), fresh("Namespace/jobs")}, "create Namespace/jobs | PostSync hook Job/jobs/h"},
		"a PreSync hook does not move a prune": {
			objects{in("Job/jobs/h hook=PreSync"), in("ConfigMap/a"), dropped("Namespace/jobs")}, "PreSync hook Job/jobs/h | prune Namespace/jobs?",
		},
		"prunes follow every wave, and precede PostSync": {
			objects{in("Job/h hook=PostSync"), dropped("ConfigMap/old sync-wave=-5"), fresh("ConfigMap/new sync-wave=5")},
			"create ConfigMap/new | prune ConfigMap/old | PostSync hook Job/h",
		},
		"prunes reverse waves and kinds": {
			objects{in("ConfigMap/a"), dropped("ConfigMap/old"), dropped("Deployment/old"), dropped("Secret/late sync-wave=1")},
			"prune Secret/late | prune Deployment/old, prune ConfigMap/old",
		},
		"PruneLast follows the other prunes": {
			objects{in("ConfigMap/a"), dropped("Deployment/last sync-wave=9 sync-options=PruneLast=true"), dropped("ConfigMap/old")},
			"prune ConfigMap/old | prune Deployment/last",
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantSteps(t, scene{options: pruning, objects: c.objects, record: behind}.plan(t), c.want)
		})
	}
}

func TestWhenHooksRun(t *testing.T) {
	for name, c := range map[string]struct {
		options plan.Options
		object  fixture.Object
		record  record.Record
		want    bool
	}{
		"for a change":                            {auto, in("ConfigMap/b", fixture.Changed), behind, true},
		"for a prune":                             {auto, dropped("ConfigMap/b"), behind, true},
		"not for a prune that follows its sync":   {auto, dropped("ConfigMap/b", fixture.Retired), current, false},
		"not for a revision that changes nothing": {auto, in("ConfigMap/b"), behind, false},
		"not for ownership alone":                 {auto, in("ConfigMap/b", fixture.OwnershipOnly), behind, false},
		"not for an edit by hand":                 {auto, in("ConfigMap/b", fixture.Edited), current, false},
		"not for what a dry run has refused":      {auto, in("ConfigMap/b", fixture.Changed, fixture.Refused), record.Record{LastAttempted: "1111111"}, false},
		"to finish an earlier sync":               {auto, in("ConfigMap/b"), record.Record{Unfinished: true}, true},
		"never in a heal":                         {heal, in("ConfigMap/b", fixture.Edited), record.Record{Unfinished: true}, false},
		"in every whole sync by hand":             {byHand, in("ConfigMap/b"), current, true},
		"never in a sync of some objects":         {only(byHand, "ConfigMap/b"), in("ConfigMap/b", fixture.Changed), behind, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{options: c.options, record: c.record, objects: objects{in("Job/h hook=PreSync"), in("ConfigMap/a"), c.object}}.plan(t)
			if runs := len(p.Steps) > 0 && p.Steps[0].Hook; runs != c.want {
				t.Errorf("the steps are %q", spell(p))
			}
		})
	}
}

func helmHooks(others ...fixture.Object) objects {
	return append(others, in("Job/install helm.sh/hook=pre-install,post-install"), in("Job/upgrade helm.sh/hook=pre-upgrade,post-upgrade"),
		in("Job/rollback helm.sh/hook=pre-rollback,post-rollback"), in("Job/never helm.sh/hook=pre-delete,test"))
}

func TestHelmHooksRunAtTheirOwnEvents(t *testing.T) {
	rolledBack := func(from string) record.Record {
		return record.Record{LastAttempted: from, Rollback: &record.Rollback{From: from}}
	}
	for name, c := range map[string]struct {
		object fixture.Object
		record record.Record
		want   string
	}{
		"a first sync installs":                  {in("Job/a hook=Skip"), record.Record{}, "install"},
		"also into a Namespace made beforehand":  {in("Namespace/shop"), record.Record{}, "install"},
		"a retry of it installs again":           {in("ConfigMap/a"), record.Record{LastAttempted: "1111111", Installing: true}, "install"},
		"adopting live objects upgrades":         {in("ConfigMap/a"), record.Record{}, "upgrade"},
		"a later sync upgrades":                  {in("Namespace/shop"), behind, "upgrade"},
		"a sync under a rollback rolls back":     {in("ConfigMap/a"), rolledBack(fixture.Revision), "rollback"},
		"a revision after the rollback upgrades": {in("ConfigMap/a"), rolledBack("1111111"), "upgrade"},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{objects: helmHooks(c.object), record: c.record}.plan(t)
			if wantSteps(t, p, "PreSync hook Job/"+c.want+" | PostSync hook Job/"+c.want); p.Installing != (c.want == "install") {
				t.Errorf("installing is %t", p.Installing)
			}
		})
	}
}

func TestARollbackRevertsRunsItsHooksAndPrunesByTheAppsPolicy(t *testing.T) {
	for prunes, middle := range map[bool]string{false: "update ConfigMap/a", true: "update ConfigMap/a | prune ConfigMap/b"} {
		inputs, results := fixture.Compared(t, definition.App{Prune: prunes}, record.Record{Rollback: &record.Rollback{From: fixture.Revision}},
			helmHooks(in("ConfigMap/a", fixture.Edited), dropped("ConfigMap/b"))...)
		wantSteps(t, plan.Rollback(inputs, "ann", results.Differing()), "PreSync hook Job/rollback | "+middle+" | PostSync hook Job/rollback")
	}
}
