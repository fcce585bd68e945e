package describe

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

var healthSeverity = map[engine.Health]Severity{
	engine.Healthy: Fine, engine.Progressing: Progressing, engine.Suspended: Paused,
	engine.Degraded: Failing, engine.Missing: Failing, engine.HealthUnknown: Failing,
}

// HealthGlyph is the sign of an object in a tree.
func HealthGlyph(health engine.Health) ui.Line { return healthSeverity[health].Glyph() }

// Node gives the reason, restarts, printer columns and age of an object in a tree.
func Node(node *engine.Node, now time.Time) ui.Line {
	var parts []ui.Line
	if node.Reason != "" {
		parts = append(parts, ui.Text(themes.Text, node.Reason))
	}
	if restarts := node.Restarts(); restarts > 0 {
		parts = append(parts, ui.Text(themes.Warn, text.Count(restarts, "restart")))
	}
	for _, column := range node.Columns {
		parts = append(parts, ui.Text(themes.Muted, column.Name+" ").Add(themes.Text, column.Value))
	}
	if !node.Created.IsZero() {
		parts = append(parts, ui.Text(themes.Muted, text.Age(now.Sub(node.Created))))
	}
	return ui.Separated(parts...)
}
