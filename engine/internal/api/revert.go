package api

import (
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/mask"
)

func (a Revert) unwrap() (Action, AppID) { return a, a.App }

// Revert takes an app's own files, or some fields, back to an earlier revision: in a folder in place, and in Git as a commit on
// a new branch.
type Revert struct {
	App AppID
	// Revision is a commit or a tag of the tracked history, or the Name of a HistoryEntry.
	Revision string
	// Before goes back to what the branch had until Revision landed on it.
	Before bool
	// Object and Paths, when set, are the only fields to take back.
	Object *ObjectID
	Paths  []string
	// Definition takes back the files that declare the app, in its parent's source. That is also done unasked if only those have changed.
	Definition bool
	// Branch, Message and Push are as in Keep.
	Branch, Message string
	Push            bool
}

// Plain reports whether both of a field's values are known, and hold no secret. Only such a field can be reverted by itself.
func (f ChangedField) Plain() bool {
	if f.Before == nil || f.After == nil {
		return false
	}
	values := *f.Before + *f.After
	return !strings.Contains(values, mask.Live) && !strings.Contains(values, mask.Desired)
}

// Branch is one that a Keep or a Revert has made.
type Branch struct {
	// Repository is without credentials.
	Name, Repository string
	// Author, Subject and Time are those of its first commit.
	Author, Subject string
	Time            time.Time
	// PushCommand is a shell command. It is empty once the branch has been pushed.
	PushCommand string
	// PullRequest is the page that opens one, if that is known.
	PullRequest string
}

// State continues a sentence that begins with the branch's name.
func (b Branch) State() string {
	if b.PushCommand != "" {
		return "is only on this machine"
	}
	return "awaits its merge"
}
