package remediate

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

var errNoParent = api.Refusal("Change its definition where that is kept.", "no parent app or file is known to declare it")

// ofDefinition takes back those files of the app's parent that declare it. It gives nil if they declare the same as they did then.
func (r reversal) ofDefinition(ctx context.Context) (*actions.Proposal, error) {
	if !declared.HasParent(r.app) {
		return nil, errNoParent
	}
	own := declared.Of(r.app)
	found, err := declared.NewestChain(r.app).Find(ctx, own, own.Key())
	if err != nil {
		return nil, api.Refusal("Revert the app that applies its definition.", "its definition cannot be found: %v", err)
	}
	inParent := func(err error) error {
		return api.Refusal("Name a commit of that source: `reconsole changes` lists them.", "its definition comes from %s: %v", found.Parent.Name(), err)
	}
	past, err := r.app.Loop().Sources.OpenPastOf(ctx, found.Fetched, r.to)
	if err != nil {
		return nil, noPast{inParent(err)}
	}
	// Most changes of a parent are of its other children, and need no plan.
	earlier, err := past.Earlier(ctx)
	if err != nil {
		return nil, inParent(err)
	}
	if declaring(found.Object, earlier.Objects) == nil {
		return nil, noPast{inParent(fault.New(fault.Read, fault.NotFound, "", "it did not have %s/%s at %s", found.Object.Kind, found.Object.Name, text.Revision(past.Revision)))}
	}
	planned, err := past.PlanRevert(ctx, func(objects []*sources.Object) []*sources.Object { return declaring(found.Object, objects) })
	switch {
	case err != nil:
		return nil, err
	case planned.Broken != nil:
		return nil, inParent(planned.Broken)
	case len(planned.Files) == 0:
		return nil, nil
	}
	ours := slices.Concat(declaring(found.Object, planned.Now.Objects), declaring(found.Object, planned.Earlier.Objects))
	isOurs := func(object api.ChangedObject) bool {
		return slices.ContainsFunc(ours, func(o *sources.Object) bool { return o.Kind == object.ID.Kind && o.Name == object.ID.Name })
	}
	var states []*desired.State
	for _, rendered := range []*sources.Rendered{planned.Now, planned.Earlier, planned.After} {
		state, err := desired.Resolve(ctx, &desired.Render{Definition: &definition.App{}, Rendered: rendered, NoChildren: true, NoHooks: true, LaxWaves: true},
			desired.Scope{App: r.app.ID(), Namespaced: r.app.Home().Namespaced})
		if err != nil {
			return nil, inParent(err)
		}
		states = append(states, state)
	}
	now, then, after := states[0], states[1], states[2]

	revision := text.Revision(past.Revision)
	p := actions.New("Revert the definition of " + r.app.ID().Name + " to " + revision)
	missed := slices.DeleteFunc(secretContents{}.hide(commits.Between(ctx, r.app, then, after)), func(o api.ChangedObject) bool { return !isOurs(o) })
	if len(missed) > 0 {
		p.Warnings = append([]string{"The definition is not all that it was at " + revision + ". It differs in this:"}, differenceLines(missed)...)
	} else {
		p.Notes = append(p.Notes, "Rendered again: "+found.Parent.Name()+" declares it as "+revision+" does.")
	}
	effect := secretContentsOf(r.app.State().Desired).hide(commits.Between(ctx, r.app, now, after))
	describeEffect(p, effect)
	var others []string
	for _, object := range effect {
		if !isOurs(object) {
			others = append(others, api.KindAndName(object.ID))
		}
	}
	if len(others) > 0 {
		p.Confirmations = append(p.Confirmations, "Also change what else these files declare: "+listed(others))
	}
	if found.Object.Kind != own.Key().Kind {
		p.Confirmations = append(p.Confirmations, text.Line("Change "+found.Object.Kind+"/"+found.Object.Name+", for all the apps that it generates"))
	}
	return p, r.complete(ctx, p, past, planned)
}

// declaring picks from a render the object that defines an app, and those from which it takes its chart and its values.
// It is nil if the render lacks the first.
func declaring(object *sources.Object, all []*sources.Object) []*sources.Object {
	at := slices.IndexFunc(all, func(other *sources.Object) bool { return other.ID() == object.ID() })
	if at < 0 {
		return nil
	}
	content, picked := all[at].Value(), []*sources.Object{all[at]}
	var references []any
	for _, path := range [][]string{{"spec", "chartRef"}, {"spec", "valuesFrom"}, {"spec", "postBuild", "substituteFrom"}} {
		value, _ := manifest.Get(content, manifest.Fields(path...))
		items, _ := value.([]any)
		references = append(append(references, items...), value)
	}
	for _, other := range all {
		if slices.ContainsFunc(references, func(reference any) bool {
			namespace := manifest.StringAt(reference, "namespace")
			return manifest.StringAt(reference, "kind") == other.Kind && manifest.StringAt(reference, "name") == other.Name &&
				(other.Namespace == namespace || other.Namespace == object.Namespace)
		}) {
			picked = append(picked, other)
		}
	}
	return picked
}
