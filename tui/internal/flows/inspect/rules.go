package inspect

import (
	"cmp"
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showRules(c flows.Console, at flows.Selection) tea.Cmd {
	empty := "No rules. " + c.State().Key(keymap.Ignore) + " on a field makes one."
	return flows.Browse(c, &dialog.Viewer{Title: "Ignore rules of " + at.App.ID.Name, Empty: empty},
		func(ctx context.Context, e session.Engine) ([]engine.RuleStatus, error) {
			return e.Rules(ctx, at.App.ID)
		},
		func(rules []engine.RuleStatus, reload func() tea.Cmd) (rows []dialog.Row) {
			for _, rule := range rules {
				do := []dialog.Choice{
					{Action: keymap.Copy, Label: "copy YAML", Run: func() tea.Cmd { return flows.Copy(c, rule.YAML) }},
					{Action: keymap.Open, Label: "details", Run: func() tea.Cmd { return showRule(c, rule) }},
					{Action: keymap.Remove, Label: "remove", Run: func() tea.Cmd {
						if rule.Source != engine.RuleFromRecord && rule.Place != "" {
							return c.Notices().Warn(rule.Place + " applies this rule to every app, so it cannot be removed here.")
						}
						if rule.Source != engine.RuleFromRecord {
							return c.Notices().Warn(fmt.Sprintf("Only a rule in the app's record can be removed here; this is a %s rule.", rule.Source))
						}
						return write.ProposeThen(c, engine.RemoveRule{App: at.App.ID, Rule: rule.Rule}, reload)
					}},
				}
				for i, line := range ruleLines(rule, at.App.NotCompared == nil, c.State().Width-4) {
					rows = append(rows, dialog.Row{Line: line, Follows: i > 0, Do: do})
				}
			}
			return rows
		})
}

func ruleLines(rule engine.RuleStatus, compared bool, width int) []ui.Line {
	const shown = 3
	lead := ui.Text(themes.Special, cmp.Or(rule.Place, string(rule.Source))+" ").Pad(12)
	lines := ui.Hang(lead, ui.Text(themes.Strong, rule.Summary), width)
	indent := ui.Spaces(lead.Width())
	for _, match := range rule.Matches[:min(len(rule.Matches), shown)] {
		lines = append(lines, indent.Add(themes.Muted, match))
	}
	if more := len(rule.Matches) - shown; more > 0 {
		lines = append(lines, indent.Add(themes.Muted, fmt.Sprintf("and %d more", more)))
	}
	if len(rule.Matches) == 0 && compared {
		lines = append(lines, indent.Add(themes.Muted, "matches nothing now"))
	} else if len(rule.Matches) == 0 {
		lines = append(lines, indent.Add(themes.Muted, "what it matches is unknown: the app was not compared"))
	}
	return append(lines, ui.Paragraph(indent.Add(themes.Warn, themes.Warning+" "), themes.Warn, rule.Hint, width)...)
}

func showRule(c flows.Console, rule engine.RuleStatus) tea.Cmd {
	viewer := &dialog.Viewer{Title: "For the Application's ignoreDifferences", Syntax: ui.YAML}
	rows := dialog.TextRows(rule.YAML)
	for _, match := range rule.Matches {
		rows = append(rows, dialog.Row{Text: "# matches " + match})
	}
	viewer.Set(rows, nil)
	return flows.OpenViewer(c, viewer)
}
