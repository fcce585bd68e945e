package copying

import (
	"testing"

	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestCommandsReachTheAppOnItsHubAndTheObjectOnItsSpoke(t *testing.T) {
	app := fixture.Drifted("cart")
	app.Destination = "us"
	c := flowtest.New(t, fixture.NewEngine(app), nil)
	Menu(c, flowtest.On(app), app.Resources)
	fixture.WantText(t, c.Screen(), "reconsole diff shop/cart --contexts us --context prod-eu", "kubectl get deployment/cart -o yaml -n shop --context us")
}
