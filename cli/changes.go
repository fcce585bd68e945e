package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func changesCommand(s *session) *cobra.Command {
	var window time.Duration
	var query engine.ChangeQuery
	output := formats[*engine.Changes]{report.Changes, report.ChangesJSON, report.ChangesMarkdown}
	command := &cobra.Command{
		Use:   "changes [APP...]",
		Short: "List what has changed, and who changed it",
		Long: `List commits, syncs, Helm releases, rollouts, scaling and edits by hand, newest first. Without an APP the list covers
apps of every driver, and the objects of no app. It rests on what the cluster and Git keep, and ends with what cannot be known.`,
		Example: `  reconsole changes
  reconsole changes shop --since 2h --by ada
  reconsole changes --since 1d -o markdown > post-mortem.md`,
		ValidArgsFunction: s.completeTargets,
		RunE: func(command *cobra.Command, targets []string) error {
			// What has changed does not depend on a diff, so dry runs would be wasted.
			s.options.ReadOnly, s.options.LocalDiff, s.options.All = true, true, len(targets) == 0
			query.Since = time.Now().Add(-window)
			return s.withApps(command.Context(), targets, func(e *engine.Engine, snapshot *engine.Snapshot) error {
				failed := s.printGeneralProblems(snapshot)
				if len(targets) > 0 {
					for _, app := range snapshot.Apps {
						query.Apps = append(query.Apps, app.ID)
					}
				}
				switch {
				case failed && len(snapshot.Apps) == 0:
					return exitFailed
				case len(targets) > 0 && len(query.Apps) == 0:
					return refuse("`reconsole status` lists the known apps.", "this target gives no app")
				}
				changes, err := e.Changes(command.Context(), query)
				if err == nil {
					err = output.print(s, changes)
				}
				if err == nil && failed {
					return exitFailed
				}
				return err
			})
		},
	}
	durationFlag(command, &window, "since", 30*time.Minute, "how far back to look, such as 10m, 2h or 7d")
	command.Flags().StringVar(&query.By, "by", "", "only changes by an author or field manager whose name contains this")
	s.contextsFlag(command)
	output.offer(s, command)
	return command
}
