package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

// parallelSyncs is how many apps one command syncs at a time.
const parallelSyncs = 16

func syncCommand(s *session) *cobra.Command {
	run := &syncRun{session: s, results: map[engine.AppID]report.SyncResult{}}
	command := &cobra.Command{
		Use:   "sync [TARGET...]",
		Short: "Apply what differs, once",
		Long: `Apply the objects that differ from the source, also while an app is paused. Apps are synced side by side,
and child apps after their parents. Ctrl+C cancels; what has been written by then stays.

The exit status is 2 if a sync fails, leaves a conflict, or leaves a deletion unconfirmed.
With --dry-run it is 2 if a refusal or a conflict is foreseen.`,
		Example: `  reconsole sync ./overlays/prod --prune --wait
  reconsole sync apps/ --dry-run
  reconsole sync shop --object deploy/web --force-conflicts`,
		ValidArgsFunction: s.completeTargets,
		RunE: func(command *cobra.Command, targets []string) error {
			return s.withApps(command.Context(), targets, func(e *engine.Engine, snapshot *engine.Snapshot) error {
				run.engine, run.request.Prune = e, s.options.Bare.Prune
				return run.all(command.Context(), snapshot)
			})
		},
	}
	s.bareFlags(command)
	s.contextsFlag(command)
	s.diffFlags(command)
	s.actionFlags(command)
	s.outputFlag(command, "text", "json")
	command.Flags().BoolVar(&run.request.ForceConflicts, "force-conflicts", false, "take fields from other appliers, though never autoscaled replicas")
	command.Flags().BoolVar(&run.request.Wait, "wait", false, "wait until everything is healthy")
	command.Flags().StringArrayVar(&run.references, "object", nil, "sync only this `KIND/NAME`, and run no hooks; repeatable")
	durationFlag(command, &run.request.Timeout, "timeout", 5*time.Minute, "how long to wait for health and hooks")
	return command
}

// syncRun is one run of the sync command.
type syncRun struct {
	*session
	engine     *engine.Engine
	request    engine.Sync
	references []string
	// chosen holds, for each app, the objects that --object names.
	chosen   map[engine.AppID][]engine.ObjectID
	progress *report.Progress
	general  []*engine.Problem

	mu      sync.Mutex
	results map[engine.AppID]report.SyncResult
}

func (r *syncRun) all(ctx context.Context, snapshot *engine.Snapshot) error {
	r.general = report.GeneralProblems(snapshot)
	failed := r.printGeneralProblems(snapshot)
	if len(snapshot.Apps) == 0 && !failed {
		return refuse("Give a TARGET, such as a folder of manifests.", "there is no app to sync")
	}
	err := r.choose(ctx, snapshot)
	if err != nil {
		return err
	}
	r.progress = report.NewProgress(r.messages)
	defer follow(r.engine, r.progress.Snapshot)()
	// A parent's sync may bring new children, so look again after each round.
	for ready := r.ready(snapshot); len(ready) > 0; ready = r.ready(snapshot) {
		report.Warnings(r.messages, ready)
		var group errgroup.Group
		group.SetLimit(parallelSyncs)
		for _, app := range ready {
			group.Go(func() error { return r.one(ctx, app) })
		}
		failed = group.Wait() != nil || failed
		if snapshot, err = r.engine.Settle(ctx); err != nil || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if r.asJSON() {
		err = report.SyncJSON(r.out, snapshot, r.results, r.dryRun)
	}
	if err == nil && failed {
		return exitFailed
	}
	return err
}

func (r *syncRun) choose(ctx context.Context, snapshot *engine.Snapshot) error {
	r.chosen = map[engine.AppID][]engine.ObjectID{}
	find := findObject
	if len(snapshot.Apps) == 1 {
		find = needObject
	}
	for _, reference := range r.references {
		found := false
		for _, app := range snapshot.Apps {
			id, err := find(ctx, r.engine, app, reference)
			if err != nil {
				return err
			}
			if id != nil {
				r.chosen[app.ID], found = append(r.chosen[app.ID], *id), true
			}
		}
		if !found {
			return refuse("`reconsole diff` lists the objects that differ.", "no app has an object %s", reference)
		}
	}
	return nil
}

// ready returns the apps that are still to be synced and whose parent is not.
func (r *syncRun) ready(snapshot *engine.Snapshot) []*engine.App {
	due := func(app *engine.App) bool {
		if app == nil {
			return false
		}
		_, done := r.results[app.ID]
		return !done && (len(r.references) == 0 || r.chosen[app.ID] != nil)
	}
	return slices.DeleteFunc(slices.Clone(snapshot.Apps), func(app *engine.App) bool {
		return !due(app) || app.Parent != nil && due(snapshot.App(*app.Parent))
	})
}

func (r *syncRun) one(ctx context.Context, app *engine.App) error {
	result := r.attempt(ctx, app)
	defer r.progress.Leave(app.ID)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results[app.ID] = result
	if outcome := result.Outcome; outcome != nil {
		r.progress.Operation(app.ID, outcome.Operation)
		report.NewWarnings(r.messages, app, r.engine.Snapshot().App(app.ID))
		if !r.asJSON() {
			r.out.Line(app.ID.Name, ": ", outcome.Summary)
		}
	}
	// An interruption is reported once for the whole command, and an exit status has been explained already.
	shown := result
	if ctx.Err() != nil || errors.As(result.Err, new(exitStatus)) {
		shown.Err = nil
	}
	for _, problem := range shown.Problems(r.general) {
		r.printError(app.ID.Name, problem)
	}
	return result.Err
}

func (r *syncRun) attempt(ctx context.Context, app *engine.App) report.SyncResult {
	r.mu.Lock()
	parentFailed := app.Parent != nil && r.results[*app.Parent].Err != nil
	r.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return report.SyncResult{Err: ctx.Err()}
	case parentFailed:
		return report.SyncResult{Err: refuse("", "not synced, because its parent %s failed", app.Parent.Name)}
	case app.Orphaned:
		report.Warning(r.messages, app.ID.Name, "its definition is gone; `reconsole remove "+app.ID.String()+"` settles its objects")
		return report.SyncResult{}
	}
	request := r.request
	request.App, request.Objects = app.ID, r.chosen[app.ID]
	outcome, err := r.act(ctx, r.engine, request, r.progress)
	return report.SyncResult{Outcome: outcome, Err: err}
}
