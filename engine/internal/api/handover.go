package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/text"
)

// Departure names one way in which an app differs from plain GitOps. Scripts match on these values.
type Departure string

// The departures.
const (
	DeparturePause          Departure = "pause"
	DepartureSelfHealOff    Departure = "self-heal-off"
	DepartureManualSync     Departure = "manual-sync"
	DepartureRollback       Departure = "rollback"
	DepartureHandEdit       Departure = "hand-edit"
	DepartureUnmergedBranch Departure = "unmerged-branch"
)

// Unknown is the By or the Reason of a HandoverItem where nothing says what it is.
const Unknown = "unknown"

// HandoverItem is one thing that the next person on call should know.
type HandoverItem struct {
	What Departure
	// Apps has several if they share the cause, such as a suspended source.
	Apps []AppID
	// Object is zero if the item concerns the apps as a whole.
	Object ObjectID
	// Detail says how things stand, on one line.
	Detail     string
	By, Reason string
	// Since is zero if it is not known, and Until if the item does not end by itself.
	Since, Until time.Time
	// Ends are the actions that end it. Remedy says how to end it otherwise; it may be empty.
	Ends   []Offer
	Remedy string
}

// Handover is all that differs from plain GitOps at one time.
type Handover struct {
	Time time.Time
	// Contexts are those whose apps were looked at, and Apps counts these.
	Contexts []string
	Apps     int
	Items    []HandoverItem
	// Notes say what is as its source declares, and so is no item. Gaps say what could not be checked. Each is a sentence.
	Notes, Gaps []string
}

// Subject names the item's app, or the first of several.
func (i HandoverItem) Subject() string {
	if len(i.Apps) > 1 {
		return fmt.Sprintf("%s +%d", i.Apps[0].Name, len(i.Apps)-1)
	}
	return i.Apps[0].Name
}

// Age says for how long the item has stood.
func (i HandoverItem) Age(now time.Time) string {
	if i.Since.IsZero() {
		return Unknown
	}
	return text.Age(now.Sub(i.Since))
}

// State is Detail, with the time at which the item ends by itself.
func (i HandoverItem) State(now time.Time) string {
	switch {
	case i.Until.IsZero():
		return i.Detail
	case i.Until.After(now):
		return i.Detail + ", for another " + text.Age(i.Until.Sub(now))
	}
	return i.Detail + ", and is overdue by " + text.Age(now.Sub(i.Until))
}

// Verdict is the sentence for a handover without items.
func (h *Handover) Verdict() string {
	switch {
	case h.Apps == 0:
		return "No apps were found."
	case len(h.Gaps) > 0:
		return "Nothing was found in " + text.Count(h.Apps, "app") + ", but not all could be checked."
	}
	return "Nothing differs from plain GitOps in " + text.Count(h.Apps, "app") + "."
}

// Markdown gives the handover as a page, with times in UTC.
func (h *Handover) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Handover of %s, %s UTC\n\n", text.Markdown(cmp.Or(strings.Join(h.Contexts, ", "), "the cluster")), h.Time.UTC().Format("2006-01-02 15:04"))
	var rows [][]string
	var remedies []string
	for _, item := range h.Items {
		var apps []string
		for _, app := range item.Apps {
			if len(h.Contexts) > 1 {
				apps = append(apps, app.String()+" in "+app.Context)
			} else {
				apps = append(apps, app.String())
			}
		}
		age := item.Age(h.Time)
		if !item.Since.IsZero() {
			age += item.Since.UTC().Format(" (2006-01-02 15:04)")
		}
		rows = append(rows, []string{string(item.What), strings.Join(apps, ", "), item.State(h.Time), item.By, item.Reason, age})
		if item.Remedy != "" {
			remedies = append(remedies, item.Subject()+", "+string(item.What)+": "+item.Remedy)
		}
	}
	if len(rows) == 0 {
		out.WriteString(h.Verdict() + "\n")
	} else {
		out.WriteString(text.MarkdownTable([]string{"What", "App", "Detail", "Who", "Why", "Age"}, rows))
	}
	section := func(title string, sentences []string) {
		if len(sentences) > 0 {
			out.WriteString("\n## " + title + "\n\n")
		}
		for _, sentence := range sentences {
			out.WriteString("- " + text.Markdown(sentence) + "\n")
		}
	}
	section("To end these", remedies)
	section("Notes", h.Notes)
	section("Not checked", h.Gaps)
	return out.String()
}
