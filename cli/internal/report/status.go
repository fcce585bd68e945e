package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// Status prints a table of the apps. For a single app it also lists the objects that need attention.
// It does not call resuming safe for an app that has one of the findings.
func Status(p *Printer, snapshot *engine.Snapshot, findings ...engine.Finding) {
	if len(snapshot.Apps) == 0 {
		return
	}
	several, now := len(snapshot.Clusters) > 1, p.now()
	// CONTEXT is where an app is defined and steered. CLUSTER is shown only if some app has its objects elsewhere.
	spokes := slices.ContainsFunc(snapshot.Apps, func(app *engine.App) bool { return app.Cluster() != app.ID.Context })
	heading := when(several, "CONTEXT ") + "NAMESPACE NAME DRIVER SYNC HEALTH LOOP REVISION " + when(spokes, "CLUSTER ") + "NOTE"
	p.table(heading, mapped(snapshot.Apps, func(app *engine.App) (row []span) {
		if several {
			row = append(row, plain.of(app.ID.Context))
		}
		row = append(row, plain.of(app.ID.Namespace), plain.of(app.ID.Name), plain.of(string(app.Driver)), syncState(app), state(app.Health), state(app.Loop),
			plain.of(cmp.Or(text.Revision(liveRevision(app)), "-")))
		if spokes {
			row = append(row, plain.of(app.Cluster()))
		}
		broken := slices.ContainsFunc(findings, func(f engine.Finding) bool { return slices.Contains(f.Apps, app.ID) })
		return append(row, plain.of(joinPresent("; ", appNote(app, !broken, now), sourceNote(app), branchNote(app))))
	}))
	if len(snapshot.Apps) > 1 {
		return
	}
	var rows [][]span
	for _, r := range snapshot.Apps[0].Resources {
		if r.Sync != engine.Synced || r.Health != engine.Healthy || r.Pause != nil {
			note := joinPresent("; ", r.HealthReason, r.Note, holdNote("paused", r.Pause, now))
			rows = append(rows, []span{plain.of(r.ID.String()), state(r.Sync), state(r.Health), plain.of(note)})
		}
	}
	if len(rows) > 0 {
		p.line()
		p.table("OBJECT SYNC HEALTH NOTE", rows)
	}
}

// StatusJSON prints the apps without their objects.
func StatusJSON(p *Printer, snapshot *engine.Snapshot) error {
	return printJSON(p, newApps(snapshot, false))
}

// Activity prints what an app is busy with, such as a first clone.
func Activity(p *Printer, app *engine.App) { p.line(faint.of(app.ID.Name, ": ", app.Activity)) }

// state colours a sync status, a health or a loop state.
func state[T ~string](value T) span {
	word := string(value)
	switch word {
	case string(engine.Synced), string(engine.Healthy), string(engine.Running):
		return green.of(word)
	case string(engine.Degraded), string(engine.Broken), string(engine.Stuck), string(engine.SyncUnknown):
		return red.of(word)
	case string(engine.Stopped):
		return faint.of(word)
	}
	return yellow.of(word)
}

// liveRevision is the one that the cluster has. Unless the app is in sync, that is the last one applied, as after a rollback.
func liveRevision(app *engine.App) string {
	if app.Sync == engine.Synced {
		return app.Revision
	}
	return cmp.Or(app.LastAppliedRevision, app.Revision)
}

// sourceNote names the revision that was compared, unless the row has it already.
func sourceNote(app *engine.App) string {
	shown := app.Revision == liveRevision(app) || app.Revision == app.LastAttemptedRevision
	return when(app.Revision != "" && !shown, "the source is at "+text.Revision(app.Revision))
}

// appNote says in one line why an app is not simply following its source. sound says that it is known to have no finding.
func appNote(app *engine.App, sound bool, now time.Time) string {
	var failure string
	if problems := AppProblems(app); len(problems) > 0 {
		failure = string(problems[0].Phase) + " fails: " + string(problems[0].Cause)
	}
	behind := app.LastAttemptedRevision != "" && app.LastAttemptedRevision != app.LastAppliedRevision
	return joinPresent("; ", failure, comparisonNote(app), holdNote("paused", app.Pause, now), holdNote("self-heal off", app.SelfHealOff, now),
		when(app.SafeToResume() && sound, "resuming is safe"), app.Waiting,
		when(app.Orphaned, "its definition is gone"), when(app.SourceStale, "the source is down"),
		when(behind, "attempted "+text.Revision(app.LastAttemptedRevision)+", applied "+cmp.Or(text.Revision(app.LastAppliedRevision), "none")),
		when(app.Holder != "", "driven by "+app.Holder))
}

func holdNote(what string, hold *engine.Hold, now time.Time) string {
	if hold == nil {
		return ""
	}
	note := what + " by " + hold.By
	switch {
	case hold.Overdue:
		note += ", overdue"
	case !hold.Until.IsZero():
		note += " for another " + text.Age(hold.Until.Sub(now))
	}
	return joinPresent(": ", note, hold.Reason)
}
