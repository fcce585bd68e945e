package describe

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
)

// Diagnosis is the engine's answer to what is broken, with the findings of each app. It never changes.
// A nil Diagnosis stands for the time before the first answer.
type Diagnosis struct {
	engine.Findings
	byApp map[engine.AppID]Findings
}

// Diagnose indexes an answer.
func Diagnose(answer engine.Findings) *Diagnosis {
	d := &Diagnosis{Findings: answer, byApp: map[engine.AppID]Findings{}}
	for i := range answer.Findings {
		for _, app := range answer.Findings[i].Apps {
			d.byApp[app] = append(d.byApp[app], &answer.Findings[i])
		}
	}
	for app, findings := range d.byApp {
		slices.SortStableFunc(findings, func(a, b *engine.Finding) int { return Rank(a, app) - Rank(b, app) })
	}
	return d
}

// Of gives an app's findings. app may be nil.
func (d *Diagnosis) Of(app *engine.App) Findings {
	if d == nil || app == nil {
		return nil
	}
	return d.byApp[app.ID]
}

// Rank orders apps by a finding of each, the worst first: by harm, and then the app that has the cause before those
// that only suffer from it. It is zero for no finding, and less for any other.
func Rank(finding *engine.Finding, app engine.AppID) int {
	if finding == nil {
		return 0
	}
	rank := -2*int(finding.Harm) - 1
	if finding.Apps[0] == app {
		rank--
	}
	return rank
}

// Findings are those of one app, the worst first.
type Findings []*engine.Finding

// Worst is the first, or nil.
func (all Findings) Worst() *engine.Finding {
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

// Through gives the findings that have an object on their path.
func (all Findings) Through(object engine.ObjectID) (through Findings) {
	for _, finding := range all {
		if finding.Object == object || slices.Contains(finding.Path, object) {
			through = append(through, finding)
		}
	}
	return through
}

// Severity is that of the worst finding, or Fine.
func (all Findings) Severity() Severity {
	switch {
	case len(all) == 0:
		return Fine
	case all[0].Harm == engine.HarmDown:
		return Failing
	}
	return Degraded
}

// Tell reports whether a finding gives a problem's message, so that the problem would only repeat it.
func (all Findings) Tell(problem *engine.Problem) bool {
	return problem != nil && slices.ContainsFunc(all, func(finding *engine.Finding) bool {
		told := strings.Join(append([]string{finding.Message}, finding.Evidence...), " ")
		return strings.Contains(words(told), strings.TrimSuffix(words(problem.Message), "."))
	})
}

func words(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }

// Culprit is the app's own object that is nearest to the fault, or nil. For a crashing Pod that is its workload.
func Culprit(app *engine.App, finding *engine.Finding) *engine.Resource {
	for _, id := range slices.Backward(append(slices.Clip(finding.Path), finding.Object)) {
		if resource := app.Resource(id); resource != nil {
			return resource
		}
	}
	return nil
}

// Mends are the actions that the engine offers against a finding: its own, and then the undoing of its likely change.
// A sync or a rollback is left out while its app is syncing, since it would be refused. So is a refresh, which has its own key.
// finding may be nil.
func Mends(finding *engine.Finding, snapshot *engine.Snapshot) (mends []engine.Offer) {
	if finding == nil {
		return nil
	}
	offers := finding.Offers
	if len(finding.Suspects) > 0 {
		offers = slices.Concat(offers, finding.Suspects[0].Undo)
	}
	for _, offer := range offers {
		var app *engine.App
		switch action := offer.Action.(type) {
		case engine.Refresh:
			continue
		case engine.Sync:
			app = snapshot.App(action.App)
		case engine.Rollback:
			app = snapshot.App(action.App)
		}
		known := slices.ContainsFunc(mends, func(other engine.Offer) bool { return reflect.DeepEqual(other.Action, offer.Action) })
		if !known && (app == nil || !Syncing(app)) {
			mends = append(mends, offer)
		}
	}
	return mends
}
