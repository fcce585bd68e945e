package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Problem prints an error and its remedy. app may be empty.
func Problem(p *Printer, app string, problem *engine.Problem) {
	context := when(app != "", app+": ")
	if problem.Phase != "" && problem.Cause != fault.Other {
		context += fmt.Sprintf("%s failed (%s): ", problem.Phase, problem.Cause)
	}
	first, rest, _ := strings.Cut(text.Abridge(problem.Error()), "\n")
	p.line(red.of("error: "), plain.of(context, first))
	p.indented("  ", plain, rest)
	p.indented("  ", plain, problem.Remedy)
}

// ProblemsJSON prints the document of a command that failed before it had a result.
func ProblemsJSON(p *Printer, problems []*engine.Problem) error {
	return printJSON(p, appsJSON{Apps: []appJSON{}, Errors: mapped(problems, newProblem)})
}

// Warning prints one warning about an app.
func Warning(p *Printer, app, warning string) {
	p.line(yellow.of("warning: "), plain.of(app, ": ", text.Abridge(warning)))
}

// Warnings prints each warning once, with the names of all the apps that have it.
func Warnings(p *Printer, apps []*engine.App) {
	var warnings appsByMessage[string]
	for _, app := range apps {
		for _, warning := range withSkipped(app.Warnings, app.Skipped) {
			warnings.add(app, warning)
		}
	}
	for _, warning := range warnings.order {
		Warning(p, Abridge(warnings.apps[warning]), warning)
	}
}

// withSkipped adds a warning that names the files of a source that are not manifests.
func withSkipped(warnings, skipped []string) []string {
	if len(skipped) == 0 {
		return warnings
	}
	return append(slices.Clip(warnings), "skipped, as no manifests: "+Abridge(skipped))
}

// appsByMessage groups apps by a message that they share, in the order of first appearance.
type appsByMessage[T comparable] struct {
	order []T
	apps  map[T][]string
}

func (g *appsByMessage[T]) add(app *engine.App, message T) {
	if g.apps == nil {
		g.apps = map[T][]string{}
	}
	if g.apps[message] == nil {
		g.order = append(g.order, message)
	}
	g.apps[message] = append(g.apps[message], app.ID.Name)
}

// Abridge lists the first ten names and counts the rest.
func Abridge(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// AddProblem appends a problem, unless it is nil or its text is in the list already.
func AddProblem(problems []*engine.Problem, problem *engine.Problem) []*engine.Problem {
	if problem == nil || slices.ContainsFunc(problems, func(known *engine.Problem) bool { return known.Error() == problem.Error() }) {
		return problems
	}
	return append(problems, problem)
}

// GeneralProblems are those that belong to no app, such as a cluster that is down.
func GeneralProblems(snapshot *engine.Snapshot) []*engine.Problem {
	problems := slices.Clone(snapshot.Problems)
	for _, cluster := range snapshot.Clusters {
		problems = AddProblem(problems, cluster.Problem)
	}
	return problems
}

// AppProblems are those of an app's phases and then of its objects, without repeats.
func AppProblems(app *engine.App) []*engine.Problem {
	var problems []*engine.Problem
	for _, phase := range []engine.Phase{app.Phases.Read, app.Phases.Observe, app.Phases.Diff, app.Phases.Apply} {
		problems = AddProblem(problems, phase.Problem)
	}
	for _, resource := range app.Resources {
		problems = AddProblem(problems, resource.Problem)
	}
	return problems
}

// SharedProblem is one problem with the names of the apps that have it.
type SharedProblem struct {
	Apps    string
	Problem *engine.Problem
}

// SharedProblems gives each problem of the apps once. It leaves out those that repeat a general problem.
func SharedProblems(snapshot *engine.Snapshot) []SharedProblem {
	general := GeneralProblems(snapshot)
	var grouped appsByMessage[engine.Problem]
	for _, app := range snapshot.Apps {
		for _, problem := range AppProblems(app) {
			if !repeats(general, problem) {
				grouped.add(app, *problem)
			}
		}
	}
	return mapped(grouped.order, func(problem engine.Problem) SharedProblem {
		return SharedProblem{Abridge(grouped.apps[problem]), &problem}
	})
}

// Uncompared says which apps were not compared with the newest revision of their source, although no phase fails.
func Uncompared(snapshot *engine.Snapshot) []SharedProblem {
	var grouped appsByMessage[string]
	for _, app := range snapshot.Apps {
		switch {
		case len(AppProblems(app)) > 0:
		case app.NotCompared != nil && app.Baseline != engine.BaselineApplied:
			grouped.add(app, "not compared, so it is unknown what differs")
		case app.SourceStale:
			grouped.add(app, "the source is down, so only its last good revision was compared")
		}
	}
	return mapped(grouped.order, func(message string) SharedProblem {
		return SharedProblem{Abridge(grouped.apps[message]), fault.New("", fault.Other, "", "%s", message)}
	})
}

// repeats keeps a cluster that is down from being reported again for each of its apps.
func repeats(general []*engine.Problem, problem *engine.Problem) bool {
	return slices.ContainsFunc(general, func(known *engine.Problem) bool { return known.Message == problem.Message })
}
