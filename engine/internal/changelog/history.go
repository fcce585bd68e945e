package changelog

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/sources"
)

// History is actions.History, in which each of Helm's releases also has the commits to the app's definition that it has brought.
func (s *Service) History(ctx context.Context, app *reconcile.App) ([]api.HistoryEntry, error) {
	history, err := actions.History(ctx, app)
	if err != nil || len(history) == 0 || history[0].Release == 0 || !declared.HasParent(app) {
		return history, err
	}
	ctx, cancel := s.Loop.Bind(cluster.Urgent(ctx))
	defer cancel()
	reconcile.AwaitFirstRead(ctx, app)
	p, all := s.begin(ctx, func() {}).gather(scope{since: history[len(history)-1].Time.Add(-lookBack), apps: []*reconcile.App{app}})
	_, deliveries := p.joinDefinitions(all)
	brought := map[int][]sources.Commit{}
	for _, delivery := range deliveries {
		for _, c := range delivery.Commits {
			if delivery.App == app.ID() {
				brought[delivery.Release] = append(brought[delivery.Release], sources.Commit{Hash: c.Commit, Author: c.By, Subject: c.Summary, Time: c.Time})
			}
		}
	}
	for i, entry := range history {
		if commits := brought[entry.Release]; commits != nil {
			entry.Author, entry.Message = timeline.Credit(commits)
			history[i] = api.WithCommits(entry, commits)
		}
	}
	return history, nil
}

// Releases makes the function that gives a timeline the History of an app whose controller installs it with Helm, and nil for any other.
// The function is for one goroutine. It reads the releases again only once the controller reports others.
func (s *Service) Releases(id api.AppID) func(context.Context, *record.Record) []api.HistoryEntry {
	var reported []record.Entry
	var releases []api.HistoryEntry
	return func(ctx context.Context, stored *record.Record) []api.HistoryEntry {
		app := s.Loop.Apps.Get(id)
		if app == nil || slices.Equal(reported, stored.History) {
			return releases
		}
		if _, released := app.Controls().(actions.Released); !released {
			return nil
		}
		// Without the releases, the timeline has what the controller reports.
		history, err := s.History(ctx, app)
		if reported, releases = stored.History, nil; err == nil && len(history) > 0 && history[0].Release > 0 {
			releases = history
		}
		return releases
	}
}
