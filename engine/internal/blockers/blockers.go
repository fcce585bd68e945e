// Package blockers has the rules for what keeps an app's changes from arriving: a hook, a source, a dependency or a
// failing phase. It gives one finding for each root cause, with all the apps that it holds up.
//
// It is pure, and must not ask which driver an app has.
package blockers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// App is what the rules know of one app.
type App struct {
	*api.App
	// Resource is its custom resource or record.
	Resource api.ObjectID
	// Repositories are the addresses of its sources, without credentials.
	Repositories []string
	// Supervised says that a controller in the cluster applies it. Its phases are then that controller's.
	Supervised bool
	// These say what can be done with it. Back is the last revision that succeeded, if it can be rolled back to that.
	Syncs, Refreshes, Resumes bool
	Back                      string
	// Remains has what the cluster holds of each hook that has failed or may be running.
	Remains map[api.ObjectID]Remains
}

// WhileRetried gives an app the failure that it had in its last view, for as long as its controller tries the same
// revision again. Argo CD and Flux clear a failure when a retry begins, which mends nothing yet. last may be nil.
func (a App) WhileRetried(last *api.App) App {
	busy := a.Phases.Apply.Running || a.Health == api.Progressing && a.Activity != "" && a.Delivery.Dependency == nil
	if !a.Supervised || !busy || last == nil || last.Loop != api.Broken || a.Loop != api.Running || last.LastAttemptedRevision != a.LastAttemptedRevision {
		return a
	}
	view := *a.App
	view.Loop, view.Operation, view.Phases.Apply.Running = last.Loop, last.Operation, true
	// A source that could not be read has been, if the controller has got this far.
	for _, phase := range []fault.Phase{fault.Observe, fault.Diff, fault.Apply} {
		now, before := api.PhaseOf(&view.Phases, phase), api.PhaseOf(&last.Phases, phase)
		now.Problem, now.FailingSince = before.Problem, before.FailingSince
	}
	if last.Delivery.FailedHook() != nil {
		view.Delivery.Hooks = last.Delivery.Hooks
	}
	a.App = &view
	return a
}

// SinceFirstTry dates a failure that lasts by its first try that was seen. Flux dates it anew with each retry. last may be nil.
func (a App) SinceFirstTry(last *api.App) App {
	if last == nil {
		return a
	}
	for _, phase := range api.AllPhases {
		now, before := api.PhaseOf(&a.Phases, phase), api.PhaseOf(&last.Phases, phase)
		if now.Problem == nil || before.Problem == nil || before.FailingSince.IsZero() || !before.FailingSince.Before(now.FailingSince) {
			continue
		}
		if now.Problem.Message == before.Problem.Message || now.Problem.Cause == before.Problem.Cause && a.LastAttemptedRevision == last.LastAttemptedRevision {
			a.App = new(*a.App)
			api.PhaseOf(&a.Phases, phase).FailingSince = before.FailingSince
		}
	}
	return a
}

// Find applies the rules. The apps of a finding keep the order of apps.
//
// A finding without Harm only says that some apps wait for its first one, which is busy. That is a fault only if
// that app has a finding of another rule.
func Find(apps []App, now time.Time) api.Findings {
	r := &report{byCause: map[cause]int{}, firstOf: map[api.AppID]int{}, byResource: map[place]*App{}}
	for i, app := range apps {
		r.byResource[place{app.ID.Context, app.Resource}] = &apps[i]
	}
	for _, app := range apps {
		r.addOwn(app, now)
	}
	r.addParents()
	r.addDependents(apps, now)
	return r.Findings
}

// cause tells findings apart. Apps that fail with an equal one share a finding.
type cause struct {
	reason  api.Reason
	context string
	what    string
}

type report struct {
	api.Findings
	// Both index Findings. firstOf has the first finding of each app that has one of its own.
	byCause map[cause]int
	firstOf map[api.AppID]int

	byResource map[place]*App
	waits      []vainWait
}

// place is where an app's resource is.
type place struct {
	context  string
	resource api.ObjectID
}

// add gives an app a finding, or joins it to the one that has the same cause.
func (r *report) add(app App, what string, finding api.Finding) {
	key := cause{finding.Reason, finding.Context, what}
	i, known := r.byCause[key]
	if !known {
		i, r.byCause[key] = len(r.Findings.Findings), len(r.Findings.Findings)
		r.Findings.Findings = append(r.Findings.Findings, finding)
	}
	shared := &r.Findings.Findings[i]
	if shared.Harm = max(shared.Harm, finding.Harm); !finding.Since.IsZero() && (shared.Since.IsZero() || finding.Since.Before(shared.Since)) {
		shared.Since = finding.Since
	}
	join(shared, app.ID)
	if _, has := r.firstOf[app.ID]; !has {
		r.firstOf[app.ID] = i
	}
}

func join(finding *api.Finding, id api.AppID) {
	if !slices.Contains(finding.Apps, id) {
		finding.Apps = append(finding.Apps, id)
	}
}

func (r *report) leaveUnchecked(problem *api.Problem) {
	if !slices.ContainsFunc(r.Unchecked, func(other *api.Problem) bool { return *other == *problem }) {
		r.Unchecked = append(r.Unchecked, problem)
	}
}

// addOwn adds all but the app's wait for another.
func (r *report) addOwn(app App, now time.Time) {
	if app.Inferred && app.NotCompared != nil {
		r.leaveUnchecked(app.NotCompared)
	}
	hook, explained := hookFinding(app)
	if hook != nil {
		r.add(app, app.ID.String(), *hook)
	}
	for _, phase := range api.AllPhases {
		switch problem := api.PhaseOf(&app.Phases, phase).Problem; {
		case problem == nil, problem == explained, awaitsDecision(app, problem):
		case onlyOurs(app, problem):
			r.leaveUnchecked(problem)
		case phase == fault.Read && app.Delivery.Source != nil && app.Delivery.Source.State != api.WaitUnreadable:
			if finding, failing := sourceObjectFinding(app, problem, now); failing {
				r.add(app, finding.Object.String(), finding)
			}
		case phase == fault.Read && repositoryFails(problem) && len(app.Repositories) > 0:
			what, finding := repositoryFinding(app, problem)
			r.add(app, what, finding)
		default:
			what, finding := phaseFinding(app, problem)
			if children := r.childrenAwaited(app, finding); children != nil {
				r.waits = append(r.waits, vainWait{app, what, finding, children})
			} else {
				r.add(app, what, finding)
			}
		}
	}
}

// evidenceOf has a problem's own words, and its place in the source.
func evidenceOf(problem *api.Problem) []string {
	return lines(problem.Error())
}

// lines leaves out the middle of a message that may be a whole stack trace. It cuts no line, since secrets are masked later.
func lines(message string) []string {
	const first, last = 8, 4
	all := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if more := len(all) - first - last; more > 1 {
		return slices.Replace(all, first, first+more, "["+text.Count(more, "line")+" left out]")
	}
	return all
}

// sentence makes one line of a message. It cuts only between words, since secrets are masked later.
func sentence(message string) string {
	const longest = 300
	line := text.Unwrap(message)
	if len(line) > longest {
		return line[:max(0, strings.LastIndex(line[:longest], " "))] + "…"
	}
	return line
}

func syncOffer(app App) []api.Offer {
	if !app.Syncs || app.Phases.Apply.Running {
		return nil
	}
	return []api.Offer{{Label: "Sync " + app.ID.Name + " again", Action: api.Sync{App: app.ID}}}
}

func refreshOffer(app App) []api.Offer {
	if !app.Refreshes {
		return nil
	}
	return []api.Offer{{Label: "Fetch the source of " + app.ID.Name + " again", Action: api.Refresh{App: app.ID}}}
}

func rollbackOffer(app App) []api.Offer {
	if app.Back == "" || app.Phases.Apply.Running {
		return nil
	}
	return []api.Offer{{Label: "Roll " + app.ID.Name + " back to " + text.Revision(app.Back), Action: api.Rollback{App: app.ID, Revision: app.Back}}}
}

// objectsContext is the one that has the app's objects, or else its definition.
func objectsContext(app App) string { return cmp.Or(app.Destination, app.ID.Context) }
