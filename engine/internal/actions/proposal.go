package actions

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
)

// Proposal is an action worked out against the cluster as it is now: what a person is shown, and the function that does it.
type Proposal struct {
	api.Preview
	// Hash identifies all that Commit writes. If it has changed by the time that the person agrees, nothing is written.
	Hash string
	// Commit does the action. confirmed answers the preview's Confirmations.
	Commit func(ctx context.Context, confirmed bool) (*api.Outcome, error)
	// PartialOutcome says that an outcome which Commit returns with an error tells what was done before that error.
	// Otherwise such an outcome only tells what was meant to be done, and is dropped.
	PartialOutcome bool
	// Removes has the paths of the fields that a patch removes.
	Removes []string
}

// New starts a proposal.
func New(title string, notes ...string) *Proposal {
	return &Proposal{Preview: api.Preview{Title: title, Notes: notes}}
}

// NothingToDo completes the proposal of an action that would write nothing. note is shown before the commit, and summary after it.
func (p *Proposal) NothingToDo(note, summary string) *Proposal {
	p.Nothing, p.Notes = true, append(p.Notes, note)
	p.Commit = func(context.Context, bool) (*api.Outcome, error) { return &api.Outcome{Summary: summary}, nil }
	return p
}

// OnCommit completes the proposal of an action that is a single write.
func (p *Proposal) OnCommit(summary string, write func(context.Context) error) *Proposal {
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		return &api.Outcome{Summary: summary}, write(ctx)
	}
	return p
}

// AllOrNothing makes Commit do nothing at all unless the person agrees to the confirmations. refusal is given the first of them.
func (p *Proposal) AllOrNothing(refusal func(confirmation string) error) *Proposal {
	commit := p.Commit
	p.Indivisible = true
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		if len(p.Confirmations) > 0 && !confirmed {
			return nil, refusal(p.Confirmations[0])
		}
		return commit(ctx, confirmed)
	}
	return p
}

// ConfirmIt is the remedy for an action that was refused for want of a yes.
const ConfirmIt = "Confirm it; on the command line, with --yes."

// WantOfYes is the usual refusal for AllOrNothing.
func WantOfYes(confirmation string) error {
	return api.Refusal(ConfirmIt, "nothing was written, for want of a yes: %s", confirmation)
}

// Achieved is the outcome to report for what Commit has returned.
func (p *Proposal) Achieved(outcome *api.Outcome, err error) *api.Outcome {
	// A sync's outcome lists what became of each object, also when it has failed.
	if err != nil && outcome != nil && outcome.Operation == nil && !p.PartialOutcome {
		return nil
	}
	return outcome
}
