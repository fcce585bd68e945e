package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconsole/reconsole/engine/internal/diff"
)

const (
	// playbookReason starts the reason of each hold that a playbook sets, and so may end.
	playbookReason = "playbook: "
	// stepPatience is how long a step waits for the cluster to be ready for the next.
	stepPatience = 15 * time.Second
	stepPoll     = 400 * time.Millisecond
)

// playbook is an action of several steps. It keeps no state: each preview is
// that of the step which the cluster calls for, so anyone can go on at any time.
// A step's Outcome.Next holds the playbook again while there is more to do.
type playbook interface {
	Action
	// next writes nothing, and is cheap enough to be asked again and again.
	next(ctx context.Context, a *app) (move, error)
}

// move is a playbook's next step. Without an action it is a wait or the end.
type move struct {
	label  string
	action Action
	// waits holds while the cluster has work to do.
	waits bool
	// notes go before the action's own. offers are the ways on where a person must choose.
	notes  []string
	offers []Offer
}

// previewer is a step that no public action makes.
type previewer func(ctx context.Context) (*Preview, error)

func (p previewer) preview(ctx context.Context, _ *Engine) (*Preview, error) { return p(ctx) }

func previewPlaybook(ctx context.Context, e *Engine, id AppID, title string, book playbook) (*Preview, error) {
	a, err := e.instructable(ctx, id)
	if err != nil {
		return nil, err
	}
	now, err := book.next(ctx, a)
	if err != nil {
		return nil, err
	}
	preview := &Preview{App: a.id}
	patience := stepPatience
	switch {
	case now.waits:
		patience, preview.Notes = defaultSyncTimeout, []string{"This step writes nothing. It watches for up to five minutes."}
		preview.commit = func(context.Context, bool) (*Outcome, error) { return &Outcome{Summary: "the wait is over"}, nil }
	case now.action == nil:
		preview.Title, preview.Notes, preview.Offers = title, now.notes, now.offers
		return idle(preview, now.label), nil
	default:
		if preview, err = e.previewByDriver(ctx, now.action); err != nil {
			return nil, err
		}
	}
	preview.Title, preview.effect = title+": "+now.label, now.label+preview.effect
	preview.Notes, preview.Offers = slices.Concat(now.notes, preview.Notes), slices.Concat(preview.Offers, now.offers)
	commit := preview.commit
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		outcome, err := commit(ctx, confirmed)
		if err != nil {
			return achieved(now.action, outcome, err), err
		}
		return a.leadOn(ctx, book, now, outcome, patience)
	}
	return preview, nil
}

// leadOn lets the cluster act on a step, and adds to its outcome what comes next.
func (a *app) leadOn(ctx context.Context, book playbook, done move, outcome *Outcome, patience time.Duration) (*Outcome, error) {
	outcome.Next = nil
	next, err := book.next(ctx, a)
	for deadline := time.Now().Add(patience); err == nil && next.waits && time.Now().Before(deadline); {
		pause(ctx, stepPoll)
		next, err = book.next(ctx, a)
	}
	_, kept := done.action.(Keep)
	switch {
	case err != nil:
		return outcome, err
	case next.waits && done.waits:
		return nil, refusal("Look at its Pods and events, then run the playbook again.", "five minutes were not enough to %s. %s", next.label, strings.Join(next.notes, " "))
	case kept && next.label == done.label:
		outcome.Summary += "\nRun the playbook again once the source has the change."
	case next.waits || next.action != nil:
		outcome.Next = []Offer{{"Next: " + next.label, book}}
	case next.offers != nil:
		outcome.Next = []Offer{{"Next: choose how to go on", book}}
	default:
		outcome.Summary += "\n" + next.label
	}
	return outcome, nil
}

// latestVerdict judges an object of the app as the server has it now. It is nil for any other object.
func (a *app) latestVerdict(ctx context.Context, key ObjectID) (*verdict, error) {
	if err := a.current(ctx); err != nil {
		return nil, err
	}
	a.mu.Lock()
	problem := a.unusable()
	a.mu.Unlock()
	if problem != nil {
		return nil, problem
	}
	v, _ := a.verdictOf(key)
	if v == nil || v.manifest == nil {
		return nil, nil
	}
	if v.served.Kind != "" {
		// The verdict reports an object that cannot be read.
		_, _ = a.site.observer.Reread(ctx, v.served, key)
	}
	if v = a.rejudge(ctx, key); v != nil && v.action == ChangeUnknown && v.problem != nil {
		return nil, v.problem
	}
	return v, ctx.Err()
}

// keepThenResume ends a playbook: the changes by hand whose paths end in suffix go to the source, and then its hold is lifted.
func (a *app) keepThenResume(ctx context.Context, key ObjectID, suffix, end string) (move, error) {
	v, err := a.latestVerdict(ctx, key)
	if err != nil {
		return move{}, err
	}
	keep := Keep{App: a.id, Object: &key}
	if v != nil {
		for _, field := range v.result.Fields {
			if path := field.Path.String(); strings.HasSuffix(path, suffix) && (byHand(field) || raisedAgain(field)) {
				keep.Paths = append(keep.Paths, path)
			}
		}
	}
	if keep.Paths != nil {
		return move{label: "keep it in the source", action: keep}, nil
	}
	return a.resumeHealing(end), nil
}

// raisedAgain holds for an amount that a person has set above a source that is not yet synced, as after an earlier run.
func raisedAgain(field diff.Field) bool {
	live, liveErr := resource.ParseQuantity(fmt.Sprint(field.Live))
	desired, desiredErr := resource.ParseQuantity(fmt.Sprint(field.Desired))
	return field.Fate == diff.Change && setByPerson(field) && liveErr == nil && desiredErr == nil && live.Cmp(desired) > 0
}

func (a *app) resumeHealing(end string) move {
	r := a.currentBasis().record
	hold, resume := r.SelfHealOff, Resume{App: a.id, SelfHealOnly: true}
	if hold == nil && r.Pause != nil && strings.HasPrefix(r.Pause.Reason, playbookReason) { // as under Argo CD and Flux
		hold, resume.SelfHealOnly = r.Pause, false
	}
	switch {
	case hold == nil:
		return move{label: end}
	case !strings.HasPrefix(hold.Reason, playbookReason):
		return move{label: end + " Self-heal stays off, as " + hold.By + " set it."}
	case slices.ContainsFunc(a.verdicts(), func(v *verdict) bool { return v.has(diff.Revert) || v.deletedByHand(r) }):
		return move{
			label:  end + " Self-heal is still off, since it would revert other changes by hand.",
			offers: []Offer{{"Keep them in Git", Keep{App: a.id}}, {"Switch self-heal on", resume}},
		}
	}
	return move{label: "switch self-heal on", action: resume, notes: []string{"The source has caught up, so resuming is safe."}}
}
