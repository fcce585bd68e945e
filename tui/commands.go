package tui

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// command is what an action does. To add one, give it a binding in keymap and an entry in builtIn.
type command struct {
	run handler
	// needs each give a reason why the command cannot act now, or "".
	needs []need
	// label, when set, replaces the keymap's in the footer.
	label func(*model, selection) string
}

type (
	handler func(*model, selection) tea.Cmd
	need    func(*model, selection) string
)

func when(run handler, needs ...need) command { return command{run: run, needs: needs} }

func (c command) labelled(label func(*model, selection) string) command {
	c.label = label
	return c
}

// builtIn lists the actions that are not simply the focused pane's.
func builtIn() map[keymap.Action]command {
	return map[keymap.Action]command{
		keymap.Sync:        when((*model).sync, someTargets),
		keymap.SyncObject:  when((*model).syncObject, anObject, writable),
		keymap.CancelSync:  when((*model).cancelSync, anApp, syncing),
		keymap.Pause:       when(pausing.toggleTargets, someTargets).labelled(pausing.label),
		keymap.PauseObject: when(pausing.toggleObject, anObject, writable, ourApp("Argo CD and Flux pause only a whole app")),
		keymap.SelfHeal:    when(healing.toggleTargets, someTargets).labelled(healing.label),
		keymap.Ignore:      when((*model).ignore, aField, writable),
		keymap.Fix:         when((*model).fix, somethingToFix, writable),
		keymap.Patch:       when((*model).patch, anObject, writable),
		keymap.Keep:        when((*model).keep, aLiveChange, writable),
		keymap.Playbook:    when((*model).playbook, anObject, writable),
		keymap.Remove:      when((*model).remove, anApp, writable, ourApp("delete the resource of an Argo CD or Flux app where it is defined")),

		keymap.Refresh:     when((*model).refresh, anApp),
		keymap.LiveYAML:    when(showYAML(true), anObject),
		keymap.DesiredYAML: when(showYAML(false), anObject),
		keymap.History:     when((*model).showHistory, anApp),
		keymap.Timeline:    when((*model).showTimeline, anApp),
		keymap.Tree:        when(onSubject((*model).showTree), anApp),
		keymap.Events:      when(onSubject((*model).showEvents), anApp),
		keymap.Logs:        when(onSubject((*model).showLogs), anApp),
		keymap.Rules:       when((*model).showRules, anApp),
		keymap.Edit:        when((*model).edit, anApp),
		keymap.Copy:        when((*model).copyMenu, anApp),

		keymap.Open:        when((*model).openRow),
		keymap.Back:        when((*model).back),
		keymap.NextPane:    when(cycleFocus(1)),
		keymap.PrevPane:    when(cycleFocus(paneCount - 1)),
		keymap.FocusApps:   when(focusOn(appsPane)),
		keymap.FocusDiff:   when(focusOn(diffPane)),
		keymap.FocusOwners: when(focusOn(ownersPane)),
		keymap.FocusPhases: when(focusOn(phasesPane)),
		keymap.Zoom:        when(func(m *model, _ selection) tea.Cmd { m.zoomed = !m.zoomed; return nil }),
		keymap.SideBySide:  when(inPane(diffPane, keymap.SideBySide, "")),
		keymap.WholeText:   when(inPane(diffPane, keymap.WholeText, "")),
		keymap.Filter:      when((*model).startQuery),
		keymap.NextMatch:   when(inPane(diffPane, keymap.NextMatch, "Nothing in Diff matches."), aSearch),
		keymap.PrevMatch:   when(inPane(diffPane, keymap.PrevMatch, "Nothing in Diff matches."), aSearch),
		keymap.NextProblem: when(inPane(appsPane, keymap.NextProblem, "No app that is shown has a problem."), anApp),
		keymap.Sort:        when(inPane(appsPane, keymap.Sort, ""), anApp),
		keymap.Mark:        when(inPane(appsPane, keymap.Mark, ""), anApp, inApps),
		keymap.MarkAll:     when(inPane(appsPane, keymap.MarkAll, ""), anApp),
		keymap.Manager:     when((*model).chooseManager, anObject),
		keymap.Contexts:    when((*model).chooseContext, connected, notWriting),

		keymap.Palette:  when((*model).showPalette),
		keymap.Help:     when((*model).showHelp),
		keymap.Welcome:  when((*model).showWelcome, aWelcome),
		keymap.Messages: when((*model).showMessages),
		keymap.Theme:    when((*model).chooseTheme),
		keymap.Login:    when((*model).login, connected, loginNeeded),
		keymap.Suspend:  when(func(*model, selection) tea.Cmd { return tea.Suspend }),
		keymap.Quit:     when((*model).quit),
	}
}

// do runs an action, or says why it cannot act.
func (m *model) do(action keymap.Action) tea.Cmd {
	m.apps.Anchor()
	return m.doAt(action, m.selection())
}

func (m *model) doAt(action keymap.Action, at selection) tea.Cmd {
	c, known := m.commands[action]
	if !known {
		m.pane(m.focus).Do(action)
		return nil
	}
	if reason := m.refusal(action, at); reason != "" {
		return m.warn("Cannot " + m.verb(action, at) + ": " + reason + ".")
	}
	return c.run(m, at)
}

// verb names the action in a sentence.
func (m *model) verb(action keymap.Action, at selection) string {
	if binding := m.keys.Binding(action); binding.Group != m.keys.Binding(keymap.Sync).Group {
		return "use " + m.keys.Key(action) + " (" + binding.Label + ")"
	}
	return m.label(action, at)
}

func (m *model) refusal(action keymap.Action, at selection) string {
	for _, need := range m.commands[action].needs {
		if reason := need(m, at); reason != "" {
			return reason
		}
	}
	return ""
}

func (m *model) label(action keymap.Action, at selection) string {
	if label := m.commands[action].label; label != nil {
		return label(m, at)
	}
	return m.keys.Binding(action).Label
}

func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}

func anApp(_ *model, at selection) string { return unless(at.app != nil, "no app is selected") }

func anObject(_ *model, at selection) string {
	return unless(at.object != nil, "no object is selected")
}

func aField(_ *model, at selection) string {
	return unless(at.path != "", "put the cursor on a field in Diff or Owners first")
}

func somethingToFix(_ *model, at selection) string {
	return unless(at.field != nil || at.manager != "", "put the cursor on a field that differs, or on a manager in Owners")
}

// ourApp spares a person the questions of an action that the engine would refuse.
func ourApp(otherwise string) need {
	return func(_ *model, at selection) string { return unless(!hasController(at.app), otherwise) }
}

func syncing(_ *model, at selection) string {
	return unless(describe.Syncing(at.app), "no sync of "+at.app.ID.Name+" is running")
}

// writable explains early what the cluster client would refuse anyway.
func writable(m *model, at selection) string {
	locked := m.options.Engine.ReadOnly || m.cluster(m.contextOf(at)).ReadOnly || m.settings.Context(m.contextOf(at)).ReadOnly
	return unless(!locked, "the console is read-only in "+cmp.Or(m.contextOf(at), "this cluster"))
}

// someTargets needs at least one marked or selected app that may be written.
func someTargets(m *model, at selection) string {
	targets := m.targets(at)
	if len(targets) == 0 {
		return anApp(m, at)
	}
	if slices.ContainsFunc(targets, func(row apps.Row) bool { return writable(m, selection{app: row.App}) == "" }) {
		return ""
	}
	return writable(m, selection{app: targets[0].App})
}

func connected(m *model, _ selection) string {
	return unless(m.session != nil, "the console is still starting")
}

func notWriting(m *model, _ selection) string {
	return unless(m.committing == 0, "a write is under way")
}

func inApps(m *model, _ selection) string {
	return unless(m.focus == appsPane, "marks are set in Applications")
}

func aSearch(m *model, _ selection) string {
	return unless(m.diff.Query() != "", "search in Diff first")
}

func aWelcome(m *model, _ selection) string {
	return unless(len(m.options.Welcome) > 0, "only the demo has a welcome panel")
}

func focusOn(id paneID) handler {
	return func(m *model, _ selection) tea.Cmd { m.focus = id; return nil }
}

func cycleFocus(step paneID) handler {
	return func(m *model, _ selection) tea.Cmd { m.focus = (m.focus + step) % paneCount; return nil }
}

// inPane sends an action to its pane, wherever the focus is.
func inPane(id paneID, action keymap.Action, otherwise string) handler {
	return func(m *model, _ selection) tea.Cmd {
		if !m.pane(id).Do(action) && otherwise != "" {
			return m.warn(otherwise)
		}
		return nil
	}
}

// openRow goes one step deeper: from an app to its objects, to their diff, to a field's ways out.
func (m *model) openRow(at selection) tea.Cmd {
	switch {
	case m.pane(m.focus).Do(keymap.Open):
	case m.focus == appsPane && at.app != nil:
		m.focus = diffPane
	case m.focus != phasesPane && at.field != nil:
		return m.do(keymap.Fix)
	}
	return nil
}

// back undoes one narrowing at a time.
func (m *model) back(selection) tea.Cmd {
	switch target, ok := m.pane(m.focus).(searchable); {
	case ok && target.Query() != "":
		target.SetQuery("")
	case m.pane(m.focus).Do(keymap.Back):
	case m.zoomed:
		m.zoomed = false
	case m.focus != appsPane:
		m.focus = appsPane
	case m.apps.ClearMarks():
	default:
		m.apps.Do(keymap.Left)
	}
	return nil
}

func (m *model) quit(selection) tea.Cmd {
	if m.committing == 0 {
		return tea.Quit
	}
	return m.open(&dialog.Menu{Title: "A write is under way", Items: []dialog.Item{
		{Label: "Stay until it is done", Run: func() tea.Cmd { return nil }},
		{Label: "Stop it and quit", Detail: "what has been written stays", Run: func() tea.Cmd { return tea.Quit }},
	}})
}
