package external

import (
	"context"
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

// parentReactionTime is how long a parent is given to undo an edit, before the edit counts as lasting.
const parentReactionTime = 2 * time.Second

// editPlan is some edits of the app's resource, with the exemptions that keep its parents from undoing them.
// Pauses, self-heal and ignore rules are all written through it.
type editPlan struct {
	*link
	// annotation records the edits. earlier is what it holds now, if anything.
	annotation string
	earlier    *foreign.Hold
	// edits must be in effect afterwards. own are the edits of the app's resource that the annotation is to list.
	edits, own []foreign.Edit
	// exemptions has the topmost parent's first.
	exemptions []foreign.Edit
	// warnings name the running syncs that the edits cannot stop, and the exemptions that stop more than this app.
	// confirmations ask for a yes to those.
	warnings, confirmations []string
	// hasParent says that something manages the app's resource. unprotected has a problem for each parent that may still undo the edits.
	hasParent   bool
	unprotected []*fault.Error
	// others are the exemptions that other annotations list.
	others []foreign.Edit
	// seen ends the walk upwards if parents form a cycle.
	seen map[string]bool
}

// beginPlan returns a plan that has all that an annotation lists already, and the app's resource.
func (l *link) beginPlan(ctx context.Context, annotation string) (*editPlan, *cluster.Object, error) {
	_, live, err := l.editor.fetch(ctx, l.key)
	if err != nil {
		return nil, nil, err
	}
	p := &editPlan{link: l, annotation: annotation, others: l.otherExemptions(annotation), seen: map[string]bool{}}
	if p.earlier, err = storedHold(live, annotation); p.earlier != nil {
		p.own, p.exemptions = splitEdits(p.earlier.Edits)
	}
	return p, live, err
}

// lasting reports whether the edits stay for good. Otherwise they are a hold, which a resume undoes.
func (p *editPlan) lasting() bool { return p.annotation == foreign.EditsAnnotation }

// protect adds the exemptions for some edits of the app's resource, and for the annotation.
func (p *editPlan) protect(ctx context.Context, live *cluster.Object, edits []foreign.Edit) {
	pointers := []string{annotate(p.annotation, nil).Pointer()}
	for _, edit := range edits {
		if !slices.Contains(pointers, edit.Pointer()) {
			pointers = append(pointers, edit.Pointer())
		}
	}
	p.exempt(ctx, live, pointers)
}

// show adds the exemptions and these edits of the app's resource to a proposal.
func (p *editPlan) show(proposal *actions.Proposal, own []foreign.Edit, afterwards string) {
	proposal.Text = strings.Trim(proposal.Text+"\n\n"+describeEdits(p.key, slices.Concat(p.exemptions, own), false), "\n")
	if len(p.exemptions) > 0 {
		proposal.Notes = append(proposal.Notes, "What manages its "+p.key.Kind+" would undo this, and so gets an exemption. "+afterwards)
	}
	proposal.Warnings, proposal.Confirmations = append(proposal.Warnings, p.warnings...), append(proposal.Confirmations, p.confirmations...)
	for _, problem := range p.unprotected {
		proposal.Warnings = append(proposal.Warnings, "A parent cannot be exempted: "+problem.Error()+". "+problem.Remedy)
	}
	if len(p.unprotected) > 0 {
		proposal.Confirmations = append(proposal.Confirmations, "Go ahead although a parent may undo it within seconds")
	}
}

// write makes the edits and reads them back. If a parent keeps undoing one, it takes back all that rests on them.
func (p *editPlan) write(ctx context.Context, by record.Hold) error {
	hold := foreign.Hold{Hold: by, Edits: slices.Concat(p.exemptions, p.own)}
	edits, mark := slices.Clone(p.edits), annotate(p.annotation, hold.Encode())
	// A lasting edit is recorded only for the sake of its exemptions.
	if !p.lasting() || len(p.exemptions) > 0 {
		edits = append(edits, mark)
	}
	if err := p.apply(ctx, edits); err != nil {
		// Nothing records the new exemptions, so nobody else would take them back.
		_ = p.undoAll(context.WithoutCancel(ctx), p.annotation, p.withoutEarlier(p.exemptions))
		return err
	}
	inEffect := func(content map[string]any) bool { return hold.Expired(time.Now()) || allInEffect(edits, content) }
	held, err := p.readBack(ctx, p.hasParent || len(p.unprotected) > 0, p.exemptions, inEffect)
	// A sync that a parent began before its exemption undoes the edits once. That sync has ended by now.
	if !held && err == nil && p.stillExempt(ctx) && p.editor.apply(ctx, p.key, false, edits...) == nil {
		held, err = p.readBack(ctx, true, p.exemptions, inEffect)
	}
	if held || err != nil {
		return err
	}
	if p.lasting() && p.earlier != nil {
		// The earlier edits have held, and still need their exemptions.
		hold.Edits, mark.Before = p.withoutEarlier(hold.Edits), p.earlier.Encode()
	}
	_ = p.undoAll(ctx, p.annotation, hold.Edits)
	_ = p.editor.undo(ctx, p.key, mark)
	return p.notHeld()
}

func (p *editPlan) apply(ctx context.Context, own []foreign.Edit) error {
	for _, edit := range p.exemptions {
		if err := p.editor.apply(ctx, edit.Object, false, edit); err != nil {
			return err
		}
	}
	return p.editor.apply(ctx, p.key, false, own...)
}

func (p *editPlan) withoutEarlier(edits []foreign.Edit) []foreign.Edit {
	return slices.DeleteFunc(slices.Clone(edits), func(edit foreign.Edit) bool {
		return p.earlier != nil && slices.ContainsFunc(p.earlier.Edits, edit.Same)
	})
}

func allInEffect(edits []foreign.Edit, content map[string]any) bool {
	return !slices.ContainsFunc(edits, func(edit foreign.Edit) bool { return !edit.InEffect(content) })
}

// readBack tests the app's resource once any parent has had time to change it. exemptions name the parents whose
// running syncs are waited for.
func (l *link) readBack(ctx context.Context, hasParent bool, exemptions []foreign.Edit, holds func(content map[string]any) bool) (bool, error) {
	if hasParent {
		await.Sleep(ctx, parentReactionTime)
		l.awaitParentApps(ctx, exemptions)
	}
	_, live, err := l.editor.fetch(ctx, l.key)
	return err == nil && holds(live.Content()), err
}

func (l *link) notHeld() error {
	return fault.New(fault.Apply, fault.Conflict, "`reconsole owners` shows who writes it. Make the change there, or pause that first.",
		"it has not held: something has put %s back", l.key)
}
