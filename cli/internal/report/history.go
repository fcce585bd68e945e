package report

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

var resultStyles = map[string]style{"Succeeded": green, "Failed": red, "Retrying": red}

// History prints a table of the revisions that were synced.
func History(p *Printer, entries []engine.HistoryEntry) {
	if len(entries) > 0 && entries[0].Release > 0 {
		p.table("RELEASE CHART DEPLOYED BY RESULT MESSAGE", mapped(entries, func(e engine.HistoryEntry) []span {
			return []span{
				plain.of(e.Name()), plain.of(e.Revision), plain.of(text.Ago(e.Time, p.now())), plain.of(e.By),
				resultStyles[e.Result].of(e.Result), plain.of(joinPresent(": ", e.Author, entryMessage(e))),
			}
		}))
		return
	}
	p.table("REVISION SYNCED BY RESULT AUTHOR MESSAGE", mapped(entries, func(e engine.HistoryEntry) []span {
		return []span{
			plain.of(text.Revision(e.Revision)), plain.of(text.Ago(e.Time, p.now())), plain.of(e.By),
			resultStyles[e.Result].of(e.Result), plain.of(e.Author), plain.of(entryMessage(e)),
		}
	}))
}

func entryMessage(e engine.HistoryEntry) string {
	// The revision may be someone else's later commit, of other files.
	if commits := e.Commits(); len(commits) > 0 && commits[0].Hash != e.Revision && e.Release == 0 {
		e.Message = "brings " + text.Revision(commits[0].Hash) + " " + e.Message
	}
	return joinPresent("; ", e.Message, text.Unwrap(text.Abridge(e.Detail)))
}

type historyJSON struct {
	Revision string       `json:"revision"`
	Release  int          `json:"release,omitempty"`
	Time     *time.Time   `json:"time"`
	By       string       `json:"by"`
	Result   string       `json:"result"`
	Detail   string       `json:"detail,omitempty"`
	Author   string       `json:"author"`
	Message  string       `json:"message"`
	Commits  []commitJSON `json:"commits,omitempty"`
}

type commitJSON struct {
	Commit  string     `json:"commit"`
	Time    *time.Time `json:"time"`
	Author  string     `json:"author"`
	Message string     `json:"message"`
}

// HistoryJSON prints the revisions that were synced.
func HistoryJSON(p *Printer, entries []engine.HistoryEntry) error {
	return printList(p, "history", mapped(entries, func(e engine.HistoryEntry) historyJSON {
		commits := mapped(e.Commits(), func(c engine.Commit) commitJSON { return commitJSON{c.Hash, instant(c.Time), c.Author, c.Subject} })
		return historyJSON{e.Revision, e.Release, instant(e.Time), e.By, e.Result, e.Detail, e.Author, e.Message, commits}
	}))
}

var diffLineStyles = map[byte]style{'+': green, '-': red, '@': faint}

// Comparison prints how two revisions render differently.
func Comparison(p *Printer, differences []engine.Difference) {
	for _, difference := range differences {
		p.line(bold.of(difference.Title()), plain.of("  ", string(difference.Action)))
		for _, line := range difference.Lines {
			p.line(diffLineStyles[line[0]].of(line))
		}
	}
}

// ComparisonJSON is Comparison as JSON.
func ComparisonJSON(p *Printer, differences []engine.Difference) error {
	return printList(p, "differences", differences)
}

// Timeline prints a table of what happened to an app.
func Timeline(p *Printer, timeline *engine.Timeline) {
	p.table("TIME WHAT WHO OBJECT DETAIL", mapped(timeline.Moments, func(m engine.Moment) []span {
		return []span{
			plain.of(m.Time.Local().Format(time.DateTime)), plain.of(string(m.Kind)), plain.of(m.By),
			plain.of(joinPresent("/", m.Object.Kind, m.Object.Name)), plain.of(text.Unwrap(text.Abridge(m.Text))),
		}
	}))
}

// TimelineJSON is Timeline as JSON.
func TimelineJSON(p *Printer, timeline *engine.Timeline) error {
	return printList(p, "timeline", timeline.Moments)
}

// TimelineMarkdown is Timeline as Markdown.
func TimelineMarkdown(p *Printer, timeline *engine.Timeline) { p.write(timeline.Markdown()) }
