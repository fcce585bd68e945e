package timeline

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// sameHold is how far apart a hold's start and its entry may be. A pause can wait this long to be acknowledged.
const sameHold = 40 * time.Second

// Merge joins all that is known of an app's past, oldest first. fromEvents is what FromEvents has returned.
func Merge(app api.AppID, r *record.Record, journal *Journal, fromEvents []record.Moment, past Past) []record.Moment {
	stored, unsaved := journal.Entries()
	entries := record.Merge(stored, slices.Concat(fromEvents, unsaved)...)
	if len(past.Commits) > 0 {
		// The stored ones stand in while the source is out of reach. An earlier release stored the head commit, whoever's it was.
		entries = slices.DeleteFunc(entries, func(m record.Moment) bool { return m.Kind == record.Commit })
	}
	return record.Merge(entries, slices.Concat(ofCommits(past.Commits), ofSyncs(past.Syncs), unlistedHolds(app, r, entries))...)
}

func ofCommits(commits []sources.Commit) (entries []record.Moment) {
	for _, commit := range slices.Backward(commits) {
		entries = append(entries, OfCommit(&commit))
	}
	return entries
}

func ofSyncs(syncs []Sync) (entries []record.Moment) {
	for _, entry := range syncs {
		moment := record.Moment{Time: entry.Time, Kind: record.Sync, By: entry.By, Text: text.Revision(entry.Revision) + " " + entry.Result}
		if brought := entry.Brought; len(brought) > 1 || len(brought) == 1 && brought[0].Hash != entry.Revision {
			moment.Text += ", with " + text.Count(len(brought), "commit") + " by " + entry.Author
		}
		if entry.Detail != "" {
			moment.Text += ": " + entry.Detail
		}
		entries = append(entries, moment)
	}
	return entries
}

// unlistedHolds are the holds in force whose entries have not reached us, as when their author may not write Events.
func unlistedHolds(app api.AppID, r *record.Record, listed []record.Moment) (entries []record.Moment) {
	for _, scope := range r.Scopes() {
		hold := r.Hold(scope)
		if !slices.ContainsFunc(listed, func(m record.Moment) bool {
			return m.Kind == record.Pause && m.By == hold.By && m.Time.Sub(hold.Since).Abs() < sameHold
		}) {
			entries = append(entries, record.Moment{Time: hold.Since, Kind: record.Pause, By: hold.By, Text: scope.Name(app.Name) + " began: " + hold.Reason})
		}
	}
	return entries
}
