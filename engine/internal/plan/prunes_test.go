package plan_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
)

const (
	deleting = " {metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}}"
	nodePort = " {spec: {ports: [{nodePort: 30001}]}}"
)

func TestPrunesThatWaitOrGoFirst(t *testing.T) {
	renamed := objects{
		in("ConfigMap/a", fixture.Changed), in("Service/new sync-wave=1"+nodePort, fixture.New), dropped("Service/old" + nodePort), dropped("ConfigMap/old"),
	}
	finalizing := objects{in("ConfigMap/a"), dropped("ConfigMap/db sync-wave=1" + deleting), dropped("ConfigMap/peer sync-wave=1"), dropped("Deployment/operator")}
	for name, c := range map[string]struct {
		scene          scene
		want, heldBack string
	}{
		"a prune that blocks a write goes right before it, on a yes": {
			scene{options: pruning, objects: renamed}, "update ConfigMap/a | prune Service/old? | create Service/new | prune ConfigMap/old", "",
		},
		"the loop leaves it to a person": {
			scene{options: auto, objects: renamed}, "update ConfigMap/a | create Service/new | prune ConfigMap/old",
			"Service/old holds the node port 30001, which Service/shop/new needs; a sync by hand prunes it first, on a yes",
		},
		"without pruning it stays": {scene{options: byHand, objects: renamed}, "update ConfigMap/a | create Service/new", ""},
		"a person waits for what an earlier sync has deleted": {
			scene{options: pruning, objects: finalizing}, "prune ConfigMap/db, prune ConfigMap/peer | prune Deployment/operator", "",
		},
		"the loop leaves the later turns until that is gone": {
			scene{options: auto, objects: finalizing}, "prune ConfigMap/peer", "Deployment/operator is pruned once ConfigMap/shop/db is gone",
		},
		"nobody waits for it if nothing follows": {scene{options: pruning, objects: finalizing[:3]}, "prune ConfigMap/peer", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.scene.plan(t)
			var heldBack string
			for key, reason := range p.HeldBack {
				if reason != "" {
					heldBack += fixture.Reference(key) + " " + reason
				}
			}
			if wantSteps(t, p, c.want); heldBack != c.heldBack {
				t.Errorf("held back: %q", heldBack)
			}
		})
	}
}

func TestARollbackAsksWhatItsSyncWillAsk(t *testing.T) {
	inputs, results := fixture.Compared(t, definition.App{Prune: true}, behind, in("Service/new"+nodePort, fixture.New), dropped("Service/old"+nodePort))
	wantSteps(t, plan.Rollback(inputs, "ann", results.Differing()), "prune Service/old? | create Service/new")
}

func TestAnObjectOfTheSourceThatIsBeingDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		options plan.Options
		objects objects
		want    string
		due     bool
	}{
		"a person's sync makes it again, after the rest of its wave": {
			byHand, objects{in("ConfigMap/a" + deleting), in("Deployment/web", fixture.Changed)}, "update Deployment/web, create ConfigMap/a", true,
		},
		"a Namespace keeps its place":                 {byHand, objects{in("Namespace/shop" + deleting), in("ConfigMap/a", fixture.New)}, "create Namespace/shop, create ConfigMap/a", true},
		"a Job that expires is not run again":         {byHand, objects{in("Job/a {metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, spec: {ttlSecondsAfterFinished: 1}}")}, "", false},
		"a heal does not wait for it":                 {heal, objects{in("ConfigMap/a" + deleting)}, "", false},
		"nor does a revision that has not changed it": {auto, objects{in("ConfigMap/a" + deleting), in("ConfigMap/b", fixture.Changed)}, "update ConfigMap/b", true},
		"one that brings it back does":                {changesOnly, objects{in("ConfigMap/a"+deleting, fixture.Retired), in("ConfigMap/b", fixture.Changed)}, "update ConfigMap/b, create ConfigMap/a", true},
		"but no sync starts only to wait":             {changesOnly, objects{in("ConfigMap/a"+deleting, fixture.Retired)}, "create ConfigMap/a", false},
		"once it is gone, it is made as if new":       {changesOnly, objects{in("ConfigMap/a", fixture.Deleted, fixture.Retired)}, "create ConfigMap/a", true},
	} {
		t.Run(name, func(t *testing.T) {
			p := scene{options: c.options, objects: c.objects, record: current}.plan(t)
			if wantSteps(t, p, c.want); p.Due != c.due {
				t.Errorf("due is %t", p.Due)
			}
		})
	}
}

func TestWhatAnEarlierWaveNeedsIsCreatedInThatWave(t *testing.T) {
	const reads = " {spec: {template: {spec: {containers: [{name: c, envFrom: [{configMapRef: {name: late}}]}]}}}}"
	late := in("ConfigMap/late sync-wave=1", fixture.New)
	for name, c := range map[string]struct {
		objects objects
		want    string
	}{
		"for a workload":               {objects{in("Deployment/web"+reads, fixture.New), late}, "create ConfigMap/late, create Deployment/web"},
		"also one that is in sync":     {objects{in("Deployment/web" + reads), late, in("Secret/s sync-wave=1", fixture.New)}, "create ConfigMap/late | create Secret/s"},
		"an update keeps its wave":     {objects{in("Deployment/web"+reads, fixture.Changed), in("ConfigMap/late sync-wave=1", fixture.Changed)}, "update Deployment/web | update ConfigMap/late"},
		"nothing moves to a later one": {objects{in("Deployment/web sync-wave=2"+reads, fixture.New), late}, "create ConfigMap/late | create Deployment/web"},
		"for a hook":                   {objects{in("Job/h hook=PreSync" + reads), late}, "PreSync create ConfigMap/late, PreSync hook Job/h"},
		"with what that needs in turn": {
			objects{
				in("Pod/p {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}", fixture.New),
				in("PersistentVolumeClaim/data sync-wave=1 {spec: {volumeName: disk}}", fixture.New), in("PersistentVolume/disk sync-wave=2", fixture.New),
			},
			"create PersistentVolume/disk, create PersistentVolumeClaim/data, create Pod/p",
		},
	} {
		t.Run(name, func(t *testing.T) { wantSteps(t, scene{objects: c.objects, record: behind}.plan(t), c.want) })
	}
}
