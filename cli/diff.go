package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// originBudget bounds the search for lines and commits, which a long history makes slow.
const originBudget = 10 * time.Second

func diffCommand(s *session) *cobra.Command {
	var whole bool
	var local string
	command := comparingCommand(s, &cobra.Command{
		Use:   "diff [TARGET...]",
		Short: "Show each differing field with its owner and its fate",
		Long: `Show each field that differs: - is the live value and + the source's. Its fate says what a sync does.

  change    the source changed; a sync sets it
  revert    someone changed or removed it; self-heal or a sync puts it back
  conflict  another applier or an autoscaler holds it; it is left until you settle it
  stay      someone added it and the source does not set it; it remains
  ignored   a rule covers it; no sync touches it
  unknown   someone set it, and there is nothing to compare it with

An app whose source cannot be rendered is compared with what was last applied, if that is known; its heading says so.
Secret values are masked. The exit status is 0 in sync, 1 with a difference, and 2 when a phase fails,
an app was compared with nothing, or its source is down.`,
		Example: `  reconsole diff ./overlays/prod
  reconsole diff shop --local-diff -o json`,
		RunE: func(command *cobra.Command, targets []string) error {
			ctx := command.Context()
			s.options.ReadOnly = true
			if err := s.useWorkingCopy(local, targets); err != nil {
				return err
			}
			return s.withApps(ctx, targets, func(e *engine.Engine, snapshot *engine.Snapshot) error {
				origins := findOrigins(ctx, e, snapshot)
				if s.asJSON() {
					return cmp.Or(report.DiffJSON(s.out, snapshot, origins), s.concludeDiff(snapshot))
				}
				for i, app := range snapshot.Apps {
					if i > 0 {
						s.out.Line()
					}
					s.printDiff(ctx, e, app, origins, whole)
				}
				return s.concludeDiff(snapshot)
			})
		},
	})
	command.Flags().BoolVar(&whole, "whole", false, "also print the YAML of objects that would be created or pruned")
	command.Flags().StringVar(&local, "local", "", "compare this working `folder` in place of the app's repository")
	return command
}

// concludeDiff is conclude for a command that compares. A controller's verdict is no substitute for that.
func (s *session) concludeDiff(snapshot *engine.Snapshot) error {
	status := s.conclude(snapshot)
	for _, shared := range report.Uncompared(snapshot) {
		s.printError(shared.Apps, shared.Problem)
		status = exitFailed
	}
	return status
}

func (s *session) useWorkingCopy(dir string, targets []string) (err error) {
	if dir == "" {
		return nil
	}
	if len(targets) != 1 {
		return fault.New(fault.Read, fault.Other, "Name one, as in `reconsole diff shop --local .`.", "--local compares one app, not %d", len(targets))
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fault.New(fault.Read, fault.NotFound, "Give the root of a working copy, or the app's folder in it.", "--local: %s is no folder", dir)
	}
	s.options.LocalSource, err = filepath.Abs(dir)
	return err
}

func findOrigins(ctx context.Context, e *engine.Engine, snapshot *engine.Snapshot) report.Origins {
	ctx, cancel := context.WithTimeout(ctx, originBudget)
	defer cancel()
	all := report.Origins{}
	for _, app := range snapshot.Apps {
		for _, resource := range app.Resources {
			for _, field := range resource.Fields {
				if field.Desired == nil || ctx.Err() != nil {
					continue
				}
				if origin, err := e.Origin(ctx, app.ID, resource.ID, field.Path); err == nil {
					all[report.FieldID{App: app.ID, Object: resource.ID, Path: field.Path}] = origin
				}
			}
		}
	}
	return all
}

func (s *session) printDiff(ctx context.Context, e *engine.Engine, app *engine.App, origins report.Origins, whole bool) {
	report.DiffHeading(s.out, app)
	for _, resource := range app.Resources {
		report.Diff(s.out, app.ID, resource, origins)
		if whole && (resource.Action == engine.Create || resource.Action == engine.Prune) {
			manifest, err := e.Manifest(ctx, app.ID, resource.ID, resource.Action == engine.Prune)
			if err != nil {
				report.Warning(s.messages, app.ID.Name, err.Error())
			}
			report.DiffManifest(s.out, resource.Action, manifest)
		}
	}
}
