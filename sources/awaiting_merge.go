package sources

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
)

// A branch of Keep's is named keepPrefix, the app and the time, unless its maker has chosen a name.
const (
	keepPrefix = "reconsole/keep-"
	keepTime   = "-20060102-150405"
)

// KeptBranch is a branch that Keep has made. Its Commit is the first on it.
type KeptBranch struct {
	Commit
	// Repository is without credentials.
	Name, Repository string
	// PushCommand and DropCommand are shell commands. They are empty once the branch has been pushed.
	PushCommand, DropCommand string
}

// AwaitingMerge finds for each trail the branches of Keep's that would still change its app. It asks each repository once.
// Of other machines' branches it knows those with the default name. gaps say what could not be checked.
func AwaitingMerge(ctx context.Context, trails []*Trail) (found [][]KeptBranch, gaps []string) {
	found = make([][]KeptBranch, len(trails))
	home, err := keepHome()
	if err != nil {
		return found, []string{"Cannot check branches: " + err.Error() + "."}
	}
	proposals, unmerged := map[*git.Repo][]git.Proposed{}, map[remoteRef][]unmergedBranch{}
	for i, t := range trails {
		if t.lacksGit {
			gaps = append(gaps, "Branches are not known for an app whose repository has not been read.")
		}
		for _, s := range t.strands {
			if s.repo == nil {
				continue
			}
			source := t.request.Sources[s.index]
			if _, asked := proposals[s.repo]; !asked {
				if proposals[s.repo], err = s.repo.Proposals(ctx, home, keepPrefix); err != nil {
					gaps = append(gaps, "Cannot check the branches of "+Redact(source.RepoURL)+": "+fault.From(err, fault.Read).Error()+".")
				}
			}
			tracked := remoteRefOf(source)
			if _, known := unmerged[tracked]; !known && len(proposals[s.repo]) > 0 {
				unmerged[tracked] = t.unmergedAmong(ctx, s, proposals[s.repo])
			}
			for _, branch := range unmerged[tracked] {
				if slices.ContainsFunc(branch.files, s.Has) && !slices.Contains(found[i], branch.KeptBranch) {
					found[i] = append(found[i], branch.KeptBranch)
				}
			}
		}
	}
	slices.Sort(gaps)
	return found, slices.Compact(gaps)
}

type unmergedBranch struct {
	KeptBranch
	files []string
}

func (t *Trail) unmergedAmong(ctx context.Context, s strand, proposals []git.Proposed) (branches []unmergedBranch) {
	source, tip := t.request.Sources[s.index], s.tip
	// A merge counts at once, also before the next poll, or before Flux has fetched it.
	at := remoteRefOf(source)
	if tracker, err := t.store.tracker(at.trackerKey); err == nil {
		tracker.Expire(at.target)
		if answer := tracker.Resolve(ctx, at.target, nil); answer.Version != nil {
			tip = answer.Revision
		}
	}
	for _, p := range proposals {
		// The time is zero for a name without one.
		madeAt, _ := time.Parse(keepTime, p.Name[max(0, len(p.Name)-len(keepTime)):])
		lacking := p.Against(ctx, s.History, tip, madeAt)
		if lacking == nil {
			continue
		}
		branch := KeptBranch{Commit: lacking.Commit, Name: p.Name, Repository: Redact(source.RepoURL)}
		if p.Dir != "" {
			branch.PushCommand, branch.DropCommand = pushCommand(p.Dir, p.Name), shellWords("git", "--git-dir", p.Dir, "update-ref", "-d", "refs/heads/"+p.Name)
		}
		branches = append(branches, unmergedBranch{branch, lacking.Files})
	}
	return branches
}

func pushCommand(dir, branch string) string {
	return shellWords("git", "--git-dir", dir, "push", "origin", branch)
}
