package remediate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	document "github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// RemovalOffers has the offer to remove a field from the source, if someone else writes that field too. app and r may be nil.
func RemovalOffers(app *reconcile.App, r *compare.Result, spelt string) []api.Offer {
	if app == nil || r == nil || r.Manifest == nil || r.Manifest.IsSecret() {
		return nil
	}
	path := pathIn(r, spelt)
	if d := app.State().Desired; path == nil || d == nil || checkEditable(app, d) != nil {
		return nil
	}
	label := "Remove it from the source"
	switch field, _ := r.Field(spelt); {
	case path.Equals(compare.ReplicasPath) && r.Autoscaler.Key.Name != "":
		label += ": leave the replicas to " + r.Autoscaler.String()
	case field.Fate != diff.Conflict:
		return nil
	}
	return []api.Offer{{Label: label, Action: api.Keep{App: app.ID(), Object: &r.Key, Paths: []string{spelt}, Remove: true}}}
}

// pathIn finds a field that an object's manifest sets, or returns nil.
func pathIn(r *compare.Result, spelt string) fields.Path {
	path, _ := r.FindPath(spelt)
	if spelt == compare.ReplicasPath.String() {
		// The server records no owner for a scale of replicas that nobody owned.
		path = compare.ReplicasPath
	}
	if !fields.Has(r.Manifest.Content(), path) {
		return nil
	}
	return path
}

// chooseRemovals picks the fields that a Keep is to take out of the source.
func chooseRemovals(k api.Keep, results []*compare.Result) (c choice, err error) {
	if k.Object == nil || len(k.Paths) == 0 {
		return c, api.Refusal("Name them with --object and --field, as in --object deploy/web --field .spec.replicas.", "a removal needs an object and its field")
	}
	at := slices.IndexFunc(results, func(r *compare.Result) bool { return r.Key == *k.Object && r.Manifest != nil })
	if at < 0 {
		return c, api.Refusal("`reconsole render` prints the objects that it has.", "the source does not have %s", api.KindAndName(*k.Object))
	}
	r := results[at]
	for _, spelt := range k.Paths {
		path := pathIn(r, spelt)
		if path == nil {
			return choice{}, api.Refusal("`reconsole owners` lists the fields that were applied.", "the source does not set %s of %s, or has not applied it yet", spelt, api.KindAndName(r.Key))
		}
		c.changes = append(c.changes, sources.Change{Object: r.Manifest.Object, Path: r.Manifest.Steps(path), Label: spelt, Remove: true})
	}
	return c, nil
}

func removalMessage(app api.AppID, edits *sources.KeepPlan) string {
	message := "Stop setting " + text.Count(len(edits.Kept), "field") + " of " + text.Line(app.Name) + "\n"
	for _, change := range edits.Kept {
		message += "\n- " + text.Line(labelOf(change))
	}
	return message
}

// describeRemovals says what becomes of the live values. That depends on how the app is applied and on who owns each
// field, so it compares the object with the manifest that the edit will give.
func describeRemovals(ctx context.Context, p *actions.Proposal, app *reconcile.App, key cluster.Key, edits *sources.KeepPlan) {
	now := app.Result(key)
	if now == nil || now.Manifest == nil || now.Live == nil {
		return
	}
	var paths []fields.Path
	for _, change := range edits.Kept {
		if path := pathIn(now, change.Label); path != nil {
			paths = append(paths, path)
		}
	}
	added := ""
	for _, effect := range edits.SideEffects {
		if effect.New && effect.Kind == kinds.Autoscaler.Kind {
			added = effect.Name
		}
	}
	then := compareWithout(ctx, app, now, paths, added)
	if then.Problem != nil {
		p.Warnings = append(p.Warnings, "Without that, the object may not apply: "+then.Problem.Message)
		p.Confirmations = append(p.Confirmations, "Remove it although the next sync may fail")
		return
	}
	for _, path := range paths {
		subject, after := "The live value of "+path.String(), "is removed, or goes back to its default,"
		if live, _ := fields.Get(now.Live.Content(), path); path.Equals(compare.ReplicasPath) {
			subject, after = fmt.Sprintf("The live count of %v", live), "goes back to its default, which for a workload is 1,"
		}
		current, _ := now.Field(path.String())
		changes := func(f diff.Field) bool { return f.ID.Under(fields.IDOf(path)) && f.Fate.OutOfSync() }
		switch {
		case slices.ContainsFunc(then.Diff.Fields, changes):
			p.Warnings = append(p.Warnings, subject+" "+after+" once this is synced."+autoscalerRecovers(now, path))
			p.Confirmations = append(p.Confirmations, "Let the live value of "+path.String()+" change")
		case current.Fate == diff.Revert || current.Fate == diff.Change:
			p.Notes = append(p.Notes, subject+" stays, since someone else owns the field now.")
			p.Warnings = append(p.Warnings, "A sync before this edit arrives takes the field back. It then "+after+" with the edit. Pause the app until the edit is in its source.")
		default:
			p.Notes = append(p.Notes, subject+" stays as it is, going by who owns the field now.")
		}
	}
	switch present := now.Autoscaler.Key.Name; {
	case added == "" || present == "":
	case added == present:
		p.Warnings = append(p.Warnings, "The source takes over "+now.Autoscaler.String()+", with the chart's own bounds and metrics. Set those in the values too.")
	default:
		p.Warnings = append(p.Warnings, "The new autoscaler has the chart's own bounds, and would stand beside "+now.Autoscaler.String()+". Neither scales until you delete one.")
	}
}

func autoscalerRecovers(r *compare.Result, path fields.Path) string {
	if !path.Equals(compare.ReplicasPath) || r.Autoscaler.Key.Name == "" {
		return ""
	}
	return " " + r.Autoscaler.String() + " then scales it up again, as far as its bounds and metrics ask."
}

// compareWithout compares an object with its manifest less some fields. autoscaler names one that the source gains, or is "".
func compareWithout(ctx context.Context, app *reconcile.App, r *compare.Result, paths []fields.Path, autoscaler string) *compare.Result {
	content := r.Manifest.Content()
	for _, path := range paths {
		fields.Remove(content, path)
	}
	in, object, manifest := app.State().Inputs, *r.Manifest.Object, *r.Manifest
	object.JSON, _ = document.MarshalJSON(content) // It came from JSON.
	manifest.Object, manifest.Digest = &object, "edited"
	state := *in.Desired
	state.ByKey, state.Scaled = maps.Clone(state.ByKey), map[cluster.Key]string{r.Key: cmp.Or(autoscaler, state.Scaled[r.Key])}
	state.ByKey[r.Key], in.Desired = &manifest, &state
	comparer := *app.Comparer()
	arrival := editArrival{Semantics: comparer.Semantics, before: r.Manifest.Content(), overridesRules: r.Caveats[diff.Ignored] != ""}
	if released, is := app.Controls().(actions.Released); is {
		_, arrival.upgrades = released.StoredRelease()
	}
	comparer.Semantics = arrival
	return comparer.Compare(ctx, in, r.Key, nil)
}

// editArrival predicts the write that brings an edited source. A driver's own semantics predict its next write of the
// present one, which for a Helm release is a correction of drift and no upgrade.
type editArrival struct {
	compare.Semantics
	// before is the manifest without the edit.
	before map[string]any
	// overridesRules says that ignore rules hide a field from the diff, but not from a sync.
	overridesRules bool
	upgrades       bool
}

func (a editArrival) Adjust(in diff.Input) diff.Input {
	in = a.Semantics.Adjust(in)
	if a.overridesRules || a.upgrades {
		in.Rules = in.Rules[:0]
	}
	if applies := in.ApplySemantics; applies != nil && applies.UpgradesByMerge && applies.Previous == nil {
		applies.Previous = a.before
	}
	return in
}

// Review is left out for an upgrade, which also writes the objects that drift detection leaves alone.
func (a editArrival) Review(ctx context.Context, in compare.Inputs, r *compare.Result) {
	if !a.upgrades {
		a.Semantics.Review(ctx, in, r)
	}
}
