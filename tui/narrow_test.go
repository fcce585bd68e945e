package tui

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestTheKeepMenuShowsWhereEachPathEnds(t *testing.T) {
	t.Parallel()
	const container = `spec template spec containers[name="app"] `
	d := drive(t, fixture.NewEngine(fixture.App("payments", fixture.Object("Deployment", "payment-service",
		fixture.Field(container+"resources limits memory", "1Gi", "512Mi", engine.FateRevert),
		fixture.Field(container+"resources limits cpu", "2", "1", engine.FateRevert)))), 80, 24)
	d.press("w")
	d.shows(t, "2 Deployment/payment-service  …", "limits.memory", "limits.cpu")
}

func TestColumnsAlignWhereTheyFit(t *testing.T) {
	t.Parallel()
	d := drive(t, fixture.Incident(), 80, 24)
	d.dialogs.Open(&dialog.Menu{Items: []dialog.Item{
		{Label: "Set the autoscaler's minimum and maximum", Detail: "now 4 to 12"}, {Label: "Restart", Detail: "replace its Pods one by one"},
	}})
	d.shows(t, "maximum  now", "Restart"+strings.Repeat(" ", 35)+"replace its Pods one by one")
}

func TestAnImmutableStatefulSetOffersItsPlaybook(t *testing.T) {
	t.Parallel()
	set := fixture.Object("StatefulSet", "search", fixture.Field("spec volumeClaimTemplates", "10Gi", "20Gi", engine.FateChange))
	set.ID.Group, set.Problem = "apps", fault.New(fault.Apply, fault.Immutable, "Undo the change.", "%s", strings.Repeat("forbidden ", 40))
	search := fixture.App("search", set)
	search.Loop, search.Phases.Apply.Problem = engine.Broken, set.Problem
	d := drive(t, fixture.NewEngine(search), 80, 24)
	d.shows(t, "b playbooks", " more ─╯")
}
