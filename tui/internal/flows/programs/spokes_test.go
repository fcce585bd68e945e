package programs

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestACustomCommandGetsTheObjectsContext(t *testing.T) {
	for want, readOnly := range map[string]bool{"<us><prod-eu>": false, "read-only in us": true} {
		app := fixture.App("cart", fixture.Object("ConfigMap", "a"))
		app.Destination = "us"
		custom := config.Command{Name: "mine", Run: []string{"printf", "<%s>", "${context}", "${hub}"}, Output: true, Writes: true}
		console := flowtest.New(t, fixture.NewEngine(app), Commands(t.Context(), []config.Command{custom}))
		console.Current.Snapshot.Clusters = append(console.Current.Snapshot.Clusters, engine.Cluster{Context: "us", ReadOnly: readOnly})
		console.Do(custom.Binding().Action, flowtest.On(app))
		fixture.WantText(t, console.Screen(), want)
	}
}
