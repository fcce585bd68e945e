package api

import (
	"time"

	"github.com/reconsole/reconsole/cluster"
)

// KindNames are the words that name a kind which can be listed.
type KindNames = cluster.KindNames

// ObjectQuery chooses the objects of one kind.
type ObjectQuery struct {
	// Context defaults to the connected one.
	Context string
	// Kind is any name that kubectl takes, such as po or certificates.cert-manager.io.
	Kind string
	// Namespace defaults to all of them or, where that is forbidden, to the context's.
	Namespace string
	// Node keeps only the Pods that run on it.
	Node string
}

// ObjectList is objects of one kind, with the columns that the server prints for them.
type ObjectList struct {
	Plural     string
	Namespaced bool
	// Namespace is the one that was listed, or "" for all. Narrowed says that all were asked for, and forbidden.
	Namespace string
	Narrowed  bool
	Columns   []ListColumn
	// Objects are sorted by namespace and name, except that Events have the newest first.
	Objects []ListedObject
	// StaleSince is zero while the list is live.
	StaleSince time.Time
}

// ListColumn is one printer column. kubectl shows a Wide one only under -o wide.
type ListColumn struct {
	Name string
	Wide bool
}

// ListedObject is one row of an ObjectList.
type ListedObject struct {
	ID  ObjectID
	UID string
	// App is the one of this engine's apps that has the object or one of its controllers. It is zero if none does.
	App AppID
	// Cells has one text for each column.
	Cells []string
}
