package remediate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// describeCommits says where an edit of files in some repositories goes. A folder's is "".
// other is the same action with the opposite choice about pushing. It is always the first offer.
func describeCommits(p *actions.Proposal, repositories []string, options sources.KeepOptions, other api.Action) []string {
	repositories = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(repositories))), func(name string) bool { return name == "" })
	switch where := strings.Join(repositories, " and "); {
	case where == "" && options != sources.KeepOptions{}:
		return []string{"The source is a folder, so nothing is committed or pushed."}
	case where == "":
		return nil
	case options.Push:
		p.Offers = append([]api.Offer{{Label: "Switch to: commit, and do not push", Action: other}}, p.Offers...)
		return []string{"One commit on a new branch, pushed to " + where + "."}
	default:
		p.Offers = append([]api.Offer{{Label: "Switch to: commit, and push the branch", Action: other}}, p.Offers...)
		return []string{"One commit on a new branch of " + where + ", on this machine. Nothing is pushed."}
	}
}

// afterMerge says what it takes for a pushed branch to reach an app.
func afterMerge(app *reconcile.App) string {
	switch state := app.State(); {
	case state.Record.Pause != nil:
		return "Merge it, and then resume the app."
	case state.Desired != nil && state.Record.RolledBackFrom(state.Desired.Head) != nil:
		return "Merging it ends the rollback."
	case len(state.Record.ObjectPauses) > 0:
		return "Merge it. It does not reach a paused object until you resume that."
	case !app.View().AutoSync:
		return "Merge it, and then sync the app."
	}
	return "Merge it."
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
