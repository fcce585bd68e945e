// Package actions previews and commits what a person asks for. A commit works the
// action out again, and writes nothing if that differs from what was previewed.
//
// It declares the abilities that a driver may have, and sends each action to its
// ability. It must not ask which driver an app has.
package actions

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
)

// Runner previews and commits actions on a loop's apps.
type Runner struct {
	Loop *reconcile.Loop
	// Propose works an action out. It is this package's Propose, or a function that falls back on it.
	Propose func(context.Context, *reconcile.App, api.Action) (*Proposal, error)
}

// Preview works out an action's effect without writing anything.
func (r Runner) Preview(ctx context.Context, action api.Action) (*api.Preview, error) {
	ctx, unchecked := clustercache.NotingUnchecked(ctx)
	app, p, err := r.propose(ctx, action)
	if err != nil {
		return nil, err
	}
	p.Action, p.App, p.Warnings = action, app.ID(), append(p.Warnings, unchecked()...)
	compare.Scrub(p.Resources, func() mask.Texts { return reconcile.SecretsOf(app) })
	plain, _ := api.Unwrap(action)
	for _, c := range clustersOf(app, plain) {
		p.Contexts = append(p.Contexts, c.Name)
	}
	return api.WithHash(p.Preview, p.Hash), nil
}

func (r Runner) propose(ctx context.Context, action api.Action) (*reconcile.App, *Proposal, error) {
	plain, id := api.Unwrap(action)
	app, err := r.Loop.Apps.Find(id)
	if err == nil {
		err = checkReach(app, plain)
	}
	if err != nil {
		return nil, nil, err
	}
	p, err := r.Propose(ctx, app, plain)
	if err == nil {
		// An app may be followed into another cluster between the preview and the commit.
		p.Hash += " in " + app.Destination().Name
	}
	return app, p, err
}

// Commit does what was previewed, or returns api.ErrPreviewStale.
func (r Runner) Commit(ctx context.Context, previewed *api.Preview, confirmed bool) (*api.Outcome, error) {
	ctx, cancel := r.Loop.Bind(ctx)
	defer cancel()
	app, fresh, err := r.propose(ctx, previewed.Action)
	if err != nil {
		return nil, err
	}
	// If the loop has done it all in the meantime, nothing is left that could surprise anyone.
	if !fresh.Nothing && (fresh.Hash != api.HashOf(previewed) || !slices.Equal(fresh.Confirmations, previewed.Confirmations)) {
		return nil, api.ErrPreviewStale
	}
	began := time.Now()
	outcome, err := fresh.Commit(ctx, confirmed)
	if errors.Is(err, apply.ErrHeldBack) {
		err = api.ErrPreviewStale
	}
	if action, _ := api.Unwrap(previewed.Action); !fresh.Nothing && timeline.TookEffect(action, outcome, err) {
		entry := timeline.OfAction(action, &fresh.Preview, app.State().Record != record.None, outcome, err)
		if patch, is := action.(api.Patch); is && err == nil && len(fresh.Removes) > 0 {
			entry.Object, entry.Removed = patch.Object, strings.Join(fresh.Removes[:min(len(fresh.Removes), mostRemoved)], "\n")
		}
		note(ctx, app, began, entry)
	}
	return fresh.Achieved(outcome, err), err
}

// mostRemoved bounds the paths that the timeline keeps of one patch.
const mostRemoved = 12

// note puts an action on the timeline, even one that was cancelled halfway.
func note(ctx context.Context, app *reconcile.App, began time.Time, entry timeline.Entry) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeline.ActionPatience)
	defer cancel()
	entry.Time, entry.By = began, app.Home().Person(ctx)
	app.Timeline().Action(entry)
	app.Changes().Notify()
}

// CheckWritable refuses an action on a read-only cluster, or on an app whose record cannot be used.
// It does not wait for the source, since a pause must work while that hangs.
func CheckWritable(ctx context.Context, app *reconcile.App) error {
	// Where the app has two clusters, the Runner has checked those that the action changes.
	if app.Home().Client.ReadOnly() && !onSpoke(app) {
		return api.Refusal(liftReadOnly, "%v", cluster.ErrReadOnly)
	}
	if _, err := app.LoadRecord(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

// AwaitWritable is CheckWritable for an action that needs current results.
func AwaitWritable(ctx context.Context, app *reconcile.App) error {
	if err := CheckWritable(ctx, app); err != nil {
		return err
	}
	return app.AwaitCurrent(ctx)
}

// ResultOf returns an object's result, or refuses an action on an object that is not the app's.
func ResultOf(app *reconcile.App, key cluster.Key) (*compare.Result, error) {
	if r := app.Result(key); r != nil {
		return r, nil
	}
	return nil, api.Refusal("`reconsole diff` lists its objects.", "%s is not part of %s", key, app.ID())
}

// CheckObjects refuses an action that names an object which is not the app's.
func CheckObjects(app *reconcile.App, keys ...cluster.Key) error {
	for _, key := range keys {
		if _, err := ResultOf(app, key); err != nil {
			return err
		}
	}
	return nil
}
