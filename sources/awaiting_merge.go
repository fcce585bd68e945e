package sources

import (
	"context"
	"slices"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
)

// A branch of Keep's is named keepPrefix, the app and the time, unless its maker has chosen a name.
const (
	keepPrefix = "reconsole/keep-"
	keepTime   = "-20060102-150405"
)

const repositoriesAtOnce = 8

// KeptBranch is a branch that Keep or a revert has made. Its Commit is the first on it.
type KeptBranch struct {
	Commit
	// Repository is without credentials.
	Name, Repository string
	// PushCommand and DropCommand are shell commands. They are empty once the branch has been pushed.
	PushCommand, DropCommand string
	// PullRequest is the page that opens one for a pushed branch, if the host's name tells the kind of server.
	PullRequest string
}

// AwaitingMerge finds for each trail the branches of Keep's that would still change its app. It asks each repository once.
// Of other machines' branches it knows those with the default name. gaps say what could not be checked.
func AwaitingMerge(ctx context.Context, trails []*Trail) (found [][]KeptBranch, gaps []string) {
	return awaitingMerge(ctx, trails, true)
}

// AwaitingMergeAsPolled is AwaitingMerge as of each repository's last poll. It asks a server only for the commits of a new branch.
func AwaitingMergeAsPolled(ctx context.Context, trails []*Trail) (found [][]KeptBranch, gaps []string) {
	return awaitingMerge(ctx, trails, false)
}

func awaitingMerge(ctx context.Context, trails []*Trail, anew bool) (found [][]KeptBranch, gaps []string) {
	found = make([][]KeptBranch, len(trails))
	home, err := keepHome()
	if err != nil {
		return found, []string{"Cannot check branches: " + err.Error() + "."}
	}
	proposals, gaps := proposalsIn(ctx, trails, home, anew)
	unmerged := map[remoteRef][]unmergedBranch{}
	for i, t := range trails {
		if t.lacksGit {
			gaps = append(gaps, "Branches are not known for an app whose repository has not been read.")
		}
		for _, s := range t.strands {
			if s.repo == nil {
				continue
			}
			tracked := remoteRefOf(t.request.Sources[s.index])
			if _, known := unmerged[tracked]; !known && len(proposals[s.repo]) > 0 {
				unmerged[tracked] = t.unmergedAmong(ctx, s, proposals[s.repo], anew)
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

// proposalsIn asks several repositories at once, and waits for none beyond the end of ctx. One may be busy with a fetch that hangs.
func proposalsIn(ctx context.Context, trails []*Trail, home string, anew bool) (proposals map[*git.Repo][]git.Proposed, gaps []string) {
	type answer struct {
		repo      *git.Repo
		proposals []git.Proposed
		err       error
	}
	awaited := map[*git.Repo]string{}
	for _, t := range trails {
		for _, s := range t.strands {
			if s.repo != nil {
				awaited[s.repo] = "Cannot check the branches of " + Redact(t.request.Sources[s.index].RepoURL) + ": "
			}
		}
	}
	answers, slots := make(chan answer, len(awaited)), make(chan struct{}, repositoriesAtOnce)
	for repo := range awaited {
		go func() {
			defer crash.Guard()
			slots <- struct{}{}
			found, err := repo.Proposals(ctx, home, anew, keepPrefix, revertPrefix)
			<-slots
			answers <- answer{repo, found, err}
		}()
	}
	proposals = map[*git.Repo][]git.Proposed{}
	for len(awaited) > 0 {
		select {
		case got := <-answers:
			if proposals[got.repo] = got.proposals; got.err != nil {
				gaps = append(gaps, awaited[got.repo]+fault.From(got.err, fault.Read).Error()+".")
			}
			delete(awaited, got.repo)
		case <-ctx.Done():
			for _, lead := range awaited {
				gaps = append(gaps, lead+"it did not answer in time.")
			}
			return proposals, gaps
		}
	}
	return proposals, gaps
}

type unmergedBranch struct {
	KeptBranch
	files []string
}

func (t *Trail) unmergedAmong(ctx context.Context, s strand, proposals []git.Proposed, anew bool) (branches []unmergedBranch) {
	source, tip := t.request.Sources[s.index], s.tip
	// A merge counts at once, also before the next poll, or before Flux has fetched it.
	at := remoteRefOf(source)
	if tracker, err := t.store.tracker(at.trackerKey); err == nil {
		if anew {
			tracker.Expire(at.target)
		}
		if answer := tracker.Resolve(ctx, at.target, nil); answer.Version != nil {
			tip = answer.Revision
		}
	}
	// Once ctx has ended, a merge could not be found any more, and each branch would seem to await it.
	ctx = context.WithoutCancel(ctx)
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
		} else {
			base, _ := s.repo.Tracked(at.target)
			branch.PullRequest = git.PullRequest{Branch: p.Name, Base: base}.Link(source.RepoURL, "")
		}
		branches = append(branches, unmergedBranch{branch, lacking.Files})
	}
	return branches
}

func pushCommand(dir, branch string) string {
	return shellWords("git", "--git-dir", dir, "push", "origin", branch)
}
