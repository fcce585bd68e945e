package api

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/text"
)

// Via says by which way a change came. Scripts match on these values.
type Via string

// The ways.
const (
	ViaCommit     Via = "commit"
	ViaSync       Via = "sync"
	ViaHand       Via = "hand"
	ViaHelm       Via = "helm"
	ViaRollout    Via = "rollout"
	ViaAutoscaler Via = "autoscaler"
)

// ChangeEntry is one thing that has changed, in a source or in a cluster.
type ChangeEntry struct {
	// Time of a commit is when it was applied, if that is known. It is zero only in a suspect whose time nothing has kept.
	Time time.Time
	// App is zero for an object of no app, and Object for a change of a whole app.
	App    AppID
	Object ObjectID
	// Context has the changed objects.
	Context string
	// By is a commit's author, a person, a field manager or a controller. It is empty if nothing says who it was.
	By  string
	Via Via
	// Commit is the hash of the commit that made the change, if that is known.
	Commit string
	// Summary says what happened, on one line. That of a commit is its subject.
	Summary string
	// Fields are those of Object.
	Fields []ChangedField
	// Objects are all that the change is known to have touched. Object is the only one of them, or in a suspect the suspected one.
	Objects []ChangedObject
	// Values are those that differ between a Helm release and the one before.
	Values []ChangedField
	// Healed marks an edit that a controller has reverted since.
	Healed bool
	// Standing is set for a change that is not in force, and has not been healed.
	Standing Standing
	// Notes say more of the change, and what is not known of it, a sentence each.
	Notes []string
	// Undo are the ways to take the change back. If there is none, NoUndo says why, and what to do.
	Undo   []Offer
	NoUndo string
}

// Standing says why a change is not in force. Scripts match on these values.
type Standing string

// The standings. Undone is that of an edit which was put back by someone who is not known.
const (
	NotApplied Standing = "not applied"
	SyncFailed Standing = "sync failed"
	RolledBack Standing = "rolled back"
	Undone     Standing = "undone"
)

// ChangedObject is what a change did to one object.
type ChangedObject struct {
	ID ObjectID
	// Action is Create, Update or Prune. Prune stands for any deletion.
	Action Change
	// Terminating marks a deletion that has not ended.
	Terminating bool
	// Fields are empty if nothing has kept which of them changed.
	Fields []ChangedField
}

// ChangedField is one field of a ChangeEntry. A Secret's values are masked.
type ChangedField struct {
	Path string
	// Before and After are nil where nothing has kept the value, and empty where the field is absent.
	// A text is as it is, and any other value is JSON.
	Before, After *string
}

// ChangeQuery chooses changes. Its zero value chooses all that can be known.
type ChangeQuery struct {
	Since time.Time
	Apps  []AppID
	// By is a part of a person's or a manager's name.
	By string
}

// Changes is what has changed.
type Changes struct {
	// Entries have the newest first.
	Entries []ChangeEntry
	// Gaps say what cannot be known, a sentence each.
	Gaps []string
}

// Who is By for a sentence.
func (e ChangeEntry) Who() string { return cmp.Or(e.By, "someone") }

// What says on one line what was done, and to which object.
func (e ChangeEntry) What() string {
	var parts []string
	if e.Via == ViaCommit {
		parts = append(parts, text.Revision(e.Commit)+" "+e.Summary)
	} else if e.Summary != "" {
		parts = append(parts, e.Summary)
	}
	if effect := e.effect(); effect != "" && !strings.HasPrefix(e.Summary, KindAndName(e.Object)) {
		parts = append(parts, effect)
	}
	return strings.Join(parts, ": ")
}

func (e ChangeEntry) effect() string {
	for _, object := range e.Objects {
		if object.ID == e.Object {
			return object.String()
		}
	}
	var names []string
	for _, object := range e.Objects[:min(len(e.Objects), 2)] {
		names = append(names, KindAndName(object.ID))
	}
	if more := len(e.Objects) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// String gives "Deployment/web image web:1 → web:2", "Secret/db deleted" and the like.
func (o ChangedObject) String() string {
	name := KindAndName(o.ID)
	switch {
	case o.Action == Create:
		return name + " created"
	case o.Terminating:
		return name + " is being deleted"
	case o.Action == Prune:
		return name + " deleted"
	case len(o.Fields) == 0:
		return name + " written"
	case len(o.Fields) == 1:
		return name + " " + o.Fields[0].String()
	}
	return fmt.Sprintf("%s %s, and %d more", name, o.Fields[0], len(o.Fields)-1)
}

var (
	// commonPrefix leads to most of the fields that people change, and so tells little.
	commonPrefix = regexp.MustCompile(`^\.(spec\.)?(jobTemplate\.spec\.)?(template\.)?(spec\.|metadata\.)?(containers\[[^\]]*\]\.)?(resources\.)?`)
	// maskedValue matches a value that is hidden whole, or in the only part that has changed.
	maskedValue = regexp.MustCompile(`^\*{8}$|\+{8}`)
	itemName    = regexp.MustCompile(`\[name="([^"]*)"\]`)
)

// String gives the field's short name and its values on one line, as in "limits.memory 1Gi → 256Mi".
func (f ChangedField) String() string {
	name := itemName.ReplaceAllString(commonPrefix.ReplaceAllString(f.Path, ""), "[$1]")
	switch {
	case f.After == nil:
		return name + " set"
	case *f.After == "":
		return name + " removed"
	case f.Before != nil && *f.Before == "":
		return name + " added"
	case maskedValue.MatchString(*f.After), strings.Contains(*f.After, "\n") || len(*f.After) > 120:
		return name + " changed"
	case f.Before == nil || strings.Contains(*f.Before, "\n") || len(*f.Before) > 120:
		return name + " = " + *f.After
	}
	return name + " " + *f.Before + " → " + *f.After
}
