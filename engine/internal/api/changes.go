package api

import "time"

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
	Time time.Time
	// App is zero for an object of no app, and Object for a change of a whole app.
	App    AppID
	Object ObjectID
	// By is a commit's author, a person, a field manager or a controller. It is empty if nothing says who it was.
	By  string
	Via Via
	// Commit is the hash of the commit that made the change, if that is known.
	Commit string
	// Summary says what happened, on one line.
	Summary string
	Fields  []ChangedField
}

// ChangedField is one field of a ChangeEntry. A Secret's values are masked.
type ChangedField struct {
	Path string
	// Before and After are nil where nothing has kept the value.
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
