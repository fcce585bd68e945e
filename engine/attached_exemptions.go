package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// exempt keeps whatever manages a resource from undoing changes at these pointers, and so on upwards.
func (p *holdPlan) exempt(ctx context.Context, child *cluster.Object, pointers []string) {
	id := fmt.Sprint(child.Key, pointers)
	if p.seen[id] {
		return
	}
	p.seen[id] = true
	if set, generated := argocd.SetOf(child.Key, foreign.MetadataOf(child)); generated {
		p.addExemptions(ctx, child, argocd.ExemptFromSet(set, child.Key, pointers))
	}
	if owner, found := p.site.controllers.ownerOf(ctx, child.Key, child); found {
		edits := driverOf(owner.key).Exempt(owner.key, child, pointers)
		if len(edits) > 0 && edits[0].Object != child.Key && (owner.unreadable || owner.elsewhere) {
			p.exposed = append(p.exposed, fault.New(fault.Apply, fault.RBAC, unreadableApp(owner.key).Remedy, "%s manages %s, and cannot be read", owner, child.Key))
		} else if len(edits) > 0 {
			p.addExemptions(ctx, child, edits)
		}
	}
}

// addExemptions takes edits that are all on one resource.
func (p *holdPlan) addExemptions(ctx context.Context, child *cluster.Object, edits []foreign.Edit) {
	p.managed = true
	_, parent, err := p.fetch(ctx, edits[0].Object)
	if err == nil {
		err = p.apply(ctx, parent.Key, true, edits...)
	}
	if err != nil {
		if problem := fault.From(err, fault.Apply); problem.Cause != fault.NotFound {
			p.exposed = append(p.exposed, problem)
		}
		return
	}
	var pointers []string
	var made []foreign.Edit
	for _, edit := range edits {
		// What another hold has put there must outlast that hold.
		if i := slices.IndexFunc(p.others, edit.Same); i >= 0 {
			edit = p.others[i]
		} else if edit.Holds(parent.Content()) {
			continue
		} else {
			edit = edit.Against(parent.Content())
		}
		made, pointers = append(made, edit), append(pointers, edit.Pointer())
	}
	if d := driverOf(parent.Key); d != nil && len(made) > 0 && parent.Key != child.Key && d.Read(parent, noLookup).Busy {
		p.warnings = append(p.warnings, fmt.Sprintf("%s is in a sync that knows nothing of the exemption, and may still undo this. Cancel that sync, or look again once it has ended.", parent.Key))
	}
	// An annotation that switches a parent off is the one edit that needs no exemption of its own.
	if len(made) > 0 && (parent.Key != child.Key || made[0].Append) {
		p.exempt(ctx, parent, pointers)
	}
	for _, edit := range made {
		if !slices.ContainsFunc(p.exemptions, edit.Same) {
			p.exemptions = append(p.exemptions, edit)
		}
	}
}

// heldEdits lists the exemptions of all holds but one.
func (c *controllers) heldEdits(app ObjectID, except string) []foreign.Edit {
	c.surveying.Lock()
	defer c.surveying.Unlock()
	c.survey()
	var edits []foreign.Edit
	for key, resource := range c.resources {
		annotations := foreign.MetadataOf(resource).Annotations
		for _, name := range []string{foreign.PauseAnnotation, foreign.SelfHealOffAnnotation} {
			if hold, _ := foreign.DecodeHold(annotations[name]); hold != nil && (key != app || name != except) {
				_, exemptions := splitEdits(hold.Edits)
				edits = append(edits, exemptions...)
			}
		}
	}
	return edits
}

// awaitParentApps waits, within bounds, for the running syncs of the parents that edits exempt.
func (t *attachment) awaitParentApps(ctx context.Context, edits []foreign.Edit) {
	deadline := time.Now().Add(terminationTimeout)
	for _, edit := range edits {
		for d := driverOf(edit.Object); d != nil && edit.Object != t.key && time.Now().Before(deadline); {
			_, parent, err := t.fetch(ctx, edit.Object)
			if err != nil || !d.Read(parent, noLookup).Busy {
				break
			}
			pause(ctx, stepPoll)
		}
	}
}

func noLookup(ObjectID) (*cluster.Object, error) { return nil, nil }
