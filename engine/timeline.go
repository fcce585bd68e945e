package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// Moment is one entry of a Timeline. Its Kind is commit, sync, drift, heal, fight, pause, health, failure or action.
type Moment = record.Moment

// Timeline is what has happened to an app.
type Timeline struct {
	App AppID
	// Moments are oldest first.
	Moments []Moment
	// Problem says why the latest moments of other processes may be absent.
	Problem *Problem
}

// Timeline joins the app's record, its Events and what this process has seen.
func (e *Engine) Timeline(ctx context.Context, id AppID) (*Timeline, error) {
	return lookOnce(ctx, e, id, timelineOf)
}

// WatchTimeline shows see the Timeline, now and after each change, until ctx ends.
func (e *Engine) WatchTimeline(ctx context.Context, id AppID, see func(*Timeline, error)) {
	keepLooking(ctx, e, id, timelineOf, see)
}

func timelineOf(ctx context.Context, l *lens) (*Timeline, error) {
	a := l.app
	history, err := a.history(ctx)
	if err != nil {
		return nil, err
	}
	announced, problem := l.announced(ctx)
	r := a.currentBasis().record
	stored, unsaved := a.journal.moments()
	moments := record.Merge(stored, slices.Concat(announced, unsaved)...)
	if commit := a.snapshot().Commit; commit != nil {
		moments = record.Merge(moments, commitMoment(commit))
	}
	moments = record.Merge(moments, slices.Concat(syncMoments(history), unlistedHolds(a.id, r, moments))...)
	return &Timeline{App: a.id, Moments: moments, Problem: problem}, nil
}

// announced reads back the moments that any process has written as Events.
func (l *lens) announced(ctx context.Context) (moments []Moment, problem *Problem) {
	key := l.app.recordKey()
	var found listing
	if l.observer != nil {
		found = l.list(ctx, listingKey{eventType.GroupKind(), key.Namespace})
	} else {
		objects, err := l.app.site.client.List(ctx, eventType, key.Namespace, cluster.ListOptions{Fields: "involvedObject.name=" + key.Name})
		found = listing{objects: objects, problem: diagnose.API(err, fault.Observe, ObjectID{Namespace: key.Namespace}, eventType.Plural)}
	}
	for _, object := range found.objects {
		var moment Moment
		event := decodeEvent(object)
		if referenced(event.InvolvedObject) == key && json.Unmarshal([]byte(event.Annotations[momentAnnotation]), &moment) == nil && moment.Kind != record.Sync {
			moments = append(moments, moment)
		}
	}
	return moments, found.problem
}

func syncMoments(history []HistoryEntry) (moments []Moment) {
	for _, entry := range history {
		moment := Moment{Time: entry.Time, Kind: record.Sync, By: entry.By, Text: text.Revision(entry.Revision) + " " + entry.Result}
		if entry.Detail != "" {
			moment.Text += ": " + entry.Detail
		}
		moments = append(moments, moment)
	}
	return moments
}

// unlistedHolds are those in force whose moment has not reached us, as when their author may not write Events.
func unlistedHolds(id AppID, r *record.Record, listed []Moment) (moments []Moment) {
	for _, kind := range holdsOf(r) {
		hold := kind.of(r)
		if !slices.ContainsFunc(listed, func(m Moment) bool {
			return m.Kind == record.Pause && m.By == hold.By && m.Time.Sub(hold.Since).Abs() < acknowledgeTimeout
		}) {
			moments = append(moments, Moment{Time: hold.Since, Kind: record.Pause, By: hold.By, Text: kind.name(id) + " began: " + hold.Reason})
		}
	}
	return moments
}

// Markdown gives the timeline as a table for a post-mortem, with times in UTC.
func (t *Timeline) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Timeline of %s in %s\n\n| Time (UTC) | What | Who | Object | Detail |\n|---|---|---|---|---|\n", markdownText(t.App.String()), markdownText(t.App.Context))
	for _, m := range t.Moments {
		object := ""
		if m.Object.Name != "" {
			object = m.Object.String()
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n",
			m.Time.UTC().Format(time.DateTime), markdownText(string(m.Kind)), markdownText(m.By), markdownText(object), markdownText(m.Text))
	}
	if t.Problem != nil {
		fmt.Fprintf(&out, "\nThe latest entries may be absent: %s\n", markdownText(t.Problem.Error()))
	}
	return out.String()
}

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "&", `\&`, "~", `\~`, "$", `\$`)

func markdownText(s string) string { return markdownEscapes.Replace(text.Line(s)) }
