package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func keepCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "keep TARGET",
		Short: "Write changes made by hand back to the source",
		Long: `Write changes made by hand back to the source, as the smallest edit that renders them.
A folder is edited in place. For Git the edit is a commit on a new branch, which only --push sends anywhere.
An edit that changes other fields too, such as a checksum, is made only with --accept-side-effects.
With --remove, the fields of --field are taken out of the source, as replicas should be under an autoscaler.
The exit status is 2 if a change cannot be kept, even when the others were. With --dry-run it is the same.`,
		Example: `  reconsole keep ./overlays/prod --dry-run
  reconsole keep shop --push --branch more-memory
  reconsole keep apps/ --app shop --object deploy/web --field .spec.replicas
  reconsole keep shop --object deploy/web --field .spec.replicas --remove`,
		Args: arguments("TARGET"),
	}
	var keep engine.Keep
	set, object := command.Flags(), objectFlag(command)
	name := set.String("app", "", "the `name` of the app to keep, where TARGET gives several")
	set.StringArrayVar(&keep.Paths, "field", nil, "only this `path`, as diff spells it; repeatable")
	set.StringVar(&keep.Branch, "branch", "", "the new branch's `name`")
	set.StringVarP(&keep.Message, "message", "m", "", "the commit's message")
	set.BoolVar(&keep.Push, "push", false, "push the branch to the source's repository")
	set.BoolVar(&keep.Remove, "remove", false, "remove the fields of --object and --field from the source")
	accept := set.Bool("accept-side-effects", false, "also make an edit that changes other fields, after listing them")
	s.actionFlags(command)
	s.bareFlags(command)
	s.contextsFlag(command)
	command.ValidArgsFunction = s.completeApp
	command.RunE = func(command *cobra.Command, targets []string) error {
		ctx := command.Context()
		s.options.ReadParents = true
		if *accept {
			keep.SideEffects = engine.AcceptSideEffects
		}
		return s.withApps(ctx, targets, func(e *engine.Engine, snapshot *engine.Snapshot) error {
			app, err := s.appToKeep(snapshot, *name)
			if err != nil {
				return err
			}
			keep.App = app.ID
			for i, path := range keep.Paths {
				keep.Paths[i] = fieldPath(path)
			}
			if keep.Object, err = object(ctx, e, app); err != nil {
				return err
			}
			return s.perform(ctx, e, keep)
		})
	}
	return command
}

// appToKeep is the app that is named, or the only one, or the only one with a live change.
func (s *session) appToKeep(snapshot *engine.Snapshot, name string) (*engine.App, error) {
	named := slices.DeleteFunc(slices.Clone(snapshot.Apps), func(app *engine.App) bool {
		return name != "" && name != app.ID.Name && name != app.ID.String()
	})
	changed := slices.DeleteFunc(slices.Clone(named), func(app *engine.App) bool {
		return !slices.ContainsFunc(app.Resources, func(r *engine.Resource) bool {
			return slices.ContainsFunc(r.Fields, func(f engine.Field) bool { return f.Fate == engine.FateRevert || f.Fate == engine.FateStay })
		})
	})
	switch {
	case len(changed) == 1:
		return changed[0], nil
	case len(named) == 1:
		return named[0], nil
	case s.printGeneralProblems(snapshot):
		return nil, exitFailed
	case len(named) == 0 && name != "":
		return nil, refuse("`reconsole status` lists the apps.", "this target gives no app named %s", name)
	case len(named) == 0:
		return nil, refuse("`reconsole status` lists the apps.", "this target gives no app")
	case len(changed) > 0:
		named = changed
	}
	var names []string
	for _, app := range named {
		names = append(names, app.ID.String())
	}
	return nil, refuse("Choose one with --app: "+report.Abridge(names), "this target gives several apps")
}
