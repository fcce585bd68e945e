package external

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/internal/fault"
)

// parentPoll is how often a parent is asked whether its sync has ended.
const parentPoll = 400 * time.Millisecond

// exempt keeps whatever manages a resource from undoing changes at these JSON pointers.
// That exemption is itself a change to the parent, so the parent's parent is exempted in turn.
func (p *editPlan) exempt(ctx context.Context, child *cluster.Object, pointers []string) {
	id := fmt.Sprint(child.Key, pointers)
	if p.seen[id] {
		return
	}
	p.seen[id] = true
	if set, generated := argocd.SetOf(child.Key, foreign.MetadataOf(child)); generated {
		p.addExemptions(ctx, child, argocd.ExemptFromSet(set, child.Key, pointers))
	}
	if set, made := flux.SetOf(foreign.MetadataOf(child)); made {
		p.exemptFromResourceSet(ctx, set, child, pointers)
	}
	if owner, found := p.app.Home().Controllers.OwnerOf(ctx, child.Key, child); found {
		edits := p.exemptionsIn(owner.Key, child, pointers)
		if len(edits) > 0 && edits[0].Object != child.Key && (owner.Unreadable || owner.Elsewhere) {
			p.unprotected = append(p.unprotected, fault.New(fault.Apply, fault.RBAC, unreadableApp(owner.Key).Remedy, "%s manages %s, and cannot be read", owner, child.Key))
		} else if len(edits) > 0 {
			p.addExemptions(ctx, child, edits)
		}
	}
}

// exemptFromResourceSet stops all of a ResourceSet, so it does that only if the set may undo the edits.
func (p *editPlan) exemptFromResourceSet(ctx context.Context, key cluster.Key, child *cluster.Object, pointers []string) {
	// A set that cannot be read counts as undoing any field that exists, and addExemptions reports why.
	_, set, _ := p.editor.fetch(ctx, key)
	if !flux.SetUndoes(set, child, pointers) {
		return
	}
	stop := flux.StopSet(key)
	if p.addExemptions(ctx, child, []foreign.Edit{stop}); !slices.ContainsFunc(p.exemptions, stop.Same) {
		return
	}
	p.warnings = append(p.warnings, fmt.Sprintf("Flux Operator cannot skip one object, so all of %s stops: it makes, changes and deletes nothing meanwhile. Its other apps go on.", key))
	if p.lasting() {
		p.confirmations = append(p.confirmations, fmt.Sprintf("Stop %s until this edit is taken back", key))
	}
}

// exemptionsIn gives the edits that stop a parent app. One that is made on the child detaches all of the child from its
// parent. That is too much for a lasting edit, which gets an ignore rule in the parent instead, if the parent has
// set the field.
func (p *editPlan) exemptionsIn(parent cluster.Key, child *cluster.Object, pointers []string) []foreign.Edit {
	d, key := controllers.For(parent), child.Key
	edits := d.Exempt(parent, child, pointers)
	switch {
	case !p.lasting() || len(edits) == 0 || edits[0].Object != key || edits[0].Append:
		return edits
	case !ownsAny(d.Managers(), child, pointers...):
		return nil
	}
	// Every controller takes a rule of plain pointers.
	rule, _ := d.Ignore(ignore.Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Pointers: pointers})
	return []foreign.Edit{rule.On(parent)}
}

// addExemptions takes edits that are all on one resource.
func (p *editPlan) addExemptions(ctx context.Context, child *cluster.Object, edits []foreign.Edit) {
	p.hasParent = true
	_, parent, err := p.editor.fetch(ctx, edits[0].Object)
	if err == nil {
		err = p.editor.apply(ctx, parent.Key, true, edits...)
	}
	if err != nil {
		if problem := fault.From(err, fault.Apply); problem.Cause != fault.NotFound {
			p.unprotected = append(p.unprotected, problem)
		}
		return
	}
	var pointers []string
	var made []foreign.Edit
	for _, edit := range edits {
		// If another hold has made this edit, ours lists it too. It then stays until both holds have ended.
		if i := slices.IndexFunc(p.others, edit.Same); i >= 0 {
			edit = p.others[i]
		} else if edit.InEffect(parent.Content()) {
			continue
		} else {
			edit = edit.Against(parent.Content())
		}
		made, pointers = append(made, edit), append(pointers, edit.Pointer())
	}
	if d := controllers.For(parent.Key); d != nil && len(made) > 0 && parent.Key != child.Key && d.Read(parent, noLookup).Busy {
		p.warnings = append(p.warnings, fmt.Sprintf("%s is in a sync that knows nothing of the exemption, and may still undo this. Cancel that sync, or look again once it has ended.", parent.Key))
	}
	// Each edit needs an exemption in turn, except an annotation on the child that makes its parent leave it alone.
	if len(made) > 0 && (parent.Key != child.Key || made[0].Append) {
		p.exempt(ctx, parent, pointers)
	}
	for _, edit := range made {
		if !slices.ContainsFunc(p.exemptions, edit.Same) {
			p.exemptions = append(p.exemptions, edit)
		}
	}
}

// otherExemptions lists the exemptions of all holds and lasting edits in the cluster, except those in one annotation of this app.
func (l *link) otherExemptions(except string) []foreign.Edit {
	var edits []foreign.Edit
	for key, resource := range l.app.Home().Controllers.List().Resources {
		annotations := foreign.MetadataOf(resource).Annotations
		for _, name := range []string{foreign.PauseAnnotation, foreign.SelfHealOffAnnotation, foreign.EditsAnnotation} {
			if hold, _ := foreign.DecodeHold(annotations[name]); hold != nil && (key != l.key || name != except) {
				_, exemptions := splitEdits(hold.Edits)
				edits = append(edits, exemptions...)
			}
		}
	}
	return edits
}

// awaitParentApps waits, within bounds, for the running syncs of the parents that edits exempt.
func (l *link) awaitParentApps(ctx context.Context, edits []foreign.Edit) {
	deadline := time.Now().Add(terminationTimeout)
	for _, edit := range edits {
		key := l.exempted(ctx, edit)
		for (controllers.For(key) != nil || flux.IsSet(key)) && key != l.key && time.Now().Before(deadline) {
			if _, parent, err := l.editor.fetch(ctx, key); err != nil || !isApplying(parent) {
				break
			}
			await.Sleep(ctx, parentPoll)
		}
	}
}

// isApplying reports whether a parent app or a ResourceSet may be writing its objects.
func isApplying(parent *cluster.Object) bool {
	if flux.IsSet(parent.Key) {
		return flux.SetIsApplying(parent)
	}
	state := controllers.For(parent.Key).Read(parent, noLookup)
	return state.Busy || state.Writing
}

// exempted names the parent that an exemption stops. One that is made on the app's own resource stops that resource's owner.
func (l *link) exempted(ctx context.Context, exemption foreign.Edit) cluster.Key {
	if exemption.Object != l.key {
		return exemption.Object
	}
	if _, live, err := l.editor.fetch(ctx, l.key); err == nil {
		if owner, found := l.app.Home().Controllers.OwnerOf(ctx, l.key, live); found {
			return owner.Key
		}
	}
	return l.key
}

// stillExempt reports whether there are exemptions, and nobody has taken one back.
func (p *editPlan) stillExempt(ctx context.Context) bool {
	return len(p.exemptions) > 0 && !slices.ContainsFunc(p.exemptions, func(edit foreign.Edit) bool {
		_, live, err := p.editor.fetch(ctx, edit.Object)
		return err != nil || !edit.InEffect(live.Content())
	})
}
