package argocd

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestTheOperationThatStartsASync(t *testing.T) {
	const (
		policy  = "syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true], retry: {limit: 2}}"
		sources = "sources: [{repoURL: 'https://git.example.com/a', path: a}, {repoURL: 'https://git.example.com/b', path: b}]"
		history = "history: [{revision: abc1, source: {path: first}}, {revision: abc1, source: {path: second}}, {revision: abd2}, {revisions: [e, f], sources: [{path: e}, {path: f}]}]"
	)
	back := func(revision string) foreign.SyncRequest {
		return foreign.SyncRequest{Rollback: true, Revision: revision}
	}
	for name, c := range map[string]struct {
		resource
		request       foreign.SyncRequest
		want, refusal string
	}{
		"options and retry are copied, and prune is not": {resource: resource{spec: policy}, want: "retry: {limit: 2}, sync: {prune: false, syncOptions: [CreateNamespace=true]}"},
		"the previewed revision":                         {request: foreign.SyncRequest{Revision: "a", Prune: true}, want: "sync: {prune: true, revision: a}"},
		"one revision for each source":                   {resource{spec: sources}, foreign.SyncRequest{Revision: "a,b"}, "sync: {prune: false, revisions: [a, b]}", ""},
		"chosen objects": {
			request: foreign.SyncRequest{Objects: []cluster.Key{{Kind: "Service", Namespace: "prod", Name: "web"}}},
			want:    "sync: {prune: false, resources: [{group: '', kind: Service, namespace: prod, name: web}]}",
		},
		"a rollback takes the newest source of its revision, and no retry": {
			resource{spec: policy, status: history}, back("abc"), "sync: {prune: false, revision: abc1, source: {path: second}, syncOptions: [CreateNamespace=true]}", "",
		},
		"a rollback to several sources":  {resource{status: history}, back("e"), "sync: {prune: false, revisions: [e, f], sources: [{path: e}, {path: f}]}", ""},
		"a rollback to a single source":  {resource{spec: sources, status: history}, back("abc1"), "sync: {prune: false, revision: abc1, source: {path: second}}", ""},
		"an ambiguous rollback":          {resource{status: history}, back("ab"), "", "begins several"},
		"a rollback outside the history": {resource{status: history}, back("z"), "", "has no revision"},
		"a rollback without a revision":  {resource{status: history}, back(""), "", "has no revision"},
		"while one is requested":         {resource: resource{operation: "sync: {}"}, refusal: "already syncing"},
		"while one runs":                 {resource: resource{status: "operationState: {phase: Running}"}, refusal: "already syncing"},
		"under skip-reconcile":           {resource: resource{metadata: "annotations: {argocd.argoproj.io/skip-reconcile: 'true'}"}, refusal: "skips this app"},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.By = "oncall"
			patch, err := Driver{}.Sync(c.read(t), c.object(t).Content(), c.request)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v and %v, want %q", patch, err, c.refusal)
				}
				return
			}
			kubetest.Must(t, err)
			// Without the null, the last operation's fields would merge into the new one.
			kubetest.WantYAML(t, patch, "{status: {operationState: null}, operation: {initiatedBy: {username: oncall}, "+c.want+"}}")
		})
	}
}

func TestTerminate(t *testing.T) {
	for phase, want := range map[string]string{"Running": "status: {operationState: {phase: Terminating}}", "Succeeded": "operation: null"} {
		patch, err := Driver{}.Terminate(resource{operation: "sync: {}", status: "operationState: {phase: " + phase + "}"}.object(t).Content())
		kubetest.Must(t, err)
		kubetest.WantYAML(t, patch, want)
	}
}

func TestRefresh(t *testing.T) {
	for hard, want := range map[bool]string{false: "normal", true: "hard"} {
		app := resource{}.read(t)
		kubetest.WantYAML(t, Driver{}.Refresh(app, hard, time.Time{}),
			"[{Object: "+kubetest.JSON(t, app.Key)+", Body: {metadata: {annotations: {argocd.argoproj.io/refresh: "+want+"}}}}]")
	}
}

func TestEdits(t *testing.T) {
	d, automatic, manual := Driver{}, resource{spec: automatedPolicy("")}.object(t), resource{}.object(t)
	parent, set := cluster.Key{Kind: "Application", Name: "root"}, cluster.Key{Kind: "ApplicationSet", Name: "shops"}
	selfHealOff, err := d.SelfHeal(automatic.Content(), false)
	kubetest.Must(t, err)
	if edits, err := d.SelfHeal(manual.Content(), true); err == nil {
		t.Errorf("self-heal would switch auto-sync on: %v", edits)
	}
	const app = "Application/argocd/shop: "
	for name, c := range map[string]struct {
		edits []foreign.Edit
		want  []string
	}{
		"a pause, and its form before Argo CD 3.1": {d.Pause(automatic.Content()), []string{app + "set /spec/syncPolicy/automated/enabled to false", app + "remove /spec/syncPolicy/automated"}},
		"a pause of a manual app makes no policy":  {d.Pause(manual.Content()), []string{app + "remove /spec/syncPolicy/automated"}},
		"self-heal off": {selfHealOff, []string{app + "set /spec/syncPolicy/automated/selfHeal to false"}},
		"an exemption in a parent app": {d.Exempt(parent, automatic, []string{"/spec/a"}), []string{
			`Application/root: add {"group":"argoproj.io","jsonPointers":["/spec/a"],"kind":"Application","name":"shop","namespace":"argocd"} to /spec/ignoreDifferences`,
			`Application/root: add "RespectIgnoreDifferences=true" to /spec/syncPolicy/syncOptions`,
		}},
		"an exemption in a set": {ExemptFromSet(set, automatic.Key, []string{"/spec/a", "/metadata/annotations/reconsole.dev~1pause"}), []string{
			`ApplicationSet/shops: add "reconsole.dev/pause" to /spec/preservedFields/annotations`,
			`ApplicationSet/shops: add {"jsonPointers":["/spec/a"],"name":"shop"} to /spec/ignoreApplicationDifferences`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, edit := range c.edits {
				got = append(got, edit.Describe(automatic.Key, false))
			}
			kubetest.WantYAML(t, got, kubetest.JSON(t, c.want))
			if _, err := foreign.DecodeHold(foreign.Hold{Edits: c.edits}.Encode()); err != nil {
				t.Errorf("a resume could not undo it: %v", err)
			}
		})
	}
}

func TestAResumeLiftsSkipReconcile(t *testing.T) {
	content := resource{metadata: "annotations: {argocd.argoproj.io/skip-reconcile: 'true'}"}.object(t).Content()
	for _, edit := range (Driver{}).Resume() {
		edit.Apply(content)
	}
	if (Driver{}).Read(kubetest.ObjectOf(t, content), kubetest.Lookup(t)).Suspended {
		t.Errorf("still skipped: %v", content)
	}
}
