package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

func cancelCommand(s *session) *cobra.Command {
	return actionCommand(s, &cobra.Command{
		Use:     "cancel APP",
		Short:   "Stop a running sync",
		Long:    "Stop an app's running sync. What it has written by then stays.",
		Example: "  reconsole cancel shop",
		Args:    arguments("APP"),
	}, func(_ context.Context, _ *engine.Engine, app *engine.App, _ []string) (engine.Action, error) {
		return engine.Cancel{App: app.ID}, nil
	})
}

func removeCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "remove APP",
		Short:   "Forget an app, and delete or keep its objects",
		Long:    "Delete an app's record, with its history, pause and added rules. Without --objects, ask whether its objects go or stay.",
		Example: "  reconsole remove shop --objects keep\n  reconsole remove preview-42 --objects delete --yes",
		Args:    arguments("APP"),
	}
	var fate string
	choiceFlag(command, command.Flags(), &fate, "objects", "", "what becomes of the app's objects", "keep", "delete")
	return actionCommand(s, command, func(ctx context.Context, _ *engine.Engine, app *engine.App, _ []string) (action engine.Action, err error) {
		if fate == "" && s.interactive {
			fate, err = s.ask(ctx, s.messages, "Keep or delete the objects of "+app.ID.Name+" on "+app.ID.Context+"? [keep/delete] ")
		}
		if err == nil && fate != "keep" && fate != "delete" {
			err = refuse("Say so with --objects keep or --objects delete.", "nothing was removed: do the objects of %s go or stay?", app.ID.Name)
		}
		return engine.Remove{App: app.ID, Cascade: fate == "delete"}, err
	})
}
