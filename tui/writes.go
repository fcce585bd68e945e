package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

func (m *model) sync(at selection) tea.Cmd { return m.syncRows(m.targets(at)) }

func (m *model) syncObject(at selection) tea.Cmd { return m.syncRows([]apps.Row{at.row()}) }

// syncRows makes one sync for each app: of all of it if its own row is among rows, else of those objects.
func (m *model) syncRows(rows []apps.Row) tea.Cmd {
	var actions []engine.Action
	for i, row := range rows {
		if i > 0 && rows[i-1].App.ID == row.App.ID {
			continue
		}
		sync := engine.Sync{App: row.App.ID}
		for _, other := range rows[i:] {
			if row.Resource != nil && other.App.ID == row.App.ID {
				sync.Objects = append(sync.Objects, other.Resource.ID)
			}
		}
		actions = append(actions, sync)
	}
	return m.proposal(rows...).start(actions...)
}

func (m *model) cancelSync(at selection) tea.Cmd { return m.propose(engine.Cancel{App: at.app.ID}) }

func (m *model) refresh(at selection) tea.Cmd {
	var ids []engine.AppID
	var requests []engine.Action
	for _, row := range m.targets(at) {
		if slices.Contains(ids, row.App.ID) {
			continue
		}
		ids = append(ids, row.App.ID)
		m.session.engine.Refresh(row.App.ID)
		if hasController(row.App) {
			requests = append(requests, engine.Refresh{App: row.App.ID})
		}
	}
	// Asking another controller to look again is a write.
	if len(requests) > 0 {
		return m.propose(requests...)
	}
	if len(ids) == 1 {
		return m.tell("Refreshing " + ids[0].Name + ".")
	}
	return m.tell("Refreshing " + text.Count(len(ids), "app") + ".")
}

func (m *model) ignore(at selection) tea.Cmd {
	offers := m.session.engine.IgnoreOffers(at.app.ID, at.object.ID, at.path)
	if len(offers) == 0 {
		return m.warn("No rule can ignore this field.")
	}
	return m.offer("Ignore", at, offers)
}

func (m *model) fix(at selection) tea.Cmd {
	if at.manager != "" {
		return m.proposal(at.row()).start(engine.ClearManager{App: at.app.ID, Object: at.object.ID, Manager: at.manager})
	}
	offers := m.session.engine.FieldOffers(at.app.ID, at.object.ID, at.path)
	if len(offers) == 0 {
		return m.warn("There is nothing to settle: this field's fate is " + string(at.field.Fate) + ".")
	}
	return m.offer("Settle this field", at, offers)
}

func (m *model) remove(at selection) tea.Cmd {
	way := func(label, detail string, cascade bool) dialog.Item {
		return dialog.Item{Label: label, Detail: detail, Run: func() tea.Cmd {
			return m.propose(engine.Remove{App: at.app.ID, Cascade: cascade})
		}}
	}
	return m.open(&dialog.Menu{Title: "Remove " + at.app.ID.Name, Items: []dialog.Item{
		way("Keep its objects", "only the app's record is deleted", false),
		way("Delete its objects too", text.Count(len(at.app.Resources), "object"), true),
	}})
}
