package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func ownersCommand(s *session) *cobra.Command {
	var manager string
	command := &cobra.Command{
		Use:   "owners KIND/NAME",
		Short: "Show who owns each field of any object",
		Long:  "Show each field of a live object with the managers that own it. The object need not belong to an app.\nKIND/NAMESPACE/NAME names it too, here and in every command.",
		Example: `  reconsole owners deploy/web -n shop
  reconsole owners statefulset/db --manager kubectl-edit -o json`,
		Args:              arguments("KIND/NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			reference := args[0]
			if parts := strings.Split(reference, "/"); len(parts) == 3 && parts[1] != "" { // as the other commands print it
				reference, s.options.Overrides.Context.Namespace = parts[0]+"/"+parts[2], parts[1]
			}
			// It is not started, since that would load every app.
			e := engine.New(s.engineOptions(engine.Once, nil))
			defer e.Close()
			id, err := e.Find(ctx, reference)
			if err != nil {
				return err
			}
			var ownership *engine.Ownership
			err = s.knowingSecrets(ctx, e, id, func(e *engine.Engine) (err error) {
				ownership, err = e.Owners(ctx, "", id)
				return err
			})
			if err != nil {
				return err
			}
			if s.asJSON() {
				return report.OwnersJSON(s.out, ownership, manager)
			}
			report.Owners(s.out, ownership, manager)
			return nil
		},
	}
	command.Flags().StringVar(&manager, "manager", "", "show only this manager's fields")
	s.outputFlag(command, "text", "json")
	return command
}
