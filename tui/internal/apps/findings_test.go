package apps

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func healthy(name string) *engine.App {
	return fixture.App(name, fixture.Object("Service", name), fixture.Object("ConfigMap", name))
}

func diagnosis(findings ...engine.Finding) *describe.Diagnosis {
	return describe.Diagnose(engine.Findings{Findings: findings})
}

// outage has apps whose names sort the other way round than their harm.
func outage() *Model {
	fine, blocked, reduced, sufferer, root := healthy("a"), healthy("c"), healthy("d"), healthy("e"), healthy("f")
	reduced.Health = engine.Progressing
	m := pane(fine, fixture.Drifted("b"), blocked, reduced, sufferer, root)
	m.Diagnose(diagnosis(
		fixture.Finding(engine.ReasonNoEndpoints, engine.HarmDown, root, sufferer),
		fixture.Finding(engine.ReasonCrashLoop, engine.HarmReduced, reduced),
		fixture.Finding(engine.ReasonMissingReference, engine.HarmBlocked, blocked, root)))
	return m
}

func TestFindingsOrderAndFilterTheApps(t *testing.T) {
	for filter, want := range map[string]string{
		"":                "f e d c b a",
		"status:problem":  "f e d c b",
		"status:finding":  "f e d c",
		"!status:finding": "b a",
		"status:healthy":  "f e c b a",
		"why:crash":       "d",
		"why:down":        "f e",
		"why:reference":   "f c",
	} {
		m := outage()
		if m.SetQuery(filter); names(m.list.Items()...) != want {
			t.Errorf("%q shows %q, want %q", filter, names(m.list.Items()...), want)
		}
	}
}

func TestARowNamesItsReason(t *testing.T) {
	for width, want := range map[int]string{
		60: "✗ f Synced no-endpoints|✗ Service/f no-endpoints|✓ ConfigMap/f|✗ e Synced no-endpoints in f|▲ d Synced crash-loop|✓ a Synced Healthy|!Progressing",
		34: "✗ f no-endpoints|▲ c missing-reference|✓ a Synced Healthy",
	} {
		m := outage()
		m.Do(keymap.Right)
		fixture.WantText(t, fixture.BoxText(m.View(fixture.Frame(width, 10))), strings.Split(want, "|")...)
	}
	if got := syncColumn(outage().Selected()); got[0] != ui.Text(themes.Muted, "Synced")[0] {
		t.Errorf("beside a finding, the sync status is %v", got)
	}
}

func TestTheCursorGoesToALateFindingUnlessItWasMoved(t *testing.T) {
	for moved, want := range map[bool]string{false: "worse", true: "fine"} {
		worse := healthy("worse")
		m := pane(healthy("fine"), worse)
		if m.Diagnose(diagnosis()); moved {
			m.Anchor()
		}
		if m.Diagnose(diagnosis(fixture.Finding(engine.ReasonNoEndpoints, engine.HarmDown, worse))); names(m.Selected()) != want {
			t.Errorf("after a key (%t), the cursor is on %s", moved, names(m.Selected()))
		}
	}
}

func TestNextProblemStopsAtFindings(t *testing.T) {
	m := outage()
	m.Do(keymap.Bottom)
	var stops []Row
	for range 6 {
		m.Do(keymap.NextProblem)
		stops = append(stops, m.Selected())
	}
	if got := names(stops...); got != "f e d c b f" {
		t.Errorf("it stops at %s", got)
	}
}
