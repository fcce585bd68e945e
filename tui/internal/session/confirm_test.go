package session_test

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func TestTheSettingConfirmReachesTheEngine(t *testing.T) {
	e, settings := fixture.NewEngine(), &config.Config{Contexts: map[string]config.Context{"prod*": {Confirm: true}}}
	options := withKubeconfig(t, "current-context: test\ncontexts: [{name: test, context: {}}, {name: prod-eu, context: {}}]")
	(&session.Connector{NewEngine: e.Open}).Open(t.Context(), 1, options, settings)
	if got := e.Opened()[0].ConfirmContexts; !slices.Equal(got, []string{"prod-eu"}) {
		t.Errorf("the engine is told of %q", got)
	}
}
