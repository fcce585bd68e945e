// Package commits gives the commits of an app's own files as changes, and works out what each did to the rendered objects.
//
// It must not change an app's state. Only Effects renders; nothing else here asks a server.
package commits

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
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

func entryOf(app api.AppID, commit sources.OwnCommit) api.ChangeEntry {
	return api.ChangeEntry{Time: commit.Time, App: app, By: commit.Author, Via: api.ViaCommit, Commit: commit.Hash, Summary: commit.Subject}
}
