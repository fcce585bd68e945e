package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// eventHeadStart lets an action's Event arrive before its caller goes on, unless the server is slow.
const eventHeadStart = 2 * time.Second

// noteAction returns what puts an action on the timeline once it has ended.
// A moment has titles, paths and classified errors only, which hold no Secret's value.
func (e *Engine) noteAction(preview *Preview) func(context.Context, *Outcome, error) {
	began := time.Now()
	a, unknown := e.app(preview.App) // the action may remove it
	return func(ctx context.Context, outcome *Outcome, err error) {
		if unknown != nil || preview.Nothing || !tookEffect(preview.Action, outcome, err) {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), eventHeadStart)
		defer cancel()
		moment := actionMoment(preview, a.currentBasis().record != noRecord, outcome, err)
		moment.Time, moment.By = began, a.site.person(ctx)
		moment = moment.Trimmed()
		if moment.Kind != record.Sync || a.site.client.ReadOnly() {
			a.journal.add(moment)
		}
		if a.site.client.ReadOnly() {
			return
		}
		if moment.Kind != record.Sync {
			a.journal.owe(func() { a.saveJournal(e.ctx) })
		}
		e.announcer.add(func() { a.writeEvent(moment, err != nil) })
		e.announcer.flush(eventHeadStart)
		a.changes.notify()
	}
}

// tookEffect is false for an action that was turned away, or had nothing to write.
func tookEffect(action Action, outcome *Outcome, err error) bool {
	if _, isSync := action.(Sync); isSync && outcome != nil && outcome.Operation != nil {
		return slices.ContainsFunc(outcome.Operation.Steps, func(s Step) bool { return s.State != StepSkipped })
	}
	if err == nil || errors.Is(err, ErrPreviewStale) {
		return err == nil
	}
	return outcome != nil || fault.From(err, fault.Apply).Cause != fault.Other
}

func actionMoment(preview *Preview, recorded bool, outcome *Outcome, err error) record.Moment {
	moment := record.Moment{Kind: record.Action, Text: preview.Title}
	if len(preview.Resources) == 1 {
		moment.Object = preview.Resources[0].ID
	}
	switch action := preview.Action.(type) {
	case Pause:
		if moment.Kind = record.Pause; action.For > 0 {
			moment.Text += ", for " + text.Age(action.For)
		}
		moment.Text += ": " + action.Reason
	case Resume:
		moment = record.Moment{Kind: record.Pause, Text: preview.Title}
	default:
		// The record's history has a sync of the whole app.
		if sync, is := action.(Sync); is && len(sync.Objects) == 0 && recorded {
			moment = record.Moment{Kind: record.Sync, Text: preview.Title}
		}
		if err == nil && outcome != nil && outcome.Summary != "" {
			moment.Text += ": " + outcome.Summary
		}
	}
	if problem := new(Problem); errors.As(err, &problem) {
		moment.Text += "; failed: " + problem.Error()
	} else if err != nil {
		moment.Text += "; failed"
	}
	return moment
}

func commitMoment(commit *Commit) record.Moment {
	return record.Moment{Time: commit.Time, Kind: record.Commit, By: commit.Author, Text: text.Revision(commit.Hash) + " " + commit.Subject}
}

// noteFailure passes over the retries of a failure that lasts, and over the further
// objects that it hits, which would push everything else off the timeline. It reports the latter.
func (a *app) noteFailure(problem *Problem) (furtherObject bool) {
	const remindAfter = time.Hour
	if problem.Object != "" && a.journal.followsAnother(failureKind{problem.Phase, problem.Cause}) {
		return true
	}
	moment := record.Moment{Time: time.Now(), Kind: record.Failure, Text: fmt.Sprintf("%s failed (%s): %s", problem.Phase, problem.Cause, problem.Error())}.Trimmed()
	if cutsOff(problem) || problem.Cause == fault.RBAC || problem.Cause == fault.Network {
		// Teammates read the timeline too, and their own access may be fine.
		moment.By = localName()
	}
	if !slices.ContainsFunc(slices.Concat(a.journal.moments()), func(m record.Moment) bool { return m.Text == moment.Text && time.Since(m.Time) < remindAfter }) {
		a.announce(moment, true)
	}
	return false
}

// cutsOff holds for a failure that says the same of every object.
func cutsOff(problem *Problem) bool {
	return problem.Cause == fault.Credentials || problem.Cause == fault.Unreachable
}

// noteHeal is called with mu held.
func (a *app) noteHeal(op *operation, before *verdict, f *fight) {
	moment := record.Moment{Time: time.Now(), Kind: record.Heal, By: op.by, Object: before.key, Text: "created again after a deletion"}
	if reverts := before.withFate(diff.Revert); len(reverts) > 0 {
		moment.Text = "reverted " + listPaths(reverts)
		if owner := lastWriter(reverts); owner.Manager != "" {
			moment.Text += ", changed by " + owner.Manager
		}
	} else if before.live != nil {
		return
	}
	a.announce(moment, false)
	if f.heals == fightHeals {
		moment.Kind, moment.By, moment.Text = record.Fight, f.opponent, strings.TrimSpace(f.path+" is changed back as often as it is healed, so healing backs off")
		a.announce(moment, true)
	}
}

func listPaths(changed []diff.Field) string {
	const most = 3
	var paths []string
	for _, field := range changed[:min(len(changed), most)] {
		paths = append(paths, field.Path.String())
	}
	if len(changed) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(changed)-most)
	}
	return strings.Join(paths, ", ")
}

func lastWriter(changed []diff.Field) (last Owner) {
	for _, field := range changed {
		for _, owner := range ownerViews(field.Owners) {
			if owner.Manager != manager && !owner.Time.Before(last.Time) {
				last = owner
			}
		}
	}
	return last
}

// noteVerdict is called with mu held, before v replaces the object's verdict.
func (a *app) noteVerdict(tracked *object, v *verdict) {
	previous := tracked.verdict
	if v.manifest == nil {
		return
	}
	a.noteDrift(previous, v)
	if previous == nil || previous.live == nil || v.live == nil {
		return
	}
	if v.workloadProblem != nil && previous.workloadProblem == nil {
		a.noteFailure(v.workloadProblem)
	}
	if previous.health.Status == v.health.Status {
		return
	}
	moment := record.Moment{Time: time.Now(), Kind: record.Health, Object: v.key, Text: fmt.Sprintf("%s, was %s", v.health.Status, previous.health.Status)}
	if v.health.Reason != "" {
		moment.Text += ": " + v.health.Reason
	}
	// A rollout is not worth an Event. A workload that loses a Pod with no change to it is.
	lost := v.key.Group == "apps" && previous.health.Status == health.Healthy && previous.inputs.content == v.inputs.content
	switch {
	case lost, v.health.Status == health.Degraded && v.key.GroupKind() != autoscalerKind:
		tracked.ailing = true
		a.announce(moment, true)
	case tracked.ailing && v.health.Status == health.Healthy:
		tracked.ailing = false
		a.announce(moment, false)
	default:
		a.journal.add(moment)
	}
}

// noteDrift needs no Event: any process reads drift from the object, and a heal says what it undid.
func (a *app) noteDrift(previous, v *verdict) {
	moment := record.Moment{Time: time.Now(), Kind: record.Drift, Object: v.key}
	if previous != nil && previous.live != nil && v.health.Status == health.Missing && a.running == nil {
		moment.Text = "was deleted"
		a.journal.add(moment)
		return
	}
	drifted := slices.DeleteFunc(v.withFate(diff.Revert), func(field diff.Field) bool {
		return previous != nil && slices.ContainsFunc(previous.result.Fields, func(known diff.Field) bool { return known.ID == field.ID && known.Fate == diff.Revert })
	})
	owner := lastWriter(drifted)
	if previous == nil {
		moment.Time = owner.Time
	}
	if len(drifted) > 0 && !moment.Time.IsZero() {
		moment.By, moment.Text = owner.Manager, "changed "+listPaths(drifted)
		a.journal.add(moment)
	}
}
