// Package commits gives the commits of an app's own files as changes, and works out what each did to the rendered objects.
//
// It must not change an app's state. Only Effects renders; nothing else here asks a server.
package commits

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// Entries lists the commits that have reached an app's branch since a time, newest first. gaps say what cannot be known.
func Entries(ctx context.Context, app *reconcile.App, since time.Time) (entries []api.ChangeEntry, gaps []string) {
	commits, gaps := reconcile.TrailOf(app).Commits(ctx, since)
	for _, commit := range commits {
		entries = append(entries, entryOf(app.ID(), commit))
	}
	return entries, gaps
}

// Applied is false for one of an app's commits that is known not to have reached the cluster, as while the app is paused.
func Applied(ctx context.Context, app *reconcile.App, hash string) bool {
	stored, trail := app.State().Record, reconcile.TrailOf(app)
	// A sync that has failed may have written a part of its revision.
	for _, revision := range slices.Compact([]string{stored.LastApplied, stored.LastAttempted}) {
		commits, known := trail.At(ctx, desired.Revisions(revision))
		if revision != "" && !known || slices.ContainsFunc(commits, func(commit sources.OwnCommit) bool { return commit.Hash == hash }) {
			return true
		}
	}
	return stored.LastApplied == "" && stored.LastAttempted == ""
}

// OnlyAttempted reports whether a commit is known to be absent from the last revision that was applied whole.
func OnlyAttempted(ctx context.Context, app *reconcile.App, hash string) bool {
	stored := app.State().Record
	if stored.LastApplied == "" || stored.LastApplied == stored.LastAttempted {
		return stored.LastApplied != stored.LastAttempted
	}
	commits, known := reconcile.TrailOf(app).At(ctx, desired.Revisions(stored.LastApplied))
	return known && !slices.ContainsFunc(commits, func(commit sources.OwnCommit) bool { return commit.Hash == hash })
}

func entryOf(app api.AppID, commit sources.OwnCommit) api.ChangeEntry {
	return api.ChangeEntry{Time: commit.Time, App: app, By: commit.Author, Via: api.ViaCommit, Commit: commit.Hash, Summary: commit.Subject}
}
