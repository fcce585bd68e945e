package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

func (s *session) statusCommand() *cobra.Command {
	return s.reportCommand(&cobra.Command{
		Use:   "status [TARGET...]",
		Short: "Show whether apps are in sync, healthy and running",
		Long: `Show each app's sync status, health and loop. For one app, also list the objects that need attention.

The exit status is 0 when all are in sync, 1 when one differs, and 2 when a phase fails.`,
		Example: `  reconsole status
  reconsole status apps/ -o json`,
		RunE: func(command *cobra.Command, targets []string) error {
			return s.withApps(command.Context(), targets, func(_ *engine.Engine, snapshot *engine.Snapshot) error {
				if s.asJSON() {
					return cmp.Or(s.out.json(newReport(snapshot, false)), s.verdict(snapshot))
				}
				printStatus(s.out, snapshot)
				return s.verdict(snapshot)
			})
		},
	})
}

func (s *session) reportCommand(command *cobra.Command) *cobra.Command {
	command.ValidArgsFunction = s.completeTargets
	s.bareFlags(command)
	s.diffFlags(command)
	s.contextsFlag(command)
	s.outputFlag(command, "text", "json")
	return command
}

// verdict prints the warnings and problems of a snapshot, and returns its exit status.
func (s *session) verdict(snapshot *engine.Snapshot) error {
	s.warnings(snapshot.Apps)
	general := generalProblems(snapshot)
	failed, differs := s.reportGeneral(snapshot), false
	var failures shared[engine.Problem]
	for _, app := range snapshot.Apps {
		problems := appProblems(app)
		for _, problem := range problems {
			if !explainedBy(general, problem) {
				failures.add(app, *problem)
			}
		}
		failed = failed || len(problems) > 0 || app.Sync == engine.SyncUnknown
		differs = differs || app.Sync == engine.OutOfSync
	}
	failures.each(func(apps string, problem engine.Problem) { s.report(apps, &problem) })
	switch {
	case failed:
		return exitFailed
	case differs:
		return exitDifferent
	case len(snapshot.Apps) == 0:
		s.messages.line("No apps were found. Give a TARGET, such as a folder of manifests, or try `reconsole demo`.")
	}
	return nil
}

// explainedBy spares each app the news that its cluster is down.
func explainedBy(general []*engine.Problem, problem *engine.Problem) bool {
	return slices.ContainsFunc(general, func(known *engine.Problem) bool { return known.Message == problem.Message })
}

func appProblems(app *engine.App) []*engine.Problem {
	var problems []*engine.Problem
	for _, phase := range []engine.Phase{app.Phases.Read, app.Phases.Observe, app.Phases.Diff, app.Phases.Apply} {
		problems = addProblem(problems, phase.Problem)
	}
	for _, resource := range app.Resources {
		problems = addProblem(problems, resource.Problem)
	}
	return problems
}

func (s *session) warnings(apps []*engine.App) {
	var warnings shared[string]
	for _, app := range apps {
		for _, warning := range append(slices.Clip(app.Warnings), skippedWarning(app.Skipped)...) {
			warnings.add(app, warning)
		}
	}
	warnings.each(s.warn)
}

// shared collects messages, so that each is printed once however many apps have it.
type shared[T comparable] struct {
	order []T
	apps  map[T][]string
}

func (s *shared[T]) add(app *engine.App, message T) {
	if s.apps == nil {
		s.apps = map[T][]string{}
	}
	if s.apps[message] == nil {
		s.order = append(s.order, message)
	}
	s.apps[message] = append(s.apps[message], app.ID.Name)
}

func (s *shared[T]) each(print func(apps string, message T)) {
	for _, message := range s.order {
		print(abridge(s.apps[message]), message)
	}
}

func skippedWarning(files []string) []string {
	if len(files) == 0 {
		return nil
	}
	return []string{"skipped, as no manifests: " + abridge(files)}
}

// state colours a sync status, a health or a loop state.
func state[T ~string](word T) styled {
	switch string(word) {
	case string(engine.Synced), string(engine.Healthy), string(engine.Running):
		return styled{green, string(word)}
	case string(engine.Degraded), string(engine.Broken), string(engine.Stuck), string(engine.SyncUnknown):
		return styled{red, string(word)}
	case string(engine.Stopped):
		return styled{faint, string(word)}
	}
	return styled{yellow, string(word)}
}

func printStatus(p *printer, snapshot *engine.Snapshot) {
	if len(snapshot.Apps) == 0 {
		return
	}
	several := len(snapshot.Clusters) > 1
	p.table(when(several, "CONTEXT ")+"NAMESPACE NAME DRIVER SYNC HEALTH LOOP REVISION NOTE", mapped(snapshot.Apps, func(app *engine.App) []any {
		row := []any{app.ID.Namespace, app.ID.Name, string(app.Driver), state(app.Sync), state(app.Health), state(app.Loop),
			cmp.Or(text.Revision(app.Revision), "-"), appNote(app)}
		if several {
			return append([]any{app.ID.Context}, row...)
		}
		return row
	}))
	if len(snapshot.Apps) > 1 {
		return
	}
	var rows [][]any
	for _, r := range snapshot.Apps[0].Resources {
		if r.Sync != engine.Synced || r.Health != engine.Healthy || r.Pause != nil {
			rows = append(rows, []any{r.ID.String(), state(r.Sync), state(r.Health), sentence("; ", r.HealthReason, r.Note, holdNote("paused", r.Pause))})
		}
	}
	if len(rows) > 0 {
		p.line()
		p.table("OBJECT SYNC HEALTH NOTE", rows)
	}
}

func appNote(app *engine.App) string {
	var failure string
	if problems := appProblems(app); len(problems) > 0 {
		failure = string(problems[0].Phase) + " fails: " + string(problems[0].Cause)
	}
	behind := app.LastAttemptedRevision != "" && app.LastAttemptedRevision != app.LastAppliedRevision
	return sentence("; ", failure, holdNote("paused", app.Pause), holdNote("self-heal off", app.SelfHealOff),
		when(app.SafeToResume(), "resuming is safe"), app.Waiting,
		when(app.Orphaned, "its definition is gone"), when(app.SourceStale, "the source is down"),
		when(behind, "attempted "+text.Revision(app.LastAttemptedRevision)+", applied "+cmp.Or(text.Revision(app.LastAppliedRevision), "none")),
		when(app.Holder != "", "driven by "+app.Holder))
}

func holdNote(what string, hold *engine.Hold) string {
	if hold == nil {
		return ""
	}
	note := what + " by " + hold.By
	switch {
	case hold.Overdue:
		note += ", overdue"
	case !hold.Until.IsZero():
		note += " for another " + text.Age(time.Until(hold.Until))
	}
	return sentence(": ", note, hold.Reason)
}
