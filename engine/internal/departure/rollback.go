package departure

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// Rollback is one that is in force.
type Rollback struct {
	Detail, By, Reason string
	Since              time.Time
	// Left is the revision that the app had before, if it has revisions.
	Left string
	// End is nil if no action ends it.
	End api.Action
	// Remedy says what else ends it.
	Remedy string
}

func rollback(f Facts) []api.HandoverItem {
	r := f.Rollback
	if r == nil {
		return nil
	}
	item := api.HandoverItem{What: api.DepartureRollback, Detail: r.Detail, By: r.By, Reason: r.Reason, Since: r.Since, Remedy: r.Remedy}
	// A rollback is given no reason. Its author's pause may have one, and says that it was made in reconsole.
	if pause := f.App.Pause; pause != nil && pause.By == r.By && r.Left != "" {
		if item.Reason = pause.Reason; strings.HasPrefix(pause.Reason, api.RolledBackTo) {
			item.Reason = toTakeBack(r.Left)
		}
	}
	if r.End != nil {
		item.Ends = []api.Offer{{Label: "Follow the source again", Action: r.End}}
	}
	return []api.HandoverItem{item}
}

func toTakeBack(revision string) string { return "to take back " + text.Revision(revision) }

func rolledBack(to, from string) string {
	return "rolled back to " + text.Revision(to) + ", while the source is at " + text.Revision(from)
}

// StoredRollback is that of a record. head is the source's newest revision, or "" if that is not known.
func StoredRollback(app api.AppID, r *record.Record, head string) *Rollback {
	stored := r.Rollback
	if stored == nil || head != "" && head != stored.From {
		return nil
	}
	found := &Rollback{Detail: rolledBack(stored.To, stored.From), By: stored.By, Reason: toTakeBack(stored.From), Left: stored.From, End: api.Rollback{App: app, Revision: stored.From}}
	for _, entry := range slices.Backward(r.History) {
		if entry.Revision != stored.To {
			break
		}
		found.Since = entry.Time
	}
	return found
}

// RollbackIn finds a rollback in a controller's history, which has no word for one: the app is out of sync with the source's
// revision, and its last sync went back to a revision that it had left before. history is oldest first.
func RollbackIn(history []record.Entry, sourceRevision string, inSync bool) *Rollback {
	history = slices.DeleteFunc(slices.Clone(history), func(entry record.Entry) bool { return entry.Result != "Succeeded" })
	history = slices.CompactFunc(history, func(a, b record.Entry) bool { return a.Revision == b.Revision })
	if len(history) < 3 || inSync || sourceRevision == "" {
		return nil
	}
	last := history[len(history)-1]
	if last.Revision == sourceRevision || !slices.ContainsFunc(history[:len(history)-1], func(entry record.Entry) bool { return entry.Revision == last.Revision }) {
		return nil
	}
	// Argo CD's driver says so of a sync that names nobody.
	return &Rollback{Detail: rolledBack(last.Revision, sourceRevision), By: strings.TrimSuffix(last.By, "someone"), Since: last.Time, Left: history[len(history)-2].Revision}
}

// HelmRollback is that of a release's newest revision, which has this description and this writer.
func HelmRollback(description, writer string, deployed time.Time) *Rollback {
	to, isRollback := strings.CutPrefix(description, "Rollback to ")
	if !isRollback {
		return nil
	}
	return &Rollback{Detail: "rolled back to Helm's release " + to, By: writer, Since: deployed, Remedy: "The next upgrade ends it."}
}
