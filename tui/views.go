package tui

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// browse opens a viewer at once and fills it with what fetch finds in the
// background. rows gets a function that loads again, which the refresh key calls too.
func browse[T any](m *model, viewer *dialog.Viewer, fetch func(context.Context, backend) (T, error),
	rows func(found T, reload func() tea.Cmd) []dialog.Row,
) tea.Cmd {
	var reload func() tea.Cmd
	latest := 0
	reload = func() tea.Cmd {
		latest++
		request := latest
		return load(m, fetch, func(found T, err error) tea.Cmd {
			if request == latest && err != nil {
				viewer.Set(nil, err)
			} else if request == latest {
				viewer.Set(rows(found, reload), nil)
			}
			return nil
		})
	}
	viewer.Copy = m.copyText
	viewer.Do = append(viewer.Do, dialog.Choice{Action: keymap.Refresh, Label: "refresh", Run: reload})
	m.open(viewer)
	return reload()
}

func showYAML(live bool) handler {
	return func(m *model, at selection) tea.Cmd {
		side, other := "Live", dialog.Choice{Action: keymap.DesiredYAML, Label: "desired", Closes: true}
		if !live {
			side, other.Action, other.Label = "Desired", keymap.LiveYAML, "live"
		}
		other.Run = func() tea.Cmd { return showYAML(!live)(m, at) }
		return browse(m, &dialog.Viewer{Title: side + " " + at.object.ID.String(), Syntax: ui.YAML, Do: []dialog.Choice{other}},
			func(ctx context.Context, b backend) (string, error) {
				return b.Manifest(ctx, at.app.ID, at.object.ID, live)
			},
			func(manifest string, _ func() tea.Cmd) []dialog.Row { return dialog.TextRows(manifest) })
	}
}

func (m *model) showHistory(at selection) tea.Cmd {
	return browse(m, &dialog.Viewer{Title: "History of " + at.app.ID.Name, Empty: "Nothing has been synced yet."},
		func(ctx context.Context, b backend) ([]engine.HistoryEntry, error) { return b.History(ctx, at.app.ID) },
		func(entries []engine.HistoryEntry, reload func() tea.Cmd) (rows []dialog.Row) {
			for i, entry := range entries {
				rollBack := dialog.Choice{Action: keymap.Open, Label: "roll back to this", Run: func() tea.Cmd {
					return m.proposal().then(reload).start(engine.Rollback{App: at.app.ID, Revision: entry.Revision})
				}}
				rows = append(rows, dialog.Row{Line: historyLine(entry, m.host.now(), m.width-4), Do: []dialog.Choice{rollBack, m.compareChoice(at.app.ID, entries, i)}})
				for _, line := range ui.Paragraph(ui.Spaces(2), themes.Muted, entry.Detail, m.width-4) {
					rows = append(rows, dialog.Row{Line: line, Follows: true})
				}
			}
			return rows
		})
}

func historyLine(entry engine.HistoryEntry, now time.Time, width int) ui.Line {
	severity, known := map[string]describe.Severity{"Succeeded": describe.Fine, "Failed": describe.Failing}[entry.Result]
	if !known {
		severity = describe.Held
	}
	subject, _, _ := strings.Cut(entry.Message, "\n")
	left := severity.Glyph().Add(themes.Special, " "+text.Revision(entry.Revision)).Pad(11).
		Add(themes.Text, entry.Result).Pad(22).Add(themes.Muted, text.Ago(entry.Time, now)).Pad(31).
		Join(ui.Separated(ui.Text(themes.Text, subject), ui.Text(themes.Muted, entry.Author)))
	return ui.Spread(left, ui.Text(themes.Muted, "by "+entry.By).Truncate(width/4), width)
}

func (m *model) showRules(at selection) tea.Cmd {
	empty := "No rules. " + m.keys.Key(keymap.Ignore) + " on a field makes one."
	return browse(m, &dialog.Viewer{Title: "Ignore rules of " + at.app.ID.Name, Empty: empty},
		func(ctx context.Context, b backend) ([]engine.RuleStatus, error) { return b.Rules(ctx, at.app.ID) },
		func(rules []engine.RuleStatus, reload func() tea.Cmd) (rows []dialog.Row) {
			for _, rule := range rules {
				do := []dialog.Choice{
					{Action: keymap.Copy, Label: "copy YAML", Run: func() tea.Cmd { return m.copyText(rule.YAML) }},
					{Action: keymap.Open, Label: "details", Run: func() tea.Cmd { return m.showRule(rule) }},
					{Action: keymap.Remove, Label: "remove", Run: func() tea.Cmd {
						if rule.Source != engine.RuleFromRecord {
							return m.warn(fmt.Sprintf("Only a rule in the app's record can be removed here; this is a %s rule.", rule.Source))
						}
						return m.proposal().then(reload).start(engine.RemoveRule{App: at.app.ID, Rule: rule.Rule})
					}},
				}
				for i, line := range ruleLines(rule, m.width-4) {
					rows = append(rows, dialog.Row{Line: line, Follows: i > 0, Do: do})
				}
			}
			return rows
		})
}

func ruleLines(rule engine.RuleStatus, width int) []ui.Line {
	const shown = 3
	lead := ui.Text(themes.Special, string(rule.Source)).Pad(12)
	lines := ui.Hang(lead, ui.Text(themes.Strong, rule.Summary), width)
	indent := ui.Spaces(lead.Width())
	for _, match := range rule.Matches[:min(len(rule.Matches), shown)] {
		lines = append(lines, indent.Add(themes.Muted, match))
	}
	if more := len(rule.Matches) - shown; more > 0 {
		lines = append(lines, indent.Add(themes.Muted, fmt.Sprintf("and %d more", more)))
	}
	if len(rule.Matches) == 0 {
		lines = append(lines, indent.Add(themes.Muted, "matches nothing now"))
	}
	return append(lines, ui.Paragraph(indent.Add(themes.Warn, themes.Warning+" "), themes.Warn, rule.Hint, width)...)
}

func (m *model) showRule(rule engine.RuleStatus) tea.Cmd {
	viewer := &dialog.Viewer{Title: "For the Application's ignoreDifferences", Syntax: ui.YAML, Copy: m.copyText}
	rows := dialog.TextRows(rule.YAML)
	for _, match := range rule.Matches {
		rows = append(rows, dialog.Row{Text: "# matches " + match})
	}
	viewer.Set(rows, nil)
	return m.open(viewer)
}

func (m *model) chooseManager(at selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Show the fields of", About: describe.Object(at.object.ID)}
	for _, name := range append([]string{""}, m.owners.Managers()...) {
		menu.Items = append(menu.Items, dialog.Item{Label: cmp.Or(name, "every manager"), Run: func() tea.Cmd {
			m.owners.OnlyManager(name)
			m.focus = ownersPane
			return nil
		}})
	}
	return m.open(menu)
}
