package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

func (add AddRules) target() AppID      { return add.App }
func (remove RemoveRule) target() AppID { return remove.App }

// previewEdits shows lasting edits of the app's own resource, and commits them.
func (t *attachment) previewEdits(ctx context.Context, title, summary string, edits []foreign.Edit) (*Preview, error) {
	_, live, err := t.fetch(ctx, t.key)
	if err != nil {
		return nil, err
	}
	if edits = slices.DeleteFunc(edits, func(edit foreign.Edit) bool { return edit.Holds(live.Content()) }); len(edits) == 0 {
		return nothing(title, "It is so already"), nil
	}
	if err := t.apply(ctx, t.key, true, edits...); err != nil {
		return nil, err
	}
	preview := &Preview{Title: title, Text: describeEdits(t.key, edits, false), Warnings: t.warnOfGuardian()}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: summary}, t.apply(ctx, t.key, false, edits...)
	}
	return preview, nil
}

func (t *attachment) warnOfGuardian() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.guardian == "" {
		return nil
	}
	return []string{"Its " + t.key.Kind + " is managed by " + t.guardian + ", which may undo this. Make the same change where it is defined."}
}

func describeEdits(app ObjectID, edits []foreign.Edit, undo bool) string {
	var lines []string
	for _, edit := range edits {
		lines = append(lines, edit.Describe(app, undo))
	}
	return strings.Join(lines, "\n")
}

func (add AddRules) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	compiled, err := compileAll(add.Rules)
	if err != nil {
		return nil, err
	}
	var edits []foreign.Edit
	for _, rule := range add.Rules {
		edit, err := t.controller.Ignore(rule)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(t.present().Own, rule.Equal) {
			edits = append(edits, edit)
		}
	}
	preview, err := t.previewEdits(ctx, "Ignore in "+t.id.Name, "added to its "+t.key.Kind, edits)
	if err != nil || preview.Nothing {
		return preview, err
	}
	b := t.currentBasis()
	b.rules = slices.Concat(compiled, b.rules)
	t.describeRuleChange(ctx, preview, b, add.Rules)
	if offers := t.offerRespect(); offers != nil {
		preview.Warnings = append(preview.Warnings, "The rule only hides the difference: "+t.controller.Product()+"'s next sync overwrites the field all the same, unless the app has the sync option RespectIgnoreDifferences=true.")
		commit := preview.commit
		preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
			outcome, err := commit(ctx, confirmed)
			outcome.Next = offers
			return outcome, err
		}
	}
	return preview, nil
}

func (remove RemoveRule) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	_, live, err := t.fetch(ctx, t.key)
	if err != nil {
		return nil, err
	}
	edit, err := t.controller.Ignore(remove.Rule)
	if err != nil {
		return nil, err
	}
	// The resource may spell the rule otherwise, so it is found by its place.
	own := t.present().Own
	found, _ := fields.Get(live.Content(), fields.Named(edit.Path...))
	items, _ := found.([]any)
	if i := slices.IndexFunc(own, remove.Rule.Equal); i >= 0 && len(items) == len(own) {
		edit.Value = items[i]
	}
	if !edit.Holds(live.Content()) {
		return nil, refusal("`reconsole ignore list` shows its rules; a global one is in the controller's settings.", "%s has no such rule: %s", t.key, remove.Rule.Summary())
	}
	preview := &Preview{
		Title: "Remove an ignore rule of " + t.id.Name, Text: edit.Describe(t.key, true),
		Warnings: append(t.warnOfGuardian(), t.controller.Product()+" may write these fields as soon as the rule is gone."),
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		return &Outcome{Summary: "removed the rule"}, t.undo(ctx, t.key, edit)
	}
	return preview, nil
}

// respectRules makes a controller's syncs leave ignored fields alone.
type respectRules struct{ app AppID }

func (r respectRules) target() AppID { return r.app }

func (r respectRules) preview(context.Context, *Engine) (*Preview, error) {
	return nothing("Have syncs of "+r.app.Name+" respect its rules", "They always do"), nil
}

func (r respectRules) previewAttached(ctx context.Context, t *attachment) (*Preview, error) {
	return t.previewEdits(ctx, "Have syncs of "+r.app.Name+" respect its rules", "syncs now leave ignored fields alone", t.controller.Respect())
}

func (t *attachment) offerRespect() []Offer {
	if treatment := t.present().Treatment; t.controller.Respect() == nil || treatment == nil || treatment.Outlook(nil, nil).Ignored == "" {
		return nil
	}
	return []Offer{{"Have syncs leave ignored fields alone", respectRules{t.id}}}
}
