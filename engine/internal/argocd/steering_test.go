package argocd

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
)

func TestSyncWindows(t *testing.T) {
	now := time.Date(2026, 3, 2, 12, 30, 0, 0, time.UTC)
	object := func(key cluster.Key, content string) *cluster.Object {
		encoded, err := yaml.YAMLToJSON([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		return &cluster.Object{Key: key, JSON: encoded}
	}
	app := object(cluster.Key{Namespace: "argocd", Name: "shop"}, "spec: {project: team, destination: {name: prod-eu, namespace: shop}}")
	const noon, denied = `schedule: "0 12 * * *", duration: 1h`, "AppProject/team has a deny window open 12:00-13:00"
	for windows, want := range map[string]string{
		`{kind: deny, applications: ["sh*"], ` + noon + `}`:                                            denied,
		`{kind: deny, clusters: ["prod-*"], applications: [cart], ` + noon + `}`:                       denied,
		`{kind: deny, clusters: ["prod-*"], applications: [cart], andOperator: true, ` + noon + `}`:    "",
		`{kind: deny, ` + noon + `}`:                                                                   "",
		`{kind: deny, namespaces: [shop], timeZone: Asia/Tokyo, ` + noon + `}`:                         "",
		`{kind: deny, namespaces: [shop], schedule: "0 11,12,13 * * *", duration: 2h}`:                 "AppProject/team has a deny window open 11:00-15:00",
		`{kind: deny, namespaces: [shop], schedule: "* * * * *", duration: 1h}`:                        "AppProject/team has a deny window open 11:31-00:00",
		`{kind: allow, namespaces: [shop], ` + noon + `}`:                                              "",
		`{kind: allow, namespaces: [shop], ` + noon + `}, {kind: deny, clusters: ["*"], ` + noon + `}`: denied,
		`{kind: allow, namespaces: [shop], schedule: "0 22 * * *", duration: 1h}`:                      "AppProject/team has no allow window open 00:00-22:00",
		`{kind: allow, namespaces: [shop], schedule: often, duration: 1h}`:                             `AppProject/team has a sync window that cannot be read ("often" for "1h") 00:00-00:00`,
	} {
		stops, err := Driver{}.Stops(app, func(key cluster.Key) (*cluster.Object, error) {
			return object(key, "{metadata: {}, spec: {syncWindows: ["+windows+"]}}"), nil
		}, now)
		got := ""
		for _, stop := range stops {
			got += stop.Detail + stop.Since.UTC().Format(" 15:04") + stop.Until.UTC().Format("-15:04")
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", windows, got, err, want)
		}
	}
}
