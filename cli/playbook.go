package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func playbookCommand(s *session) *cobra.Command {
	return parentCommand(&cobra.Command{
		Use: "playbook", Short: "Mend a stateful workload, step by step",
		Long: `Mend a stateful workload. Each step is previewed and needs a yes; --yes gives it to all, and --dry-run shows the next.
A playbook finds its place in the cluster's state, so run the same command again after an interruption.`,
	}, memoryCommand(s), growCommand(s), templatesCommand(s))
}

func memoryCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "out-of-memory APP KIND/NAME", Short: "Raise a memory limit, roll it out and keep it in the source",
		Example: "  reconsole playbook out-of-memory metrics sts/store --memory 4Gi", Args: arguments("APP", "KIND/NAME"),
	}
	var book engine.OutOfMemory
	containerFlag(command, &book.Container)
	command.Flags().StringVar(&book.Memory, "memory", "", "the new `limit`; without it the playbook goes on from where it is")
	return steppingCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		object, err := needObject(ctx, e, app, args[0])
		if err == nil {
			book.App, book.Object = app.ID, *object
		}
		return book, err
	})
}

func growCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use: "grow-volume APP CLAIM", Short: "Enlarge a PersistentVolumeClaim and keep its size in the source",
		Example: "  reconsole playbook grow-volume metrics data-store-0 --size 20Gi", Args: arguments("APP", "CLAIM"),
	}
	size := command.Flags().String("size", "", "the new `size`; without it the playbook goes on from where it is")
	return steppingCommand(s, command, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		claim, err := needPodOrClaim(ctx, e, app, "PersistentVolumeClaim", args[0])
		return engine.GrowVolume{App: app.ID, Claim: claim, Size: *size}, err
	})
}

func templatesCommand(s *session) *cobra.Command {
	return steppingCommand(s, &cobra.Command{
		Use: "replace-templates APP KIND/NAME", Short: "Give a StatefulSet its source's volumeClaimTemplates, and keep its Pods",
		Example: "  reconsole playbook replace-templates metrics sts/store", Args: arguments("APP", "KIND/NAME"),
	}, func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		object, err := needObject(ctx, e, app, args[0])
		if err != nil {
			return nil, err
		}
		return engine.ReplaceTemplates{App: app.ID, Object: *object}, nil
	})
}

// steppingCommand is actionCommand for a playbook.
func steppingCommand(s *session, command *cobra.Command, build actionBuilder) *cobra.Command {
	return runningCommand(s, command, build, s.stepThrough)
}

// stepThrough takes a playbook's steps until none follows.
func (s *session) stepThrough(ctx context.Context, e *engine.Engine, book engine.Action) (err error) {
	for more, stale := true, 0; err == nil && more; {
		if more, err = s.step(ctx, e, book); errors.Is(err, engine.ErrPreviewStale) && stale < maxPreviews {
			more, err, stale = true, nil, stale+1
		}
	}
	return err
}

// step takes a playbook's next step, and reports whether another follows.
func (s *session) step(ctx context.Context, e *engine.Engine, book engine.Action) (more bool, err error) {
	preview, err := e.Preview(ctx, book)
	switch {
	case err != nil:
		return false, err
	case preview.Nothing && len(preview.Offers) > 0:
		report.Preview(s.out, preview, true)
		report.Offers(s.out, preview.Offers)
		return false, exitFailed
	case preview.Nothing || s.dryRun:
		return false, s.printDryRun(preview)
	}
	asked := *preview
	asked.Confirmations = append(slices.Clip(preview.Confirmations), "Take this step")
	confirmed, err := s.confirm(ctx, &asked, !isSync(asked.Action))
	if err != nil {
		return false, err
	}
	outcome, err := e.Commit(ctx, preview, confirmed)
	if outcome == nil {
		return false, err
	}
	s.out.Lines(outcome.Summary)
	return len(outcome.Next) > 0, err
}
