package report

import "github.com/reconsole/reconsole/engine"

// syncState is not green if it is only a controller's word, rests on the last good revision, or leaves values out.
func syncState(app *engine.App) span {
	if (app.NotCompared != nil || app.SourceStale || app.Partial()) && app.Sync == engine.Synced {
		return plain.of(string(app.Sync))
	}
	return state(app.Sync)
}

// comparisonNote says what an app was compared with, unless that is its whole source, and whose word the rest is.
func comparisonNote(app *engine.App) string {
	var baseline string
	switch {
	case app.BaselineName != "":
		baseline = "compared with " + app.BaselineName
	case app.NotCompared != nil:
		baseline = "not compared"
	}
	return joinPresent("; ", baseline, when(app.Partial(), "some values are not compared"), app.Verdict())
}
