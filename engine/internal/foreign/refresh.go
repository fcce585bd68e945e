package foreign

import (
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
)

// Refresh is the state of requests that the controller look at an app's source again.
type Refresh struct {
	// Object takes such a request: the app's own resource, or the one that fetches for it.
	Object cluster.Key
	// Due is set while a request is unanswered. A working controller answers before then.
	Due time.Time
	// Answered is when the last request that was answered had been made, if the controller tells that.
	Answered time.Time
	// Suspended says that the controller is told to skip Object, and so answers no request.
	Suspended bool
}

// Pending reports whether a request is unanswered.
func (r Refresh) Pending() bool { return !r.Due.IsZero() }

// Overdue reports whether a working controller would have answered by now.
func (r Refresh) Overdue() bool { return r.Pending() && time.Now().After(r.Due) }

// Lacks reports whether the controller is known to be at another revision than this one.
func (a *App) Lacks(revision string) bool {
	return a.Revision != "" && revision != "" && !slices.EqualFunc(strings.Split(a.Revision, ","), strings.Split(revision, ","), sameRevision)
}

// sameRevision allows for the spellings of a chart's version: with a v, or as a registry's tag with _ for +.
func sameRevision(a, b string) bool {
	plain := func(revision string) string { return strings.ReplaceAll(strings.TrimPrefix(revision, "v"), "_", "+") }
	return plain(a) == plain(b)
}
