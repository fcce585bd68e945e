package remediate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// describeCommits says where an edit of files in some repositories goes. A folder's is "". pushing is offered in place of a local commit.
func describeCommits(p *actions.Proposal, repositories []string, options sources.KeepOptions, pushing api.Action) []string {
	repositories = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(repositories))), func(name string) bool { return name == "" })
	switch where := strings.Join(repositories, " and "); {
	case where == "" && options != sources.KeepOptions{}:
		return []string{"The source is a folder, so nothing is committed or pushed."}
	case where == "":
		return nil
	case options.Push:
		return []string{"One commit on a new branch, pushed to " + where + "."}
	default:
		p.Offers = append([]api.Offer{{Label: "Commit it and push the branch", Action: pushing}}, p.Offers...)
		return []string{"One commit on a new branch of " + where + ", on this machine. Nothing is pushed."}
	}
}

// commitLines report commits. next says what to do with a branch that has been pushed.
func commitLines(commits []sources.KeptCommit, next string) (lines []string) {
	for _, commit := range commits {
		line := fmt.Sprintf("committed %s on the branch %s", text.Revision(commit.Hash), commit.Branch)
		if !commit.Pushed {
			lines = append(lines, line+". Push it with:", commit.PushCommand)
			continue
		}
		if lines = append(lines, line+", and pushed it. "+next); commit.PullRequest != "" {
			lines = append(lines, "Open its pull request:", commit.PullRequest)
		}
	}
	return lines
}
