package changes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

var (
	shop     = api.AppID{Context: "prod", Namespace: "ops", Name: "shop"}
	web      = cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	settings = cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}

	imagePath = append(append(fields.Named("spec", "template", "spec", "containers"), fieldpath.KeyElementByFields("name", "main")), fields.Named("image")...)
	dataPath  = fields.Named("data", "level")
)

// at is some seconds into the window. The objects are older than that, unless a test says otherwise.
func at(seconds int) time.Time { return time.Date(2030, 1, 1, 12, 0, seconds, 0, time.UTC) }

const long = -100000

func stamp(seconds int) string { return at(seconds).Format(time.RFC3339) }

// wrote is an entry of managedFields. A manager that ends in "!" has applied, and one that ends in "/scale" has no time.
func wrote(manager string, seconds int, paths ...fields.Path) string {
	set, _ := fieldpath.NewSet(paths...).ToJSON()
	rest := fmt.Sprintf("operation: Update, time: %q", stamp(seconds))
	if name, applied := strings.CutSuffix(manager, "!"); applied {
		manager, rest = name, fmt.Sprintf("operation: Apply, time: %q", stamp(seconds))
	} else if name, scaled := strings.CutSuffix(manager, "/scale"); scaled {
		manager, rest = name, "operation: Update, subresource: scale"
	}
	return fmt.Sprintf("{manager: %q, %s, fieldsV1: %s}", manager, rest, set)
}

// applied is the entry of the manager that has made the object, and owns most of it.
func applied(manager string, seconds int, paths ...fields.Path) string {
	return wrote(manager, seconds, append(paths, fields.Named("metadata", "labels", "a"), fields.Named("metadata", "labels", "b"), fields.Named("metadata", "labels", "c"))...)
}

func object(t *testing.T, key cluster.Key, created int, metadata, rest string, claims ...string) *cluster.Object {
	t.Helper()
	return kubetest.Object(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s, creationTimestamp: %q, managedFields: [%s], %s}, %s}",
		strings.TrimPrefix(key.Group+"/v1", "/"), key.Kind, key.Name, key.Namespace, stamp(created), strings.Join(claims, ", "), metadata, rest))
}

func template(image string) string {
	return "template: {spec: {containers: [{name: main, image: " + image + "}]}}"
}

func deployment(t *testing.T, image string, claims ...string) *cluster.Object {
	return object(t, web, long, "", "spec: {replicas: 3, "+template(image)+"}", claims...)
}

func configMap(t *testing.T, level string, claims ...string) *cluster.Object {
	return object(t, settings, long, "", "data: {level: "+level+"}", claims...)
}

const ownedByWeb = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]"

// replicaSet has been used by the rollouts with these numbers, such as "1,3", and was last written then.
func replicaSet(t *testing.T, name, numbers string, created, written int, template string) Revision {
	cut := strings.LastIndex(numbers, ",")
	annotations := fmt.Sprintf("annotations: {deployment.kubernetes.io/desired-replicas: '3', deployment.kubernetes.io/revision: %q, deployment.kubernetes.io/revision-history: %q}, ", numbers[cut+1:], numbers[:max(cut, 0)])
	key := cluster.Key{Group: "apps", Kind: "ReplicaSet", Namespace: "shop", Name: name}
	return RevisionOf(object(t, key, created, annotations+ownedByWeb, "spec: {"+template+"}", wrote("kube-controller-manager", written, replicasPath)))
}

func shapeOf(t *testing.T, o *cluster.Object) fields.Shape {
	return fields.ShapeOf(kubetest.Schema(t, o.Content()))
}

func rolledOut(t *testing.T, revisions ...Revision) (edits []Edit) {
	for _, r := range Rollouts(revisions, at(0)) {
		var from *cluster.Object
		if r.From != nil {
			from = r.From.Object
		}
		edits = append(edits, r.Edit(from, r.To.Object, shapeOf(t, deployment(t, "any"))))
	}
	return edits
}

func claimedIn(live *cluster.Object) []Edit { return WithValues(FromClaims(live), live) }

func saw(t *testing.T, seconds int, before, after *cluster.Object) []Edit {
	return FromVersions(at(seconds), before, after, shapeOf(t, before))
}

func sets(key cluster.Key, path fields.Path, before, after string) api.ChangedObject {
	return api.ChangedObject{ID: key, Action: api.Update, Fields: []api.ChangedField{{Path: path.String(), Before: &before, After: &after}}}
}

func commit(seconds int, author, hash string, objects ...api.ChangedObject) Cause {
	return Cause{Compared: true, ChangeEntry: api.ChangeEntry{Time: at(seconds), By: author, Via: api.ViaCommit, Commit: hash, Summary: "Tidy", Objects: objects}}
}

func autoSync(seconds int, commits ...string) Sync {
	return Sync{Revision: "r" + fmt.Sprint(seconds), By: "auto-sync", Automatic: true, Finished: at(seconds), Commits: commits}
}

func line(e api.ChangeEntry) string {
	spelt := fmt.Sprintf("%d %s %s: %s", e.Time.Sub(at(0))/time.Second, e.Via, e.Who(), e.What())
	if e.Healed {
		spelt += " (healed)"
	}
	if e.Standing != "" {
		spelt += " (" + string(e.Standing) + ")"
	}
	return spelt
}

func wantLines(t *testing.T, all []Change, want ...string) {
	t.Helper()
	var got []string
	for _, change := range all {
		got = append(got, line(change.ChangeEntry))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
