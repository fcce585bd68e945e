package report

import (
	"fmt"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

type branchJSON struct {
	Name        string    `json:"name"`
	Repository  string    `json:"repository"`
	By          string    `json:"by"`
	Since       time.Time `json:"since"`
	Pushed      bool      `json:"pushed"`
	PullRequest string    `json:"pullRequest,omitempty"`
}

func newBranch(branch engine.Branch) branchJSON {
	return branchJSON{branch.Name, branch.Repository, branch.Author, branch.Time.UTC(), branch.PushCommand == "", branch.PullRequest}
}

// branchNote names the first of the branches that an app's source lacks.
func branchNote(app *engine.App) string {
	if len(app.Unmerged) == 0 {
		return ""
	}
	first, more := app.Unmerged[0], len(app.Unmerged)-1
	return first.Name + " " + first.State() + when(more > 0, fmt.Sprintf(" (and %d more)", more))
}

// WayToLast prints the command that makes a rollback last, if its outcome offers that.
func WayToLast(p *Printer, outcome *engine.Outcome) {
	for _, offer := range outcome.Next {
		if revert, is := offer.Action.(engine.Revert); is {
			p.Line("To make it last: ", text.ShellLine("reconsole", "revert", revert.App.String(), revert.Revision, "--push"))
		}
	}
}
