package inspect

import (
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
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func showHistory(c flows.Console, at flows.Selection) tea.Cmd {
	return flows.Browse(c, &dialog.Viewer{Title: "History of " + at.App.ID.Name, Empty: "No sync is on record."},
		func(ctx context.Context, e session.Engine) ([]engine.HistoryEntry, error) {
			return e.History(ctx, at.App.ID)
		},
		func(entries []engine.HistoryEntry, reload func() tea.Cmd) (rows []dialog.Row) {
			for i, entry := range entries {
				rollBack := dialog.Choice{Action: keymap.Open, Label: "roll back to this", Run: func() tea.Cmd {
					return write.ProposeThen(c, engine.Rollback{App: at.App.ID, Revision: entry.Name()}, reload)
				}}
				var choices []dialog.Choice
				writable := flows.Writable(c, at) == ""
				if writable && !entry.NoRollback {
					choices = append(choices, rollBack)
				}
				if writable && entry.Revertible {
					choices = append(choices, dialog.Choice{Action: keymap.Keep, Label: "revert in Git to this", Run: func() tea.Cmd {
						return write.Propose(c, engine.Revert{App: at.App.ID, Revision: entry.Name()})
					}})
				} else if writable {
					choices = append(choices, dialog.Choice{Action: keymap.Keep, Run: func() tea.Cmd {
						return c.Notices().Warn("Git has nothing to revert to here. Choose an entry from before the change.")
					}})
				}
				choices = append(choices, compareChoice(c, at.App.ID, entries, i))
				if entry.Release > 0 {
					choices = append(choices, dialog.Choice{Action: keymap.Values, Label: "values", Run: func() tea.Cmd { return showValues(c, at.App.ID, entry.Name()) }})
				}
				rows = append(rows, dialog.Row{Line: historyLine(entry, c.State().Now, c.State().Width-4), Do: choices})
				// A single commit that is the revision itself is all on the entry's own line.
				if commits := entry.Commits(); len(commits) > 1 || len(commits) == 1 && commits[0].Hash != entry.Revision {
					for _, commit := range commits {
						rows = append(rows, dialog.Row{Line: ui.Spaces(4).Join(describe.Commit(&commit, c.State().Now)), Follows: true})
					}
				}
				for _, line := range ui.Paragraph(ui.Spaces(2), themes.Muted, entry.Detail, c.State().Width-4) {
					rows = append(rows, dialog.Row{Line: line, Follows: true})
				}
			}
			return rows
		})
}

func historyLine(entry engine.HistoryEntry, now time.Time, width int) ui.Line {
	severity, known := map[string]describe.Severity{"Succeeded": describe.Fine, "Failed": describe.Failing, "Retrying": describe.Failing}[entry.Result]
	if !known {
		severity = describe.Paused
	}
	left := severity.Glyph().Add(themes.Special, " "+text.Revision(entry.Name())).Pad(11).
		Add(themes.Text, entry.Result).Pad(22).Add(themes.Muted, text.Ago(entry.Time, now)).Pad(31).
		Join(ui.Separated(ui.Text(themes.Text, subjectOf(entry)), ui.Text(themes.Muted, entry.Author)))
	return ui.Spread(left, ui.Text(themes.Muted, "by "+entry.By).Truncate(width/4), width)
}

// subjectOf is an entry's message on one line. That of a release begins with its chart's version.
func subjectOf(entry engine.HistoryEntry) string {
	subject, _, _ := strings.Cut(entry.Message, "\n")
	if entry.Release > 0 && entry.Revision != "" {
		return strings.TrimSpace("chart " + entry.Revision + "  " + subject)
	}
	// The revision may be someone else's later commit, of other files.
	if commits := entry.Commits(); len(commits) > 0 && commits[0].Hash != entry.Revision {
		return "brings " + text.Revision(commits[0].Hash) + " " + subject
	}
	return subject
}

// compareChoice offers to compare one revision of the history with any other. The next older one comes first.
func compareChoice(c flows.Console, app engine.AppID, history []engine.HistoryEntry, chosen int) dialog.Choice {
	return dialog.Choice{Action: keymap.SideBySide, Label: "compare", Run: func() tea.Cmd {
		revision := history[chosen].Name()
		menu, listed := &dialog.Menu{Title: "Compare " + text.Revision(revision) + " with"}, map[string]bool{revision: true}
		for step := range history {
			i := (chosen + step) % len(history)
			other := history[i]
			if listed[other.Name()] {
				continue
			}
			listed[other.Name()] = true
			menu.Items = append(menu.Items, dialog.Item{Label: text.Revision(other.Name()), Detail: subjectOf(other), Run: func() tea.Cmd {
				return showComparison(c, app, history[max(i, chosen)].Name(), history[min(i, chosen)].Name())
			}})
		}
		if len(menu.Items) == 0 {
			return c.Notices().Warn("The history has no other revision.")
		}
		return c.Dialogs().Open(menu)
	}}
}

func showComparison(c flows.Console, app engine.AppID, from, to string) tea.Cmd {
	title := fmt.Sprintf("%s from %s to %s", app.Name, text.Revision(from), text.Revision(to))
	roles := map[byte]themes.Role{'+': themes.Added, '-': themes.Removed, '@': themes.Muted}
	return flows.Browse(c, &dialog.Viewer{Title: title, Empty: "Both render the same objects."},
		func(ctx context.Context, e session.Engine) ([]engine.Difference, error) {
			return e.Compare(ctx, app, from, to)
		},
		func(differences []engine.Difference, _ func() tea.Cmd) (rows []dialog.Row) {
			for _, difference := range differences {
				rows = append(rows, dialog.Row{Line: ui.Text(themes.Strong, difference.Title()).Add(themes.Info, "  "+string(difference.Action))})
				for _, line := range difference.Lines {
					rows = append(rows, dialog.Row{Line: ui.Text(roles[line[0]], line)})
				}
			}
			return rows
		})
}
