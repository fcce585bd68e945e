package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/editor"
)

func patchCommand(s *session) *cobra.Command {
	patches := []*cobra.Command{scaleCommand(s), restartCommand(s), imageCommand(s), resourcesCommand(s), editCommand(s), deletePodCommand(s)}
	for _, command := range patches {
		appOptional(s, command)
	}
	return parentCommand(&cobra.Command{
		Use: "patch", Short: "Change a live object in an emergency",
		Long: `Change a live object by an ordinary update, under a field manager that names you.
If self-heal would revert it, that needs --self-heal-off or a yes.
Without APP, the object's own app is found, or the workloads of no app in its namespace.`,
	}, patches...)
}

// editBuilder completes a patch whose app and object are set. args follow KIND/NAME.
type editBuilder func(ctx context.Context, e *engine.Engine, patch *engine.Patch, args []string) error

func editingCommand(s *session, command *cobra.Command, build editBuilder) *cobra.Command {
	var patch engine.Patch
	command.Flags().BoolVar(&patch.StopSelfHeal, "self-heal-off", false, "switch self-heal off first, if it would revert this; an app of Argo CD or Flux is paused")
	command.Flags().StringVar(&patch.Reason, "reason", "", "why self-heal is off, for teammates to read")
	durationFlag(command, &patch.For, "for", 0, "how long self-heal stays off; without it, until someone ends it")
	return actionCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		object, err := needObject(ctx, e, app, args[0])
		if err != nil {
			return nil, err
		}
		patch.App, patch.Object = app.ID, *object
		if err := build(ctx, e, &patch, args[1:]); err != nil {
			return nil, err
		}
		if s.interactive || s.yes || s.dryRun || patch.StopSelfHeal {
			return patch, nil
		}
		preview, err := e.Preview(ctx, patch)
		switch {
		case err != nil || len(preview.Confirmations) == 0 || len(preview.Offers) == 0:
		case app.Driver == engine.DriverReconsole:
			err = refuse("Add --self-heal-off to switch it off first, or --yes to write anyway.", "self-heal would revert this, so nothing was written")
		default:
			err = refuse("Add --self-heal-off to pause the app first, or --yes to write anyway.", "the app is not paused, so nothing was written: %s", strings.TrimSuffix(strings.Join(preview.Warnings, " "), "."))
		}
		return patch, err
	})
}

func scaleCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "scale APP KIND/NAME [REPLICAS]", Short: "Set a workload's replicas, or its autoscaler's bounds",
		Example: "  reconsole patch scale shop deploy/web 5 --self-heal-off\n  reconsole patch scale shop deploy/cart --min 4 --max 12",
	}
	var scale engine.Scale
	var bounds engine.Autoscale
	command.Flags().Int64Var(&bounds.Min, "min", 0, "the autoscaler's minimum, in place of REPLICAS")
	command.Flags().Int64Var(&bounds.Max, "max", 0, "the autoscaler's maximum, in place of REPLICAS")
	command.Args = func(command *cobra.Command, args []string) (err error) {
		if bounds != (engine.Autoscale{}) {
			return arguments("APP", "KIND/NAME")(command, args)
		}
		if err := arguments("APP", "KIND/NAME", "REPLICAS")(command, args); err != nil {
			return err
		}
		if scale.Replicas, err = strconv.ParseInt(args[2], 10, 32); err != nil {
			return fmt.Errorf("%q is not a number of replicas", args[2])
		}
		return nil
	}
	return editingCommand(s, command, func(ctx context.Context, e *engine.Engine, patch *engine.Patch, args []string) error {
		if patch.Edit = scale; len(args) > 0 {
			return nil
		}
		found, err := e.Patchable(ctx, patch.App, patch.Object)
		if err != nil {
			return err
		}
		if found.Scaler == nil {
			return refuse("Give REPLICAS instead.", "no autoscaler scales %s", patch.Object)
		}
		patch.Object, patch.Edit = found.Scaler.ID, bounds
		return nil
	})
}

func restartCommand(s *session) *cobra.Command {
	return editingCommand(s, &cobra.Command{
		Use: "restart APP KIND/NAME", Short: "Replace a workload's Pods one by one",
		Example: "  reconsole patch restart shop deploy/web", Args: arguments("APP", "KIND/NAME"),
	}, func(_ context.Context, _ *engine.Engine, patch *engine.Patch, _ []string) error {
		patch.Edit = engine.Restart{At: time.Now()}
		return nil
	})
}

func containerFlag(command *cobra.Command, name *string) {
	command.Flags().StringVarP(name, "container", "c", "", "the container's `name`, if there are several")
}

func imageCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "image APP KIND/NAME IMAGE", Short: "Set a container's image",
		Example: "  reconsole patch image shop deploy/web example.com/web:1.4.1 --self-heal-off", Args: arguments("APP", "KIND/NAME", "IMAGE"),
	}
	var container string
	containerFlag(command, &container)
	return editingCommand(s, command, func(_ context.Context, _ *engine.Engine, patch *engine.Patch, args []string) error {
		patch.Edit = engine.SetImage{Container: container, Image: args[0]}
		return nil
	})
}

func resourcesCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "resources APP KIND/NAME", Short: "Set a container's requests and limits, within quota and LimitRange",
		Example: "  reconsole patch resources metrics sts/store --limits memory=4Gi --self-heal-off", Args: arguments("APP", "KIND/NAME"),
	}
	var edit engine.SetResources
	containerFlag(command, &edit.Container)
	command.Flags().StringToStringVar(&edit.Limits, "limits", nil, "limits, as in `cpu=2,memory=4Gi`")
	command.Flags().StringToStringVar(&edit.Requests, "requests", nil, "requests, as in `cpu=500m,memory=1Gi`")
	command.MarkFlagsOneRequired("limits", "requests")
	return editingCommand(s, command, func(_ context.Context, _ *engine.Engine, patch *engine.Patch, _ []string) error {
		patch.Edit = edit
		return nil
	})
}

func editCommand(s *session) *cobra.Command {
	var rewrite engine.Rewrite
	command := editingCommand(s, &cobra.Command{
		Use: "edit APP KIND/NAME", Short: "Edit a live object in $VISUAL or $EDITOR",
		Example: "  reconsole patch edit shop configmap/settings --self-heal-off", Args: arguments("APP", "KIND/NAME"),
	}, func(ctx context.Context, e *engine.Engine, patch *engine.Patch, _ []string) (err error) {
		// Preview an empty edit first, so that a refusal comes before the user has typed anything.
		if rewrite.Before, err = e.Manifest(ctx, patch.App, patch.Object, true); err == nil {
			patch.Edit = engine.Rewrite{Before: rewrite.Before, After: rewrite.Before}
			_, err = e.Preview(ctx, *patch)
		}
		if err != nil {
			return err
		}
		buffer, err := editor.NewBuffer(os.Getenv, rewrite.Before)
		if err != nil {
			return err
		}
		buffer.Command.Stdin, buffer.Command.Stdout, buffer.Command.Stderr = s.in, s.out.Writer(), s.messages.Writer()
		rewrite.After, err = buffer.Close(buffer.Command.Run())
		patch.Edit = rewrite
		return err
	})
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		err := run(command, args)
		if err != nil && rewrite.After != "" && rewrite.After != rewrite.Before {
			if saved, failed := editor.NewBuffer(os.Getenv, rewrite.After); failed == nil {
				s.messages.Line("Your edit is saved in ", saved.Path)
			}
		}
		return err
	}
	return command
}

func deletePodCommand(s *session) *cobra.Command {
	return actionCommand(s, &cobra.Command{
		Use: "delete-pod APP POD", Short: "Delete one of an app's Pods, for its controller to replace",
		Example: "  reconsole patch delete-pod metrics store-0", Args: arguments("APP", "POD"),
	}, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		pod, err := needPodOrClaim(ctx, e, app, "Pod", args[0])
		return engine.DeletePod{App: app.ID, Pod: pod}, err
	})
}
