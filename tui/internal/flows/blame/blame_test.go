package blame

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/session"
)

type failing struct{ *fixture.Engine }

func (failing) Blame(context.Context, engine.AppID, engine.ObjectID, string) (*engine.Blame, error) {
	return nil, errors.New("it broke")
}

func TestTheView(t *testing.T) {
	cart := fixture.Drifted("cart")
	working := fixture.NewEngine(cart)
	for name, test := range map[string]struct {
		engine           session.Engine
		path, keys, want string
	}{
		"one field":           {working, ".spec.replicas", "", "source 3|set by kubectl-edit 1m ago|decided by values-prod.yaml:2|ana|overrides values.yaml:40|2 → 3|chart 1.4.0|e open the line"},
		"all fields":          {working, "", "", ".spec.replicas: 3|differs|values-prod.yaml:2|enter details"},
		"from all to one":     {working, "", "enter", "overrides values.yaml:40|Earlier values"},
		"a remote file shows": {working, ".spec.replicas", "e", "In https://git.example.com/shop|1 password: …|▌2 replicas: 3|values hidden"},
		"an error":            {failing{working}, "", "", "it broke"},
	} {
		t.Run(name, func(t *testing.T) {
			c := flowtest.New(t, test.engine, Commands())
			c.Do(keymap.Blame, flows.Selection{App: cart, Object: cart.Resources[0], Path: test.path}, strings.Fields(test.keys)...)
			for want := range strings.SplitSeq(test.want, "|") {
				if screen := c.Screen(); !strings.Contains(screen, want) {
					t.Errorf("want %q on:\n%s", want, screen)
				}
			}
		})
	}
}
