package declared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// maxDepth ends the search at an app that is its own ancestor.
const maxDepth = 10

var errTooDeep = fmt.Errorf("its parents nest over %d levels", maxDepth)

// Plan is a plan of edits, some of which may lie where the app's definition is declared.
type Plan struct {
	*sources.KeepPlan
	// Notes say which fields of definitions change, and where those are declared.
	Notes []string
	// Reaches names the other apps whose definitions change too.
	Reaches []string
	// Delivered says that the edits reach the app through its definition.
	Delivered bool

	parents []string
}

// Passes reports whether an app is one of the parents through which the edits arrive.
func (p *Plan) Passes(app *reconcile.App) bool {
	return p.Delivered && slices.Contains(p.parents, Of(app).Name())
}

// spread counts what a plan changes besides the wanted fields.
func (p *Plan) spread() int { return len(p.Reaches) + len(p.SideEffects) }

// Keep is Store.PlanKeepWith, and also edits the values that the app's definition holds.
func Keep(ctx context.Context, app *reconcile.App, d *desired.State, changes []sources.Change, options sources.PlanOptions) (*Plan, error) {
	fetched, err := Fetch(ctx, app, d)
	if err != nil {
		return nil, err
	}
	plan, err := NewestChain(app).keep(ctx, Of(app), fetched, changes, options, reconcile.SecretsOf(app))
	if err == nil {
		plan.hideSecrets(app)
	}
	return plan, err
}

func (c *Chain) keep(ctx context.Context, app App, fetched *sources.Fetched, changes []sources.Change, options sources.PlanOptions, secrets mask.Texts) (*Plan, error) {
	planWith := func(changes []sources.Change, besideSiblings bool) (*Plan, error) {
		c := &carrier{Chain: c, options: options, secrets: secrets, Plan: &Plan{}}
		c.options.BesideSiblings = besideSiblings
		kept, err := c.plan(ctx, app, fetched, changes, 0)
		c.KeepPlan = kept
		return c.Plan, cmp.Or(ctx.Err(), err)
	}
	// A tidy edit of the definition is worth no refusal, no side effect and no change of another app.
	attempt := func(changes []sources.Change) (*Plan, error) {
		tidy, err := planWith(changes, true)
		if err == nil && (!tidy.Delivered || tidy.spread() == 0) {
			return tidy, nil
		}
		if plain, plainErr := planWith(changes, false); err != nil || plainErr == nil && plain.spread() < tidy.spread() {
			return plain, plainErr
		}
		return tidy, nil
	}
	plan, err := attempt(changes)
	var refused []sources.Refusal
	if failure := (*refusal)(nil); errors.As(err, &failure) {
		// One change that cannot be carried to its declaration does not hold up the others.
		var rest []sources.Change
		for _, change := range changes {
			if len(changes) > 1 {
				_, err = attempt([]sources.Change{change})
			}
			if errors.As(err, &failure) {
				refused = append(refused, failure.of(change))
			} else {
				rest = append(rest, change)
			}
		}
		if plan, err = attempt(rest); errors.As(err, &failure) {
			for _, change := range rest {
				refused = append(refused, failure.of(change))
			}
			plan, err = attempt(nil)
		}
	}
	if err != nil {
		return nil, err
	}
	plan.Refused = append(plan.Refused, refused...)
	for i := range plan.Refused {
		plan.Refused[i].Reason = secrets.Scrub(plan.Refused[i].Reason)
	}
	return plan, nil
}

// Rules plans the edits that give an app's definition more ignore rules.
func Rules(ctx context.Context, app *reconcile.App, rules []ignore.Rule, options sources.PlanOptions) (*Plan, error) {
	own := Of(app)
	if own.Key() == (cluster.Key{}) {
		return nil, api.Refusal("Store the rule in its record, or define the app by an Application.", "%s is a folder or a URL, with no definition in Git", app.ID())
	}
	changes, err := own.Ignore(ctx, rules)
	if err != nil {
		return nil, err
	}
	c := &carrier{Chain: NewestChain(app), options: options, Plan: &Plan{KeepPlan: sources.NewKeepPlan(app.ID().Name)}}
	if err := c.carry(ctx, c.KeepPlan, own, changes, 0); err != nil {
		remedy := "By hand, " + byHand(changes) + "."
		if failure := (*refusal)(nil); errors.As(err, &failure) && failure.onlySideEffects {
			remedy = "To make that edit all the same, add --accept-side-effects."
		}
		return nil, cmp.Or[error](ctx.Err(), api.Refusal(text.Inert(remedy), "the rule cannot be written to Git: %s", text.Inert(err.Error())))
	}
	c.hideSecrets(app)
	return c.Plan, nil
}

// hideSecrets leaves out the lines around an edit of a definition if its inline values may feed a Secret.
func (p *Plan) hideSecrets(app *reconcile.App) {
	if d := app.State().Desired; p.Delivered && (d == nil || slices.ContainsFunc(d.Rendered.Objects, (*sources.Object).IsSecret)) {
		p.HideContext()
	}
}

// refusal says why the changes of a definition cannot be made where it is declared.
type refusal struct {
	reason          string
	onlySideEffects bool
}

func (r *refusal) Error() string { return r.reason }

func (r *refusal) of(change sources.Change) sources.Refusal {
	return sources.Refusal{Change: change, Reason: text.Inert(r.reason), OnlySideEffects: r.onlySideEffects}
}

func byHand(changes []declaration.Change) string {
	steps := make([]string, len(changes))
	for i, change := range changes {
		steps[i] = change.String()
	}
	return strings.Join(steps, " and ")
}

// carrier works out one Plan.
type carrier struct {
	*Chain
	*Plan
	options sources.PlanOptions
	secrets mask.Texts
}

// plan makes changes in an app's objects: by edits of its sources, and of its definition where that has the values.
func (c *carrier) plan(ctx context.Context, app App, fetched *sources.Fetched, changes []sources.Change, depth int) (*sources.KeepPlan, error) {
	options := sources.DefinitionOptions{PlanOptions: c.options, Inline: app.Key() != cluster.Key{}}
	if depth > 0 {
		// What has been asked of the app's own fields does not hold for those of its definition.
		options.Omit, options.Definitions = false, true
	}
	kept, err := c.loop.Sources.PlanKeepDefined(ctx, fetched, changes, options)
	if err != nil {
		return nil, err
	}
	before, after := kept.Redefinition(fetched)
	if after == nil || depth > 0 && len(kept.Refused) > 0 {
		return kept, nil
	}
	wanted, err := app.Declare(ctx, before, after)
	if err != nil {
		return nil, &refusal{reason: err.Error()}
	}
	if slices.ContainsFunc(wanted, func(change declaration.Change) bool { return c.secrets.Stencil().Covers(nil, change.Value) }) {
		return nil, &refusal{reason: "the edit would copy a secret into its definition"}
	}
	if err := c.carry(ctx, kept, app, wanted, depth); err != nil {
		failure := &refusal{}
		if errors.As(err, &failure); depth > 0 || failure.onlySideEffects {
			return nil, err
		}
		return nil, &refusal{reason: fmt.Sprintf("%v. By hand, %s", err, byHand(wanted))}
	}
	return kept, nil
}

// carry adds to a plan the edits that make changes of an app's definition.
func (c *carrier) carry(ctx context.Context, kept *sources.KeepPlan, app App, changes []declaration.Change, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	c.Delivered = true
	// Objects of one parent are planned together, since they may lie in one file.
	var parents []Parent
	inParent := map[string][]sources.Change{}
	for len(changes) > 0 {
		key := changes[0].Object
		ofObject := func(change declaration.Change) bool { return change.Object == key }
		own := slices.DeleteFunc(slices.Clone(changes), func(change declaration.Change) bool { return !ofObject(change) })
		changes = slices.DeleteFunc(slices.Clone(changes), ofObject)
		parent, err := app.Parent(ctx, key)
		if err != nil {
			return err
		}
		placed, err := c.place(ctx, kept, parent, own)
		if err != nil {
			return err
		}
		if parent.Caveat != "" {
			c.Notes = append(c.Notes, parent.Caveat)
		}
		if u, is := parent.App.(unapplied); is && placed != nil {
			return u.why
		} else if is {
			continue
		}
		if _, seen := inParent[parent.Name()]; !seen {
			parents, c.parents = append(parents, parent), append(c.parents, parent.Name())
		}
		inParent[parent.Name()] = append(inParent[parent.Name()], placed...)
	}
	for _, parent := range parents {
		above, err := c.plan(ctx, parent.App, c.renders[parent.Name()].Fetched, inParent[parent.Name()], depth+1)
		if err != nil {
			return err
		}
		if len(above.Refused) > 0 {
			first := above.Refused[0]
			return &refusal{fmt.Sprintf("in the source of %s, %s", parent.Name(), first.Reason), first.OnlySideEffects}
		}
		if err := kept.Include(above); err != nil {
			return err
		}
	}
	return nil
}

// place turns the changes of one object into changes of what its parent renders.
func (c *carrier) place(ctx context.Context, kept *sources.KeepPlan, parent Parent, changes []declaration.Change) (placed []sources.Change, err error) {
	key := changes[0].Object
	render, err := c.read(ctx, parent)
	if err != nil {
		return nil, err
	}
	object, found := find(render, key)
	reached := parent.Sharing
	if !found || parent.Set != (cluster.Key{}) {
		s, err := c.setOf(ctx, parent, render, key)
		if err == nil {
			changes, err = s.make(ctx, changes)
		}
		if err == nil {
			err = kept.Include(s.files)
		}
		if err != nil {
			return nil, err
		}
		object, reached, c.Notes = s.object, s.reached, append(c.Notes, s.notes...)
	}
	content, unfilled := any(object.content), any(object.Value())
	for _, change := range changes {
		change = change.In(content)
		where := change.Field() + " of " + api.KindAndName(change.Object)
		switch {
		case change.Made(content):
			c.Notes = append(c.Notes, fmt.Sprintf("The source of %s has the new %s already, and has not delivered it yet.", parent.Name(), where))
			continue
		case !change.Fits(content):
			return nil, fmt.Errorf("the source of %s has another %s than the app has now", parent.Name(), where)
		case !change.Fits(unfilled):
			return nil, fmt.Errorf("%s fills in %s from a variable, which the live value would replace for every cluster", parent.Name(), where)
		case render.Unfilled != nil && slices.ContainsFunc(fields.Strings(change.Value), func(value string) bool { return strings.Contains(value, "${") }):
			return nil, fmt.Errorf("%s would take the ${ in the value for a variable", parent.Name())
		}
		made := change.OfSource(object.Object)
		if content, err = made.On(content); err == nil {
			unfilled, err = made.On(unfilled)
		}
		if err != nil {
			return nil, err
		}
		placed, c.Notes = append(placed, made), append(c.Notes, fmt.Sprintf("Changes %s, which comes from %s.", where, parent.Name()))
	}
	for _, name := range reached {
		if !slices.Contains(c.Reaches, name) {
			c.Reaches = append(c.Reaches, name)
		}
	}
	if render.Rendered.Stale != nil {
		c.Notes = append(c.Notes, "The source of "+parent.Name()+" is down, so this edits its last good revision.")
	}
	return placed, nil
}
