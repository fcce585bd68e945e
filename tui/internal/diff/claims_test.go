package diff

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestOnlyAComparisonEarnsATick(t *testing.T) {
	uncompared := func(a *engine.App) {
		a.Driver, a.NotCompared, a.Pause = engine.DriverArgoCD, &engine.Problem{}, &engine.Hold{}
		a.Resources[0].Action = engine.ChangeUnknown
	}
	for name, c := range map[string]struct {
		change      func(*engine.App)
		app, object string
	}{
		"a controller's verdict": {uncompared, "Not compared; Argo CD says Synced.|!safe", "Not compared; Argo CD says Synced.|!✓"},
		"before the first read":  {func(a *engine.App) { uncompared(a); a.Settled = false }, "Comparing the source", "!✓"},
		"a cached revision":      {func(a *engine.App) { a.SourceStale = true }, "matches the last good revision", "Matches the last good revision"},
		"a broken revision":      {func(a *engine.App) { a.Sync, a.NotCompared = engine.SyncUnknown, &engine.Problem{} }, "Not compared.", "Matches the last good revision"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fixture.App("cart", fixture.Object("Service", "cart"))
			c.change(app)
			m := pane(app)
			fixture.WantText(t, m.text(), strings.Split(c.app+"|!✓|!matches the source", "|")...)
			m.Show(Subject{App: app, Resource: app.Resources[0]}, 120, fixture.Now)
			fixture.WantText(t, m.text(), strings.Split(c.object+"|!Matches the source", "|")...)
			if describe.AppSeverity(app) == describe.Fine {
				t.Error("its sign is a tick")
			}
		})
	}
}
