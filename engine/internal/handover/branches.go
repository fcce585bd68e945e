package handover

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// branchPatience is short, since no answer about an app should wait for the names of its branches.
const branchPatience = 3 * time.Second

// Branches shows on each app the branches that a handover would list. It goes by the sources' own polls.
type Branches struct {
	loop *reconcile.Loop
	wake chan struct{}
}

// NewBranches does no I/O.
func NewBranches(loop *reconcile.Loop) *Branches {
	return &Branches{loop: loop, wake: make(chan struct{}, 1)}
}

// Wake has Follow look again, as after a push.
func (b *Branches) Wake() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Follow keeps a console's apps current until the loop ends. Nobody looks at those of a runner.
func (b *Branches) Follow() {
	if b.loop.Options.Mode != api.Console {
		return
	}
	ctx := b.loop.Context()
	ticker := time.NewTicker(b.loop.Options.Interval)
	defer ticker.Stop()
	changed, stop := b.loop.Changes.Subscribe()
	defer stop()
	settling, cancel := context.WithTimeout(ctx, b.loop.Options.Interval)
	// An app that has not been read by then gets its branches with a later tick.
	_ = b.loop.AwaitSettled(settling)
	cancel()
	for awaiting := b.Check(ctx); ctx.Err() == nil; {
		select {
		case <-changed:
			// A new revision may be the merge, which should not take another tick to show.
			if !slices.ContainsFunc(awaiting, func(then *api.App) bool {
				app := b.loop.Apps.Get(then.ID)
				return app != nil && app.View().Revision != then.Revision
			}) {
				continue
			}
		case <-ticker.C:
		case <-b.wake:
		case <-ctx.Done():
			return
		}
		awaiting = b.Check(ctx)
	}
}

// Check looks once. It returns the apps that have such branches, as they were before it looked.
func (b *Branches) Check(ctx context.Context) (awaiting []*api.App) {
	ctx, cancel := context.WithTimeout(ctx, branchPatience)
	defer cancel()
	apps := b.loop.Apps.All()
	views, trails := make([]*api.App, len(apps)), make([]*sources.Trail, len(apps))
	for i, app := range apps {
		views[i], trails[i] = app.View(), reconcile.TrailOf(app)
	}
	found, _ := sources.AwaitingMergeAsPolled(ctx, trails)
	byApp := map[api.AppID][]sources.KeptBranch{}
	for i, view := range views {
		byApp[view.ID] = found[i]
	}
	for i, app := range apps {
		var branches []api.Branch
		own := slices.Clip(found[i])
		// An edit of an app's definition changes its parent's files, and only the branch's name tells which child it is for.
		if parent := views[i].Parent; parent != nil {
			for _, branch := range byApp[*parent] {
				if branch.IsNamedFor(app.ID().Name) && !slices.Contains(own, branch) {
					own = append(own, branch)
				}
			}
		}
		for _, branch := range own {
			branches = append(branches, api.Branch{
				Name: branch.Name, Repository: branch.Repository, Author: branch.Author, Subject: branch.Subject, Time: branch.Time,
				PushCommand: branch.PushCommand, PullRequest: branch.PullRequest,
			})
		}
		// A repository that does not answer has not deleted its branches.
		if len(branches) < len(views[i].Unmerged) && (views[i].SourceStale || ctx.Err() != nil) {
			branches = views[i].Unmerged
		}
		if reconcile.ShowUnmerged(app, branches); len(branches) > 0 {
			awaiting = append(awaiting, views[i])
		}
	}
	return awaiting
}
