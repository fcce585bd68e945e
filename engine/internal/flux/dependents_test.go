package flux

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
)

func TestDependents(t *testing.T) {
	key := func(name string) cluster.Key {
		return cluster.Key{Group: kustomizeGroup, Kind: "Kustomization", Namespace: "prod", Name: name}
	}
	resources := map[cluster.Key]*cluster.Object{}
	for name, on := range map[string]string{
		"cache": `{"name": "web"}`, "api": `{"name": "cache"}`, "web": `{"name": "api", "namespace": "prod"}`, "mail": `{"name": "cache", "namespace": "test"}`,
	} {
		resources[key(name)] = &cluster.Object{Key: key(name), JSON: []byte(`{"spec": {"dependsOn": [` + on + `]}}`)}
	}
	for root, want := range map[string]string{"cache": "api web", "mail": ""} {
		if got := strings.Join(Dependents(key(root), resources), " "); got != want {
			t.Errorf("%s: %q, want %q", root, got, want)
		}
	}
}
