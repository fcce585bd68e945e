package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func statusCommand(s *session) *cobra.Command {
	return comparingCommand(s, &cobra.Command{
		Use:   "status [TARGET...]",
		Short: "Show whether apps are in sync, healthy and running",
		Long: `Show each app's sync status, health and loop. For one app, also list the objects that need attention.

The exit status is 0 when all are in sync, 1 when one differs, and 2 when a phase fails or the state is unknown.
For an app of Argo CD or Flux that cannot be compared, it follows that controller's verdict, and the NOTE says so.`,
		Example: `  reconsole status
  reconsole status apps/ -o json`,
		RunE: func(command *cobra.Command, targets []string) error {
			s.options.ReadOnly = true
			return s.withApps(command.Context(), targets, func(e *engine.Engine, _ *engine.Snapshot) error {
				snapshot := e.CheckBranches(command.Context())
				if s.asJSON() {
					return cmp.Or(report.StatusJSON(s.out, snapshot), s.conclude(snapshot))
				}
				report.Status(s.out, snapshot, findingsOfResumable(command.Context(), e, snapshot)...)
				return s.conclude(snapshot)
			})
		},
	})
}

// findingsOfResumable gives the findings of the held apps that match their source. Resuming would keep those.
func findingsOfResumable(ctx context.Context, e *engine.Engine, snapshot *engine.Snapshot) []engine.Finding {
	var resumable []engine.AppID
	for _, app := range snapshot.Apps {
		if app.SafeToResume() {
			resumable = append(resumable, app.ID)
		}
	}
	if len(resumable) == 0 {
		return nil
	}
	found, err := e.Why(ctx, resumable...)
	if err != nil {
		// What was not checked is not called safe.
		return []engine.Finding{{Apps: resumable}}
	}
	return found.Findings
}

// comparingCommand adds the flags of a command that compares targets with the cluster.
func comparingCommand(s *session, command *cobra.Command) *cobra.Command {
	command.ValidArgsFunction = s.completeTargets
	s.bareFlags(command)
	s.diffFlags(command)
	s.contextsFlag(command)
	command.Flags().BoolVar(&s.options.All, "all", false, "without a TARGET, also show Helm's releases, the workloads of no app, and on a spoke the apps that a hub deploys there")
	s.outputFlag(command, "text", "json")
	return command
}

// conclude prints the warnings and problems of a snapshot, and returns its exit status.
func (s *session) conclude(snapshot *engine.Snapshot) error {
	report.Warnings(s.messages, snapshot.Apps)
	s.printGeneralProblems(snapshot)
	for _, shared := range report.SharedProblems(snapshot) {
		s.printError(shared.Apps, shared.Problem)
	}
	status := snapshotStatus(snapshot)
	if status == nil && len(snapshot.Apps) == 0 {
		s.messages.Line("No apps were found. Give a TARGET, such as a folder of manifests, or try `reconsole demo`." + s.hintAtAll())
	}
	return status
}

// snapshotStatus is the exit status of status and diff. An app whose state is unknown is a failure, never a success.
// Workloads of no app have nothing to be in sync with, and nearly every cluster has some.
func snapshotStatus(snapshot *engine.Snapshot) error {
	failed := func(app *engine.App) bool {
		return len(report.AppProblems(app)) > 0 || app.Sync == engine.SyncUnknown && app.Managed()
	}
	switch {
	case len(report.GeneralProblems(snapshot)) > 0 || slices.ContainsFunc(snapshot.Apps, failed):
		return exitFailed
	case slices.ContainsFunc(snapshot.Apps, func(app *engine.App) bool { return app.Sync == engine.OutOfSync }):
		return exitDifferent
	}
	return nil
}
