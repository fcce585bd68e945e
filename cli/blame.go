package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func blameCommand(s *session) *cobra.Command {
	output := formats[report.Blamed]{text: report.Blame, json: report.BlameJSON, markdown: report.BlameMarkdown}
	var noHistory bool
	command := &cobra.Command{
		Use:   "blame [APP] KIND/NAME [PATH]",
		Short: "Show the file, line and commit that give a field its value",
		Long: `Show the line that decides a field's value, the lines that it overrides, and who last changed them.
Where the live value is not the source's, show who has set it. For one field, also show its earlier values.

PATH is a field, a section, or the end of a path, such as image or limits.memory. Without it, all fields are shown.
Without an APP, the object's own app is looked up.`,
		Example: `  reconsole blame shop deploy/web spec.replicas
  reconsole blame deploy/web image -n shop
  reconsole blame shop deploy/web -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 3 {
				return fmt.Errorf("unexpected argument %q", args[3])
			} else if len(args) == 0 || len(args) == 1 && !looksLikeObject(args[0]) {
				return errors.New("KIND/NAME is missing")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			s.options.ReadOnly, s.options.ReadParents = true, true
			return s.withBlamed(ctx, args, func(e *engine.Engine, app engine.AppID, object engine.ObjectID, path string) (err error) {
				var found report.Blamed
				if found.Blame, err = e.Blame(ctx, app, object, path); err != nil {
					return err
				}
				if found.Detailed = path != ""; found.Detailed && len(found.Fields) == 1 && app.Name != "" && !noHistory {
					// Without a source there is no past, and the gaps say why.
					found.Earlier, _ = e.EarlierValues(ctx, app, object, found.Fields[0].Path)
				}
				return errors.Join(ctx.Err(), output.print(s, found))
			})
		},
	}
	command.Flags().BoolVar(&noHistory, "no-history", false, "leave out the field's earlier values, which take a render of each revision")
	s.appFlags(command)
	output.offer(s, command)
	return command
}

// withBlamed reads [APP] KIND/NAME [PATH]. The first argument is the object if it names no app, file or folder.
func (s *session) withBlamed(ctx context.Context, args []string, use func(e *engine.Engine, app engine.AppID, object engine.ObjectID, path string) error) error {
	args = append(args, "", "")
	return s.withTarget(ctx, args[0], func(e *engine.Engine, snapshot *engine.Snapshot) error {
		if object, is := objectInstead(ctx, e, snapshot, args[0]); is && args[2] == "" {
			target, err := e.LoadAppOf(ctx, object)
			if err != nil {
				return err
			} else if target == "" {
				return use(e, engine.AppID{}, object, args[1])
			}
			return s.withSettledApp(ctx, e, func(e *engine.Engine, app *engine.App) error { return use(e, app.ID, object, args[1]) })
		}
		return s.withOnlyApp(e, snapshot, func(e *engine.Engine, app *engine.App) error {
			if args[1] == "" {
				return refuse("See `reconsole blame --help`.", "KIND/NAME is missing")
			}
			object, err := findInTree(ctx, e, app, args[1])
			if err != nil {
				return err
			}
			return use(e, app.ID, object, args[2])
		})
	})
}
