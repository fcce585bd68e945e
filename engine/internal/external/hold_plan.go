package external

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// holdPlan is the edits that pause an app, or switch its self-heal off, in a way that lasts.
type holdPlan struct {
	holds
	annotation string
	// earlier is the hold that this one replaces, if any.
	earlier *foreign.Hold
	// exemptions are the edits that keep parents from undoing the hold, the topmost parent first. own are edits of the app's resource.
	exemptions, own []foreign.Edit
	// stop is the edit that stops the controller. It is not among own if somebody has made it already.
	stop foreign.Edit
	// warnings name the running syncs that the hold cannot stop.
	warnings []string
	// hasParent says that something manages the app's resource. unprotected has a problem for each parent that may still undo the hold.
	hasParent   bool
	unprotected []*fault.Error
	// others are the exemptions that other holds have made.
	others []foreign.Edit
	// seen ends the walk upwards if parents form a cycle.
	seen map[string]bool
}

func (h holds) plan(ctx context.Context, selfHealOnly bool) (*holdPlan, error) {
	_, live, err := h.editor.fetch(ctx, h.key)
	if err != nil {
		return nil, err
	}
	p := &holdPlan{holds: h, annotation: annotationOf(selfHealOnly), seen: map[string]bool{}}
	if p.earlier, err = storedHold(live, p.annotation); err != nil {
		return nil, err
	}
	p.others = h.otherExemptions(p.annotation)
	if p.earlier != nil {
		p.own, p.exemptions = splitEdits(p.earlier.Edits)
	}
	if err := p.chooseStopEdit(ctx, live, selfHealOnly); err != nil {
		return nil, err
	}
	pointers := []string{annotate(p.annotation, nil).Pointer()}
	for _, edit := range append(slices.Clone(p.own), p.stop) {
		if !slices.Contains(pointers, edit.Pointer()) {
			pointers = append(pointers, edit.Pointer())
		}
	}
	p.exempt(ctx, live, pointers)
	return p, nil
}

// chooseStopEdit picks the edit that stops the controller. The field for that depends on the CRD's version, so each candidate gets a dry run.
func (p *holdPlan) chooseStopEdit(ctx context.Context, live *cluster.Object, selfHealOnly bool) (err error) {
	content := live.Content()
	candidates := p.controller.Pause(content)
	if selfHealOnly {
		if candidates, err = p.controller.SelfHeal(content, false); err != nil {
			return err
		}
	}
	for _, edit := range candidates {
		if err = p.editor.apply(ctx, p.key, true, edit); err == nil {
			if p.stop = edit; !edit.InEffect(content) && !slices.ContainsFunc(p.own, edit.Same) {
				p.own = append(p.own, edit.Against(content))
			}
			break
		}
	}
	return err
}

func (p *holdPlan) describe(proposal *actions.Proposal) {
	proposal.Text = strings.Trim(proposal.Text+"\n\n"+describeEdits(p.key, slices.Concat(p.exemptions, p.own), false), "\n")
	if len(p.exemptions) > 0 {
		proposal.Notes = append(proposal.Notes, "What manages its "+p.key.Kind+" would undo this, and so gets an exemption for this one app. Resuming takes that back.")
	}
	proposal.Warnings = append(proposal.Warnings, p.warnings...)
	if p.earlier != nil {
		proposal.Warnings = append(proposal.Warnings, fmt.Sprintf("This replaces what %s set: %s", p.earlier.By, p.earlier.Reason))
		proposal.Hash = p.earlier.Since.String()
	}
	for _, problem := range p.unprotected {
		proposal.Warnings = append(proposal.Warnings, "A parent cannot be exempted: "+problem.Error()+". "+problem.Remedy)
		proposal.Confirmations = []string{"Go ahead although a parent may undo it within seconds"}
	}
}

// commit makes the edits, and reads them back once any parent has had time to undo them. If one has, it takes everything back.
// For a pause, it returns only once no sync is running.
func (p *holdPlan) commit(ctx context.Context, reason string, lasting time.Duration) error {
	hold := foreign.Hold{Hold: record.NewHold(p.app.Home().Person(ctx), reason, time.Now(), lasting), Edits: slices.Concat(p.exemptions, p.own)}
	own := append(slices.Clone(p.own), annotate(p.annotation, hold.Encode()))
	if err := p.write(ctx, own); err != nil {
		if p.earlier == nil {
			// Nothing records these exemptions, so nobody else would take them back.
			_ = p.undoAll(context.WithoutCancel(ctx), p.annotation, p.exemptions)
		}
		return err
	}
	if p.hasParent || len(p.unprotected) > 0 {
		await.Sleep(ctx, parentReactionTime)
		p.awaitParentApps(ctx, p.exemptions)
	}
	_, live, err := p.editor.fetch(ctx, p.key)
	if err != nil {
		return err
	}
	if !hold.Expired(time.Now()) && slices.ContainsFunc(append(slices.Clone(own), p.stop), func(edit foreign.Edit) bool { return !edit.InEffect(live.Content()) }) {
		_ = p.undoAll(ctx, p.annotation, hold.Edits)
		_ = p.editor.undo(ctx, p.key, own[len(own)-1])
		return fault.New(fault.Apply, fault.Conflict, "`reconsole owners` shows who writes it. Pause that first.", "it has not held: something has put %s back", p.key)
	}
	if p.Load(ctx); p.annotation != foreign.PauseAnnotation {
		return nil
	}
	return p.awaitSyncEnd(ctx)
}

func (p *holdPlan) write(ctx context.Context, own []foreign.Edit) error {
	for _, edit := range p.exemptions {
		if err := p.editor.apply(ctx, edit.Object, false, edit); err != nil {
			return err
		}
	}
	return p.editor.apply(ctx, p.key, false, own...)
}
