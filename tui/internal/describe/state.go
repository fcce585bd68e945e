// Package describe rates the engine's values and puts them into words, so that every pane
// says the same. Its functions are pure: they must not keep state, read a clock or call the engine.
package describe

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Severity orders apps and objects, the worst first.
type Severity int

// The severities. All before Progressing need a person's attention.
const (
	Failing Severity = iota
	Degraded
	Conflicting
	Differing
	Paused
	Progressing
	Unknown
	Fine
)

// Glyph shows a severity by its shape, so that it needs no colour.
func (s Severity) Glyph() ui.Line {
	return glyphs[s]
}

var glyphs = [...]ui.Line{
	Failing: ui.Text(themes.Bad, themes.Failed), Degraded: ui.Text(themes.Bad, themes.Warning),
	Conflicting: ui.Text(themes.Bad, themes.Differs), Differing: ui.Text(themes.Warn, themes.Differs),
	Paused: ui.Text(themes.Special, themes.Paused), Progressing: ui.Text(themes.Info, themes.Busy),
	Unknown: ui.Text(themes.Muted, themes.Idle), Fine: ui.Text(themes.Good, themes.OK),
}

// Phase is a phase with its name.
type Phase struct {
	Name string
	engine.Phase
}

// Phases gives an app's phases in order.
func Phases(app *engine.App) [4]Phase {
	p := app.Phases
	return [4]Phase{{"read", p.Read}, {"observe", p.Observe}, {"diff", p.Diff}, {"apply", p.Apply}}
}

// Failure gives the app's first failing phase.
func Failure(app *engine.App) (Phase, bool) {
	for _, phase := range Phases(app) {
		if phase.Problem != nil && !RepeatsConflict(app, phase.Problem) {
			return phase, true
		}
	}
	return Phase{}, false
}

// RepeatsConflict reports whether a phase's problem is only a conflict that a field shows too.
// Such a problem waits for the user's decision, so it does not count as a failure.
func RepeatsConflict(app *engine.App, problem *engine.Problem) bool {
	return problem.Cause == fault.Conflict && slices.ContainsFunc(app.Resources, func(resource *engine.Resource) bool {
		return HasConflict(resource) && resource.ID.String() == problem.Object
	})
}

// External reports whether something other than reconsole applies the app. app may be nil.
func External(app *engine.App) bool {
	return app != nil && app.Driver != engine.DriverReconsole
}

// Unhealthy reports whether an object is degraded or still progressing. resource may be nil.
func Unhealthy(resource *engine.Resource) bool {
	return resource != nil && (resource.Health == engine.Progressing || resource.Health == engine.Degraded)
}

// ExpiredLogin gives the first cluster that refuses our credentials, or nil.
func ExpiredLogin(snapshot *engine.Snapshot) *engine.Cluster {
	for i, cluster := range snapshot.Clusters {
		if cluster.Problem != nil && cluster.Problem.Cause == fault.Credentials {
			return &snapshot.Clusters[i]
		}
	}
	return nil
}

// Syncing reports whether a sync is running.
func Syncing(app *engine.App) bool { return app.Operation != nil && app.Operation.Finished.IsZero() }

// HasConflict reports whether another manager holds one of the object's fields.
func HasConflict(resource *engine.Resource) bool {
	return slices.ContainsFunc(resource.Fields, func(f engine.Field) bool { return f.Fate == engine.FateConflict })
}

// Unchecked reports whether an app was not compared with its source as that is now. Nothing of it may then claim to match.
func Unchecked(app *engine.App) bool { return app.NotCompared != nil || app.SourceStale }

// ResourceSeverity rates one object of an app.
func ResourceSeverity(app *engine.App, resource *engine.Resource) Severity {
	switch {
	case resource.Problem != nil:
		return Failing
	case resource.Health == engine.Degraded:
		return Degraded
	case resource.Fight != nil || HasConflict(resource):
		return Conflicting
	case resource.Sync == engine.OutOfSync:
		return Differing
	case resource.Pause != nil:
		return Paused
	case resource.Health == engine.Progressing:
		return Progressing
	case resource.Sync != engine.Synced || resource.Action == engine.ChangeUnknown || Unchecked(app) || len(resource.Unknown) > 0:
		return Unknown
	}
	return Fine
}

// AppSeverity rates an app by its loop and its worst object.
func AppSeverity(app *engine.App) Severity {
	worst := Fine
	switch _, failing := Failure(app); {
	case failing || app.Loop == engine.Broken || app.Loop == engine.Stuck:
		return Failing
	case app.Health == engine.Degraded:
		worst = Degraded
	case app.Sync == engine.OutOfSync || app.Orphaned:
		worst = Differing
	case app.Pause != nil || app.SelfHealOff != nil:
		worst = Paused
	case app.Health == engine.Progressing || Syncing(app):
		worst = Progressing
	case app.Sync != engine.Synced || Unchecked(app):
		worst = Unknown
	}
	for _, resource := range app.Resources {
		worst = min(worst, ResourceSeverity(app, resource))
	}
	return worst
}

var statusRoles = map[string]themes.Role{
	string(engine.Synced): themes.Good, string(engine.OutOfSync): themes.Warn,
	string(engine.Healthy): themes.Good, string(engine.Progressing): themes.Info, string(engine.Degraded): themes.Bad,
	string(engine.Missing): themes.Warn, string(engine.Suspended): themes.Special,
	string(engine.Running): themes.Good, string(engine.Broken): themes.Bad, string(engine.Stuck): themes.Bad,
}

// Status colours a sync status, a health or a loop's state.
func Status[S ~string](status S) ui.Line {
	return ui.Text(cmp.Or(statusRoles[string(status)], themes.Muted), string(status))
}

// Sync is an app's sync status. It is not green if it is only a controller's word, rests on the last good revision, or leaves values out.
func Sync(app *engine.App) ui.Line {
	if (Unchecked(app) || app.Partial()) && app.Sync == engine.Synced {
		return ui.Text(themes.Muted, string(app.Sync))
	}
	return Status(app.Sync)
}

// Object names an object within its app.
func Object(id engine.ObjectID) ui.Line {
	return ui.Text(themes.Muted, id.Kind+"/").Add(themes.Text, id.Name)
}

// Countdown gives "paused 42m" for the word "paused".
func Countdown(word string, hold *engine.Hold, now time.Time) ui.Line {
	switch {
	case hold.Overdue:
		return ui.Text(themes.Bad, word+" overdue")
	case hold.Until.IsZero():
		return ui.Text(themes.Special, word)
	}
	return ui.Text(themes.Special, word+" "+text.Age(hold.Until.Sub(now)))
}

// Hold says who made a pause or switched self-heal off, why, and until when.
func Hold(what string, hold *engine.Hold, now time.Time, width int) []ui.Line {
	term := ui.Text(themes.Muted, "until someone resumes")
	if hold.Overdue {
		term = ui.Text(themes.Bad, "overdue: resuming may write")
	} else if !hold.Until.IsZero() {
		term = ui.Text(themes.Muted, text.Age(hold.Until.Sub(now))+" left")
	}
	who := ui.Text(themes.Special, strings.TrimSpace(what+" by "+hold.By+" "+text.Ago(hold.Since, now)))
	return ui.Hang(ui.Text(themes.Special, themes.Paused+" "), ui.Separated(who, ui.Text(themes.Text, hold.Reason), term), width)
}

// Place gives "file:line". A long absolute path keeps its end, since the app's source says the rest.
func Place(file string, line int) string {
	const long, kept = 40, 3
	if parts := strings.Split(filepath.ToSlash(file), "/"); filepath.IsAbs(file) && len(file) > long && len(parts) > kept+1 {
		file = themes.Ellipsis + "/" + strings.Join(parts[len(parts)-kept:], "/")
	}
	if line > 0 {
		return fmt.Sprintf("%s:%d", file, line)
	}
	return file
}

// Problem gives a failure's phase and cause, its place, the message and the remedy. One without a cause of its own may be
// a refusal, and is not called a failed phase.
func Problem(problem *engine.Problem, width int) []ui.Line {
	lead := ui.Text(themes.Bad, themes.Failed+" ")
	var kind string
	if problem.Phase != "" && problem.Cause != "" && problem.Cause != fault.Other {
		kind = fmt.Sprintf("%s failed: %s", problem.Phase, problem.Cause)
	}
	var lines []ui.Line
	head := ui.Separated(ui.Text(themes.Bad, kind), ui.Text(themes.Info, Place(problem.File, problem.Line)), ui.Text(themes.Text, problem.Object))
	if len(head) > 0 {
		lines, lead = ui.Hang(lead, head, width), ui.Spaces(2)
	}
	lines = append(lines, ui.Paragraph(lead, themes.Text, text.Abridge(problem.Message), width)...)
	return append(lines, Remedy(problem.Remedy, width)...)
}

// Error gives an error and its remedy as plain sentences.
func Error(err error) string {
	return strings.TrimSpace(strings.TrimRight(err.Error(), ".") + ". " + fault.From(err, "").Remedy)
}

// Remedy says what to do next.
func Remedy(sentence string, width int) []ui.Line {
	return ui.Paragraph(ui.Text(themes.Accent, "  "+themes.Arrow+" "), themes.Accent, sentence, width)
}

// Warning is a sentence that a person should not miss.
func Warning(sentence string, width int) []ui.Line {
	return ui.Paragraph(ui.Text(themes.Warn, themes.Warning+" "), themes.Warn, text.Abridge(sentence), width)
}

// Commit gives a commit's hash, author, age and subject.
func Commit(commit *engine.Commit, now time.Time) ui.Line {
	if commit == nil {
		return nil
	}
	return ui.Separated(
		ui.Text(themes.Special, text.Revision(commit.Hash)).Add(themes.Muted, strings.TrimSuffix(" "+commit.Author+", "+text.Ago(commit.Time, now), ", ")),
		ui.Text(themes.Text, commit.Subject))
}

// Policy says what the loop does unasked.
func Policy(app *engine.App) string {
	if app.Inferred {
		return "policy unknown"
	}
	words := []string{"manual sync"}
	if app.AutoSync {
		words[0] = "auto-sync"
	}
	if app.SelfHeal {
		words = append(words, "self-heal")
	}
	if app.Prune {
		words = append(words, "prune")
	}
	return strings.Join(words, ", ")
}
