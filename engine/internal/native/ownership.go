package native

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/text"
)

// ownership implements actions.OwnershipEditor.
type ownership struct {
	syncs syncs
	rules rules
}

func (o ownership) Settle(ctx context.Context, action api.Settle) (*actions.Proposal, error) {
	edit, err := o.edit(ctx, action.Object)
	if err != nil {
		return nil, err
	}
	r := edit.result
	field, err := r.Field(action.Path)
	if err != nil {
		return nil, err
	}
	var p *actions.Proposal
	switch way := action.Way; {
	case (way == api.Drop) != (field.Fate == diff.Stay), field.Fate == diff.Ignored, r.Live == nil:
		return nil, api.Refusal("Only a field that stays can be dropped, and only one that is out of sync taken, shared or given up.", "the fate of %s is %s", action.Path, field.Fate)
	case way == api.Take || way == api.Share:
		p, err = o.proposeApplying(ctx, edit, field, way)
	case way == api.Drop:
		p, err = edit.proposeDropping(ctx, field)
	case way == api.GiveUp:
		p, err = o.proposeGivingUp(ctx, edit, field)
	default:
		return nil, api.Refusal("Use take, share, give-up or drop.", "%q is no way to settle a field", way)
	}
	if err != nil {
		return nil, err
	}
	if action.Way != api.Drop {
		p.Resources = edit.showing(field)
	}
	p.Hash += r.Live.UID + digest.Value(field.Live)
	return p, nil
}

func (o ownership) edit(ctx context.Context, key cluster.Key) (objectEdit, error) {
	app := o.syncs.app
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return objectEdit{}, err
	}
	r, err := actions.ResultOf(app, key)
	return objectEdit{app, r}, err
}

// proposeApplying is a sync of one field.
func (o ownership) proposeApplying(ctx context.Context, edit objectEdit, field diff.Field, way api.Way) (*actions.Proposal, error) {
	r := edit.result
	if field.Autoscaled {
		return nil, api.Refusal("Change the autoscaler's minimum and maximum, or ignore the field.", "%s is scaled by an autoscaler, which would undo this", r.Key)
	}
	options := plan.Options{By: edit.app.Home().Person(ctx), Only: []cluster.Key{r.Key}, Field: field.ID, FieldChoice: diff.Apply}
	title, notes := "Take "+field.Path.String(), []string{"The source's value is applied, and the field becomes reconsole's alone. No other field changes."}
	if way == api.Share {
		options.FieldChoice, title = diff.Match, "Share "+field.Path.String()
		notes = []string{"The live value is applied, so that reconsole owns the field too. No value changes.", "It stays out of sync until the source says the same."}
	}
	planned, err := o.syncs.syncer.Plan(options)
	if err != nil {
		return nil, err
	}
	if r.Problem != nil {
		return nil, r.Problem
	}
	if err := edit.dryRun(ctx, planned); err != nil {
		return nil, err
	}
	p := o.syncs.propose(ctx, title, planned)
	if p.Notes = notes; way == api.Take && field.Fate == diff.Conflict {
		p.Warnings = append(p.Warnings, "If its manager is still running, it may take the field back.")
	}
	return p, nil
}

func (o ownership) proposeGivingUp(ctx context.Context, edit objectEdit, field diff.Field) (*actions.Proposal, error) {
	rule := ignore.For(edit.result.Key, field.Path)
	disown := func(claims fields.Claims) fields.Claims {
		return claims.Without(fieldpath.NewSet(field.Path), func(claim *fields.Claim) bool { return claim.Manager == api.FieldManager })
	}
	p := actions.New("Give up "+field.Path.String(),
		"The live value stays, reconsole ends any claim on the field, and this rule keeps syncs from it.", "To finish, drop the field from the source; the rule can then go.")
	p.Text = rule.YAML()
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		// The rule comes first, or self-heal would claim the field again at once.
		if err := o.rules.add(ctx, rule); err != nil {
			return nil, err
		}
		return &api.Outcome{Summary: "given up"}, edit.changeClaims(ctx, false, disown)
	}
	return p, edit.changeClaims(ctx, true, disown)
}

func (o ownership) ClearManager(ctx context.Context, action api.ClearManager) (*actions.Proposal, error) {
	edit, err := o.edit(ctx, action.Object)
	if err != nil {
		return nil, err
	}
	r := edit.result
	retired := func(claim *fields.Claim) bool { return claim.Manager == action.Manager }
	var claims fields.Claims
	if r.Live != nil {
		claims, _ = fields.ParseClaims(r.Live.JSON)
	}
	if claims = claims.Where(retired); len(claims) == 0 || action.Manager == api.FieldManager {
		return nil, api.Refusal("`reconsole owners` lists its managers.", "%s has no claim of %s that can be cleared", r.Key, action.Manager)
	}
	count, times := 0, ""
	for _, claim := range claims {
		count, times = count+claim.Fields.Leaves().Size(), times+fmt.Sprint(claim.Time)
	}
	p := actions.New(fmt.Sprintf("Clear the claims of %s on %s", action.Manager, r.Key),
		fmt.Sprintf("%s loses its claim on %s. No value changes by that.", action.Manager, text.Count(count, "field")),
		"A field that only it held in conflict is then set by the next sync or self-heal.")
	// If the manager writes again before the commit, it is not retired, and the hash will differ.
	p.Hash = r.Live.UID + times
	p.Resources = edit.showing(slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool { return !slices.ContainsFunc(field.Owners, retired) })...)
	without := func(claims fields.Claims) fields.Claims { return slices.DeleteFunc(claims, retired) }
	return p.OnCommit("cleared", func(ctx context.Context) error { return edit.changeClaims(ctx, false, without) }), edit.changeClaims(ctx, true, without)
}
