package tui

import (
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// holding is a kind of hold that one key sets and lifts.
type holding struct {
	selfHealOnly     bool
	title, set, lift string
}

var (
	pausing = holding{title: "Pause", set: "pause", lift: "resume"}
	healing = holding{selfHealOnly: true, title: "Switch self-heal off for", set: "self-heal", lift: "self-heal on"}
)

func (h holding) isHeld(row apps.Row) bool {
	switch {
	case h.selfHealOnly:
		// Argo CD's and Flux's own switch can be turned on too.
		return row.App.SelfHealOff != nil || (hasController(row.App) && !row.App.SelfHeal)
	case row.Resource != nil:
		return row.Resource.Pause != nil
	}
	return row.App.Pause != nil
}

func (h holding) label(m *model, at selection) string {
	if rows := m.targets(at); len(rows) > 0 && len(h.free(rows)) == 0 {
		return h.lift
	}
	return h.set
}

func (h holding) free(rows []apps.Row) []apps.Row {
	return slices.DeleteFunc(slices.Clone(rows), h.isHeld)
}

func (h holding) toggleObject(m *model, at selection) tea.Cmd {
	return h.toggle(m, []apps.Row{at.row()})
}

func (h holding) toggleTargets(m *model, at selection) tea.Cmd {
	rows := m.targets(at)
	if h.selfHealOnly { // a switch of the whole app
		for i := range rows {
			rows[i] = apps.Row{App: rows[i].App}
		}
		rows = slices.Compact(rows)
	}
	return h.toggle(m, rows)
}

// toggle holds the rows that are free, or lifts all if none is.
func (h holding) toggle(m *model, rows []apps.Row) tea.Cmd {
	if free := h.free(rows); len(free) > 0 {
		return h.ask(m, free)
	}
	var actions []engine.Action
	for _, row := range rows {
		actions = append(actions, engine.Resume{App: row.App.ID, Object: objectID(row), SelfHealOnly: h.selfHealOnly})
	}
	return m.proposal(rows...).start(actions...)
}

func (h holding) ask(m *model, rows []apps.Row) tea.Cmd {
	name := rows[0].App.ID.Name
	if len(rows) > 1 {
		name = text.Count(len(rows), "marked row")
	} else if rows[0].Resource != nil {
		name = rows[0].Resource.ID.String()
	}
	return m.open(&dialog.Form{
		Title: h.title + " " + name,
		Fields: []dialog.Field{
			{Label: "Reason", Default: m.lastReason, Help: "Your teammates see this next to your name."},
			{Label: "For", Default: "1h", Help: "Such as 30m, 4h or 2d; 0 holds until someone resumes."},
		},
		Submit: func(values []string) (tea.Cmd, error) {
			duration, err := parseDuration(values[1])
			if err != nil {
				return nil, err
			}
			m.lastReason = values[0]
			var actions []engine.Action
			for _, row := range rows {
				actions = append(actions, engine.Pause{App: row.App.ID, Object: objectID(row), SelfHealOnly: h.selfHealOnly, Reason: values[0], For: duration})
			}
			return m.proposal(rows...).start(actions...), nil
		},
	})
}

func objectID(row apps.Row) *engine.ObjectID {
	if row.Resource == nil {
		return nil
	}
	id := row.Resource.ID
	return &id
}

func parseDuration(typed string) (time.Duration, error) {
	duration, err := text.ParseDuration(typed)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration; write 30m, 4h or 2d, or 0 for no end", typed)
	}
	return duration, nil
}
