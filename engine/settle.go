package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

func (v *verdict) field(path string) (diff.Field, error) {
	for _, field := range v.result.Fields {
		if field.Path.String() == path {
			return field, nil
		}
	}
	return diff.Field{}, refusal("`reconsole diff` lists the fields that do.", "%s does not differ in %s", v.key, path)
}

// FieldOffers lists what can be done about one differing field.
func (e *Engine) FieldOffers(id AppID, key ObjectID, path string) []Offer {
	a, err := e.app(id)
	if err != nil {
		return nil
	}
	v, err := a.verdictOf(key)
	if err != nil {
		return nil
	}
	field, err := v.field(path)
	if err != nil {
		return nil
	}
	settle := func(label string, way Way) Offer {
		return Offer{label, Settle{App: id, Object: key, Path: path, Way: way}}
	}
	ignoring := Offer{"Ignore it: keep the live value from now on", AddRules{App: id, Rules: []Rule{ruleFor(key, field.Path)}}}
	var offers []Offer
	switch {
	case field.Fate == diff.Ignored:
		return nil
	case field.Fate == diff.Stay:
		offers = []Offer{settle("Remove it", Drop)}
	case field.Fate != diff.Conflict:
		return []Offer{settle("Set the source's value now", Take), ignoring}
	case field.Autoscaled:
		ignoring.Label = "Ignore it: leave the replicas to the autoscaler " + v.inputs.autoscaler
		return []Offer{ignoring, settle("Give it up: end our claim and ignore it", GiveUp)}
	default:
		offers = []Offer{
			settle("Take it: set the source's value and own it", Take), ignoring,
			settle("Share it: match the live value and own it too", Share), settle("Give it up: end our claim and ignore it", GiveUp),
		}
	}
	for _, owner := range field.Owners {
		if owner.Manager != manager {
			offers = append(offers, Offer{"Clear the claims of " + owner.Manager + ", if it is retired", ClearManager{App: id, Object: key, Manager: owner.Manager}})
		}
	}
	return offers
}

func (s Settle) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, s.App)
	if err != nil {
		return nil, err
	}
	v, err := a.verdictOf(s.Object)
	if err != nil {
		return nil, err
	}
	field, err := v.field(s.Path)
	if err != nil {
		return nil, err
	}
	var preview *Preview
	switch {
	case (s.Way == Drop) != (field.Fate == diff.Stay), field.Fate == diff.Ignored, v.live == nil:
		return nil, refusal("Only a field that stays can be dropped, and only one that is out of sync taken, shared or given up.", "the fate of %s is %s", s.Path, field.Fate)
	case s.Way == Take || s.Way == Share:
		preview, err = a.previewApplying(ctx, v, field, s.Way)
	case s.Way == Drop:
		preview, err = a.previewDropping(ctx, v, field)
	case s.Way == GiveUp:
		preview, err = a.previewGivingUp(ctx, v, field)
	default:
		return nil, refusal("Use take, share, give-up or drop.", "%q is no way to settle a field", s.Way)
	}
	if err != nil {
		return nil, err
	}
	if s.Way != Drop {
		preview.Resources = v.showing(a.currentBasis(), []diff.Field{field})
	}
	preview.App, preview.effect = a.id, preview.effect+v.live.UID+valueDigest(field.Live)
	return preview, nil
}

// showing is the object with only some of its fields, for a preview.
func (v *verdict) showing(b basis, shown []diff.Field) []*Resource {
	resource := v.resource(b)
	resource.Fields = v.fieldViews(shown)
	return []*Resource{resource}
}

// valueDigest pins a preview to a value that may be large or secret.
func valueDigest(value any) string {
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(value)
	return shortDigest(encoded)
}

func (a *app) previewApplying(ctx context.Context, v *verdict, field diff.Field, way Way) (*Preview, error) {
	if field.Autoscaled {
		return nil, refusal("Change the autoscaler's minimum and maximum, or ignore the field.", "%s is scaled by an autoscaler, which would undo this", v.key)
	}
	in := intent{by: a.site.person(ctx), only: []ObjectID{v.key}, field: field.ID, fieldChoice: diff.Apply}
	title, notes := "Take "+field.Path.String(), []string{"The source's value is applied, and the field becomes reconsole's alone. No other field changes."}
	if way == Share {
		in.fieldChoice, title = diff.Match, "Share "+field.Path.String()
		notes = []string{"The live value is applied, so that reconsole owns the field too. No value changes.", "It stays out of sync until the source says the same."}
	}
	p, err := a.planByHand(in)
	if err != nil {
		return nil, err
	}
	if v.problem != nil {
		return nil, v.problem
	}
	if err := a.rehearse(ctx, p, v); err != nil {
		return nil, err
	}
	preview := a.describe(ctx, p)
	preview.Title, preview.Notes = title, notes
	if way == Take && field.Fate == diff.Conflict {
		preview.Warnings = append(preview.Warnings, "If its manager is still running, it may take the field back.")
	}
	return preview, nil
}

// rehearse dry-runs the very write that a plan makes of one object.
func (a *app) rehearse(ctx context.Context, p *plan, v *verdict) error {
	comparison, problem := a.prepareChecked(ctx, p.basis, v)
	if problem != nil {
		return problem
	}
	write, err := comparison.Write(v.result.Fields, func(field diff.Field) diff.Choice { return p.choose(v, field) })
	if err == nil && write.Takeover == nil {
		_, err = a.site.client.Patch(ctx, v.served, v.key, types.ApplyYAMLPatchType, write.Config, cluster.WriteOptions{Manager: manager, Force: true, DryRun: true})
	}
	if err != nil {
		return a.explain(ctx, p.basis, v, err, fault.Apply)
	}
	return nil
}

// previewDropping removes a field that stays, with as little around it as the server accepts.
func (a *app) previewDropping(ctx context.Context, v *verdict, field diff.Field) (*Preview, error) {
	b := a.currentBasis()
	comparison, problem := a.prepareChecked(ctx, b, v)
	if problem != nil {
		return nil, problem
	}
	err := refusal("Sync the app first.", "%s cannot be removed on its own", field.Path)
	for _, path := range comparison.Removals(field, v.result.Fields) {
		seen, _ := fields.Get(v.live.Content(), path)
		drop := func(ctx context.Context, dryRun bool) error {
			return a.onLatest(ctx, v, func(live *cluster.Object) error {
				if now, _ := fields.Get(live.Content(), path); !fields.Equal(now, seen) {
					return ErrPreviewStale
				}
				return a.dropFields(ctx, v, live, []diff.Field{{Path: path}}, dryRun)
			})
		}
		if err = drop(ctx, true); err == nil {
			return &Preview{
				Title: "Remove " + path.String(), Notes: []string{"It is removed from the live object. The source does not set it."},
				Resources: v.showing(b, diff.Under(v.result.Fields, path)), effect: valueDigest(seen),
				commit: func(ctx context.Context, _ bool) (*Outcome, error) {
					return &Outcome{Summary: "removed"}, drop(ctx, false)
				},
			}, nil
		}
		if fault.From(err, fault.Apply).Cause != fault.Validation {
			break
		}
	}
	return nil, err
}

// replaceable lists the added fields that Replace=true removes. Finalizers and owners are not among them, since controllers
// clean up by those, and nor are autoscaled replicas.
func (v *verdict) replaceable() []diff.Field {
	return slices.DeleteFunc(v.withFate(diff.Stay), func(field diff.Field) bool {
		return field.Autoscaled || field.ID.Under(fields.IDOf(fields.Named("metadata", "finalizers"))) || field.ID.Under(fields.IDOf(fields.Named("metadata", "ownerReferences")))
	})
}

func (a *app) dropFields(ctx context.Context, v *verdict, live *cluster.Object, dropped []diff.Field, dryRun bool) error {
	var paths []fields.Path
	for _, field := range dropped {
		paths = append(paths, field.Path)
	}
	patch, err := diff.RemovalPatch(live, v.manifest.content(), paths)
	if err != nil {
		return err
	}
	return a.mergePatch(ctx, v.served, live.Key, patch, dryRun)
}

func (a *app) mergePatch(ctx context.Context, served cluster.Type, key ObjectID, patch json.RawMessage, dryRun bool) error {
	written, err := a.site.client.Patch(ctx, served, key, types.MergePatchType, patch, cluster.WriteOptions{Manager: manager, DryRun: dryRun})
	if err == nil && !dryRun {
		a.site.observer.Wrote(served, written)
	}
	return err
}

// onLatest makes a guarded write to the object that was previewed, again if its version has moved on.
func (a *app) onLatest(ctx context.Context, v *verdict, write func(*cluster.Object) error) error {
	for attempt, live := 1, v.live; ; attempt++ {
		err := write(live)
		if isMoved(err) && attempt < writeAttempts {
			if live, err = a.site.observer.Reread(ctx, v.served, v.key); err == nil && live != nil && live.UID == v.live.UID {
				continue
			} else if err == nil {
				err = ErrPreviewStale
			}
		}
		if err == nil || errors.Is(err, ErrPreviewStale) {
			return err
		}
		return a.explain(ctx, a.currentBasis(), v, err, fault.Apply)
	}
}

func (a *app) editClaims(ctx context.Context, v *verdict, dryRun bool, edit func(fields.Claims) fields.Claims) error {
	return a.onLatest(ctx, v, func(live *cluster.Object) error {
		claims, err := fields.ParseClaims(live.JSON)
		if err != nil {
			return err
		}
		patch, err := edit(claims).Patch(live.ResourceVersion)
		if err != nil {
			return err
		}
		return a.mergePatch(ctx, v.served, v.key, patch, dryRun)
	})
}

func (a *app) previewGivingUp(ctx context.Context, v *verdict, field diff.Field) (*Preview, error) {
	rule := ruleFor(v.key, field.Path)
	disown := func(claims fields.Claims) fields.Claims {
		return claims.Without(fieldpath.NewSet(field.Path), func(claim *fields.Claim) bool { return claim.Manager == manager })
	}
	return &Preview{
		Title: "Give up " + field.Path.String(), Text: rule.YAML(),
		Notes: []string{"The live value stays, reconsole ends any claim on the field, and this rule keeps syncs from it.", "To finish, drop the field from the source; the rule can then go."},
		commit: func(ctx context.Context, _ bool) (*Outcome, error) {
			if err := a.addRules(ctx, []Rule{rule}); err != nil {
				return nil, err
			}
			return &Outcome{Summary: "given up"}, a.editClaims(ctx, v, false, disown)
		},
	}, a.editClaims(ctx, v, true, disown)
}

func (c ClearManager) preview(ctx context.Context, e *Engine) (*Preview, error) {
	a, err := e.writable(ctx, c.App)
	if err != nil {
		return nil, err
	}
	v, err := a.verdictOf(c.Object)
	if err != nil {
		return nil, err
	}
	retired := func(claim *fields.Claim) bool { return claim.Manager == c.Manager }
	var claims fields.Claims
	if v.live != nil {
		claims, _ = fields.ParseClaims(v.live.JSON)
	}
	if claims = claims.Where(retired); len(claims) == 0 || c.Manager == manager {
		return nil, refusal("`reconsole owners` lists its managers.", "%s has no claim of %s that can be cleared", v.key, c.Manager)
	}
	count, latest := 0, ""
	for _, claim := range claims {
		count, latest = count+claim.Fields.Leaves().Size(), latest+fmt.Sprint(claim.Time)
	}
	held := slices.DeleteFunc(slices.Clone(v.result.Fields), func(field diff.Field) bool { return !slices.ContainsFunc(field.Owners, retired) })
	without := func(claims fields.Claims) fields.Claims { return slices.DeleteFunc(claims, retired) }
	return &Preview{
		App: a.id, Title: fmt.Sprintf("Clear the claims of %s on %s", c.Manager, v.key), Resources: v.showing(a.currentBasis(), held), effect: v.live.UID + latest,
		Notes: []string{
			fmt.Sprintf("%s loses its claim on %s. No value changes by that.", c.Manager, text.Count(count, "field")),
			"A field that only it held in conflict is then set by the next sync or self-heal.",
		},
		commit: func(ctx context.Context, _ bool) (*Outcome, error) {
			return &Outcome{Summary: "cleared"}, a.editClaims(ctx, v, false, without)
		},
	}, a.editClaims(ctx, v, true, without)
}
