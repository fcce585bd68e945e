package timeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// shownCommits is how many of the newest commits a timeline has, besides those that its syncs have brought.
const shownCommits = 50

// Trail finds the commits of an app's own files. *sources.Trail implements it.
type Trail interface {
	Commits(ctx context.Context, since time.Time) (commits []sources.OwnCommit, gaps []string)
	At(ctx context.Context, revisions []string) (commits []sources.OwnCommit, known bool)
}

// Sync is an entry of an app's history, with an Author and a Message that are those of the app's own commits.
type Sync struct {
	record.Entry
	// Brought are the commits of the app's files that the sync before it lacked, newest first.
	Brought []sources.Commit
}

// Syncs puts each entry of a history, which is oldest first, down to the commits that it has brought.
// An entry whose revision the trail does not know stays as it was stored.
func Syncs(ctx context.Context, trail Trail, history []record.Entry) []Sync {
	syncs := make([]Sync, len(history))
	var applied []sources.OwnCommit
	appliedIsKnown := false
	for i, entry := range history {
		revisions := desired.Revisions(entry.Revision)
		commits, known := trail.At(ctx, revisions)
		if syncs[i].Entry = entry; known {
			syncs[i].attribute(commits, applied, appliedIsKnown, revisions)
		}
		// What a failed sync was to bring, the next one brings.
		if !entry.Failed() {
			applied, appliedIsKnown = commits, known
		}
	}
	return syncs
}

// attribute takes the commits at the sync's revisions, and those that had been applied before it.
func (s *Sync) attribute(commits, before []sources.OwnCommit, beforeIsKnown bool, revisions []string) {
	if s.Author, s.Message = "", ""; len(commits) == 0 {
		return
	}
	had, newest := hashesOf(before), commits[0]
	goesBack := had[newest.Hash] && !hashesOf(commits)[before[0].Hash]
	for _, commit := range commits {
		// Of the oldest entry it is only known that it has brought the last change.
		if !goesBack && !had[commit.Hash] && (beforeIsKnown || commit.Landing == newest.Landing) {
			s.Brought = append(s.Brought, commit.Commit)
		}
	}
	switch {
	case len(s.Brought) > 0:
		s.Author, s.Message = Credit(s.Brought)
	case goesBack || slices.Contains(revisions, newest.Landing):
		// The sync brings nothing new, and this names the state that it returns to.
		s.Author, s.Message = newest.Author, newest.Subject
	}
}

func hashesOf(commits []sources.OwnCommit) map[string]bool {
	hashes := map[string]bool{}
	for _, commit := range commits {
		hashes[commit.Hash] = true
	}
	return hashes
}

// Credit gives the authors of some commits, and the subject of the first.
func Credit(commits []sources.Commit) (author, message string) {
	var authors []string
	for _, commit := range commits {
		if !slices.Contains(authors, commit.Author) {
			authors = append(authors, commit.Author)
		}
	}
	if message = commits[0].Subject; len(commits) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(commits)-1)
	}
	return strings.Join(authors, ", "), message
}

// Past is what an app's source adds to its timeline.
type Past struct {
	// Syncs are oldest first, and Commits newest first.
	Syncs   []Sync
	Commits []sources.Commit
}

// OfReleases is the past of an app that Helm installs, given its history with the newest release first.
func OfReleases(history []api.HistoryEntry) (past Past) {
	for _, entry := range history {
		name := fmt.Sprint("release ", entry.Release)
		if entry.Revision != "" {
			name += ", chart " + entry.Revision
		}
		stored := record.Entry{Revision: name, Author: entry.Author, Message: entry.Message, By: entry.By, Time: entry.Time, Result: entry.Result, Detail: entry.Detail}
		past.Syncs = append(past.Syncs, Sync{stored, entry.Commits()})
		for _, commit := range entry.Commits() {
			if !slices.Contains(past.Commits, commit) {
				past.Commits = append(past.Commits, commit)
			}
		}
	}
	slices.Reverse(past.Syncs)
	return past
}

// PastOf joins a history with the app's commits.
func PastOf(ctx context.Context, trail Trail, history []record.Entry) Past {
	past := Past{Syncs: Syncs(ctx, trail, history)}
	recent, _ := trail.Commits(ctx, time.Time{})
	for _, commit := range recent[:min(len(recent), shownCommits)] {
		past.Commits = append(past.Commits, commit.Commit)
	}
	// A sync may have brought a commit that a forced push has since taken off the branch.
	listed := hashesOf(recent[:len(past.Commits)])
	for _, sync := range slices.Backward(past.Syncs) {
		for _, commit := range sync.Brought {
			if !listed[commit.Hash] {
				listed[commit.Hash], past.Commits = true, append(past.Commits, commit)
			}
		}
	}
	return past
}
