package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

func revertCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "revert APP REVISION",
		Short: "Take an app's files back to an earlier revision, on a branch",
		Long: `Take the app's own files, or one field, back to what they were at REVISION. The rest of the repository stays as it is.
For Git that is a commit on a new branch, which only --push sends anywhere. A folder is changed in place.
The result is rendered, and compared with what REVISION renders. It needs a yes if it changes other apps too.
REVISION is a commit or a tag, or a release number of a HelmRelease. To undo a commit itself, add --before.`,
		Example: `  reconsole revert shop 3f2a91c --dry-run
  reconsole revert shop 8be04d7 --before --push
  reconsole revert shop 3f2a91c --object deploy/web --field .spec.replicas`,
		Args: arguments("APP", "REVISION"),
	}
	var revert engine.Revert
	set, object := command.Flags(), objectFlag(command)
	set.BoolVar(&revert.Before, "before", false, "go back to what the branch had until REVISION landed")
	set.BoolVar(&revert.Definition, "definition", false, "take back the files that declare the app, in its parent's source")
	set.StringArrayVar(&revert.Paths, "field", nil, "only this `path` of --object, as diff spells it; repeatable")
	set.StringVar(&revert.Branch, "branch", "", "the new branch's `name`")
	set.StringVarP(&revert.Message, "message", "m", "", "the commit's message")
	set.BoolVar(&revert.Push, "push", false, "push the branch to the source's repository")
	return actionCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (_ engine.Action, err error) {
		revert.App, revert.Revision = app.ID, args[0]
		for i, path := range revert.Paths {
			revert.Paths[i] = fieldPath(path)
		}
		revert.Object, err = object(ctx, e, app)
		return revert, err
	})
}
