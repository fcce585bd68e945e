package contexts

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestOneKeyOpensASpokeAndTheMenuForgetsIt(t *testing.T) {
	app := fixture.App("cart")
	e := fixture.NewEngine(app)
	c := flowtest.New(t, e, Commands())
	c.Current.Session.Contexts = []string{"prod-eu"}
	for want, spoke := range map[string]*engine.Spoke{"the app's cluster is open": nil, "no other context matches the cluster far": {Name: "far"}} {
		app.Unfollowed = spoke
		c.Do(keymap.OpenCluster, flows.Selection{App: app})
		fixture.WantText(t, c.Screen(), want)
	}

	app.Unfollowed = &engine.Spoke{Name: "far", Context: "us"}
	AnnounceOffer(c, &engine.Snapshot{})
	fixture.WantText(t, c.Screen(), "cart deploys to us. + on such an app")
	if c.Do(keymap.OpenCluster, flows.Selection{App: app}); !slices.Equal(e.Spokes(), []string{"us"}) {
		t.Fatalf("opened %v", e.Spokes())
	}
	if c.Do(keymap.Contexts, flows.Selection{}, "f", "o", "r", "g", "enter"); len(e.Spokes()) > 0 {
		t.Errorf("still remembered:\n%s", c.Screen())
	}
}
