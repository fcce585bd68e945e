package tui

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestWorkloadsOfNoAppComeLastAndOfferOnlyWhatWorks(t *testing.T) {
	t.Parallel()
	web := fixture.Object("Deployment", "web")
	web.Sync, web.Action = engine.SyncUnknown, engine.ChangeUnknown
	loose := fixture.App("aaa", web)
	loose.Driver, loose.Sync, loose.NotCompared = engine.DriverNone, engine.SyncUnknown, &engine.Problem{Message: "no source"}
	e := fixture.NewEngine(loose, fixture.App("shop"))
	c := watch(t, e)
	c.waitForApps("shop", "aaa")
	c.Type("/aaa\r")
	c.WaitIn("Phases", "No loop applies")
	c.WaitIn("Applications", "no app")
	c.WaitGone("s sync")
	if list := c.Box("Applications"); strings.Contains(list, "✓") {
		t.Errorf("nothing was compared:\n%s", list)
	}
	c.Press("p")
	c.Wait("a patch needs no pause")
	if previewed := e.Previewed(); len(previewed) > 0 {
		t.Errorf("previewed %v", previewed)
	}
}
