package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

func pauseCommand(s *session) *cobra.Command {
	return pausingCommand(s, false, &cobra.Command{
		Use:   "pause APP --reason REASON",
		Short: "Stop every automatic write to an app",
		Long: `Stop every automatic write to an app, or to one of its objects. Teammates see who paused it and why.
When --for runs out, the app resumes if that would write nothing; otherwise it shows as overdue.`,
		Example: `  reconsole pause shop --reason "hotfix for the checkout outage" --for 1h
  reconsole pause shop --object statefulset/db --reason "growing the volume"`,
	})
}

func resumeCommand(s *session) *cobra.Command {
	return resumingCommand(s, false, &cobra.Command{
		Use:     "resume APP",
		Short:   "End a pause",
		Long:    "End a pause, after listing what will be written. Reverting a hand change needs a yes.",
		Example: "  reconsole resume shop\n  reconsole resume shop --dry-run",
	})
}

func selfHealCommand(s *session) *cobra.Command {
	return parentCommand(&cobra.Command{Use: "self-heal", Short: "Leave hand changes alone, or revert them again"},
		pausingCommand(s, true, &cobra.Command{
			Use:     "off APP --reason REASON",
			Short:   "Leave hand changes alone, and let new revisions through",
			Long:    "Leave hand changes alone. New revisions still land, and overwrite one only if they change that very field.",
			Example: `  reconsole self-heal off shop --reason "more memory until the fix lands" --for 4h`,
		}),
		resumingCommand(s, true, &cobra.Command{
			Use:     "on APP",
			Short:   "Revert hand changes again",
			Long:    "Switch self-heal on again, after listing what will be written. Reverting a hand change needs a yes.",
			Example: "  reconsole self-heal on shop --yes",
		}))
}

func pausingCommand(s *session, selfHealOnly bool, command *cobra.Command) *cobra.Command {
	pause := engine.Pause{SelfHealOnly: selfHealOnly}
	object := objectFlag(command)
	command.Flags().StringVar(&pause.Reason, "reason", "", "why, for teammates to read")
	durationFlag(command, &pause.For, "for", 0, "how long; without it, until someone ends it")
	command.Args = cobra.MatchAll(arguments("APP"), func(*cobra.Command, []string) error {
		if strings.TrimSpace(pause.Reason) == "" {
			return errors.New("--reason is missing")
		}
		return nil
	})
	return actionCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, _ []string) (action engine.Action, err error) {
		pause.App = app.ID
		pause.Object, err = object(ctx, e, app)
		return pause, err
	})
}

func resumingCommand(s *session, selfHealOnly bool, command *cobra.Command) *cobra.Command {
	object := objectFlag(command)
	command.Args = arguments("APP")
	command.PreRun = func(*cobra.Command, []string) { s.options.ReadParents = true }
	return actionCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, _ []string) (engine.Action, error) {
		id, err := object(ctx, e, app)
		return engine.Resume{App: app.ID, Object: id, SelfHealOnly: selfHealOnly}, err
	})
}

// objectFlag adds --object, and returns a function that looks the object up. Without the flag, that function gives nil.
func objectFlag(command *cobra.Command) func(context.Context, *engine.Engine, *engine.App) (*engine.ObjectID, error) {
	reference := command.Flags().String("object", "", "only this `KIND/NAME` of the app")
	return func(ctx context.Context, e *engine.Engine, app *engine.App) (*engine.ObjectID, error) {
		if !command.Flags().Changed("object") {
			return nil, nil
		}
		return needObject(ctx, e, app, *reference)
	}
}
