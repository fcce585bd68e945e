package external

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// proposeEdits shows lasting edits of the app's own resource, and commits them. Their exemptions stay until each such
// edit has been reversed.
func (l *link) proposeEdits(ctx context.Context, title, summary string, edits []foreign.Edit) (*actions.Proposal, error) {
	plan, live, err := l.beginPlan(ctx, foreign.EditsAnnotation)
	if err != nil {
		return nil, err
	}
	var guarded []foreign.Edit
	for _, edit := range edits {
		if edit.InEffect(live.Content()) {
			continue
		}
		edit = edit.Against(live.Content())
		plan.edits = append(plan.edits, edit)
		if i := slices.IndexFunc(plan.own, edit.Reversed().Same); i >= 0 {
			plan.own = slices.Delete(plan.own, i, i+1)
		} else if !l.liftsHandEdit(ctx, live, edit) {
			plan.own, guarded = append(slices.DeleteFunc(plan.own, edit.Same), edit), append(guarded, edit)
		}
	}
	if len(plan.edits) == 0 {
		return nothingToDo(title, "It is so already."), nil
	}
	if err := l.editor.apply(ctx, l.key, true, plan.edits...); err != nil {
		return nil, err
	}
	p := actions.New(title)
	if plan.earlier != nil && len(plan.own) == 0 {
		p.Text = strings.TrimSpace(describeEdits(l.key, plan.edits, false) + "\n" + describeEdits(l.key, l.toUndo(plan.annotation, plan.exemptions), true))
		return p.OnCommit(summary, plan.writeLast), nil
	}
	if len(guarded) > 0 {
		plan.protect(ctx, live, guarded)
	}
	managedBy := l.status.Load().managedBy
	if plan.hasParent = plan.hasParent || managedBy != ""; managedBy != "" && len(plan.exemptions) == 0 {
		p.Warnings = []string{"Its " + l.key.Kind + " is managed by " + managedBy + ", which may undo this. Make the same change where it is defined."}
	}
	plan.show(p, plan.edits, "While that stays, a change of these fields in its definition does not reach the app.")
	return p.OnCommit(summary, func(ctx context.Context) error {
		return plan.write(ctx, record.NewHold(l.app.Home().Person(ctx), "", time.Now(), 0))
	}), nil
}

// writeLast is write for edits that reverse the last of the earlier ones. Nothing then needs the exemptions.
func (p *editPlan) writeLast(ctx context.Context) error {
	if err := p.editor.apply(ctx, p.key, false, p.edits...); err != nil {
		return err
	}
	if err := p.undoHold(ctx, p.annotation, p.exemptions); err != nil {
		return err
	}
	held, err := p.readBack(ctx, true, p.exemptions, func(content map[string]any) bool { return allInEffect(p.edits, content) })
	if err == nil && !held {
		return p.notHeld()
	}
	return err
}

// liftsHandEdit reports whether an edit removes something that no parent has set, such as the suspend of `flux suspend`.
// No parent puts that back, so it needs no exemption.
func (l *link) liftsHandEdit(ctx context.Context, live *cluster.Object, edit foreign.Edit) bool {
	// An ApplicationSet sets all of the spec.
	if _, generated := argocd.SetOf(l.key, foreign.MetadataOf(live)); (edit.Value != nil && !edit.Remove) || (generated && edit.Remove) {
		return false
	}
	if ownsAny([]string{flux.OperatorManager}, live, edit.Pointer()) {
		return false
	}
	owner, found := l.app.Home().Controllers.OwnerOf(ctx, l.key, live)
	return !found || !ownsAny(owner.Managers(), live, edit.Pointer())
}

// ownsAny reports whether one of some managers owns a field at one of some pointers.
func ownsAny(managers []string, resource *cluster.Object, pointers ...string) bool {
	// The server has validated them.
	claims, _ := fields.ParseClaims(resource.JSON)
	claims = claims.Where(func(claim *fields.Claim) bool { return slices.Contains(managers, claim.Manager) })
	return slices.ContainsFunc(pointers, func(pointer string) bool { return len(claims.On(fields.Named(foreign.PathOf(pointer)...))) > 0 })
}

func describeEdits(app cluster.Key, edits []foreign.Edit, undo bool) string {
	var lines []string
	for _, edit := range edits {
		lines = append(lines, edit.Describe(app, undo))
	}
	return strings.Join(lines, "\n")
}
