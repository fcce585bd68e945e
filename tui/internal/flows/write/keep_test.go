package write

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestNoLiveChangeIsSaidOnlyAfterAComparison(t *testing.T) {
	for want, change := range map[string]func(*engine.App){
		"has no live change":         func(*engine.App) {},
		"was not compared: it is in": func(a *engine.App) { a.NotCompared = &engine.Problem{Message: "it is in another cluster"} },
		"were not compared":          func(a *engine.App) { a.Resources[0].Action = engine.ChangeUnknown },
		"a missing object":           func(a *engine.App) { a.Resources[0].Action = engine.Create },
	} {
		app := fixture.App("cart", fixture.Object("Service", "cart"))
		change(app)
		fixture.WantText(t, aLiveChange(nil, flowtest.On(app)), want)
	}
}
