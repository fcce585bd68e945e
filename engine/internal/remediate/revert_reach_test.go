package remediate

import (
	"maps"
	"testing"

	"github.com/reconsole/reconsole/cluster"
)

func TestAnAppsKindIsNamedOnlyWhereTwoShareAName(t *testing.T) {
	want := map[cluster.Key]string{
		{Kind: "Application", Namespace: "argocd", Name: "web"}: "argocd/web",
		{Kind: "Kustomization", Namespace: "flux", Name: "web"}: "flux/web (Kustomization)",
		{Kind: "HelmRelease", Namespace: "flux", Name: "web"}:   "flux/web (HelmRelease)",
	}
	if got := resourceNames(maps.Keys(want)); !maps.Equal(got, want) {
		t.Errorf("the names are %v", got)
	}
}
