package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/git"
)

// revertPrefix is keepPrefix for a revert.
const revertPrefix = "reconsole/revert-"

// CanRevert reports whether the app had files in Git at some earlier revisions, one for each source.
func (t *Trail) CanRevert(revisions []string) bool {
	return slices.ContainsFunc(t.strands, func(s strand) bool {
		return s.repo != nil && s.index < len(revisions) && revisions[s.index] != s.tip && s.History.Has(revisions[s.index], s.Path)
	})
}

// CanRevertBefore reports whether the app had files before one of its commits landed.
func (t *Trail) CanRevertBefore(ctx context.Context, commit string) bool {
	return slices.ContainsFunc(t.strands, func(s strand) bool {
		earlier, err := s.History.Before(ctx, s.tip, commit)
		return err == nil && s.History.Has(earlier, s.Path)
	})
}

// RevertBranch is the default name of a revert's branch: reconsole/revert-APP-TIME.
func RevertBranch(app string) string { return branchName(revertPrefix, app) }

// IsNamedFor reports whether a branch has the default name of one app's keep or revert.
func (b KeptBranch) IsNamedFor(app string) bool {
	untimed := func(name string) string { return name[:max(0, len(name)-len(keepTime))] }
	return untimed(b.Name) == untimed(branchName(keepPrefix, app)) || untimed(b.Name) == untimed(RevertBranch(app))
}

// Revert writes a plan: a folder's files in place, and a Git source's as a commit on a new branch.
func (rp *RevertPlan) Revert(ctx context.Context, options KeepOptions) (result KeepResult, err error) {
	options.Branch = cmp.Or(options.Branch, RevertBranch(rp.App))
	options.Message = cmp.Or(strings.TrimSpace(options.Message), rp.message())
	for _, r := range rp.past.rewinds {
		switch {
		case len(rp.restored[r]) == 0 || err != nil:
		case r.workTree != "":
			err = rp.restoreOnDisk(r, &result)
		default:
			err = result.commit(ctx, r.repo, r.source, rp.proposal(r, options), options.Push)
		}
	}
	return result, err
}

// CheckBranch foresees whether Revert would refuse a branch's name. It writes nothing. The default name needs no check.
func (rp *RevertPlan) CheckBranch(ctx context.Context, branch string) error {
	for _, r := range rp.past.rewinds {
		if branch == "" || r.workTree != "" || len(rp.restored[r]) == 0 {
			continue
		}
		home, err := keepHome()
		if err == nil {
			err = r.repo.Check(ctx, home, rp.proposal(r, KeepOptions{Branch: branch}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (rp *RevertPlan) proposal(r *rewind, options KeepOptions) git.Proposal {
	return git.Proposal{Base: r.tip, Branch: options.Branch, Message: options.Message, Author: options.Author, Restored: rp.restored[r], Earlier: r.earlier}
}

func (rp *RevertPlan) message() string {
	lines := []string{"Revert " + text.Line(rp.App) + " to " + text.Revision(rp.past.Revision)}
	if len(rp.Undone) > 0 {
		lines = append(lines, "", "This takes back what these commits did to its files:")
	}
	for _, commit := range rp.Undone {
		lines = append(lines, text.Line(fmt.Sprintf("- %s %s", text.Revision(commit.Hash), commit.Subject)))
	}
	return strings.Join(lines, "\n")
}
