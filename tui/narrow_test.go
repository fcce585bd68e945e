package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

func TestTheKeepMenuShowsWhereEachPathEnds(t *testing.T) {
	t.Parallel()
	const container = `spec template spec containers[name="app"] `
	d := drive(t, newScene(app("payments", object("Deployment", "payment-service",
		field(container+"resources limits memory", "1Gi", "512Mi", engine.FateRevert),
		field(container+"resources limits cpu", "2", "1", engine.FateRevert)))), 80, 24)
	d.press("w")
	d.shows(t, "2 Deployment/payment-service  …", "limits.memory", "limits.cpu")
}

func TestColumnsAlignWhereTheyFit(t *testing.T) {
	t.Parallel()
	d := drive(t, incident(), 80, 24)
	d.open(&dialog.Menu{Items: []dialog.Item{
		{Label: "Set the autoscaler's minimum and maximum", Detail: "now 4 to 12"}, {Label: "Restart", Detail: "replace its Pods one by one"},
	}})
	d.shows(t, "maximum  now", "Restart"+strings.Repeat(" ", 35)+"replace its Pods one by one")

	pod := &engine.Node{ID: engine.ObjectID{Kind: "Pod", Name: "storefront-64d9fbb469-b8zrc"}, Health: engine.Healthy, Reason: "1/1 ready"}
	rows := d.treeRows(engine.AppID{}, &engine.Node{ID: engine.ObjectID{Name: "shop"}, Health: engine.Healthy, Children: []*engine.Node{pod}})
	if first, second := rows[0].Line.String(), rows[1].Line.String(); strings.Index(first, "Healthy") != strings.Index(second, "Healthy") {
		t.Errorf("the tree is ragged:\n%s\n%s", first, second)
	}
}

func TestALongReasonLeavesAnEventsMessageItsRoom(t *testing.T) {
	t.Parallel()
	rows := drive(t, incident(), 80, 24).eventRows(engine.Event{
		Warning: true, Reason: "FailedComputeMetricsReplicas", Object: engine.ObjectID{Kind: "HorizontalPodAutoscaler", Name: "storefront"},
		Message: "failed to get cpu utilization: unable to get metrics",
	})
	if len(rows) > 3 || !strings.Contains(fmt.Sprint(rows), "HorizontalPodAutoscaler/storefront") {
		t.Errorf("the Event takes these rows: %v", rows)
	}
}

func TestAnImmutableStatefulSetOffersItsPlaybook(t *testing.T) {
	t.Parallel()
	set := object("StatefulSet", "search", field("spec volumeClaimTemplates", "10Gi", "20Gi", engine.FateChange))
	set.ID.Group, set.Problem = "apps", fault.New(fault.Apply, fault.Immutable, "Undo the change.", "%s", strings.Repeat("forbidden ", 40))
	search := app("search", set)
	search.Loop, search.Phases.Apply.Problem = engine.Broken, set.Problem
	d := drive(t, newScene(search), 80, 24)
	d.shows(t, "b playbooks", " more ─╯")
}
