package sources

import (
	"testing"

	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func TestAPackagedChartIsReadWholeWhateverItsHelmignoreSays(t *testing.T) {
	files := chartOf("packaged")
	files[".helmignore"] = "settings.yaml\n"
	charts := servers.NewCharts(t)
	charts.Add("shop", "1.0.0", files)
	wantValues(t, newStore(t, Options{}), chart(charts.URL, "shop", "1.0.0"), "packaged")
	registry, cache := servers.NewRegistry(t), t.TempDir()
	registry.PushChart("charts", "shop", "1.0.0", files)
	for range 2 {
		// The second store finds the files in the cache.
		wantValues(t, newStore(t, Options{CacheDir: cache}), request(Source{RepoURL: registry.URL + "/charts/shop", TargetRevision: "1.0.0"}), "packaged")
	}
}

func TestAChartsFolderInAnArtifactFollowsItsHelmignore(t *testing.T) {
	files := chartOf("kept")
	files["Chart.yaml"], files[".helmignore"] = "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "debug.yaml\n"
	files["templates/debug.yaml"] = configMap("debug", "ignored")
	registry := servers.NewRegistry(t)
	registry.PushArtifact("shop", "latest", files)
	wantValues(t, newStore(t, Options{}), request(Source{RepoURL: registry.URL + "/shop"}), "kept")
}
