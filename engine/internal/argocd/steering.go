package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gobwas/glob"
	"github.com/robfig/cron/v3"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// Settings implements foreign.Steerable.
func (Driver) Settings() []departure.Setting {
	return []departure.Setting{{
		What: api.DeparturePause, Path: fields.Named("metadata", "annotations", prefix+"skip-reconcile"), State: "Argo CD skips the app", Resumes: true,
		IsOff: func(content map[string]any) bool { return decodeContent(content).skipped() },
	}, {
		What: api.DepartureManualSync, Path: fields.Named("spec", "syncPolicy", "automated", "enabled"), State: "auto-sync is off",
		IsOff:  func(content map[string]any) bool { return !decodeContent(content).automatic() },
		Remedy: "Switch spec.syncPolicy.automated on in the Application.",
	}, {
		What: api.DepartureSelfHealOff, Path: fields.Named("spec", "syncPolicy", "automated", "selfHeal"), State: "self-heal is off", Resumes: true,
		IsOff: func(content map[string]any) bool { a := decodeContent(content); return a.automatic() && !a.selfHeals() },
	}}
}

// Helpers are the repository servers.
func (Driver) Helpers(app *foreign.App) (pods foreign.Selection) {
	pods.Namespace, pods.Labels = app.Pods.Namespace, "app.kubernetes.io/name=argocd-repo-server"
	return pods
}

// Stops finds the sync window of the app's project that forbids automatic syncs now.
func (Driver) Stops(resource *cluster.Object, lookup foreign.Lookup, now time.Time) ([]departure.Stop, error) {
	var app struct{ Spec struct{ Project string } }
	var project struct {
		Spec struct{ SyncWindows []window }
	}
	a := decode(resource.JSON)
	if err := resource.Decode(&app); err != nil {
		return nil, err
	}
	object, err := lookup(cluster.Key{Group: group, Kind: "AppProject", Namespace: a.home(resource.Key), Name: cmp.Or(app.Spec.Project, "default")})
	if object != nil {
		err = object.Decode(&project)
	}
	windows := slices.DeleteFunc(project.Spec.SyncWindows, func(w window) bool { return !w.covers(resource.Key.Name, a) })
	stop := closedBy(windows, now)
	if stop == nil {
		return nil, err
	}
	stop.Object, stop.Detail = object.Key, api.KindAndName(object.Key)+" "+stop.Detail
	manager, written := foreign.LastWrite(object, "spec", "syncWindows")
	// A window that was added while its schedule had it open began with that edit.
	if stop.By = manager; !stop.Since.IsZero() && written.After(stop.Since) {
		stop.Since = written
	}
	return []departure.Stop{*stop}, nil
}

type window struct {
	Kind, Schedule, Duration, TimeZone, Description string
	Applications, Clusters, Namespaces              []string
	AndOperator                                     bool
}

// covers reports whether any of the window's lists matches an app, or with andOperator all that it has.
func (w window) covers(name string, a *application) bool {
	to := a.Spec.Destination
	var matches []bool
	for _, list := range []struct{ patterns, values []string }{
		{w.Applications, []string{name}},
		{w.Clusters, slices.DeleteFunc([]string{to.Name, to.Server}, func(s string) bool { return s == "" })},
		{w.Namespaces, []string{to.Namespace}},
	} {
		if len(list.patterns) > 0 {
			matches = append(matches, slices.ContainsFunc(list.patterns, func(pattern string) bool {
				compiled, err := glob.Compile(pattern)
				return err == nil && slices.ContainsFunc(list.values, compiled.Match)
			}))
		}
	}
	return slices.Contains(matches, true) && (!w.AndOperator || !slices.Contains(matches, false))
}

// span is the time in which the window is open now, or else will be next. It is zero if the window never opens.
func (w window) span(now time.Time) (opens, closes time.Time, err error) {
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(w.Schedule)
	if err != nil {
		return opens, closes, err
	}
	duration, err := time.ParseDuration(w.Duration)
	zone, unknown := time.LoadLocation(w.TimeZone)
	if unknown != nil {
		zone = time.UTC
	}
	if opens = schedule.Next(now.In(zone).Add(-duration)); !opens.IsZero() {
		closes = opens.Add(duration)
	}
	// Runs that overlap make one span. One that has no end in sight lasts until someone removes it.
	for runs := 0; !closes.IsZero(); runs++ {
		next := schedule.Next(closes.Add(-duration))
		if next.IsZero() || next.After(closes) {
			break
		}
		if closes = next.Add(duration); runs == mostRuns {
			closes = time.Time{}
		}
	}
	return opens, closes, err
}

// mostRuns bounds the search for the end of a window whose runs overlap: a day of runs that begin each minute.
const mostRuns = 24 * 60

// closedBy follows Argo CD: an open deny window forbids a sync, and so do allow windows of which none is open.
func closedBy(windows []window, now time.Time) (stop *departure.Stop) {
	isAllowed := false
	for _, w := range windows {
		opens, closes, err := w.span(now)
		isOpen := !opens.IsZero() && opens.Before(now)
		switch {
		case err != nil:
			return &departure.Stop{Detail: fmt.Sprintf("has a sync window that cannot be read (%q for %q)", w.Schedule, w.Duration), Remedy: "Correct the window."}
		case w.Kind == "deny" && isOpen:
			return &departure.Stop{Detail: "has a deny window open", Reason: w.Description, Since: opens, Until: closes, Remedy: "Wait, or change the project's syncWindows."}
		case w.Kind != "allow":
		case isOpen:
			isAllowed = true
		case stop == nil || opens.Before(stop.Until):
			stop = &departure.Stop{Detail: "has no allow window open", Reason: w.Description, Until: opens}
		}
	}
	if isAllowed {
		return nil
	}
	return stop
}
