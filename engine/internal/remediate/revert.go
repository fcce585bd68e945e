package remediate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// reversal works out one Revert.
type reversal struct {
	api.Revert
	app *reconcile.App
	to  sources.Earlier
}

func proposeRevert(ctx context.Context, app *reconcile.App, action api.Revert) (*actions.Proposal, error) {
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return nil, err
	}
	r := reversal{action, app, sources.Earlier{Revisions: desired.Revisions(action.Revision), Before: action.Before}}
	if err := r.findRelease(ctx); err != nil {
		return nil, err
	}
	p, err := r.propose(ctx)
	if err != nil {
		// A render's error may quote a value.
		problem := *fault.From(err, fault.Apply)
		problem.Message = reconcile.SecretsOf(app).Scrub(problem.Message)
		return nil, &problem
	}
	if !r.to.At.IsZero() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Helm does not record a release's commit. This goes by what the branch had when release %s was deployed, at %s.",
			r.Revision, r.to.At.Local().Format(time.DateTime)))
	}
	p.PartialOutcome, p.Hash = true, p.Hash+p.Text+strings.Join(slices.Concat(p.Notes, p.Warnings), "\n")
	if len(p.Confirmations) > 0 {
		p.AllOrNothing(actions.WantOfYes)
	}
	return p, nil
}

// findRelease takes a revision for the number of one of Helm's releases, if the app has one of that number.
func (r *reversal) findRelease(ctx context.Context) error {
	number, notNumber := strconv.Atoi(r.Revision)
	if _, released := r.app.Controls().(actions.Released); !released || notNumber != nil || number < 1 {
		return nil
	}
	history, _ := actions.History(ctx, r.app)
	if i := slices.IndexFunc(history, func(entry api.HistoryEntry) bool { return entry.Release == number }); i >= 0 {
		if r.to.At = history[i].Time; r.Before {
			return api.Refusal("Name the release before it.", "--before takes a commit, and %s is a release", r.Revision)
		}
	}
	return nil
}

func (r reversal) propose(ctx context.Context) (*actions.Proposal, error) {
	switch fields := r.Object != nil || len(r.Paths) > 0; {
	case fields && (r.Object == nil || len(r.Paths) == 0 || r.Definition):
		return nil, api.Refusal("Write it as in --object deploy/web --field .spec.replicas.", "a revert of fields needs an object and a field, and no --definition")
	case fields:
		return r.ofFields(ctx)
	case r.Definition:
		p, err := r.ofDefinition(ctx)
		if p == nil && err == nil {
			p = nothingToDo(r.start(r.Revision), "Its definition has not changed since.")
		}
		return p, err
	}
	own, ownErr := r.ofFiles(ctx)
	defined, definedErr := r.ofDefinition(ctx)
	switch {
	case defined != nil && (ownErr != nil || own.Nothing):
		if ownErr != nil && !errors.As(ownErr, &noPast{}) {
			defined.Warnings = append(defined.Warnings, "Its own files stay as they are: "+reconcile.SecretsOf(r.app).Scrub(ownErr.Error())+".")
		}
		return defined, nil
	case errors.As(ownErr, &noPast{}) && definedErr == nil:
		return nothingToDo(r.start(r.Revision), "Its definition has not changed since, and it has no files of its own at that revision."), nil
	case errors.As(ownErr, &noPast{}) && !errors.Is(definedErr, errNoParent):
		problem := fault.From(definedErr, fault.Apply)
		return nil, api.Refusal(problem.Remedy, "%v; and %v", ownErr, problem)
	case ownErr != nil:
		return nil, ownErr
	case defined != nil:
		other := r.Revert
		other.Definition, other.Branch = true, ""
		own.Warnings = append(own.Warnings, "Its definition has changed since too, and stays as it is. A second revert, with --definition, takes that back.")
		own.Offers = append(own.Offers, api.Offer{Label: "Revert its definition instead", Action: other})
	case definedErr != nil && !errors.Is(definedErr, errNoParent) && !errors.As(definedErr, &noPast{}):
		own.Warnings = append(own.Warnings, "Its definition may have changed too, and stays as it is: "+reconcile.SecretsOf(r.app).Scrub(definedErr.Error())+".")
	}
	return own, nil
}

// noPast says why some sources cannot be had at the revision. That may be another repository's.
type noPast struct{ error }

func (e noPast) Unwrap() error { return e.error }

func (r reversal) openPast(ctx context.Context) (*sources.Past, error) {
	request, withheld := reconcile.RequestOf(r.app)
	switch def := r.app.State().Definition; {
	case withheld != nil:
		return nil, withheld
	case len(def.Sources) == 0:
		return nil, noPast{api.Refusal("Take the change back where it was made.", "%s has no source that is known here", r.app.ID())}
	case def.Incomplete:
		return nil, desired.CheckComplete(def)
	}
	past, err := r.app.Loop().Sources.OpenPast(ctx, request, r.to)
	if err != nil && fault.From(err, fault.Read).Cause == fault.NotFound {
		return nil, noPast{err}
	}
	return past, err
}

func (r reversal) start(revision string) *actions.Proposal {
	return actions.New("Revert " + r.app.ID().Name + " to " + text.Revision(revision))
}

// ofFiles takes back the app's own files.
func (r reversal) ofFiles(ctx context.Context) (*actions.Proposal, error) {
	past, err := r.openPast(ctx)
	if err != nil {
		return nil, err
	}
	planned, err := past.PlanRevert(ctx, nil)
	if err != nil {
		return nil, err
	}
	p, revision := r.start(past.Revision), text.Revision(past.Revision)
	for _, version := range past.Versions {
		p.Warnings = append(p.Warnings, text.Line(version)+". Only the app's definition can take that back.")
	}
	if len(planned.Uncommitted) > 0 {
		p.Warnings = append(p.Warnings, "The uncommitted changes of "+listed(planned.Uncommitted)+" stay.")
	}
	if len(planned.Files) == 0 {
		why := "Its files are as they were at " + revision + "."
		if !r.Before && r.to.At.IsZero() {
			why += " To undo that commit itself, add --before."
		}
		return nothingToDo(p, why), nil
	}
	stateOf := func(rendered *sources.Rendered) (*desired.State, error) {
		return reconcile.StateOf(ctx, r.app, rendered)
	}
	earlier, err := stateOf(planned.Earlier)
	if err != nil {
		return nil, err
	}
	after, err := stateOf(planned.After)
	if err != nil {
		return nil, err
	}
	if missed := commits.Between(ctx, r.app, earlier, after); len(missed) > 0 {
		p.Warnings = append(p.Warnings, "It does not render all that "+revision+" did. From that revision it differs in this:")
		p.Warnings = append(p.Warnings, differenceLines(missed)...)
	} else {
		p.Notes = append(p.Notes, "Rendered again: it gives the same "+text.Count(len(after.Objects)+len(after.Hooks), "object")+" as "+revision+" does.")
	}
	if len(planned.After.Sealed) > 0 {
		p.Notes = append(p.Notes, "The sealed values of "+listed(planned.After.Sealed)+" are not compared. A restored file has them as they were.")
	}
	if len(planned.Left) > 0 {
		p.Notes = append(p.Notes, "Left alone, since "+revision+" does not need them: "+listed(planned.Left)+".")
	}
	var now *desired.State
	if planned.Broken == nil {
		now, planned.Broken = stateOf(planned.Now)
	}
	if planned.Broken != nil {
		p.Notes = append(p.Notes, "The source does not render now, so there is no diff: "+text.Unwrap(text.Abridge(reconcile.SecretsOf(r.app).Scrub(planned.Broken.Error()))))
	} else {
		describeEffect(p, commits.Between(ctx, r.app, now, after))
	}
	return p, r.complete(ctx, p, past, planned)
}

// complete adds what all reverts of whole files have in common.
func (r reversal) complete(ctx context.Context, p *actions.Proposal, past *sources.Past, planned *sources.RevertPlan) error {
	if err := planned.CheckBranch(ctx, r.Branch); err != nil {
		return err
	}
	// The files may be its parent's, and a controller may render it under another name.
	planned.App = r.app.ID().Name
	var notes, repositories []string
	for _, commit := range planned.Undone[:min(len(planned.Undone), mostListed)] {
		notes = append(notes, text.Line("Undoes "+text.Revision(commit.Hash)+" by "+commit.Author+": "+commit.Subject))
	}
	if more := len(planned.Undone) - mostListed; more > 0 {
		notes = append(notes, "Undoes "+text.Count(more, "earlier commit")+" too.")
	}
	for _, file := range planned.Files {
		verb := "Restores "
		if repositories = append(repositories, file.Repository); file.Deleted {
			verb = "Deletes "
		} else if file.Revived {
			verb = "Brings back "
		}
		notes = append(notes, verb+text.Line(file.Path))
	}
	if slices.Contains(repositories, "") {
		p.Notes = append(p.Notes, "The files are changed in place, for you to commit.")
	}
	p.Notes = slices.Concat(notes, p.Notes)
	r.describeBranch(p, past, repositories)
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		result, err := planned.Revert(ctx, r.options())
		return r.outcome(result), err
	}
	return r.askAboutOthers(ctx, p, planned)
}

func (r reversal) options() sources.KeepOptions {
	return sources.KeepOptions{Branch: r.Branch, Message: r.Message, Push: r.Push}
}

// describeBranch says where the revert goes, and what may keep it from the app.
func (r reversal) describeBranch(p *actions.Proposal, past *sources.Past, repositories []string) {
	other := r.Revert
	other.Push = !r.Push
	p.Notes = append(p.Notes, describeCommits(p, repositories, r.options(), other)...)
	if past.Head.Stale != nil {
		p.Warnings = append(p.Warnings, "The source is down, so the branch starts at its last good revision.")
	}
	for _, revision := range past.Unfollowed() {
		p.Warnings = append(p.Warnings, "The source tracks "+text.Line(revision)+", which is no branch, so a merge alone does not reach the app.")
	}
	p.Hash = strings.Join(past.Head.Revisions, ",") + past.Revision
}

func (r reversal) outcome(result sources.KeepResult) *api.Outcome {
	var lines []string
	for _, file := range result.Files {
		lines = append(lines, "reverted "+text.Line(file))
	}
	if lines = append(lines, commitLines(result.Commits, afterMerge(r.app))...); len(lines) == 0 {
		return nil
	}
	if len(result.Files) > 0 {
		r.app.Refresh()
	}
	return &api.Outcome{Summary: strings.Join(lines, "\n")}
}
