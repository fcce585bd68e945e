package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

var ways = []struct {
	way   engine.Way
	usage string
}{
	{engine.Take, "apply the source's value and take the field from its manager"},
	{engine.Share, "apply the live value, so that both managers own the field"},
	{engine.GiveUp, "end our claim on the field, and ignore it"},
	{engine.Drop, "remove a field that was added by hand"},
}

func settleCommand(s *session) *cobra.Command {
	const clearManager = "clear-manager"
	command := &cobra.Command{
		Use:   "settle APP KIND/NAME [PATH]",
		Short: "Settle one conflicting or hand-added field",
		Long:  "Settle one field, whose PATH is spelt as diff prints it. --clear-manager takes no PATH.",
		Example: `  reconsole settle shop deploy/web .spec.replicas --give-up
  reconsole settle shop deploy/web '.spec.template.spec.containers[name="web"].env[name="TRACE"]' --drop
  reconsole settle shop deploy/web --clear-manager helm`,
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed(clearManager) {
				return arguments("APP", "KIND/NAME")(command, args)
			}
			return arguments("APP", "KIND/NAME", "PATH")(command, args)
		},
	}
	manager := command.Flags().String(clearManager, "", "remove a retired `manager`'s claims on the object; no value changes")
	names, chosen := []string{clearManager}, map[engine.Way]*bool{}
	for _, w := range ways {
		names, chosen[w.way] = append(names, string(w.way)), command.Flags().Bool(string(w.way), false, w.usage)
	}
	command.MarkFlagsOneRequired(names...)
	command.MarkFlagsMutuallyExclusive(names...)
	return actionCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		id, err := needObject(ctx, e, app, args[0])
		if err != nil {
			return nil, err
		}
		if command.Flags().Changed(clearManager) {
			return engine.ClearManager{App: app.ID, Object: *id, Manager: *manager}, nil
		}
		for way, given := range chosen {
			if *given {
				return engine.Settle{App: app.ID, Object: *id, Path: fieldPath(args[1]), Way: way}, nil
			}
		}
		return nil, refuse("Give --take, --share, --give-up or --drop.", "no way to settle the field was chosen")
	})
}

// fieldPath lets a person leave out the first dot.
func fieldPath(written string) string { return "." + strings.TrimPrefix(written, ".") }
