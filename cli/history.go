package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func historyCommand(s *session) *cobra.Command {
	var compare bool
	command := &cobra.Command{
		Use:     "history APP [--diff FROM TO]",
		Short:   "List the revisions that were synced",
		Long:    "List the revisions that were synced, newest first, with their result.\nAuthor and message are those of the commits of this app's files that each sync has brought.\nWith --diff, show how any two revisions of the tracked history render differently. A Secret's values are masked.\nFor an app that Helm installs, FROM and TO are release numbers, and the values are compared too.",
		Example: "  reconsole history shop\n  reconsole history shop --diff 3f2a91c 8be04d7\n  reconsole history podinfo --diff 2 3",
		Args: func(command *cobra.Command, args []string) error {
			if compare {
				return arguments("APP", "FROM", "TO")(command, args)
			}
			return arguments("APP")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			return s.withApp(command.Context(), args[0], func(e *engine.Engine, app *engine.App) error {
				if compare {
					return s.compareRevisions(command.Context(), e, app.ID, args[1], args[2])
				}
				entries, err := e.History(command.Context(), app.ID)
				switch {
				case err != nil:
					return err
				case s.asJSON():
					return report.HistoryJSON(s.out, entries)
				case len(entries) == 0:
					s.messages.Line("No sync of ", app.ID.Name, " is on record.")
				default:
					report.History(s.out, entries)
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&compare, "diff", false, "compare the revisions FROM and TO")
	s.appFlags(command)
	s.outputFlag(command, "text", "json")
	return command
}

func (s *session) compareRevisions(ctx context.Context, e *engine.Engine, app engine.AppID, from, to string) error {
	differences, err := e.Compare(ctx, app, from, to)
	switch {
	case err != nil:
		return err
	case s.asJSON():
		return report.ComparisonJSON(s.out, differences)
	case len(differences) == 0:
		s.messages.Line("Both revisions render the same objects.")
	}
	report.Comparison(s.out, differences)
	return nil
}

func rollbackCommand(s *session) *cobra.Command {
	return actionCommand(s, &cobra.Command{
		Use:     "rollback APP REVISION",
		Short:   "Go back to an earlier revision",
		Long:    "Sync a revision from the app's history. The rollback holds: auto-sync waits for a revision newer than the bad one.\n`reconsole revert` makes it last.\nFor a Helm release, REVISION is a release number, and Helm's own rollback does the work.",
		Example: "  reconsole rollback shop 3f2a91c\n  reconsole rollback podinfo 2 --dry-run",
		Args:    arguments("APP", "REVISION"),
	}, func(_ context.Context, _ *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		return engine.Rollback{App: app.ID, Revision: args[0]}, nil
	})
}
