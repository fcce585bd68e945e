package api

import (
	"fmt"
	"strings"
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
	var out strings.Builder
	fmt.Fprintf(&out, "# Timeline of %s in %s\n\n| Time (UTC) | What | Who | Object | Detail |\n|---|---|---|---|---|\n", markdownText(t.App.String()), markdownText(t.App.Context))
	for _, m := range t.Moments {
		object := ""
		if m.Object.Name != "" {
			object = m.Object.String()
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n",
			m.Time.UTC().Format(time.DateTime), markdownText(string(m.Kind)), markdownText(m.By), markdownText(object), markdownText(text.Unwrap(m.Text)))
	}
	if t.Problem != nil {
		fmt.Fprintf(&out, "\nThe latest entries may be absent: %s\n", markdownText(t.Problem.Error()))
	}
	return out.String()
}

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "&", `\&`, "~", `\~`, "$", `\$`)

func markdownText(s string) string { return markdownEscapes.Replace(text.Line(s)) }
