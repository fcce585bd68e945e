package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// parentsReact is how long a parent is given to undo a hold before that counts as having held.
	parentsReact = 2 * time.Second
	// workShows is how long a controller is given to report work that it has begun.
	workShows = time.Second
	// terminationTimeout bounds the wait for a controller to end an operation.
	terminationTimeout = 30 * time.Second
)

func (p Pause) target() AppID  { return p.App }
func (r Resume) target() AppID { return r.App }

func annotationOf(selfHealOnly bool) string {
	if selfHealOnly {
		return foreign.SelfHealOffAnnotation
	}
	return foreign.PauseAnnotation
}

func storing(annotation string, value any) foreign.Edit {
	return foreign.Set(value, "metadata", "annotations", annotation)
}

func storedHold(resource *cluster.Object, annotation string) (*foreign.Hold, error) {
	hold, err := foreign.DecodeHold(foreign.MetadataOf(resource).Annotations[annotation])
	if err != nil {
		return nil, refusal("Undo by hand what it lists, and remove it.", "the annotation %s of %s cannot be used: %v", annotation, resource.Key, err)
	}
	return hold, nil
}

// holdPlan is the edits that pause an app, or switch its self-heal off, so that it stays so.
type holdPlan struct {
	*attachment
	annotation string
	earlier    *foreign.Hold
	// exemptions are on the parents, the topmost first, and policy on the app itself.
	exemptions, policy []foreign.Edit
	// way is what holds the app. It is no part of policy if somebody has made it so already.
	way foreign.Edit
	// warnings name work under way that the hold does not reach.
	warnings []string
	// exposed says which parents cannot be kept from undoing it.
	exposed []*Problem
	managed bool
	others  []foreign.Edit
	seen    map[string]bool
}

func (t *attachment) planHold(ctx context.Context, selfHealOnly bool) (*holdPlan, error) {
	_, live, err := t.fetch(ctx, t.key)
	if err != nil {
		return nil, err
	}
	p := &holdPlan{attachment: t, annotation: annotationOf(selfHealOnly), seen: map[string]bool{}}
	if p.earlier, err = storedHold(live, p.annotation); err != nil {
		return nil, err
	}
	p.others = t.site.controllers.heldEdits(t.key, p.annotation)
	if p.earlier != nil {
		p.policy, p.exemptions = splitEdits(p.earlier.Edits)
	}
	if err := p.choosePolicy(ctx, live, selfHealOnly); err != nil {
		return nil, err
	}
	pointers := []string{storing(p.annotation, nil).Pointer()}
	for _, edit := range append(slices.Clone(p.policy), p.way) {
		if !slices.Contains(pointers, edit.Pointer()) {
			pointers = append(pointers, edit.Pointer())
		}
	}
	p.exempt(ctx, live, pointers)
	return p, nil
}

func splitEdits(edits []foreign.Edit) (own, parents []foreign.Edit) {
	for _, edit := range edits {
		if edit.Object == (ObjectID{}) {
			own = append(own, edit)
		} else {
			parents = append(parents, edit)
		}
	}
	return own, parents
}

// choosePolicy takes the first way that the cluster's version of the resource has.
func (p *holdPlan) choosePolicy(ctx context.Context, live *cluster.Object, selfHealOnly bool) (err error) {
	content := live.Content()
	ways := p.controller.Pause(content)
	if selfHealOnly {
		if ways, err = p.controller.SelfHeal(content, false); err != nil {
			return err
		}
	}
	for _, way := range ways {
		if err = p.apply(ctx, p.key, true, way); err == nil {
			if p.way = way; !way.Holds(content) && !slices.ContainsFunc(p.policy, way.Same) {
				p.policy = append(p.policy, way.Against(content))
			}
			break
		}
	}
	return err
}

func (p *holdPlan) describe(preview *Preview) {
	preview.Text = strings.Trim(preview.Text+"\n\n"+describeEdits(p.key, slices.Concat(p.exemptions, p.policy), false), "\n")
	if len(p.exemptions) > 0 {
		preview.Notes = append(preview.Notes, "What manages its "+p.key.Kind+" would undo this, and so gets an exemption for this one app. Resuming takes that back.")
	}
	preview.Warnings = append(preview.Warnings, p.warnings...)
	if p.earlier != nil {
		preview.Warnings = append(preview.Warnings, fmt.Sprintf("This replaces what %s set: %s", p.earlier.By, p.earlier.Reason))
		preview.effect = p.earlier.Since.String()
	}
	for _, problem := range p.exposed {
		preview.Warnings = append(preview.Warnings, "A parent cannot be exempted: "+problem.Error()+". "+problem.Remedy)
		preview.Confirmations = []string{"Go ahead although a parent may undo it within seconds"}
	}
}

// commit returns once the hold has been seen to hold, and for a pause, once no operation runs.
func (p *holdPlan) commit(ctx context.Context, reason string, lasting time.Duration) error {
	hold := foreign.Hold{Hold: record.Hold{By: p.site.person(ctx), Reason: reason, Since: time.Now().UTC().Truncate(time.Second)}, Edits: slices.Concat(p.exemptions, p.policy)}
	if lasting > 0 {
		hold.Until = time.Now().UTC().Add(lasting).Round(time.Second)
	}
	own := append(slices.Clone(p.policy), storing(p.annotation, hold.Encode()))
	if err := p.write(ctx, own); err != nil {
		if p.earlier == nil {
			// Nothing records these exemptions, so nobody else would take them back.
			_ = p.undoAll(context.WithoutCancel(ctx), p.annotation, p.exemptions)
		}
		return err
	}
	if p.managed || len(p.exposed) > 0 {
		pause(ctx, parentsReact)
		p.awaitParentApps(ctx, p.exemptions)
	}
	_, live, err := p.fetch(ctx, p.key)
	if err != nil {
		return err
	}
	if !hold.Expired(time.Now()) && slices.ContainsFunc(append(slices.Clone(own), p.way), func(edit foreign.Edit) bool { return !edit.Holds(live.Content()) }) {
		_ = p.undoAll(ctx, p.annotation, hold.Edits)
		_ = p.undo(ctx, p.key, own[len(own)-1])
		return fault.New(fault.Apply, fault.Conflict, "`reconsole owners` shows who writes it. Pause that first.", "it has not held: something has put %s back", p.key)
	}
	if p.load(ctx); p.annotation != foreign.PauseAnnotation {
		return nil
	}
	return p.endOperation(ctx)
}

func (p *holdPlan) write(ctx context.Context, own []foreign.Edit) error {
	for _, edit := range p.exemptions {
		if err := p.apply(ctx, edit.Object, false, edit); err != nil {
			return err
		}
	}
	return p.apply(ctx, p.key, false, own...)
}

// endOperation returns once the controller of a paused app no longer writes.
func (t *attachment) endOperation(ctx context.Context) error {
	// Work that began a moment before the pause has yet to show in the status.
	pause(ctx, workShows)
	if _, _, err := t.fetch(ctx, t.key); err != nil {
		return err
	}
	t.stale.Store(true)
	t.load(ctx)
	syncing := func(state *foreign.App) bool { return state.Busy && !state.Suspended }
	if syncing(t.present()) {
		if err := t.terminate(ctx, false); err != nil {
			return err
		}
	}
	if t.until(ctx, terminationTimeout, func(state *foreign.App) bool { return !syncing(state) && !state.Writing }) != nil {
		return fault.New(fault.Apply, fault.Timeout, "Until it does, it may still write. "+t.present().ReadLogs(),
			"%s is paused, but %s has not ended the running sync", t.id, t.controller.Product())
	}
	return nil
}

// hold pauses the whole app whatever is asked for: nothing less protects a change by hand here.
func (t *attachment) hold(ctx context.Context, _ holdKind, reason string, lasting time.Duration) error {
	p, err := t.planFirmPause(ctx)
	if err != nil {
		return err
	}
	return p.commit(ctx, reason, lasting)
}

// planFirmPause refuses a pause that a parent may undo.
func (t *attachment) planFirmPause(ctx context.Context) (*holdPlan, error) {
	if t.inferred {
		return nil, unreadableApp(t.key)
	}
	p, err := t.planHold(ctx, false)
	if err == nil && len(p.exposed) > 0 {
		return nil, p.exposed[0]
	}
	return p, err
}

func (p Pause) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	product := t.controller.Product()
	switch {
	case p.For < 0:
		return nil, refusal("Give a duration such as 1h, or none.", "a pause cannot last %s", p.For)
	case p.Object != nil:
		return nil, refusal("Pause the whole app, or ignore the field.", "pausing one object of %s's app is not supported", product)
	}
	plan, err := t.planHold(ctx, p.SelfHealOnly)
	if err != nil {
		return nil, err
	}
	preview, summary := &Preview{Title: "Pause " + t.id.Name, Notes: []string{t.controller.Pausing()}}, "paused"
	if p.SelfHealOnly {
		whole := p
		whole.SelfHealOnly, summary = false, "self-heal is off"
		preview = &Preview{
			Title:    "Switch self-heal off for " + t.id.Name,
			Warnings: []string{"This does not protect a change by hand: " + product + " reverts it when it next applies any new revision."},
			Offers:   []Offer{{"Pause the app instead", whole}},
		}
	}
	if lingering := t.present().Lingering; lingering != "" {
		preview.Warnings = append(preview.Warnings, lingering)
	}
	if p.For > 0 {
		preview.Notes = append(preview.Notes, fmt.Sprintf("After %s it ends if nothing differs. It cannot expire while no reconsole is running.", text.Age(p.For)))
	}
	plan.describe(preview)
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: summary}, plan.commit(ctx, p.Reason, p.For)
	}
	return preview, nil
}
