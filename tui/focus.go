package tui

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/browse"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// commands are those that move the focus or act on a particular pane.
func (p *panes) commands() flows.Commands {
	aSearch := func(flows.Console, flows.Selection) string {
		return flows.Unless(p.diff.Query() != "", "search in Diff first")
	}
	inApps := func(flows.Console, flows.Selection) string {
		return flows.Unless(p.focus == layout.Apps, "marks are set in Applications")
	}
	return flows.Commands{
		keymap.Back:        always(p.back),
		keymap.NextPane:    always(func() { p.focus = (p.focus + 1) % layout.PaneCount }),
		keymap.PrevPane:    always(func() { p.focus = (p.focus + layout.PaneCount - 1) % layout.PaneCount }),
		keymap.FocusApps:   always(func() { p.focus = layout.Apps }),
		keymap.FocusDiff:   always(func() { p.focus = layout.Diff }),
		keymap.FocusOwners: flows.When(p.showOwners, aRowsObject),
		keymap.FocusPhases: always(func() { p.focus = layout.Phases }),
		keymap.Zoom:        always(func() { p.zoomed = !p.zoomed }),
		keymap.Filter:      always(p.startQuery),
		keymap.SideBySide:  flows.When(p.sendTo(layout.Diff, keymap.SideBySide, "")),
		keymap.WholeText:   flows.When(p.sendTo(layout.Diff, keymap.WholeText, "")),
		keymap.NextMatch:   flows.When(p.sendTo(layout.Diff, keymap.NextMatch, "Nothing in Diff matches."), aSearch),
		keymap.PrevMatch:   flows.When(p.sendTo(layout.Diff, keymap.PrevMatch, "Nothing in Diff matches."), aSearch),
		keymap.NextProblem: flows.When(p.sendTo(layout.Apps, keymap.NextProblem, "No app that is shown has a problem."), flows.AnApp),
		keymap.Sort:        flows.When(p.sendTo(layout.Apps, keymap.Sort, ""), flows.AnApp),
		keymap.Mark:        flows.When(p.sendTo(layout.Apps, keymap.Mark, ""), flows.AnApp, inApps),
		keymap.MarkAll:     flows.When(p.sendTo(layout.Apps, keymap.MarkAll, ""), flows.AnApp),
		keymap.Manager:     flows.When(p.chooseManager, flows.AnObject),
	}
}

func aRowsObject(c flows.Console, at flows.Selection) string {
	if at.InViewer {
		return flows.AnObject(c, at)
	}
	return ""
}

// showOwners goes to the pane. A viewer hides that, so its row's owners get a viewer of their own.
func (p *panes) showOwners(c flows.Console, at flows.Selection) tea.Cmd {
	if at.InViewer {
		return browse.Owners(c, at)
	}
	p.focus = layout.Owners
	return nil
}

// always makes a command that needs nothing and starts no background work.
func always(run func()) flows.Command {
	return flows.When(func(flows.Console, flows.Selection) tea.Cmd { run(); return nil })
}

// sendTo sends an action to one pane, wherever the focus is. If the pane cannot use it, the user is told otherwise.
func (p *panes) sendTo(id layout.Pane, action keymap.Action, otherwise string) flows.Handler {
	return func(c flows.Console, _ flows.Selection) tea.Cmd {
		if !p.get(id).Do(action) && otherwise != "" {
			return c.Notices().Warn(otherwise)
		}
		return nil
	}
}

// back undoes one thing for each press: a filter, the zoom, the focus, the marks, and last an unfolded app.
func (p *panes) back() {
	switch target, ok := p.focused().(searchable); {
	case ok && target.Query() != "":
		target.SetQuery("")
	case p.focused().Do(keymap.Back):
	case p.zoomed:
		p.zoomed = false
	case p.focus != layout.Apps:
		p.focus = layout.Apps
	case p.apps.ClearMarks():
	default:
		p.apps.Do(keymap.Left)
	}
}

func (p *panes) chooseManager(c flows.Console, at flows.Selection) tea.Cmd {
	menu := &dialog.Menu{Title: "Show the fields of", About: describe.Object(at.Object.ID)}
	for _, name := range append([]string{""}, p.owners.Managers()...) {
		menu.Items = append(menu.Items, dialog.Item{Label: cmp.Or(name, "every manager"), Run: func() tea.Cmd {
			p.owners.OnlyManager(name)
			p.focus = layout.Owners
			return nil
		}})
	}
	return c.Dialogs().Open(menu)
}

func (p *panes) startQuery() {
	if _, ok := p.focused().(searchable); !ok {
		p.focus = layout.Apps
	}
	p.query = ui.NewInput(p.focused().(searchable).Query())
}

func (p *panes) queryKey(key tea.KeyMsg) {
	target := p.focused().(searchable)
	switch key.Type {
	case tea.KeyEnter:
		p.query = nil
	case tea.KeyEsc:
		p.query = nil
		target.SetQuery("")
	case tea.KeyUp:
		p.focused().Do(keymap.Up)
	case tea.KeyDown:
		p.focused().Do(keymap.Down)
	default:
		p.query.Key(key)
		target.SetQuery(p.query.Value())
	}
}
