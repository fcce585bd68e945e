package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

func (r Resume) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	_, live, err := t.fetch(ctx, t.key)
	if err != nil {
		return nil, err
	}
	annotation, title, summary := annotationOf(r.SelfHealOnly), "Resume "+t.id.Name, "resumed"
	if r.SelfHealOnly {
		title, summary = "Switch self-heal on for "+t.id.Name, "self-heal is on"
	}
	hold, err := storedHold(live, annotation)
	if err != nil {
		return nil, err
	}
	var preview *Preview
	switch {
	case hold != nil:
		preview = &Preview{
			Title: title, Notes: []string{fmt.Sprintf("Held by %s: %s", hold.By, hold.Reason)}, effect: hold.Since.String(),
			Text: describeEdits(t.key, t.toUndo(annotation, hold.Edits), true),
			commit: func(ctx context.Context, _ bool) (*Outcome, error) {
				return &Outcome{Summary: summary}, t.lift(ctx, annotation, hold)
			},
		}
	case r.SelfHealOnly:
		edits, err := t.controller.SelfHeal(live.Content(), true)
		if err != nil {
			return nil, err
		}
		if preview, err = t.previewEdits(ctx, title, summary, edits); err != nil {
			return nil, err
		}
	case t.present().Suspended:
		if preview, err = t.previewEdits(ctx, title, summary, t.controller.Resume()); err != nil {
			return nil, err
		}
	default:
		return nothing(title, "It is not held"), nil
	}
	if b := t.currentBasis(); preview.Nothing || !b.def.AutoSync || (r.SelfHealOnly && b.record.Pause != nil) {
		return preview, nil
	}
	return preview, t.describeResumed(ctx, preview)
}

func (t *attachment) describeResumed(ctx context.Context, preview *Preview) error {
	pending, unknown, err := t.pendingWrites(ctx)
	t.list(preview, pending)
	reverts := 0
	for _, v := range pending {
		if v.has(diff.Revert) {
			reverts++
		}
	}
	if unknown != nil {
		preview.Warnings = append(preview.Warnings, unknown.Error())
		preview.Confirmations = []string{"Resume without knowing what will be written"}
	} else if reverts > 0 {
		preview.Confirmations = []string{"Let " + t.controller.Product() + " revert the changes made by hand to " + text.Count(reverts, "object")}
	}
	return err
}

// lift ends a hold. A parent's sync that began before then writes the exempted fields back as they were, so that is seen to.
func (t *attachment) lift(ctx context.Context, annotation string, hold *foreign.Hold) error {
	now, err := t.liveHold(ctx, annotation)
	switch {
	case now == nil:
		return err
	case now.Encode() != hold.Encode():
		return ErrPreviewStale
	}
	if err := t.erase(ctx, annotation, hold); err != nil {
		return err
	}
	t.awaitParentApps(ctx, hold.Edits)
	if now, err = t.liveHold(ctx, annotation); err != nil || (now != nil && now.Encode() != hold.Encode()) {
		return err
	}
	return t.erase(ctx, annotation, hold)
}

func (t *attachment) liveHold(ctx context.Context, annotation string) (*foreign.Hold, error) {
	_, live, err := t.fetch(ctx, t.key)
	if err != nil {
		return nil, err
	}
	return storedHold(live, annotation)
}

// erase removes the annotation last, so that it can be tried again.
func (t *attachment) erase(ctx context.Context, annotation string, hold *foreign.Hold) error {
	if err := t.undoAll(ctx, annotation, hold.Edits); err != nil {
		return err
	}
	return t.apply(ctx, t.key, false, storing(annotation, nil))
}

// toUndo orders a hold's edits for undoing, without those that another hold needs too.
func (t *attachment) toUndo(annotation string, edits []foreign.Edit) []foreign.Edit {
	others := t.site.controllers.heldEdits(t.key, annotation)
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit foreign.Edit) bool { return slices.ContainsFunc(others, edit.Same) })
	slices.Reverse(edits)
	return edits
}

func (t *attachment) undoAll(ctx context.Context, annotation string, edits []foreign.Edit) error {
	for _, edit := range t.toUndo(annotation, edits) {
		if err := t.undo(ctx, cmp.Or(edit.Object, t.key), edit); err != nil && fault.From(err, fault.Apply).Cause != fault.NotFound {
			return err
		}
	}
	return nil
}

func (t *attachment) undo(ctx context.Context, key ObjectID, edit foreign.Edit) error {
	_, err := t.change(ctx, key, false, func(content map[string]any) error {
		edit.Undo(content)
		return nil
	})
	return err
}
