package api

import (
	"fmt"
	"time"

	"github.com/reconsole/reconsole/engine/internal/record"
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

// Markdown gives the timeline as a table for a post-mortem, with times in UTC.
func (t *Timeline) Markdown() string {
	var rows [][]string
	for _, m := range t.Moments {
		object := ""
		if m.Object.Name != "" {
			object = m.Object.String()
		}
		rows = append(rows, []string{m.Time.UTC().Format(time.DateTime), string(m.Kind), m.By, object, text.Unwrap(m.Text)})
	}
	page := fmt.Sprintf("# Timeline of %s in %s\n\n", text.Markdown(t.App.String()), text.Markdown(t.App.Context)) +
		text.MarkdownTable([]string{"Time (UTC)", "What", "Who", "Object", "Detail"}, rows)
	if t.Problem != nil {
		page += fmt.Sprintf("\nThe latest entries may be absent: %s\n", text.Markdown(t.Problem.Error()))
	}
	return page
}
