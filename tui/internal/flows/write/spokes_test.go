package write

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestAPreviewNamesEachContextThatItChanges(t *testing.T) {
	app := fixture.Drifted("cart")
	app.Destination = "us"
	e := fixture.NewEngine(app)
	e.OnPreview = func(preview *engine.Preview) { preview.Contexts = []string{"prod-eu", "us"} }
	console := flowtest.New(t, e, Commands())
	console.Do(keymap.Sync, flowtest.On(app))
	fixture.WantText(t, console.Screen(), "In context prod-eu us")
}
