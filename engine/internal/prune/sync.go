package prune

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

const (
	// LocalGrace delays a prune for a local folder. An editor or a checkout may remove a file for a moment.
	LocalGrace = 2 * time.Second
	// remoteGrace lets the other apps of a repository learn of a commit that may have moved an object to them.
	remoteGrace = 200 * time.Millisecond
	// longestGrace bounds how long a prune waits for other apps to be defined and read.
	longestGrace = time.Minute
)

// Absence is how long an object has been missing from its source.
type Absence struct {
	Since time.Time
	// Local says that a source of the app is a folder on this machine.
	Local bool
	// OthersUnread says that some app is still being defined or read. The object may have moved to it.
	OthersUnread bool
}

// NotBefore is the earliest time at which an automatic sync may prune the object.
func (a Absence) NotBefore(now time.Time) time.Time {
	switch {
	case a.OthersUnread && now.Sub(a.Since) < longestGrace:
		return now.Add(remoteGrace)
	case a.Local:
		return a.Since.Add(LocalGrace)
	}
	return a.Since.Add(remoteGrace)
}

// RestOfSync is what the rest of a sync means for one prune.
type RestOfSync struct {
	// EmptiesApp says that the source has no objects at all, and the app's policy does not allow that.
	EmptiesApp bool
	// NeededBy names a live field that still refers to the object, such as a paused Deployment's ConfigMap.
	NeededBy string
	// InTheWay says what the object holds that another object of the sync needs. See the function InTheWay.
	InTheWay string
}

// Confirmation is what a person must agree to before a sync deletes an object, or "" if nothing.
// Its text goes into plan.SharedHash, so it must not be reworded.
// An automatic sync leaves an object that needs a confirmation.
func Confirmation(key cluster.Key, d Decision, sync RestOfSync) string {
	switch {
	case sync.InTheWay != "" && sync.NeededBy != "":
		return fmt.Sprintf("Delete %s, which %s still names, first: it %s", key, sync.NeededBy, sync.InTheWay)
	case sync.InTheWay != "":
		return fmt.Sprintf("Delete %s first: it %s", key, sync.InTheWay)
	case sync.NeededBy != "":
		return fmt.Sprintf("Delete %s, which %s still names", key, sync.NeededBy)
	case d.Answer == Confirm:
		return "Delete " + key.String()
	case sync.EmptiesApp:
		return "Delete every object of the app, since its source is empty"
	}
	return ""
}

// References maps a name, with or without its namespace, to a live field whose value it is.
type References map[cluster.Key]string

// Add notes the strings in a differing field that a sync leaves as it is. Any of them may be the name of an object.
func (r References) Add(object cluster.Key, field diff.Field) {
	// The values of labels and the like often equal a name, and refer to nothing.
	if slices.ContainsFunc(fields.Segments(field.Path), func(name string) bool { return name == "labels" || name == "annotations" || name == "selector" }) {
		return
	}
	user := object.String() + " " + field.Path.String()
	for _, name := range fields.Strings(field.Live) {
		r[cluster.Key{Namespace: object.Namespace, Name: name}], r[cluster.Key{Name: name}] = user, user
	}
}

// To names a field that may refer to an object, or gives "".
func (r References) To(key cluster.Key) string {
	return r[cluster.Key{Namespace: key.Namespace, Name: key.Name}]
}
