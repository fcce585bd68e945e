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
}
