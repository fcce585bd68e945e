package tui

import (
	"errors"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestFindingsArriveChangeAndFail(t *testing.T) {
	t.Parallel()
	s := fixture.Outage()
	findings := s.Findings().Findings
	s.Find()
	c := watch(t, s)
	c.WaitSelected("Applications", "payments")
	c.WaitGone("checking")

	s.Find(findings...)
	c.Wait("5 apps  ✗ 2 findings")
	c.WaitSelected("Applications", "checkout")
	c.Press("a")
	c.WaitSelected("Findings", "no-endpoints")

	s.Answer(nil, errors.New("the server is away"))
	c.WaitIn("Findings", "no-endpoints", "not all was checked", "Not checked: the server is away")
	c.Wait("2 findings  ○ not all checked")

	s.Answer(&engine.Findings{Unchecked: []*engine.Problem{fault.New(fault.Observe, fault.Other, "Ask for the right.", "Nodes may not be listed")}}, nil)
	c.WaitIn("Findings", "0 findings", "Nodes may not be listed", "Ask for the right.")
	s.Find()
	c.WaitIn("Findings", "No rule finds a fault in 5 apps.")
}

func TestTheFindingsViewStartsOnTheSelectedAppAndLeadsBack(t *testing.T) {
	t.Parallel()
	d := drive(t, fixture.Outage(), 80, 24)
	d.press("j", "a")
	d.shows(t, "▌▲ out-of-memory", "database, reports")
	d.press("q", "/", "shop", "enter", "a", "1")
	d.shows(t, "Diff · checkout", "▌✗ no-endpoints")
	d.press("2", "enter")
	d.shows(t, "─ Findings")
}

func TestARollbackIsNotOfferedWhileTheAppSyncs(t *testing.T) {
	t.Parallel()
	for syncing, want := range map[bool]string{false: "f Roll back|!X cancel the sync", true: "X cancel the sync|!f Roll back"} {
		app := fixture.App("shop", fixture.Object("Deployment", "web"))
		if syncing {
			app.Operation = &engine.Operation{}
		}
		finding := fixture.Finding(engine.ReasonHookFailed, engine.HarmBlocked, app)
		finding.Suspects[0].Undo = []engine.Offer{{Label: "Roll back", Action: engine.Rollback{App: app.ID}}}
		s := fixture.NewEngine(app)
		s.Find(finding)
		fixture.WantText(t, ansi.Strip(drive(t, s, 80, 24).View()), strings.Split(want, "|")...)
	}
}

func TestAnUndoIsOfferedAlsoForAnAppWithoutASync(t *testing.T) {
	t.Parallel()
	for _, driver := range []engine.Driver{engine.DriverHelm, engine.DriverNone} {
		app := fixture.App("shop", fixture.Object("Deployment", "web"))
		app.Driver = driver
		finding := fixture.Finding(engine.ReasonImagePull, engine.HarmDown, app)
		finding.Suspects[0].Undo = []engine.Offer{{Label: "Take it back", Action: engine.Rollback{App: app.ID}}}
		s := fixture.NewEngine(app)
		s.Find(finding)
		drive(t, s, 80, 24).shows(t, "f Take it back")
	}
}

func TestOnlyKeysThatWouldWorkAreOfferedForAFinding(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		readOnly   bool
		keys, want string
	}{
		"an offer and a patch":       {false, "", "f Sync checkout  a enter show the change  P patch the Service"},
		"a patch alone":              {false, "j", "P patch the StatefulSet  a enter"},
		"an app that only suffers":   {false, "j j", "│▌  a enter show the change"},
		"read-only":                  {true, "", "│▌  a enter show the change"},
		"the cursor is elsewhere":    {false, "2 G", "│   a all findings"},
		"the offer is previewed":     {false, "f", "Sync checkout|enter apply"},
		"from the findings view too": {false, "a f", "Sync checkout|enter apply"},
	} {
		t.Run(name, func(t *testing.T) {
			s := fixture.Outage()
			findings := s.Findings().Findings
			findings[0].Offers = []engine.Offer{{Label: "Sync checkout", Action: engine.Sync{App: findings[0].Apps[0]}}}
			s.Snapshot().App(findings[0].Apps[0]).Resources[0].Action = engine.Update
			d := drive(t, s, 160, 48)
			d.options.Engine.ReadOnly = c.readOnly
			d.press(strings.Fields(c.keys)...)
			fixture.WantText(t, ansi.Strip(d.View()), strings.Split(c.want, "|")...)
		})
	}
}
