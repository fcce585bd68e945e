package report

import (
	"time"

	"github.com/reconsole/reconsole/engine"
)

// Handover prints a table of what differs from plain GitOps.
func Handover(p *Printer, h *engine.Handover) {
	if len(h.Items) == 0 {
		p.Line(h.Verdict())
	} else {
		p.table("WHAT APP AGE WHO WHY DETAIL", mapped(h.Items, func(item engine.HandoverItem) []span {
			return []span{
				plain.of(string(item.What)), plain.of(item.Subject()), plain.of(item.Age(h.Time)), plain.of(item.By), plain.of(item.Reason), plain.of(item.State(h.Time)),
			}
		}))
	}
	for _, note := range h.Notes {
		p.line(faint.of(note))
	}
	for _, gap := range h.Gaps {
		p.line(yellow.of(gap))
	}
}

type handoverJSON struct {
	Items []handoverItemJSON `json:"items"`
	Notes []string           `json:"notes,omitempty"`
	Gaps  []string           `json:"gaps,omitempty"`
}

type handoverItemJSON struct {
	What      engine.Departure `json:"what"`
	App       string           `json:"app"`
	Namespace string           `json:"namespace"`
	Context   string           `json:"context"`
	Object    string           `json:"object,omitempty"`
	By        string           `json:"by"`
	Reason    string           `json:"reason"`
	Since     *time.Time       `json:"since"`
	Until     *time.Time       `json:"until,omitempty"`
	Message   string           `json:"message"`
	Remedy    string           `json:"remedy,omitempty"`
}

// HandoverJSON is Handover as JSON. An item that several apps share is repeated for each.
func HandoverJSON(p *Printer, h *engine.Handover) error {
	document := handoverJSON{Items: []handoverItemJSON{}, Notes: h.Notes, Gaps: h.Gaps}
	for _, item := range h.Items {
		for _, app := range item.Apps {
			document.Items = append(document.Items, handoverItemJSON{
				What: item.What, App: app.Name, Namespace: app.Namespace, Context: app.Context, Object: when(item.Object.Kind != "", item.Object.String()),
				By: item.By, Reason: item.Reason, Since: instant(item.Since), Until: instant(item.Until), Message: item.Detail, Remedy: item.Remedy,
			})
		}
	}
	return printJSON(p, document)
}

// HandoverMarkdown is Handover as a page.
func HandoverMarkdown(p *Printer, h *engine.Handover) { p.Document(h.Markdown()) }
