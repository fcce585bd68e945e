package remediate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

const (
	// playbookReason starts the reason of each hold that a playbook sets. A playbook ends no other hold.
	playbookReason = "playbook: "
	// stepTimeout is how long a step waits for the cluster to be ready for the next one.
	stepTimeout = 15 * time.Second
	stepPoll    = 400 * time.Millisecond
)

// playbook is an action of several steps. It keeps no state: each preview is of the step that the
// cluster calls for now, so anyone can continue it at any time. While there is more to do, Outcome.Next offers the playbook again.
type playbook struct {
	app    *reconcile.App
	title  string
	action api.Action
	// next works out the step that is due. It is polled, so it must be cheap and write nothing.
	next func(context.Context, *reconcile.App) (step, error)
}

// step is a playbook's next step. With neither action nor propose, it is a wait or the end.
type step struct {
	label  string
	action api.Action
	// propose is set in place of action for a step that no public action makes.
	propose func(context.Context) (*actions.Proposal, error)
	// waits says that the cluster has work to do first.
	waits bool
	// notes are shown before the action's own. offers are the choices, if a person must decide how to continue.
	notes  []string
	offers []api.Offer
}

func (s step) writes() bool { return s.action != nil || s.propose != nil }

func (b playbook) propose(ctx context.Context) (p *actions.Proposal, err error) {
	if err := actions.CheckWritable(ctx, b.app); err != nil {
		return nil, err
	}
	now, err := b.next(ctx, b.app)
	timeout := stepTimeout
	switch {
	case err != nil:
	case now.waits:
		timeout = plan.DefaultTimeout
		p = actions.New("", "This step writes nothing. It watches for up to five minutes.").OnCommit("the wait is over", func(context.Context) error { return nil })
	case now.propose != nil:
		p, err = now.propose(ctx)
	case now.action != nil:
		p, err = Propose(ctx, b.app, now.action)
	default:
		p = actions.New(b.title, now.notes...)
		p.Offers = now.offers
		return nothingToDo(p, now.label), nil
	}
	if err != nil {
		return nil, err
	}
	if _, resumes := now.action.(api.Resume); resumes && len(p.Resources)+len(p.Confirmations) > 0 {
		// The step was called safe by the last poll, and the resume has just asked the source.
		now.notes = nil
	}
	inner := *p
	p.Title, p.Hash, p.PartialOutcome = b.title+": "+now.label, now.label+p.Hash, true
	p.Notes, p.Offers = slices.Concat(now.notes, p.Notes), slices.Concat(p.Offers, now.offers)
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		outcome, err := inner.Commit(ctx, confirmed)
		if err != nil {
			return inner.Achieved(outcome, err), err
		}
		return b.offerNext(ctx, now, outcome, timeout)
	}
	return p, nil
}

// offerNext waits for the cluster to act on a step, and adds to the step's outcome what comes next.
func (b playbook) offerNext(ctx context.Context, done step, outcome *api.Outcome, timeout time.Duration) (*api.Outcome, error) {
	outcome.Next = nil
	next, err := b.next(ctx, b.app)
	for deadline := time.Now().Add(timeout); err == nil && next.waits && time.Now().Before(deadline); {
		await.Sleep(ctx, stepPoll)
		next, err = b.next(ctx, b.app)
	}
	_, kept := done.action.(api.Keep)
	switch {
	case err != nil:
		return outcome, err
	case next.waits && done.waits:
		return nil, api.Refusal("Look at its Pods and events, then run the playbook again.", "five minutes were not enough to %s. %s", next.label, strings.Join(next.notes, " "))
	case kept && next.label == done.label:
		outcome.Summary += "\nRun the playbook again once the source has the change."
	case next.waits || next.writes():
		outcome.Next = []api.Offer{{Label: "Next: " + next.label, Action: b.action}}
	case next.offers != nil:
		outcome.Next = []api.Offer{{Label: "Next: choose how to go on", Action: b.action}}
	default:
		outcome.Summary += "\n" + next.label
	}
	return outcome, nil
}

// LatestResult compares an object as the server has it now, and not as it is cached. It is nil for an object that the source lacks.
func LatestResult(ctx context.Context, app *reconcile.App, key cluster.Key) (*compare.Result, error) {
	if _, is := app.Controls().(Sourceless); is {
		return nil, nil
	}
	if err := app.AwaitCurrent(ctx); err != nil {
		return nil, err
	}
	if problem := app.State().Unusable; problem != nil {
		return nil, problem
	}
	r := app.Result(key)
	if r == nil || r.Manifest == nil {
		return nil, nil
	}
	if r.Type.Kind != "" {
		// If the object cannot be read, the comparison says so.
		_, _ = app.Destination().Observer.Reread(ctx, r.Type, key)
	}
	if r = app.Recompare(ctx, key); r != nil && r.Action == api.ChangeUnknown && r.Problem != nil {
		return nil, r.Problem
	}
	return r, ctx.Err()
}

// keepThenResume ends a playbook: the changes by hand whose paths end in suffix go to the source, and then its hold is lifted.
func keepThenResume(ctx context.Context, app *reconcile.App, key cluster.Key, suffix, end string) (step, error) {
	r, err := LatestResult(ctx, app, key)
	if err != nil {
		return step{}, err
	}
	keep := api.Keep{App: app.ID(), Object: &key}
	if r != nil {
		for _, field := range r.Diff.Fields {
			if path := field.Path.String(); strings.HasSuffix(path, suffix) && (changedByHand(field) || raisedAgain(field)) {
				keep.Paths = append(keep.Paths, path)
			}
		}
	}
	if keep.Paths != nil {
		return step{label: "keep it in the source", action: keep}, nil
	}
	return resumeSelfHeal(app, end), nil
}

// raisedAgain reports whether a person has set an amount above a change in the source that is not synced yet.
// For example, a first run has kept 2Gi in the source, and a second run has set 4Gi before any sync.
func raisedAgain(field diff.Field) bool {
	live, liveErr := resource.ParseQuantity(fmt.Sprint(field.Live))
	desired, desiredErr := resource.ParseQuantity(fmt.Sprint(field.Desired))
	return field.Fate == diff.Change && compare.SetByPerson(field) && liveErr == nil && desiredErr == nil && live.Cmp(desired) > 0
}

// resumeSelfHeal is the last step: it ends the playbook's own hold, if that reverts nothing. end is the label once there is no more to do.
func resumeSelfHeal(app *reconcile.App, end string) step {
	stored := app.State().Record
	hold, resume := stored.SelfHealOff, api.Resume{App: app.ID(), SelfHealOnly: true}
	if hold == nil && stored.Pause != nil && strings.HasPrefix(stored.Pause.Reason, playbookReason) { // as under Argo CD and Flux
		hold, resume.SelfHealOnly = stored.Pause, false
	}
	switch {
	case hold == nil:
		return step{label: end}
	case !strings.HasPrefix(hold.Reason, playbookReason):
		return step{label: end + " Self-heal stays off, as " + hold.By + " set it."}
	case slices.ContainsFunc(app.Results(), func(r *compare.Result) bool { return r.Has(diff.Revert) || r.DeletedByHand(stored) }):
		return step{
			label:  end + " Self-heal is still off, since it would revert other changes by hand.",
			offers: []api.Offer{{Label: "Keep them in Git", Action: api.Keep{App: app.ID()}}, {Label: "Switch self-heal on", Action: resume}},
		}
	}
	last := step{label: "switch self-heal on", action: resume}
	// Otherwise the resume's own preview says what it writes, or that this is unknown.
	if app.View().SafeToResume() {
		last.notes = []string{"The source has caught up, so resuming is safe."}
	}
	return last
}
