package external

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

func (h holds) resume(ctx context.Context, action api.Resume) (*actions.Proposal, error) {
	p, err := h.proposeEnd(ctx, action.SelfHealOnly)
	if err != nil {
		return nil, err
	}
	if in := h.app.State(); p.Nothing || !in.Definition.AutoSync || (action.SelfHealOnly && in.Record.Pause != nil) {
		// The controller will still not sync by itself.
		return p, nil
	}
	pending, unknown, err := pendingWrites(ctx, h.app)
	showWrites(p, h.app, pending)
	reverted := len(slices.DeleteFunc(pending, func(r *compare.Result) bool { return !r.Has(diff.Revert) }))
	if unknown != nil {
		p.Warnings = append(p.Warnings, unknown.Error())
		p.Confirmations = []string{"Resume without knowing what will be written"}
	} else if reverted > 0 {
		p.Confirmations = []string{"Let " + h.product() + " revert the changes made by hand to " + text.Count(reverted, "object")}
	}
	return p, err
}

// proposeEnd undoes a hold that reconsole has stored. Without one, it undoes what someone has set by other means.
func (h holds) proposeEnd(ctx context.Context, selfHealOnly bool) (*actions.Proposal, error) {
	_, live, err := h.editor.fetch(ctx, h.key)
	if err != nil {
		return nil, err
	}
	annotation, title, summary := annotationOf(selfHealOnly), "Resume "+h.app.ID().Name, "resumed"
	if selfHealOnly {
		title, summary = "Switch self-heal on for "+h.app.ID().Name, "self-heal is on"
	}
	switch hold, err := storedHold(live, annotation); {
	case err != nil:
		return nil, err
	case hold != nil:
		p := actions.New(title, fmt.Sprintf("Held by %s: %s", hold.By, hold.Reason))
		p.Text, p.Hash = describeEdits(h.key, h.toUndo(annotation, hold.Edits), true), hold.Since.String()
		return p.OnCommit(summary, func(ctx context.Context) error { return h.end(ctx, annotation, hold) }), nil
	case selfHealOnly:
		edits, err := h.controller.SelfHeal(live.Content(), true)
		if err != nil {
			return nil, err
		}
		return h.proposeEdits(ctx, title, summary, edits)
	case h.state().Suspended:
		return h.proposeEdits(ctx, title, summary, h.controller.Resume())
	}
	return nothingToDo(title, "It is not held."), nil
}

// end undoes a hold. A parent's sync that began before that may write the exempted fields back as it found them.
// So once such a sync has ended, the hold is undone a second time.
func (h holds) end(ctx context.Context, annotation string, hold *foreign.Hold) error {
	now, err := h.liveHold(ctx, annotation)
	switch {
	case now == nil:
		return err
	case now.Encode() != hold.Encode():
		return api.ErrPreviewStale
	}
	if err := h.undoHold(ctx, annotation, hold); err != nil {
		return err
	}
	h.awaitParentApps(ctx, hold.Edits)
	if now, err = h.liveHold(ctx, annotation); err != nil || (now != nil && now.Encode() != hold.Encode()) {
		return err
	}
	return h.undoHold(ctx, annotation, hold)
}

func (h holds) liveHold(ctx context.Context, annotation string) (*foreign.Hold, error) {
	_, live, err := h.editor.fetch(ctx, h.key)
	if err != nil {
		return nil, err
	}
	return storedHold(live, annotation)
}

// undoHold removes the annotation last, so that a resume which fails halfway can be tried again.
func (h holds) undoHold(ctx context.Context, annotation string, hold *foreign.Hold) error {
	if err := h.undoAll(ctx, annotation, hold.Edits); err != nil {
		return err
	}
	return h.editor.apply(ctx, h.key, false, annotate(annotation, nil))
}

// toUndo orders a hold's edits for undoing, without those that another hold needs too.
func (h holds) toUndo(annotation string, edits []foreign.Edit) []foreign.Edit {
	others := h.otherExemptions(annotation)
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit foreign.Edit) bool { return slices.ContainsFunc(others, edit.Same) })
	slices.Reverse(edits)
	return edits
}

func (h holds) undoAll(ctx context.Context, annotation string, edits []foreign.Edit) error {
	for _, edit := range h.toUndo(annotation, edits) {
		if err := h.editor.undo(ctx, cmp.Or(edit.Object, h.key), edit); err != nil && fault.From(err, fault.Apply).Cause != fault.NotFound {
			return err
		}
	}
	return nil
}
