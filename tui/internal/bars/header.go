// Package bars draws the header above the panes and the footer below them.
// It takes values and returns lines. It must not keep state or run an action.
package bars

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Header names the contexts, counts what needs attention, and says how fresh the data is.
func Header(state flows.State) ui.Line {
	snapshot := state.Snapshot
	freshness := forwards(state).Join(connection(snapshot, state.Now), ui.Spaces(1))
	room := state.Width - freshness.Width() - 2
	var contexts ui.Line
	named := namedClusters(state)
	for _, cluster := range named {
		share := max(room/len(named)-14, 12)
		name := ui.Text(themes.Text, cmp.Or(cluster.Context, cluster.Server, "no context")).TruncateLeft(share)
		contexts = contexts.Join(ui.Spaces(1), ui.Badge(state.Settings.Context(cluster.Context).Color, name.String()))
		if cluster.ReadOnly {
			contexts = contexts.Add(themes.Warn, " read-only")
		}
	}
	if more := len(snapshot.Clusters) - len(named); more > 0 {
		contexts = contexts.Add(themes.Muted, fmt.Sprintf(" +%d", more))
	}
	if len(contexts) == 0 && state.Launch.ReadOnly {
		contexts = ui.Text(themes.Warn, " read-only")
	}
	left := ui.Text(themes.Title, " reconsole").Join(contexts)
	counts := appCounts(snapshot, state.Diagnosis, room-contexts.Width()-2)
	if left.Width()+2+ui.Hints(room, counts...).Width() > room && len(contexts) > 0 {
		left = contexts
	}
	return ui.Spread(left.Join(ui.Spaces(2), ui.Hints(room-left.Width()-2, counts...)), freshness, state.Width)
}

// namedClusters are those that the header has room for. Of a fleet, they are the connected one and those of the selected app.
func namedClusters(state flows.State) []engine.Cluster {
	const most = 3
	all := state.Snapshot.Clusters
	if len(all) <= most {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(c engine.Cluster) bool {
		return !slices.Contains([]string{all[0].Context, state.ContextOf(state.App), state.DestinationOf(state.App)}, c.Context)
	})
}

// findingCounts count root causes. They are silent only when all was checked and nothing found.
func findingCounts(diagnosis *describe.Diagnosis) (counts []ui.Line) {
	if diagnosis == nil {
		return []ui.Line{ui.Text(themes.Muted, themes.Busy+" checking")}
	}
	if findings := diagnosis.Findings.Findings; len(findings) > 0 {
		counts = append(counts, describe.Findings{&findings[0]}.Severity().Glyph().Add(themes.Bad, " "+text.Count(len(findings), "finding")))
	}
	if len(diagnosis.Unchecked) > 0 {
		counts = append(counts, ui.Text(themes.Warn, themes.Idle+" not all checked"))
	}
	return counts
}

// appCounts leaves out other counts before that of the paused apps, which no finding tells, if they do not fit a width.
func appCounts(snapshot *engine.Snapshot, diagnosis *describe.Diagnosis, width int) []ui.Line {
	if snapshot.Loading && len(snapshot.Apps) == 0 {
		return nil
	}
	counts := append([]ui.Line{ui.Text(themes.Text, text.Count(len(snapshot.Apps), "app"))}, findingCounts(diagnosis)...)
	count := func(severity describe.Severity, role themes.Role, word string, holds func(*engine.App) bool) {
		n := 0
		for _, app := range snapshot.Apps {
			if holds(app) {
				n++
			}
		}
		if n > 0 {
			counts = append(counts, severity.Glyph().Add(role, fmt.Sprintf(" %d %s", n, word)))
		}
	}
	essential := len(counts)
	count(describe.Failing, themes.Bad, "broken", func(app *engine.App) bool { return app.Loop == engine.Broken })
	count(describe.Failing, themes.Bad, "stuck", func(app *engine.App) bool { return app.Loop == engine.Stuck })
	count(describe.Differing, themes.Warn, "out of sync", func(app *engine.App) bool { return app.Sync == engine.OutOfSync })
	others := len(counts)
	count(describe.Paused, themes.Special, "paused", func(app *engine.App) bool { return app.Pause != nil })
	for ; len(counts) > others && others > essential && ui.Hints(math.MaxInt, counts...).Width() > width; others-- {
		counts = slices.Delete(counts, others-1, others)
	}
	count(describe.Degraded, themes.Bad, "degraded", func(app *engine.App) bool { return app.Health == engine.Degraded })
	count(describe.Paused, themes.Special, "heal off", func(app *engine.App) bool { return app.Pause == nil && app.SelfHealOff != nil })
	count(describe.Unknown, themes.Muted, "not compared", func(app *engine.App) bool {
		return app.Settled && app.Managed() && describe.Unchecked(app) && app.Loop != engine.Broken
	})
	return counts
}

// connection says how current the data is. With several clusters, it reports the first that has a problem.
func connection(snapshot *engine.Snapshot, now time.Time) ui.Line {
	clusters := snapshot.Clusters
	for _, cluster := range clusters {
		var state ui.Line
		if cluster.Problem != nil {
			state = ui.Text(themes.Bad, themes.Failed+" "+string(cluster.Problem.Cause))
		}
		if !cluster.StaleSince.IsZero() {
			state = ui.Separated(state, ui.Text(themes.Warn, "stale "+text.Age(now.Sub(cluster.StaleSince))))
		}
		if len(state) > 0 && len(clusters) > 1 {
			state = ui.Text(themes.Muted, cluster.Context+" ").Join(state)
		}
		if len(state) > 0 {
			return state
		}
	}
	switch waiting := slices.IndexFunc(clusters, func(c engine.Cluster) bool { return !c.Connected }); {
	case len(clusters) == 0 && !snapshot.Loading:
		return ui.Text(themes.Bad, themes.Failed+" no cluster")
	case waiting > 0:
		return ui.Text(themes.Muted, clusters[waiting].Context+" "+themes.Busy+" connecting")
	case len(clusters) == 0 || waiting == 0:
		return ui.Text(themes.Muted, themes.Busy+" connecting")
	}
	return ui.Text(themes.Good, themes.Differs+" live")
}
