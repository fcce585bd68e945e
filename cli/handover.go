package cli

import (
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func handoverCommand(s *session) *cobra.Command {
	output := formats[*engine.Handover]{text: report.Handover, json: report.HandoverJSON, markdown: report.HandoverMarkdown}
	command := &cobra.Command{
		Use:   "handover",
		Short: "List all that differs from plain GitOps now",
		Long: `List pauses, self-heal and auto-sync that are off, rollbacks, hand edits, and branches that await their merge.
Each has who, why and age. It covers the apps of every driver, Helm's releases and the workloads of no app too.

The exit status is 0 whatever it lists, and 2 if the apps cannot be found.`,
		Example: "  reconsole handover\n  reconsole handover -o markdown > handover.md",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			s.options.ReadOnly, s.options.All = true, true
			return s.withApps(command.Context(), nil, func(e *engine.Engine, snapshot *engine.Snapshot) error {
				failed := s.printGeneralProblems(snapshot)
				if failed && len(snapshot.Apps) == 0 {
					return exitFailed
				}
				handover, err := e.Handover(command.Context())
				if err == nil {
					err = output.print(s, handover)
				}
				if err == nil && failed {
					return exitFailed
				}
				return err
			})
		},
	}
	s.diffFlags(command)
	s.contextsFlag(command)
	output.offer(s, command)
	return command
}
