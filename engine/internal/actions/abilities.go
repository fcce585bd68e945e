package actions

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/sources"
)

// An app's reconcile.Controls has some of these interfaces. If it lacks the one for an action, it is asked to explain that.

// Syncer starts and stops syncs.
type Syncer interface {
	Sync(context.Context, api.Sync) (*Proposal, error)
	Cancel(context.Context, api.Cancel) (*Proposal, error)
}

// Refresher looks at the source again.
type Refresher interface {
	Refresh(context.Context, api.Refresh) (*Proposal, error)
}

// Pauser begins and ends holds.
type Pauser interface {
	Pause(context.Context, api.Pause) (*Proposal, error)
	Resume(context.Context, api.Resume) (*Proposal, error)
}

// Historian has a history of syncs, and can go back to one of them.
type Historian interface {
	Rollback(context.Context, api.Rollback) (*Proposal, error)
}

// RollbackLimiter is a Historian whose controller may have no way back.
type RollbackLimiter interface {
	RollsBack() bool
}

// Released is an app that Helm may have installed. Its history is then that of Helm's stored releases.
type Released interface {
	// StoredRelease says where in the app's destination the release is stored. found is false if the app has none.
	StoredRelease() (name helmstore.Name, found bool)
}

// Adopter takes a release over from Helm.
type Adopter interface {
	Adopt(context.Context, api.Adopt) (*Proposal, error)
}

// RuleEditor stores ignore rules.
type RuleEditor interface {
	AddRules(context.Context, api.AddRules) (*Proposal, error)
	RemoveRule(context.Context, api.RemoveRule) (*Proposal, error)
	RespectRules(context.Context, api.RespectRules) (*Proposal, error)
}

// OwnershipEditor changes who owns single fields.
type OwnershipEditor interface {
	Settle(context.Context, api.Settle) (*Proposal, error)
	ClearManager(context.Context, api.ClearManager) (*Proposal, error)
}

// Remover removes the app.
type Remover interface {
	Remove(context.Context, api.Remove) (*Proposal, error)
}

// Supervised is an app whose controller runs in the cluster.
type Supervised interface {
	// ControllerPods finds that controller's Pods.
	ControllerPods(context.Context) (inspect.Look[*api.Node], error)
}

// Propose works out an action that depends on the app's driver.
func Propose(ctx context.Context, app *reconcile.App, action api.Action) (*Proposal, error) {
	switch action := action.(type) {
	case api.Sync:
		return with(ctx, app, action, Syncer.Sync)
	case api.Cancel:
		return with(ctx, app, action, Syncer.Cancel)
	case api.Refresh:
		return with(ctx, app, action, Refresher.Refresh)
	case api.Pause:
		return with(ctx, app, action, Pauser.Pause)
	case api.Resume:
		return with(ctx, app, action, Pauser.Resume)
	case api.Rollback:
		return with(ctx, app, action, Historian.Rollback)
	case api.Adopt:
		return with(ctx, app, action, Adopter.Adopt)
	case api.AddRules:
		return with(ctx, app, action, RuleEditor.AddRules)
	case api.RemoveRule:
		return with(ctx, app, action, RuleEditor.RemoveRule)
	case api.RespectRules:
		return with(ctx, app, action, RuleEditor.RespectRules)
	case api.Settle:
		return with(ctx, app, action, OwnershipEditor.Settle)
	case api.ClearManager:
		return with(ctx, app, action, OwnershipEditor.ClearManager)
	case api.Remove:
		return with(ctx, app, action, Remover.Remove)
	}
	return nil, app.Controls().Refuse(ctx, action)
}

// with calls an ability's method if the app has that ability.
func with[Ability any, A api.Action](ctx context.Context, app *reconcile.App, action A, method func(Ability, context.Context, A) (*Proposal, error)) (*Proposal, error) {
	if ability, has := app.Controls().(Ability); has {
		return method(ability, ctx, action)
	}
	return nil, app.Controls().Refuse(ctx, action)
}

// History lists an app's syncs, newest first.
func History(ctx context.Context, app *reconcile.App) ([]api.HistoryEntry, error) {
	history, err := readHistory(ctx, app)
	rollsBack, trail := RollsBack(app), reconcile.TrailOf(app)
	for i, entry := range history {
		history[i].NoRollback = !rollsBack
		if entry.Release > 0 {
			history[i].Revertible = i > 0 && declared.HasParent(app)
		} else {
			history[i].Revertible = trail.CanRevert(desired.Revisions(entry.Revision))
		}
	}
	return history, err
}

// RollsBack reports whether an app can be asked to go back to an entry of its history. A folder keeps no earlier revisions.
func RollsBack(app *reconcile.App) bool {
	_, hasHistory := app.Controls().(Historian)
	limiter, limited := app.Controls().(RollbackLimiter)
	return hasHistory && (!limited || limiter.RollsBack()) && !slices.ContainsFunc(app.State().Definition.Sources, sources.IsLocal)
}

func readHistory(ctx context.Context, app *reconcile.App) (history []api.HistoryEntry, err error) {
	if releases, has, err := releasesOf(ctx, app); has {
		if err == nil {
			history, err = releases.history(ctx)
		}
		// Someone who may not read Helm's Secrets still gets what the app's controller reports.
		if err == nil || len(app.State().Record.History) == 0 {
			return history, err
		}
	}
	if _, has := app.Controls().(Historian); !has {
		return nil, app.Controls().Refuse(ctx, api.Rollback{App: app.ID()})
	}
	stored, err := app.LoadRecord(ctx)
	if err != nil {
		return nil, err
	}
	reconcile.AwaitFirstRead(ctx, app)
	entries := stored.History
	if resource := app.Subject().Resource; timeline.ForgetsFailures(resource) {
		// Without the Events, the history is still that of the controller.
		events, _ := timeline.ListEvents(ctx, app.Home().Client, resource)
		entries = timeline.WithFailures(entries, resource, events)
	}
	for _, entry := range slices.Backward(timeline.Syncs(ctx, reconcile.TrailOf(app), entries)) {
		history = append(history, api.WithCommits(api.HistoryEntry{
			Revision: entry.Revision, Author: entry.Author, Message: entry.Message, By: entry.By, Time: entry.Time, Result: entry.Result, Detail: entry.Detail,
		}, entry.Brought))
	}
	return history, nil
}

// ControllerPods finds the Pods of the controller that applies an app.
func ControllerPods(ctx context.Context, app *reconcile.App) (inspect.Look[*api.Node], error) {
	if supervised, is := app.Controls().(Supervised); is {
		return supervised.ControllerPods(ctx)
	}
	return nil, api.Refusal("`reconsole run` writes its log to standard error.", "%s has no controller in the cluster: reconsole applies it", app.ID())
}
