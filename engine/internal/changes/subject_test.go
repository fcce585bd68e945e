package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestOneRealChangeIsOneEntry(t *testing.T) {
	first := replicaSet(t, "web-1", "1", long, 100, template("web:1"))
	second := replicaSet(t, "web-2", "2", 100, 100, template("web:2"))
	firstAgain := replicaSet(t, "web-1", "1,3", long, 200, template("web:1"))
	third := replicaSet(t, "web-3", "3", 200, 200, template("web:3"))
	ours := func(seconds int, paths ...fields.Path) string { return applied("reconsole!", seconds, paths...) }
	toSecond := sets(web, imagePath, "web:1", "web:2")
	scaled := func(seconds int, message string) api.Event {
		return api.Event{Object: web, Time: at(seconds), Reason: "ScalingReplicaSet", Message: message}
	}
	autoscaler := kinds.Key(kinds.Autoscaler, "shop", "web")
	revision := func(name string, number, created, written int, image string) Revision {
		return RevisionOf(object(t, cluster.Key{Group: "apps", Kind: "ControllerRevision", Namespace: "shop", Name: name}, created, ownedByWeb,
			fmt.Sprintf("revision: %d, data: {spec: {%s}}", number, template(image)), wrote("kube-controller-manager", written, fields.Named("revision"))))
	}
	calm, loud := configMap(t, "info", ours(long, dataPath)), configMap(t, "debug", ours(long), wrote("kubectl-edit", 50, dataPath))
	calmAgain := configMap(t, "info", ours(51, dataPath))
	manual := Sync{Revision: "r101", By: "bob", Finished: at(101), Commits: []string{"aaa"}}

	pinned := replicaSet(t, "web-2", "2", 100, 100, "template: {spec: {nodeSelector: {disk: ssd}, containers: [{name: main, image: web:1}]}}")
	application := func(spec string, claims ...string) *cluster.Object {
		return object(t, cluster.Key{Group: "argoproj.io", Kind: "Application", Namespace: "ops", Name: "shop"}, long, "", "spec: {"+spec+"}", claims...)
	}
	automated, emptied, tidied := application("project: p, syncPolicy: {automated: {prune: true, selfHeal: true}}"), application("project: p, syncPolicy: {}"), application("project: p")
	paused := application("syncPolicy: {automated: {enabled: false}}", applied("kubectl", long), wrote("reconsole", 50, fields.Named("spec", "syncPolicy", "automated", "enabled")))
	pending, attempted := commit(70, "ada", "aaa", toSecond), commit(70, "ada", "aaa", toSecond)
	pending.Pending, attempted.Attempted = true, true

	for name, test := range map[string]struct {
		Subject
		want []string
	}{
		"an object that nobody has touched": {Subject{Edits: claimedIn(calm)}, nil},
		"an edit that only managedFields keeps has no old value": {
			Subject{Edits: claimedIn(loud)}, []string{"50 hand kubectl-edit: ConfigMap/settings data.level = debug"},
		},
		"an emergency patch names its person": {
			Subject{Edits: claimedIn(configMap(t, "debug", ours(long), wrote("reconsole-patch:ada", 50, dataPath)))}, []string{"50 hand ada: ConfigMap/settings data.level = debug"},
		},
		"status and controllers' notes are no change": {Subject{Edits: claimedIn(deployment(t, "web:1", ours(long, imagePath),
			wrote("kube-controller-manager", 10, fields.Named("metadata", "annotations", "deployment.kubernetes.io/revision")),
			wrote("operator", 20, fields.Named("metadata", "annotations", "seen"), fields.Named("metadata", "finalizers")),
			wrote("reporter", 30, fields.Named("status", "phase"), replicasPath),
			wrote("flux", 40, fields.Named("metadata", "annotations", "reconcile.fluxcd.io/requestedAt"))))}, nil},
		"an Application is not made by whoever writes its status": {Subject{Edits: claimedIn(object(t, settings, 10, "", "",
			wrote("kubectl-create", 10, dataPath), applied("argocd-application-controller", 90, fields.Named("status", "sync"))))},
			[]string{"10 hand kubectl-create: ConfigMap/settings created"}},
		"objects that are made together": {
			Subject{Edits: slices.Concat(claimedIn(object(t, web, 10, "", "", ours(10))), claimedIn(object(t, settings, 11, "", "", ours(11))))},
			[]string{"10 sync reconsole: applied: Deployment/web, ConfigMap/settings"},
		},
		"a deletion that a finalizer holds up": {
			Subject{Edits: claimedIn(object(t, settings, long, fmt.Sprintf("deletionTimestamp: %q, deletionGracePeriodSeconds: 30", stamp(90)), "", ours(long)))},
			[]string{"60 hand someone: ConfigMap/settings is being deleted"},
		},

		"an applier has made what nobody else has written": {
			Subject{Edits: claimedIn(object(t, settings, 10, "", "", applied("kustomize-controller!", 90)))},
			[]string{"90 sync kustomize-controller: ConfigMap/settings written", "10 sync kustomize-controller: ConfigMap/settings created"},
		},
		"a removal in reconsole names its person, and is no heal": {
			Subject{Edits: rolledOut(t, firstAgain, pinned), Acts: []record.Moment{{Time: at(199), By: "ada", Object: web, Removed: ".spec.template.spec.nodeSelector.disk"}}},
			[]string{"199 hand ada: Deployment/web nodeSelector removed", "100 rollout someone: Deployment/web nodeSelector added"},
		},
		"nor is a removal by nobody known": {
			Subject{Edits: rolledOut(t, firstAgain, pinned), Acts: []record.Moment{{Time: at(199), By: "ada", Object: web, Removed: ".spec.paused"}}},
			[]string{"100 rollout someone: Deployment/web nodeSelector added (undone)"},
		},
		"a pause names its person": {
			Subject{Edits: claimedIn(paused), Acts: []record.Moment{{Time: at(10), By: "bob"}, {Time: at(49), By: "ada"}}},
			[]string{"50 hand ada: Application/shop syncPolicy.automated.enabled = false"},
		},
		"so does a resume": {
			Subject{
				Edits: FromVersions(at(60), application("syncPolicy: {automated: {enabled: false, prune: true}}"), application("syncPolicy: {automated: {prune: true}}"), fields.Shape{}),
				Acts:  []record.Moment{{Time: at(58), Kind: record.Pause, By: "bob", Text: "Resume shop"}, {Time: at(59), Kind: record.Action, By: "ada"}},
			},
			[]string{"60 hand bob: Application/shop syncPolicy.automated.enabled removed"},
		},
		"Argo CD tidies up after auto-sync is removed": {
			Subject{Edits: slices.Concat(FromVersions(at(10), automated, emptied, fields.Shape{}), FromVersions(at(12), emptied, tidied, fields.Shape{}))},
			[]string{"10 hand someone: Application/shop syncPolicy.automated removed"},
		},
		"a commit to a paused app": {Subject{Causes: []Cause{pending}}, []string{"70 commit ada: aaa Tidy: Deployment/web image web:1 → web:2 (not applied)"}},
		"a commit behind a failed hook has not made the writes of the sync before it": {
			Subject{
				Edits: claimedIn(deployment(t, "web:1", ours(70, imagePath))), Causes: []Cause{attempted}, Traced: true,
				Syncs: []Sync{autoSync(71), {Revision: "r80", By: "auto-sync", Automatic: true, Failed: true, Retrying: true, Finished: at(80), Commits: []string{"aaa"}}},
			},
			[]string{
				"80 sync auto-sync: is retrying the sync of r80", "71 sync auto-sync: synced r71: Deployment/web written",
				"70 commit ada: aaa Tidy: Deployment/web image web:1 → web:2 (sync failed)",
			},
		},

		"a rollout by hand has its old value and its author": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(long), wrote("kubectl-set", 99, imagePath))))},
			[]string{"100 hand kubectl-set: Deployment/web image web:1 → web:2"},
		},
		"a rollout that a later one has replaced is put down to nobody": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second, third), claimedIn(deployment(t, "web:3", ours(long), wrote("kubectl-set", 200, imagePath))))},
			[]string{"200 hand kubectl-set: Deployment/web image web:2 → web:3", "100 rollout someone: Deployment/web image web:1 → web:2"},
		},
		"nor is one put down to whoever wrote another field then": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(long), wrote("kubectl-edit", 100, replicasPath))))},
			[]string{"100 hand kubectl-edit: Deployment/web replicas = 3", "100 rollout someone: Deployment/web image web:1 → web:2"},
		},
		"a rollback is dated by its author, and not by the ReplicaSet that it uses again": {
			Subject{Edits: slices.Concat(rolledOut(t, firstAgain, second), claimedIn(deployment(t, "web:1", ours(long), wrote("kubectl", 150, imagePath))))},
			[]string{"150 hand kubectl: Deployment/web image web:2 → web:1", "100 rollout someone: Deployment/web image web:1 → web:2"},
		},
		"the scaling of a ReplicaSet that was rolled back to long ago is no rollback": {Subject{Edits: slices.Concat(
			rolledOut(t, firstAgain, replicaSet(t, "web-2", "2", long+10, long+20, template("web:2"))), claimedIn(deployment(t, "web:1", ours(long), wrote("kubectl", long+20, imagePath))),
		)}, nil},
		"a restart": {
			Subject{Edits: rolledOut(t, first, replicaSet(t, "web-2", "2", 100, 100,
				"template: {metadata: {labels: {pod-template-hash: x}, annotations: {kubectl.kubernetes.io/restartedAt: now}}, spec: {containers: [{name: main, image: web:1}]}}"))},
			[]string{"100 rollout someone: Deployment/web restarted"},
		},
		"a rollout whose predecessor is gone": {Subject{Edits: rolledOut(t, third)}, []string{"200 rollout someone: Deployment/web rolled out"}},
		"a ControllerRevision that is used again has forgotten its first number": {
			Subject{Edits: rolledOut(t, revision("a", 3, long, 200, "web:1"), revision("b", 2, 100, 100, "web:2"))},
			[]string{"200 rollout someone: Deployment/web image web:2 → web:1", "100 rollout someone: Deployment/web image web:1 → web:2"},
		},

		"a commit, its sync and its rollout": {
			Subject{
				Edits:  slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(100, imagePath)))),
				Causes: []Cause{commit(70, "ada", "aaa", toSecond)}, Syncs: []Sync{autoSync(101, "aaa")}, Traced: true,
			},
			[]string{"100 commit ada: aaa Tidy: Deployment/web image web:1 → web:2"},
		},
		"also while that sync is in no history yet": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", applied("kustomize-controller!", 100, imagePath)))), Causes: []Cause{commit(70, "ada", "aaa", toSecond)}},
			[]string{"100 commit ada: aaa Tidy: Deployment/web image web:1 → web:2"},
		},
		"two commits in one sync are each their author's": {
			Subject{
				Edits:  slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(100, imagePath))), claimedIn(configMap(t, "debug", ours(100, dataPath)))),
				Causes: []Cause{commit(70, "ada", "aaa", toSecond), commit(80, "bob", "bbb", sets(settings, dataPath, "info", "debug"))},
				Syncs:  []Sync{autoSync(101, "bbb", "aaa")}, Traced: true,
			},
			[]string{"100 commit bob: bbb Tidy: ConfigMap/settings data.level info → debug", "100 commit ada: aaa Tidy: Deployment/web image web:1 → web:2"},
		},
		"a commit that reverts another is no heal": {
			Subject{
				Edits:  slices.Concat(rolledOut(t, firstAgain, second), claimedIn(deployment(t, "web:1", ours(200, imagePath)))),
				Causes: []Cause{commit(70, "ada", "aaa", toSecond), commit(170, "bob", "bbb", sets(web, imagePath, "web:2", "web:1"))},
			},
			[]string{"200 commit bob: bbb Tidy: Deployment/web image web:2 → web:1", "100 commit ada: aaa Tidy: Deployment/web image web:1 → web:2"},
		},
		"a person's sync is an act of its own, without the commit's changes": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(100, imagePath)))), Causes: []Cause{commit(long, "ada", "aaa", toSecond)}, Syncs: []Sync{manual}},
			[]string{"101 sync bob: synced r101", "100 commit ada: aaa Tidy: Deployment/web image web:1 → web:2"},
		},
		"without commits the sync has the rollout": {
			Subject{Edits: slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(100, imagePath)))), Syncs: []Sync{manual}},
			[]string{"101 sync bob: synced r101: Deployment/web image web:1 → web:2"},
		},
		"but not an edit by hand that it has reverted": {
			Subject{Edits: slices.Concat(rolledOut(t, firstAgain, second), claimedIn(deployment(t, "web:1", ours(101, imagePath)))), Syncs: []Sync{manual}},
			[]string{"101 sync bob: synced r101", "100 rollout someone: Deployment/web image web:1 → web:2 (healed)"},
		},
		"a sync of someone else's commit is nothing": {Subject{Syncs: []Sync{autoSync(101)}, Traced: true}, nil},
		"a commit that keeps a hotfix is not blamed for it": {
			Subject{
				Edits:  slices.Concat(rolledOut(t, first, second), claimedIn(deployment(t, "web:2", ours(131, imagePath)))),
				Causes: []Cause{commit(120, "ada", "aaa", toSecond)},
			},
			[]string{"131 commit ada: aaa Tidy: Deployment/web image web:1 → web:2", "100 rollout someone: Deployment/web image web:1 → web:2"},
		},

		"an edit that is healed at once": {
			Subject{Edits: slices.Concat(saw(t, 50, calm, loud), saw(t, 51, loud, calmAgain), claimedIn(calmAgain)), Heals: []record.Moment{{Time: at(51), Object: settings, Text: "reverted .data.level, changed by kubectl-edit"}}},
			[]string{"50 hand kubectl-edit: ConfigMap/settings data.level info → debug (healed)"},
		},
		"its heal is not the work of an earlier commit": {
			Subject{
				Edits:  slices.Concat(saw(t, 50, calm, loud), saw(t, 51, loud, calmAgain), claimedIn(calmAgain)),
				Causes: []Cause{commit(10, "ada", "aaa", sets(settings, dataPath, "warn", "info"))}, Syncs: []Sync{autoSync(20, "aaa")}, Traced: true,
			},
			[]string{"50 hand kubectl-edit: ConfigMap/settings data.level info → debug (healed)", "20 commit ada: aaa Tidy: ConfigMap/settings data.level warn → info"},
		},
		"a seen edit and its claim": {
			Subject{Edits: slices.Concat(saw(t, 50, calm, loud), claimedIn(loud))}, []string{"50 hand kubectl-edit: ConfigMap/settings data.level info → debug"},
		},
		"also if this machine's clock is wrong": {
			Subject{Edits: slices.Concat(saw(t, 350, calm, loud), claimedIn(loud))}, []string{"50 hand kubectl-edit: ConfigMap/settings data.level info → debug"},
		},
		"a heal that only the timeline has": {
			Subject{Edits: claimedIn(calmAgain), Heals: []record.Moment{{Time: at(51), Object: settings, Text: "reverted .data.level, changed by kubectl-edit"}}},
			[]string{"51 hand kubectl-edit: ConfigMap/settings written (healed)"},
		},
		"a deletion that is healed": {
			Subject{Edits: slices.Concat(saw(t, 50, calm, nil), claimedIn(object(t, settings, 50, "", "", ours(50))))}, []string{"50 hand someone: ConfigMap/settings deleted (healed)"},
		},

		"the scaling within a rollout": {
			Subject{Edits: Scalings([]api.Event{
				scaled(100, "Scaled up replica set web-2 from 0 to 1"), scaled(130, "Scaled down replica set web-1 from 2 to 1"),
				scaled(130, "Scaled up replica set web-2 from 1 to 2"), scaled(160, "Scaled down replica set web-1 from 1 to 0"),
			}, []Revision{first, second})}, nil,
		},
		"kubectl scale has its time from an Event": {
			Subject{Edits: slices.Concat(Scalings([]api.Event{scaled(300, "Scaled up replica set web-1 to 3 from 1")}, []Revision{first}),
				claimedIn(deployment(t, "web:1", ours(long), wrote("kubectl/scale", 0, replicasPath))))},
			[]string{"300 hand kubectl: Deployment/web replicas 1 → 3"},
		},
		"the last of many Events": {
			Subject{Edits: Scalings([]api.Event{scaled(300, "(combined from similar events): Scaled up replica set web-2 from 1 to 3")}, []Revision{first, second})},
			[]string{"300 rollout someone: Deployment/web replicas 1 → 3"},
		},
		"unless that is a step on the way": {
			Subject{Edits: Scalings([]api.Event{scaled(300, "(combined from similar events): Scaled up replica set web-2 from 1 to 2")}, []Revision{first, second})}, nil,
		},
		"an autoscaler": {
			Subject{Edits: slices.Concat(Scalings([]api.Event{scaled(301, "Scaled up replica set web-1 from 1 to 3")}, []Revision{first}),
				FromEvent(api.Event{Object: autoscaler, Time: at(300), Message: "New size: 3; reason: cpu above target"}, web),
				claimedIn(deployment(t, "web:1", ours(long), wrote("kube-controller-manager/scale", 0, replicasPath))))},
			[]string{"300 autoscaler HorizontalPodAutoscaler/web: Deployment/web replicas 1 → 3"},
		},
		"Flux's Event tells of a prune": {
			Subject{Edits: FromEvent(api.Event{Time: at(10), Message: "ConfigMap/shop/settings deleted"}, cluster.Key{})},
			[]string{"10 sync kustomize-controller: ConfigMap/settings deleted"},
		},
		"Argo CD's names who has deleted an object": {
			Subject{Edits: FromEvent(api.Event{Time: at(10), Reason: "ResourceDeleted", Message: "ada@example.com deleted resource /ConfigMap 'settings'"}, cluster.Key{})},
			[]string{"10 hand ada@example.com: ConfigMap/settings deleted"},
		},
	} {
		t.Run(name, func(t *testing.T) { wantLines(t, test.Changes(at(0)), test.want...) })
	}
}

func TestSecretsAreMasked(t *testing.T) {
	key := cluster.Key{Kind: "Secret", Namespace: "shop", Name: "db"}
	secret := func(word string) *cluster.Object {
		return object(t, key, long, "annotations: {kubectl.kubernetes.io/last-applied-configuration: "+word+"}", "data: {word: "+word+"}")
	}
	s := Subject{
		Edits: slices.Concat(saw(t, 10, secret("b2xkb2xk"), secret("bmV3bmV3")), saw(t, 20, configMap(t, "info"), configMap(t, "db://hunter22@db"))),
		Mask:  func(cluster.Key) Mask { return Mask{Texts: mask.TextsOf([]string{"hunter22"})} },
	}
	wantLines(t, s.Changes(at(0)), "20 hand someone: ConfigMap/settings data.level info → db://********@db", "10 hand someone: Secret/db data.word changed")
}

func TestAnAddedListItemIsOneField(t *testing.T) {
	before := deployment(t, "web:1")
	after := object(t, web, long, "", "spec: {replicas: 3, template: {spec: {containers: [{name: main, image: web:1, env: [{name: A, value: b}]}]}}}, status: {replicas: 1}")
	var got []string
	for _, f := range FieldsBetween(web, before.Content(), after.Content(), shapeOf(t, before), Mask{}) {
		got = append(got, fmt.Sprintf("%s %q %s", f.Path, *f.Before, *f.After))
	}
	if want := `.spec.template.spec.containers[name="main"].env[name="A"] "" {"name":"A","value":"b"}`; strings.Join(got, "\n") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
