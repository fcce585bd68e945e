package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
)

// Revert takes an app's own files, or some fields, back to an earlier revision: in a folder in place, and in Git as a commit on
// a new branch.
type Revert = api.Revert

// Branch is one that a Keep or a Revert has made.
type Branch = api.Branch

// CheckBranches returns a snapshot whose apps have their Unmerged branches. A console's engine keeps those current by itself.
func (e *Engine) CheckBranches(ctx context.Context) *Snapshot {
	e.branches.Check(ctx)
	return e.Snapshot()
}
