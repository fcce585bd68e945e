package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// holdKind names one of an app's holds: its pause, its self-heal switch, or an object's pause.
type holdKind struct {
	object       *ObjectID
	selfHealOnly bool
}

func (k holdKind) of(r *record.Record) *record.Hold {
	switch {
	case k.object != nil:
		return r.ObjectPause(*k.object)
	case k.selfHealOnly:
		return r.SelfHealOff
	}
	return r.Pause
}

// set stores a hold, or with nil ends it.
func (k holdKind) set(r *record.Record, hold *record.Hold) {
	switch {
	case k.object != nil:
		r.ObjectPauses = slices.DeleteFunc(r.ObjectPauses, func(other record.ObjectHold) bool { return other.Object == *k.object })
		if hold != nil {
			r.ObjectPauses = append(r.ObjectPauses, record.ObjectHold{Object: *k.object, Hold: *hold})
		}
	case k.selfHealOnly:
		r.SelfHealOff = hold
	default:
		r.Pause = hold
	}
}

func (k holdKind) subject(id AppID) string {
	if k.object != nil {
		return k.object.String()
	}
	return id.Name
}

func (k holdKind) name(id AppID) string {
	if k.selfHealOnly && k.object == nil {
		return "Self-heal off for " + id.Name
	}
	return "The pause of " + k.subject(id)
}

func holdsOf(r *record.Record) []holdKind {
	kinds := []holdKind{{}, {selfHealOnly: true}}
	for _, hold := range r.ObjectPauses {
		kinds = append(kinds, holdKind{object: &hold.Object})
	}
	return slices.DeleteFunc(kinds, func(kind holdKind) bool { return kind.of(r) == nil })
}

func (p Pause) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.instructable(ctx, p.App)
	if err != nil {
		return nil, err
	}
	if p.For < 0 {
		return nil, refusal("Give a duration such as 1h, or none.", "a pause cannot last %s", p.For)
	}
	if p.Object != nil {
		if _, err := a.verdictOf(*p.Object); err != nil {
			return nil, err
		}
	}
	kind, b := holdKind{p.Object, p.SelfHealOnly}, a.currentBasis()
	preview := &Preview{App: a.id, Title: "Pause " + kind.subject(a.id), Notes: []string{"Nothing is written to it automatically, by this process or any other."}}
	summary := "paused"
	if p.SelfHealOnly && p.Object == nil {
		preview.Title, summary = "Switch self-heal off for "+a.id.Name, "self-heal is off"
		preview.Notes = []string{"Changes by hand stay. New revisions are still applied, and overrule a change by hand only in a field that they change."}
	}
	if p.For > 0 {
		preview.Notes = append(preview.Notes, fmt.Sprintf("After %s it ends if that would write nothing; otherwise it stays and shows as overdue.", text.Age(p.For)))
	}
	if earlier := kind.of(b.record); earlier != nil {
		preview.Warnings = []string{fmt.Sprintf("This replaces what %s set: %s", earlier.By, earlier.Reason)}
		preview.effect = earlier.Since.String()
	}
	if p.Object == nil && a.hasChildren() {
		preview.Warnings = append(preview.Warnings, "This does not hold its child apps, whose definitions still follow its source. Hold each of those too.")
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: summary}, a.hold(ctx, kind, p.Reason, p.For)
	}
	return preview, nil
}

func (a *app) hasChildren() bool {
	return slices.ContainsFunc(a.engine.allApps(), func(other *app) bool {
		other.mu.Lock()
		defer other.mu.Unlock()
		return other != a && !other.orphaned && other.from.parent != nil && *other.from.parent == a.id
	})
}

func (a *app) holdInRecord(ctx context.Context, kind holdKind, reason string, lasting time.Duration) error {
	hold := &record.Hold{By: a.site.person(ctx), Reason: reason, Since: time.Now().UTC().Truncate(time.Second)}
	if lasting > 0 {
		hold.Until = time.Now().UTC().Add(lasting).Round(time.Second)
	}
	return a.instruct(ctx, func(r *record.Record) error {
		kind.set(r, hold)
		return nil
	})
}

func (r Resume) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, r.App)
	if err != nil {
		return nil, err
	}
	kind, b := holdKind{r.Object, r.SelfHealOnly}, a.currentBasis()
	preview := &Preview{App: a.id, Title: "Resume " + kind.subject(a.id)}
	summary := "resumed"
	hold := kind.of(b.record)
	if r.SelfHealOnly && r.Object == nil {
		preview.Title, summary = "Switch self-heal on for "+a.id.Name, "self-heal is on"
		if hold == nil && !b.def.SelfHeal && !b.policy(true).SelfHeal {
			return nil, refusal("Set syncPolicy.automated.selfHeal in its definition, or pass --auto.", "%s has no self-heal", a.id)
		}
	}
	if hold == nil {
		preview.Nothing, preview.Notes = true, []string{"It is not held."}
		preview.commit = func(context.Context, bool) (*Outcome, error) { return &Outcome{Summary: "it was not held"}, nil }
		return preview, nil
	}
	preview.Notes = []string{fmt.Sprintf("Held by %s: %s", hold.By, hold.Reason)}
	a.describeResuming(preview, kind)
	preview.effect += hold.Since.String()
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was resumed, for want of a yes: %s", preview.Confirmations[0])
		}
		return &Outcome{Summary: summary}, a.instruct(ctx, func(r *record.Record) error { kind.set(r, nil); return nil })
	}
	return preview, nil
}

func (a *app) describeResuming(preview *Preview, kind holdKind) {
	p, unknown := a.planResuming(kind)
	if unknown != nil {
		preview.Warnings = []string{unknown.Error()}
		preview.Confirmations = []string{"Resume without knowing what will be written"}
		return
	}
	preview.Notes, preview.effect = append(preview.Notes, p.summary()), p.effect(true)
	reverts := 0
	for _, s := range p.steps {
		preview.Resources = append(preview.Resources, s.verdict.resource(p.basis))
		if s.verdict.deletedByHand(p.record) || slices.ContainsFunc(p.applied(s.verdict), func(field diff.Field) bool { return field.Fate != diff.Change }) {
			reverts++
		}
	}
	if reverts > 0 {
		preview.Confirmations = []string{"Revert the changes made by hand to " + text.Count(reverts, "object")}
	}
}

// deletedByHand holds for an object that has been applied, is still wanted, and is gone.
func (v *verdict) deletedByHand(r *record.Record) bool {
	item := r.Inventory[v.key]
	return v.action == Create && item.Digest != "" && !item.Retired && !v.key.Is("batch", "Job")
}

// planResuming is what the loop would write if a hold ended now.
func (a *app) planResuming(kind holdKind) (*plan, *Problem) {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := a.basis()
	if problem := a.unusable(); problem != nil {
		return nil, problem
	}
	// A runner that is just restarting will write too.
	b.def, b.record = b.policy(a.holderAlive || !b.def.AutoSync), b.record.Clone()
	kind.set(b.record, nil)
	// With self-heal off, the source's changes go through anyway.
	in := intent{automatic: true, changes: !kind.selfHealOnly || kind.object != nil, reverts: b.def.SelfHeal && b.record.SelfHealOff == nil, prune: b.def.Prune}
	var verdicts []*verdict
	for key := range a.unsettled {
		v := a.objects[key].verdict
		if !b.def.AutoSync || b.record.Pause != nil || b.record.ObjectPause(key) != nil || (kind.object != nil && key != *kind.object) {
			continue
		}
		// A heal passes over these two sorts, but only for now.
		deferred := !in.changes && v.manifest != nil && (len(in.applied(v)) > 0 || (in.reverts && v.deletedByHand(b.record)))
		if v.problem != nil && (v.action == ChangeUnknown || deferred) {
			return nil, v.problem
		}
		if deferred && v.recreate {
			return nil, fault.New(fault.Apply, fault.Immutable, "", "%s has changes by hand, and a sync may delete it to create it again (Force=true)", key)
		}
		verdicts = append(verdicts, v)
	}
	p := newPlan(b, in, verdicts)
	p.sort()
	return p, nil
}

// expireHolds ends the holds whose time is up and whose end writes nothing. It reports whether it ended one.
func (a *app) expireHolds(ctx context.Context, b basis, ready bool) bool {
	for _, kind := range holdsOf(b.record) {
		hold := kind.of(b.record)
		if !hold.Expired(time.Now()) {
			if !hold.Until.IsZero() {
				a.wakeAt(hold.Until)
			}
			continue
		}
		if kind.object != nil {
			a.redraw(*kind.object)
		}
		if !ready {
			continue
		}
		if p, unknown := a.planResuming(kind); unknown != nil || slices.ContainsFunc(p.steps, func(s *step) bool { return s.Action != None }) {
			continue
		}
		err := a.editRecord(ctx, func(r *record.Record, _ bool) error {
			if now := kind.of(r); now == nil || *now != *hold {
				return errUnchanged
			}
			kind.set(r, nil)
			r.Journal = record.Bounded(r.Journal, record.Moment{Time: time.Now(), Kind: record.Pause, Text: kind.name(a.id) + " expired"})
			return nil
		})
		if err == nil {
			a.log.Info("a hold has expired", "by", hold.By, "reason", hold.Reason)
			return true
		}
		a.wakeAt(time.Now().Add(firstRetry))
	}
	return false
}
