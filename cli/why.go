package cli

import (
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func whyCommand(s *session) *cobra.Command {
	output := formats[*engine.Findings]{text: report.Findings, json: report.FindingsJSON, markdown: report.FindingsMarkdown}
	command := &cobra.Command{
		Use:   "why [APP...]",
		Short: "Say what is broken, root cause first",
		Long: `Follow traffic and references from each app to its Pods, and name each root cause with its evidence.
Without an APP it looks at all apps, Helm releases and workloads of no app.

The exit status is 0 when nothing is broken, 1 when something is, and 2 when nothing was found but not all could be checked.`,
		Example:           "  reconsole why\n  reconsole why shop -o markdown > incident.md",
		ValidArgsFunction: s.completeTargets,
		RunE: func(command *cobra.Command, targets []string) error {
			s.options.ReadOnly, s.options.All = true, true
			return s.withApps(command.Context(), targets, func(e *engine.Engine, snapshot *engine.Snapshot) error {
				found, err := e.Why(command.Context())
				if err != nil {
					return err
				}
				if len(snapshot.Apps) == 0 && len(found.Unchecked) == 0 {
					s.messages.Line("No apps or workloads were found. Is this the right context?")
				}
				if err := output.print(s, found); err != nil {
					return err
				}
				switch {
				case len(found.Findings) > 0:
					return exitDifferent
				case len(found.Unchecked) > 0:
					return exitFailed
				}
				return nil
			})
		},
	}
	s.bareFlags(command)
	s.contextsFlag(command)
	output.offer(s, command)
	return command
}
