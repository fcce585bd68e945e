package external

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/flux"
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
	f, err := h.foresee(ctx)
	if err != nil {
		return nil, err
	}
	awaited := h.undelivered(ctx, f)
	if awaited != nil {
		if obstacle := awaited.obstacle(ctx); obstacle == "" {
			f = awaited.forecast
		} else {
			p.Warnings, awaited = append(p.Warnings, "Git has a newer definition of this app that keeps changes made by hand, but "+obstacle+". Have that deliver it, then resume."), nil
		}
	}
	previewed := effectOf(f.pending, f.unknown, f.Desired)
	heals := action.SelfHealOnly || f.Definition != nil && f.Definition.SelfHeal && f.Record.SelfHealOff == nil
	if !heals && awaited == nil && len(f.pending) > 0 && f.unknown == nil && restsOnRelease(h.state(), f.Desired) {
		p.Notes = append(p.Notes, "No upgrade is pending and drift correction is off, so "+h.product()+" writes nothing now. Its next upgrade reverts the changes made by hand.")
		f.pending = nil
	}
	showWrites(p, h.app, f.pending)
	if mustFetch(h.state(), f.Desired) {
		h.fetchFirst(ctx, p, previewed, "Resume", "resumed")
	} else {
		h.catchUpFirst(p, revisionOf(f.Desired), len(f.pending) > 0)
	}
	if awaited != nil {
		awaited.first(p, h.detaching(action.SelfHealOnly))
	}
	p.Warnings = append(p.Warnings, h.caveats(f.Inputs)...)
	if slices.ContainsFunc(p.Warnings, func(warning string) bool { return strings.HasPrefix(warning, foreign.Uninstalls) }) {
		p.Confirmations = append(p.Confirmations, "Let "+h.product()+" uninstall the release, and delete all its objects")
	}
	reverted := len(slices.DeleteFunc(f.pending, func(r *compare.Result) bool { return !r.Has(diff.Revert) }))
	switch {
	case f.unknown != nil && !f.onlySealed:
		p.Warnings, p.Confirmations = append(p.Warnings, f.unknown.Error()), append(p.Confirmations, actions.ResumeBlindly)
	case f.Desired != nil && f.Desired.Applied != "":
		// The caveats say why.
		p.Confirmations = append(p.Confirmations, actions.ResumeBlindly)
	case f.down != nil:
		p.Warnings, p.Confirmations = append(p.Warnings, actions.SourceDown(f.down)), append(p.Confirmations, actions.ResumeBlindly)
	case reverted > 0:
		p.Confirmations = append(p.Confirmations, "Let "+h.product()+" revert the changes made by hand to "+text.Count(reverted, "object"))
	}
	if f.onlySealed && !slices.Contains(p.Confirmations, actions.ResumeBlindly) {
		p.Confirmations = append(p.Confirmations, actions.ResumePartly)
	}
	return p, nil
}

// catchUpFirst keeps a resume from letting the controller apply an older revision than the one that was judged.
func (h holds) catchUpFirst(p *actions.Proposal, judged string, writes bool) {
	if !h.fetches() {
		return
	}
	state := h.state()
	if writes {
		p.Hash += judged
	}
	if state.Lacks(judged) {
		p.Notes = append(p.Notes, h.product()+" has "+text.Revision(state.Revision)+" cached, so it is first asked to refresh.")
	}
	blind := cannotRefresh(state) && judged != "" && (writes || state.Lacks(judged))
	if blind {
		p.Confirmations = append(p.Confirmations, "Resume although "+h.product()+" cannot refresh, and may apply an older revision")
	}
	commit := p.Commit
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		if blind || judged == "" || state.Revision == "" || state.Refresh.Suspended {
			h.nudge(ctx)
		} else if err := h.catchUp(ctx, judged); err != nil {
			return nil, err
		}
		return commit(ctx, confirmed)
	}
}

// proposeEnd undoes a hold that reconsole has stored. Without one, it undoes what someone has set by other means.
func (h holds) proposeEnd(ctx context.Context, selfHealOnly bool) (*actions.Proposal, error) {
	_, live, err := h.editor.fetch(ctx, h.key)
	if err != nil {
		return nil, err
	}
	hold, err := storedHold(live, annotationOf(selfHealOnly))
	title := "Resume " + h.app.ID().Name
	switch {
	case err != nil:
		return nil, err
	case selfHealOnly:
		return h.proposeSelfHeal(ctx, live, hold)
	case hold != nil:
		summary := "resumed"
		if _, unheld := foreign.Begin(live); h.suspends(unheld) {
			summary = "the pause has ended, but someone had also suspended the app by hand; resume once more to lift that"
		}
		return h.proposeUndo(title, summary, foreign.PauseAnnotation, hold), nil
	case h.state().Suspended:
		return h.proposeEdits(ctx, title, "resumed", h.controller.Resume())
	}
	return nothingToDo(title, "It is not held."), nil
}

// proposeSelfHeal ends a hold, which may be nil. If self-heal was off before that hold, it also switches it on.
func (h holds) proposeSelfHeal(ctx context.Context, live *cluster.Object, hold *foreign.Hold) (*actions.Proposal, error) {
	const summary = "self-heal is on"
	title := "Switch self-heal on for " + h.app.ID().Name
	_, unheld := foreign.Begin(live)
	edits, err := h.controller.SelfHeal(unheld, true)
	switch {
	case hold == nil && err != nil:
		return nil, err
	case hold == nil:
		return h.proposeEdits(ctx, title, summary, edits)
	case err != nil:
		return h.proposeUndo(title, "the hold has ended, but "+err.Error(), foreign.SelfHealOffAnnotation, hold), nil
	}
	p := h.proposeUndo(title, summary, foreign.SelfHealOffAnnotation, hold)
	if allInEffect(edits, unheld) {
		return p, nil
	}
	on, err := h.proposeEdits(ctx, title, summary, edits)
	if err != nil {
		return nil, err
	}
	p.Text, p.Notes = strings.TrimSpace(p.Text+"\n"+on.Text), append(p.Notes, on.Notes...)
	p.Warnings, p.Confirmations = on.Warnings, on.Confirmations
	return p.OnCommit(summary, func(ctx context.Context) error {
		// The lasting edit comes first, so that the exemptions which it shares with the hold stay.
		if _, err := on.Commit(ctx, true); err != nil {
			return err
		}
		return h.end(ctx, foreign.SelfHealOffAnnotation, hold)
	}), nil
}

func (h holds) proposeUndo(title, summary, annotation string, hold *foreign.Hold) *actions.Proposal {
	p := actions.New(title, fmt.Sprintf("Held by %s: %s", hold.By, hold.Reason))
	edits := h.toUndo(annotation, hold.Edits)
	p.Text, p.Hash = describeEdits(h.key, edits, true), hold.Since.String()
	for _, edit := range edits {
		if flux.IsSet(edit.Object) {
			p.Warnings = append(p.Warnings, edit.Object.String()+" goes on too, and writes this "+h.key.Kind+" as its templates have it. The preview is of the one that is live now.")
		}
	}
	return p.OnCommit(summary, func(ctx context.Context) error { return h.end(ctx, annotation, hold) })
}

// end undoes a hold, and reads that back. A parent's sync that began before may write the exempted fields back as it
// found them. So once such a sync has ended, the hold is undone a second time.
func (h holds) end(ctx context.Context, annotation string, hold *foreign.Hold) error {
	now, err := h.liveHold(ctx, annotation)
	switch {
	case now == nil:
		return err
	case now.Encode() != hold.Encode():
		return api.ErrPreviewStale
	}
	if err := h.undoHold(ctx, annotation, hold.Edits); err != nil {
		return err
	}
	h.awaitParentApps(ctx, hold.Edits)
	if now, err = h.liveHold(ctx, annotation); err != nil || (now != nil && now.Encode() != hold.Encode()) {
		return err
	}
	if err := h.undoHold(ctx, annotation, hold.Edits); err != nil {
		return err
	}
	own, exemptions := splitEdits(hold.Edits)
	ended, err := h.readBack(ctx, len(exemptions) > 0, exemptions, func(content map[string]any) bool {
		heldAnew := !annotate(annotation, nil).InEffect(content)
		return heldAnew || !slices.ContainsFunc(own, func(edit foreign.Edit) bool { return edit.Outlasts(content) })
	})
	if err == nil && !ended {
		return h.notHeld()
	}
	return err
}

// suspends reports whether a resource's content tells the controller to skip the app.
func (h holds) suspends(content map[string]any) bool {
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(content)
	return h.controller.Read(&cluster.Object{Key: h.key, JSON: encoded}, noLookup).Suspended
}

func (h holds) liveHold(ctx context.Context, annotation string) (*foreign.Hold, error) {
	_, live, err := h.editor.fetch(ctx, h.key)
	if err != nil {
		return nil, err
	}
	return storedHold(live, annotation)
}

// undoHold removes the annotation last, so that a resume which fails halfway can be tried again.
func (l *link) undoHold(ctx context.Context, annotation string, edits []foreign.Edit) error {
	if err := l.undoAll(ctx, annotation, edits); err != nil {
		return err
	}
	return l.editor.apply(ctx, l.key, false, annotate(annotation, nil))
}

// toUndo orders a hold's edits for undoing, without those that another hold needs too.
func (l *link) toUndo(annotation string, edits []foreign.Edit) []foreign.Edit {
	others := l.otherExemptions(annotation)
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit foreign.Edit) bool { return slices.ContainsFunc(others, edit.Same) })
	slices.Reverse(edits)
	return edits
}

func (l *link) undoAll(ctx context.Context, annotation string, edits []foreign.Edit) error {
	for _, edit := range l.toUndo(annotation, edits) {
		if err := l.editor.undo(ctx, cmp.Or(edit.Object, l.key), edit); err != nil && fault.From(err, fault.Apply).Cause != fault.NotFound {
			return err
		}
	}
	return nil
}
