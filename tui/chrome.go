package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// header names the contexts, counts what needs attention, and says how fresh the data is.
func (m *model) header() ui.Line {
	freshness := m.freshness().Join(ui.Spaces(1))
	room := m.width - freshness.Width() - 2
	var contexts ui.Line
	for _, cluster := range m.snapshot.Clusters {
		share := max(room/len(m.snapshot.Clusters)-14, 12)
		name := ui.Text(themes.Text, cmp.Or(cluster.Context, cluster.Server, "no context")).TruncateLeft(share)
		contexts = contexts.Join(ui.Spaces(1), ui.Badge(m.settings.Context(cluster.Context).Color, name.String()))
		if cluster.ReadOnly {
			contexts = contexts.Add(themes.Warn, " read-only")
		}
	}
	if len(contexts) == 0 && m.options.Engine.ReadOnly {
		contexts = ui.Text(themes.Warn, " read-only")
	}
	left := ui.Text(themes.Title, " reconsole").Join(contexts)
	counts := m.counts()
	if left.Width()+2+ui.Hints(room, counts...).Width() > room && len(contexts) > 0 {
		left = contexts
	}
	return ui.Spread(left.Join(ui.Spaces(2), ui.Hints(room-left.Width()-2, counts...)), freshness, m.width)
}

func (m *model) counts() []ui.Line {
	if m.snapshot.Loading && len(m.snapshot.Apps) == 0 {
		return nil
	}
	counts := []ui.Line{ui.Text(themes.Text, text.Count(len(m.snapshot.Apps), "app"))}
	count := func(severity describe.Severity, role themes.Role, word string, holds func(*engine.App) bool) {
		n := 0
		for _, app := range m.snapshot.Apps {
			if holds(app) {
				n++
			}
		}
		if n > 0 {
			counts = append(counts, severity.Glyph().Add(role, fmt.Sprintf(" %d %s", n, word)))
		}
	}
	count(describe.Failing, themes.Bad, "broken", func(app *engine.App) bool { return app.Loop == engine.Broken })
	count(describe.Failing, themes.Bad, "stuck", func(app *engine.App) bool { return app.Loop == engine.Stuck })
	count(describe.Differing, themes.Warn, "out of sync", func(app *engine.App) bool { return app.Sync == engine.OutOfSync })
	count(describe.Held, themes.Special, "paused", func(app *engine.App) bool { return app.Pause != nil })
	count(describe.Degraded, themes.Bad, "degraded", func(app *engine.App) bool { return app.Health == engine.Degraded })
	count(describe.Held, themes.Special, "heal off", func(app *engine.App) bool { return app.Pause == nil && app.SelfHealOff != nil })
	return counts
}

// freshness is that of the cluster in the worst state.
func (m *model) freshness() ui.Line {
	clusters := m.snapshot.Clusters
	for _, cluster := range clusters {
		var state ui.Line
		if cluster.Problem != nil {
			state = ui.Text(themes.Bad, themes.Failed+" "+string(cluster.Problem.Cause))
		}
		if !cluster.StaleSince.IsZero() {
			state = ui.Separated(state, ui.Text(themes.Warn, "stale "+text.Age(m.host.now().Sub(cluster.StaleSince))))
		}
		if len(state) > 0 && len(clusters) > 1 {
			state = ui.Text(themes.Muted, cluster.Context+" ").Join(state)
		}
		if len(state) > 0 {
			return state
		}
	}
	switch {
	case len(clusters) == 0 && !m.snapshot.Loading:
		return ui.Text(themes.Bad, themes.Failed+" no cluster")
	case len(clusters) == 0 || slices.ContainsFunc(clusters, func(c engine.Cluster) bool { return !c.Connected }):
		return ui.Text(themes.Muted, themes.Busy+" connecting")
	}
	return ui.Text(themes.Good, themes.Differs+" live")
}

// footerActions are each pane's keys, the most useful first. Those that cannot act now are left out.
var footerActions = [paneCount][]keymap.Action{
	appsPane: {
		keymap.Login, keymap.CancelSync, keymap.Sync, keymap.Pause, keymap.SelfHeal, keymap.Ignore, keymap.Keep, keymap.Filter, keymap.Refresh, keymap.Fix,
		keymap.Logs, keymap.LiveYAML, keymap.History, keymap.Timeline, keymap.NextProblem, keymap.Mark, keymap.Sort, keymap.Zoom, keymap.Contexts,
	},
	diffPane: {
		keymap.NextMatch, keymap.Fix, keymap.Ignore, keymap.Keep, keymap.Sync, keymap.Pause, keymap.Edit, keymap.Copy, keymap.SideBySide,
		keymap.Filter, keymap.Zoom, keymap.LiveYAML, keymap.DesiredYAML, keymap.Rules, keymap.FoldAll,
	},
	ownersPane: {keymap.Manager, keymap.Fix, keymap.Ignore, keymap.Filter, keymap.Copy, keymap.FoldAll, keymap.Zoom, keymap.LiveYAML},
	phasesPane: {keymap.CancelSync, keymap.Refresh, keymap.Sync, keymap.History, keymap.Pause, keymap.Copy, keymap.Zoom},
}

// waysOut are the keys for what is wrong with the selected app, which a narrow footer must not lose.
func (m *model) waysOut(at selection) []keymap.Action {
	if at.app == nil || m.focus != appsPane {
		return nil
	}
	if _, failing := describe.Failure(at.app); failing && expiredLogin(m.snapshot) == nil {
		ways := []keymap.Action{keymap.CancelSync, keymap.Edit, keymap.History, keymap.Refresh}
		if set := at.object; set != nil && set.ID.Is("apps", "StatefulSet") && set.Problem != nil && set.Problem.Cause == fault.Immutable {
			ways = slices.Insert(ways, 1, keymap.Playbook)
		}
		return ways
	}
	if at.field != nil && at.field.Fate == engine.FateConflict {
		return []keymap.Action{keymap.Fix, keymap.Ignore}
	}
	if isUnwell(at.object) && at.field == nil {
		return []keymap.Action{keymap.CancelSync, keymap.Logs, keymap.Tree, keymap.Playbook, keymap.Patch}
	}
	return nil
}

func (m *model) footer() ui.Line {
	if len(m.dialogs) > 0 {
		return nil
	}
	if m.query != nil {
		placeholder := [paneCount]string{apps.FilterHelp, "search", "path, value or manager"}[m.focus]
		return ui.Text(themes.Title, " /").Join(m.query.Line(placeholder, m.width-3, true))
	}
	at := m.selection()
	hint := func(action keymap.Action) ui.Line { return ui.Hint(m.keys.Key(action), m.label(action, at)) }
	var hints []ui.Line
	actions := slices.Concat(m.waysOut(at), footerActions[m.focus])
	for i, action := range actions {
		if m.refusal(action, at) == "" && !slices.Contains(actions[:i], action) {
			hints = append(hints, hint(action))
		}
	}
	always := ui.Hints(m.width-2, hint(keymap.Palette), hint(keymap.Help)).Join(ui.Spaces(1))
	return ui.Spread(ui.Spaces(1).Join(ui.Hints(m.width-always.Width()-3, hints...)), always, m.width)
}
