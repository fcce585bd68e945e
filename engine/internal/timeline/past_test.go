package timeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// line is a branch, oldest first. A commit in capitals has changed the app's files, and is named after its author.
type line string

func (l line) At(_ context.Context, revisions []string) (commits []sources.OwnCommit, known bool) {
	at := strings.Index(string(l), revisions[0])
	for _, name := range slices.Backward(strings.Split(string(l[:at+1]), "")) {
		if name == strings.ToUpper(name) {
			commits = append(commits, sources.OwnCommit{Commit: sources.Commit{Hash: name, Author: name, Subject: "by " + name}, Landing: name})
		}
	}
	return commits, at >= 0
}

func (l line) Commits(ctx context.Context, _ time.Time) ([]sources.OwnCommit, []string) {
	commits, _ := l.At(ctx, []string{string(l[len(l)-1:])})
	return commits, nil
}

func TestASyncIsPutDownToTheCommitsThatItBrought(t *testing.T) {
	for _, test := range []struct{ name, synced, want string }{
		{"the first sync has the last change, and not the head", "e", "D|by D|1"},
		{"several commits in one poll", "A e", "D, C|by D (and 1 more)|2"},
		{"a revision with only other apps' commits", "D e", "||0"},
		{"the same commit again", "D D", "D|by D|0"},
		{"a retry brings what the failure did not", "A e! e", "D, C|by D (and 1 more)|2"},
		{"a rollback names the state that it returns to", "F b", "A|by A|0"},
		{"going forward again", "F b F", "F, D, C|by F (and 2 more)|3"},
		{"after a revision that is not known", "? F", "F|by F|1"},
		{"a revision that is not known stays as stored", "A ?", "stored|stored|0"},
	} {
		var history []record.Entry
		for _, word := range strings.Fields(test.synced) {
			history = append(history, record.Entry{Revision: word[:1], Author: "stored", Message: "stored", Result: map[int]string{1: "Succeeded", 2: "Failed"}[len(word)]})
		}
		last := Syncs(t.Context(), line("AbCDeF"), history)[len(history)-1]
		if got := fmt.Sprint(last.Author, "|", last.Message, "|", len(last.Brought)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestOwnCommitsReplaceTheStoredOnes(t *testing.T) {
	var journal Journal
	journal.Follow(&record.Record{Journal: []record.Moment{{Kind: record.Commit, By: "b", Text: "b by b"}}})
	stored := &record.Record{History: []record.Entry{{Revision: "A", Result: "Succeeded"}, {Revision: "e", Result: "Succeeded"}}}
	var got []string
	for _, moment := range Merge(shop, stored, &journal, nil, PastOf(t.Context(), line("AbCDe"), stored.History)) {
		got = append(got, moment.Text)
	}
	if want := []string{"A by A", "C by C", "D by D", "A Succeeded", "e Succeeded, with 2 commits by D, C"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
