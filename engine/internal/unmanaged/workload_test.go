package unmanaged

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

func TestWhichObjectsAreCandidates(t *testing.T) {
	owned := func(apiVersion, kind string) string {
		return fmt.Sprintf(`"ownerReferences": [{"apiVersion": %q, "kind": %q, "name": "x", "controller": true}]`, apiVersion, kind)
	}
	tracked := func(name string) string {
		return `"annotations": {"argocd.argoproj.io/tracking-id": "shop:/Pod:shop/` + name + `"}`
	}
	for name, row := range map[string]struct {
		metadata string
		want     bool
	}{
		"a bare Pod":                        {"", true},
		"a ReplicaSet's":                    {owned("apps/v1", "ReplicaSet"), false},
		"an operator's":                     {owned("db.example.com/v1", "Cluster"), true},
		"of a kind that is only named so":   {owned("apps.kruise.io/v1", "StatefulSet"), true},
		"a static Pod":                      {owned("v1", "Node"), true},
		"another Pod's, which no tree has":  {owned("v1", "Pod"), true},
		"Argo CD's":                         {tracked("web"), false},
		"a copy of Argo CD's":               {tracked("other"), true},
		"Flux's":                            {`"labels": {"helm.toolkit.fluxcd.io/name": "a", "helm.toolkit.fluxcd.io/namespace": "b"}`, false},
		"Helm's, whose release may be gone": {`"annotations": {"meta.helm.sh/release-name": "a"}`, true},
	} {
		pod := &cluster.Object{Key: kinds.Key(kinds.Pod, "shop", "web"), JSON: []byte(`{"metadata": {` + row.metadata + `}}`)}
		if isCandidate(pod) != row.want {
			t.Errorf("%s: want %t", name, row.want)
		}
	}
}

func TestWhichNamespacesANameMayMean(t *testing.T) {
	for name, want := range map[string]string{"": `[""]`, "shop": `["shop"]`, "shop/shop": `["shop"]`, "shop/web": "[]", "shop.helm": "[]"} {
		if got := fmt.Sprintf("%q", namespacesOf([]string{name})); got != want {
			t.Errorf("%q: got %s", name, got)
		}
	}
}
