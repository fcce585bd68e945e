package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// patchManager, with the person's name after it, is the field manager of an emergency patch.
	patchManager = "reconsole-patch:"
	// longestManager is the server's limit, in bytes.
	longestManager = 128
)

// Patch changes a live object by an ordinary update, as kubectl would.
type Patch struct {
	App    AppID
	Object ObjectID
	// UID, when set, must be the object's.
	UID  string
	Edit Edit
	// StopSelfHeal switches self-heal off first, if it would revert the edit. Reason and For are as in Pause.
	StopSelfHeal bool
	Reason       string
	For          time.Duration
}

// patching is an object as it is, and as a dry run of an edit leaves it.
type patching struct {
	*app
	served          cluster.Type
	live, predicted *cluster.Object
	shape           fields.Shape
	edit            Edit
	changes         []diff.Field
	// shelter is the record's serial, where a hold that it has already is all that protects the edit.
	shelter int
}

func (p Patch) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.instructable(ctx, p.App)
	if err != nil {
		return nil, err
	}
	w, err := a.rehearseEdit(ctx, p)
	if err != nil {
		return nil, err
	}
	p.UID = w.live.UID
	preview := &Preview{App: a.id, Title: p.Edit.verb() + " " + kindAndName(p.Object), Text: describeChanges(w.changes)}
	if scale, scales := p.Edit.(Scale); scales {
		if scaler, err := a.site.scalerOf(ctx, p.Object); err != nil {
			preview.Warnings = append(preview.Warnings, "Autoscalers cannot be read, and one might undo this.")
		} else if scaler != nil {
			return offerBounds(preview, p, scale, scaler), nil
		}
	}
	if len(w.changes) == 0 {
		return idle(preview, "It is so already."), nil
	}
	preview.Notes = []string{"An ordinary update, as the field manager " + a.site.patcher(ctx) + "."}
	if err := w.checkPods(ctx, preview); err != nil {
		return nil, err
	}
	holds := a.driver.foretell(ctx, w, p, preview)
	preview.effect = fmt.Sprint(p.UID, holds, preview.Text)
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Switch self-heal off with it, or confirm it.", "nothing was written, since self-heal would revert it")
		}
		return w.commit(ctx, p, holds)
	}
	return preview, nil
}

func kindAndName(key ObjectID) string { return key.Kind + "/" + key.Name }

// idle completes the preview of an action that has nothing to write.
func idle(preview *Preview, why string) *Preview {
	preview.Nothing, preview.Notes = true, append(preview.Notes, why)
	preview.commit = func(context.Context, bool) (*Outcome, error) { return &Outcome{Summary: why}, nil }
	return preview
}

func (s *site) patcher(ctx context.Context) string { return managerNamed(patchManager + s.person(ctx)) }

// managerNamed cuts a field manager's name to what the server takes.
func managerNamed(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), longestManager)], "")
}

func (a *app) rehearseEdit(ctx context.Context, p Patch) (w *patching, err error) {
	if p.Edit == nil || p.For < 0 {
		return nil, refusal("", "a patch needs an edit, and no negative duration")
	}
	if p.Object.Is("", "Secret") {
		return nil, refusal("Use `kubectl edit`.", "a Secret is not edited here, since its values are never shown")
	}
	w = &patching{app: a, edit: p.Edit}
	if w.served, w.live, err = a.site.pinned(ctx, p.Object, p.UID); err != nil {
		return nil, err
	}
	if w.shape, err = a.site.shapeOf(ctx, w.served); err != nil {
		return nil, err
	}
	err = a.site.atLatest(ctx, w.served, w.live, func(live *cluster.Object) (err error) {
		w.live = live
		w.predicted, err = w.send(ctx, live, true)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.changes = w.changesTo(w.live, w.predicted.Content())
	return w, nil
}

// send patches exactly this version of the object, which makes it safe to replace a whole list.
func (w *patching) send(ctx context.Context, live *cluster.Object, dryRun bool) (*cluster.Object, error) {
	before, after := live.Content(), live.Content()
	if err := w.edit.change(after); err != nil {
		return nil, err
	}
	// The server would drop a misspelt field without a word.
	if violation := fields.Check(after, w.shape); violation != nil && fields.Check(before, w.shape) == nil {
		return nil, fault.New(fault.Diff, fault.Schema, violation.Remedy, "%s", violation.Message)
	}
	fields.Remove(before, resourceVersionPath)
	// Parsed JSON always encodes.
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return nil, err
	}
	options := cluster.WriteOptions{Manager: w.site.patcher(ctx), DryRun: dryRun}
	return w.site.client.Patch(ctx, w.served, live.Key, types.MergePatchType, json.RawMessage(patch), options)
}

// changesTo lists the fields in which content differs from a live object.
func (w *patching) changesTo(live *cluster.Object, content map[string]any) []diff.Field {
	before, after := fields.Flatten(live.Content(), w.shape, diff.IsPlumbing), fields.Flatten(content, w.shape, diff.IsPlumbing)
	var changes []diff.Field
	add := func(node *fields.Node, was, now any) {
		if !fields.Equal(was, now) && !slices.ContainsFunc(changes, func(seen diff.Field) bool { return seen.ID == node.ID }) {
			changes = append(changes, diff.Field{Path: node.Path, ID: node.ID, Live: was, Desired: now})
		}
	}
	for _, leaf := range slices.Concat(before.Leaves, after.Leaves) {
		was, _ := fields.Get(before.Root, leaf.Path)
		if now, _ := fields.Get(after.Root, leaf.Path); !leaf.Empty() || was == nil || now == nil {
			add(leaf, was, now)
		}
	}
	// A list whose items only change places has no leaf that differs.
	for _, branch := range before.Branches {
		_, isList := branch.Value.([]any)
		if now, _ := fields.Get(after.Root, branch.Path); isList && len(changes) == 0 {
			add(branch, branch.Value, now)
		}
	}
	return changes
}

func describeChanges(changes []diff.Field) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, "  "+change.Path.String())
		for i, value := range []any{change.Live, change.Desired} {
			if encoded, _ := json.Marshal(value); value != nil {
				lines = append(lines, "-+"[i:i+1]+"   "+string(encoded))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// heals reports whether self-heal is at work on an object. The record's
// definition counts too: the app's holder may run with --auto where we do not.
func heals(b basis, key ObjectID) bool {
	policy := b.def.SelfHeal || b.record.Definition != nil && b.record.Definition.SelfHeal
	return policy && b.record.SelfHealOff == nil && b.record.Pause == nil && b.record.ObjectPause(key) == nil
}

// reverted compares the source with the object as the edit leaves it. known is false where the source cannot be read.
func (w *patching) reverted(ctx context.Context, b basis) (reverted, known bool) {
	if b.desired == nil {
		return false, w.live.Record != w.mark()
	}
	v := &verdict{key: w.live.Key, manifest: b.desired.byKey[w.live.Key], served: w.served, live: w.predicted}
	if v.manifest == nil {
		return false, true
	}
	v.inputs = w.inputsOf(ctx, b, v, w.predicted.Content())
	comparison, err := w.prepare(ctx, b, v, time.Time{})
	if err == nil {
		v.result, err = comparison.Compare(ctx, nil, false)
	}
	return slices.ContainsFunc(intent{changes: true, reverts: true}.applied(v), func(healed diff.Field) bool {
		return slices.ContainsFunc(w.changes, func(change diff.Field) bool { return change.ID.Under(healed.ID) || healed.ID.Under(change.ID) })
	}), err == nil
}

// foretell says what the loop will make of the edit, and reports whether self-heal is to be switched off.
func (w *patching) foretell(ctx context.Context, p Patch, preview *Preview) (holds bool) {
	b := w.currentBasis()
	reverted, known := w.reverted(ctx, b)
	threat := "Self-heal would revert this at once."
	if !known {
		threat = "Self-heal may revert this: the source cannot be compared now."
	}
	switch {
	case w.live.Record != "" && w.live.Record != w.mark():
		preview.Warnings = append(preview.Warnings, "It belongs to another app, whose self-heal may revert this. That app's record is "+w.live.Record+".")
	case known && !reverted:
		preview.Notes = append(preview.Notes, "Self-heal would not revert this.")
	case !heals(b, p.Object):
		if len(holdsOf(b.record)) > 0 {
			w.shelter = b.record.Serial
		}
		preview.Notes = append(preview.Notes, "Self-heal is not at work here, so this stays until someone syncs or resumes. Keep it in Git before then.")
	case p.StopSelfHeal:
		preview.Notes = append(preview.Notes, threat+" So it is first switched off for "+w.id.Name+", and this is written once that has taken hold.")
		return true
	default:
		p.StopSelfHeal = true
		preview.Warnings = append(preview.Warnings, threat)
		preview.Confirmations = []string{"Write it with self-heal on"}
		preview.Offers = []Offer{{"Switch self-heal off, then write it", p}}
	}
	return false
}

func (w *patching) commit(ctx context.Context, p Patch, holds bool) (*Outcome, error) {
	var outcome *Outcome
	summary := kindAndName(p.Object) + " is patched"
	if holds {
		reason := cmp.Or(p.Reason, "emergency patch of "+kindAndName(p.Object))
		if err := w.hold(ctx, holdKind{selfHealOnly: true}, reason, p.For); err != nil {
			return nil, err
		}
		held := "self-heal is off"
		if w.currentBasis().record.Pause != nil {
			held = "the app is paused"
		}
		outcome, summary = &Outcome{Summary: held + ", but the patch was not written"}, held+", and "+summary
	} else if w.shelter > 0 {
		if err := w.awaitAcknowledged(ctx, w.shelter); err != nil {
			return nil, err
		}
	}
	err := w.site.atLatest(ctx, w.served, w.live, func(live *cluster.Object) error {
		content := live.Content()
		for _, change := range w.changes {
			if now, _ := fields.Get(content, change.Path); !fields.Equal(now, change.Live) {
				return ErrPreviewStale
			}
		}
		written, err := w.send(ctx, live, false)
		if err == nil && len(w.site.followersOf(p.Object)) > 0 {
			w.site.observer.Wrote(w.served, written)
		}
		return err
	})
	if err != nil {
		return outcome, err
	}
	outcome = &Outcome{Summary: summary}
	if _, restarts := p.Edit.(Restart); !restarts && w.inSource(p.Object) {
		outcome.Next = []Offer{{"Keep it in Git", Keep{App: p.App, Object: &p.Object}}}
	}
	return outcome, nil
}

func (a *app) inSource(key ObjectID) bool {
	d := a.currentBasis().desired
	return d != nil && d.byKey[key] != nil
}

// offerBounds turns a scale, which an autoscaler would undo, into changes of the autoscaler.
func offerBounds(preview *Preview, p Patch, scale Scale, scaler *Scaler) *Preview {
	why := fmt.Sprintf("%s keeps it between %d and %d replicas, and would undo a scale", kindAndName(scaler.ID), scaler.Min, scaler.Max)
	preview.Nothing, preview.Text, preview.Notes = true, "", []string{why + "."}
	preview.Failure = fault.New(fault.Apply, fault.Other, "Set its minimum and maximum instead; on the command line, with --min and --max.", "%s", why)
	preview.commit = func(context.Context, bool) (*Outcome, error) { return nil, preview.Failure }
	p.Object, p.UID = scaler.ID, ""
	if n := scale.Replicas; n > 0 {
		for _, bounds := range slices.Compact([]Autoscale{{n, max(n, scaler.Max)}, {min(n, scaler.Min), n}}) {
			p.Edit = bounds
			preview.Offers = append(preview.Offers, Offer{fmt.Sprintf("Keep it between %d and %d replicas", bounds.Min, bounds.Max), p})
		}
	}
	return preview
}
