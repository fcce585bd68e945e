package record

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
)

const (
	maxJournal = 100
	maxText    = 300
	// duplicateWindow is how far apart in time two processes may record the same change.
	duplicateWindow = 5 * time.Second
)

// Kind says what sort of thing a Moment is.
type Kind string

// The kinds.
const (
	Commit  Kind = "commit"
	Sync    Kind = "sync"
	Drift   Kind = "drift"
	Heal    Kind = "heal"
	Fight   Kind = "fight"
	Pause   Kind = "pause"
	Health  Kind = "health"
	Failure Kind = "failure"
	Action  Kind = "action"
)

// Moment is one entry of an app's timeline.
type Moment struct {
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	// By is a person, a field manager or a part of the loop; empty where nobody did it.
	By     string      `json:"by,omitempty"`
	Object cluster.Key `json:"object,omitzero"`
	Text   string      `json:"text"`
	// Removed has the paths that a patch has removed from Object, one on each line. managedFields cannot tell who removed a field.
	Removed string `json:"removed,omitempty"`
}

// HasRemoved reports whether the moment is a patch that removed a field, a part of it, or the section that has it.
func (m Moment) HasRemoved(object cluster.Key, path string) bool {
	return m.Object == object && m.Removed != "" && slices.ContainsFunc(strings.Split(m.Removed, "\n"), func(removed string) bool {
		return strings.HasPrefix(removed+".", path+".") || strings.HasPrefix(path, removed+".") || strings.HasPrefix(removed, path+"[")
	})
}

// Trimmed gives the moment as it is stored.
func (m Moment) Trimmed() Moment {
	if text := []rune(m.Text); len(text) > maxText {
		m.Text = string(text[:maxText-1]) + "…"
	}
	m.Time = m.Time.UTC().Truncate(time.Millisecond)
	return m
}

// observed reports whether every process records this kind of entry, each at a slightly different time.
func (m Moment) observed() bool { return m.Kind == Drift || m.Kind == Health || m.Kind == Failure }

func (m Moment) repeats(other Moment) bool {
	apart := m.Time.Sub(other.Time).Abs()
	other.Time = m.Time
	return m == other && (apart == 0 || m.observed() && apart < duplicateWindow)
}

// Merge returns journal with the moments that it lacks, oldest first.
func Merge(journal []Moment, moments ...Moment) []Moment {
	merged := slices.Clone(journal)
	for _, moment := range moments {
		if moment = moment.Trimmed(); !slices.ContainsFunc(merged, moment.repeats) {
			merged = append(merged, moment)
		}
	}
	slices.SortStableFunc(merged, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	return merged
}

// Without returns the moments that journal lacks.
func Without(moments, journal []Moment) (lacking []Moment) {
	for _, moment := range moments {
		if !slices.ContainsFunc(journal, moment.repeats) {
			lacking = append(lacking, moment)
		}
	}
	return lacking
}

// Bounded is Merge with a limit on the length. It drops the loop's old entries before people's, so that a fight cannot
// push out what people did.
func Bounded(journal []Moment, moments ...Moment) []Moment {
	journal = Merge(journal, moments...)
	for len(journal) > maxJournal {
		oldest := max(0, slices.IndexFunc(journal[:maxJournal/2], func(m Moment) bool { return m.Kind != Action && m.Kind != Pause }))
		journal = slices.Delete(journal, oldest, oldest+1)
	}
	return journal
}
