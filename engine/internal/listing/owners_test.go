package listing

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

func TestTheAppOfAListedObject(t *testing.T) {
	key := func(group, kind, namespace, name string) cluster.Key {
		return cluster.Key{Group: group, Kind: kind, Namespace: namespace, Name: name}
	}
	web, cron, db := key("apps", "Deployment", "web", "web"), key("batch", "CronJob", "jobs", "mail"), key("db.example.com", "Database", "db", "pg")
	app := func(name, destination string, id cluster.Key) *api.App {
		return &api.App{ID: api.AppID{Context: "hub", Name: name}, Destination: destination, Resources: []*api.Resource{{ID: id}}}
	}
	apps := []*api.App{app("web", "", web), app("on-spoke", "spoke", web), app("mail", "hub", cron), app("pg", "hub", db)}
	loop := key("batch", "Job", "jobs", "loop")
	controllers := map[cluster.Key]cluster.Key{key("batch", "Job", "jobs", "mail-1"): cron, key("apps", "StatefulSet", "db", "pg"): db, loop: loop}
	for name, c := range map[string]struct {
		context    string
		controller cluster.Key
		want       string
		asks       bool
	}{
		"a Deployment's Pod":            {"hub", key("apps", "ReplicaSet", "web", "web-5d4"), "web", false},
		"the same on a spoke":           {"spoke", key("apps", "ReplicaSet", "web", "web-5d4"), "on-spoke", false},
		"a ReplicaSet of a like name":   {"hub", key("apps", "ReplicaSet", "web", "web-old"), "", false},
		"a CronJob's Pod":               {"hub", key("batch", "Job", "jobs", "mail-1"), "mail", true},
		"an operator's Pod":             {"hub", key("apps", "StatefulSet", "db", "pg"), "pg", true},
		"owners that form a cycle":      {"hub", loop, "", true},
		"a namespace that has no maker": {"hub", key("batch", "Job", "web", "once"), "", false},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &cluster.Object{Key: kinds.Key(kinds.Pod, c.controller.Namespace, "p"), JSON: fmt.Appendf(nil,
				`{"metadata": {"ownerReferences": [{"apiVersion": "%s/v1", "kind": %q, "name": %q, "controller": true}]}}`, c.controller.Group, c.controller.Kind, c.controller.Name)}
			asked := false
			find := appFinder(apps, c.context, func(key cluster.Key) cluster.Key { asked = true; return controllers[key] })
			if got := find(pod.Key, controllerOf(pod, map[string]string{"pod-template-hash": "5d4"})); got.Name != c.want || asked != c.asks {
				t.Errorf("found the app %q, and asked the cluster: %t", got.Name, asked)
			}
		})
	}
}
