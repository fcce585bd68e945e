package argocd

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/sources"
)

func TestExcludedKindsAreLeftOut(t *testing.T) {
	objects := []*sources.Object{
		{APIVersion: "v1", Kind: "ConfigMap"}, {APIVersion: "v1", Kind: "Endpoints"},
		{APIVersion: "cilium.io/v2", Kind: "CiliumIdentity"}, {APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
	}
	for data, want := range map[string]string{
		``: "ConfigMap Endpoints CiliumIdentity",
		`resource.exclusions: "[{apiGroups: [''], kinds: [Endpoints]}]"`:                    "ConfigMap CiliumIdentity",
		`resource.exclusions: "[{apiGroups: ['*.io'], kinds: ['*']}]"`:                      "ConfigMap Endpoints",
		`resource.exclusions: "[{kinds: ['Cilium*']}]"`:                                     "ConfigMap Endpoints CiliumIdentity",
		`resource.exclusions: "[{kinds: [Endpoints], clusters: ['https://kubernetes.*']}]"`: "ConfigMap CiliumIdentity",
		`resource.exclusions: "[{kinds: [Endpoints], clusters: ['https://spoke']}]"`:        "ConfigMap Endpoints CiliumIdentity",
		`resource.inclusions: "[{kinds: [ConfigMap, Lease]}]"`:                              "ConfigMap",
		`resource.inclusions: "[{kinds: [ConfigMap], clusters: ['https://spoke']}]"`:        "ConfigMap Endpoints CiliumIdentity",
	} {
		config := kubetest.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {"+data+"}}")
		settings := readSettings("argocd", func(cluster.Key) (*cluster.Object, error) { return config, nil })
		kept, warnings, _ := settings.exclusions.in(definition.InClusterServer).Finish(objects)
		var kinds []string
		for _, object := range kept {
			kinds = append(kinds, object.Kind)
		}
		if got := strings.Join(kinds, " "); got != want || len(warnings)+len(kept) != len(objects) {
			t.Errorf("with %s, kept %s and warned %q; want %s", data, got, warnings, want)
		}
	}
}
