package external

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/text"
)

// A fix that was kept in an app's inline values reaches the app through its parents. Until they have delivered it, a
// resume would let the controller revert the fix. So the resume has them deliver first.

// delivery is a definition that Git has, and that reverts fewer changes by hand than the one in the cluster.
type delivery struct {
	link *link
	// steps start at the topmost parent.
	steps []deliveryStep
	// forecast is of that definition.
	forecast
}

// deliveryStep is a parent, and the revision of its source that has the new definition.
type deliveryStep struct {
	declared.Parent
	revision string
}

func revertsIn(pending []*compare.Result) (count int) {
	for _, r := range pending {
		count += len(r.WithFate(diff.Revert))
	}
	return count
}

// undelivered is nil if there is no such definition, or if that cannot be told. now is the forecast without it.
func (l *link) undelivered(ctx context.Context, now forecast) *delivery {
	if revertsIn(now.pending) == 0 || now.unknown != nil && !now.onlySealed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout/2)
	defer cancel()
	own, steps := resourceApp{link: l, key: l.key}.asDeclared(ctx, declared.NewestChain(l.app), nil)
	if steps == nil {
		return nil
	}
	s, reading := own.reading(ctx, l.controller.Read(own.assumed[l.key], own.lookup(ctx)))
	d := &delivery{link: l, steps: steps, forecast: now}
	render, err := s.Read(ctx, reading)
	if err == nil {
		d.Desired, err = desired.Resolve(ctx, render, desired.Scope{App: l.app.ID(), Namespaced: l.app.Destination().Namespaced, Inventory: now.Record.Inventory})
	}
	if err != nil || render.Applied != "" {
		return nil
	}
	pending, unknown := writesAmong(l.compareAll(ctx, d.Inputs))
	if d.pending = pending; unknown != nil || revertsIn(pending) >= revertsIn(now.pending) {
		return nil
	}
	return d
}

// asDeclared gives the app with the values that its parents' newest revisions have, and the parents that have yet to
// deliver those. What cannot be found in Git stays as the cluster has it.
func (a resourceApp) asDeclared(ctx context.Context, chain *declared.Chain, below []cluster.Key) (_ resourceApp, steps []deliveryStep) {
	resource, err := a.get(ctx, a.key)
	if err != nil || slices.Contains(below, a.key) {
		return a, nil
	}
	assumed := map[cluster.Key]*cluster.Object{a.key: resource}
	var own declared.Parent
	// take replaces some fields of an object.
	take := func(key cluster.Key, paths ...fields.Path) {
		live, _ := a.lookup(ctx)(key)
		parent, err := a.Parent(ctx, key)
		if key == a.key {
			own = parent
		} else if live == nil {
			// A generated ConfigMap has a new name.
			live, parent, err = &cluster.Object{Key: key, JSON: []byte("{}")}, declared.Parent{App: own.App}, nil
		}
		if err != nil || parent.App == nil {
			return
		}
		var above []deliveryStep
		if app, is := parent.App.(resourceApp); is {
			parent.App, above = app.asDeclared(ctx, chain, append(slices.Clip(below), a.key))
		}
		content, revision, err := chain.Object(ctx, parent, key)
		if changed := withFields(live, content, paths); err == nil && changed != nil {
			assumed[key], steps = changed, slices.Concat(steps, above, []deliveryStep{{parent, revision}})
		}
	}
	var paths []fields.Path
	for _, name := range a.controller().ValueFields() {
		paths = append(paths, fields.Named("spec", name))
	}
	take(a.key, paths...)
	for _, key := range a.controller().ValueObjects(assumed[a.key]) {
		take(key, fields.Named("data"))
	}
	a.assumed = assumed
	return a, slices.CompactFunc(steps, func(x, y deliveryStep) bool { return x.Name() == y.Name() })
}

// withFields gives a live object with some fields of another content. It is nil if it has those already.
func withFields(live *cluster.Object, from map[string]any, paths []fields.Path) *cluster.Object {
	content, differs := live.Content(), false
	for _, path := range paths {
		have, _ := fields.Get(content, path)
		if want, _ := fields.Get(from, path); !fields.Equal(have, want) {
			fields.Set(content, path, want)
			differs = true
		}
	}
	if !differs {
		return nil
	}
	changed := *live
	// The content came from JSON.
	changed.JSON, _ = json.Marshal(content)
	return &changed
}

func (d *delivery) names() string {
	var names []string
	for _, step := range d.steps {
		names = append(names, step.Name())
	}
	return strings.Join(names, " and ")
}

// stateOf reads a parent that is an app of Argo CD or Flux. It is nil for any other.
func stateOf(ctx context.Context, step deliveryStep) (resourceApp, *foreign.App) {
	app, is := step.App.(resourceApp)
	if !is {
		return app, nil
	}
	app.assumed = nil
	resource, err := app.get(ctx, app.key)
	if err != nil {
		return app, nil
	}
	return app, app.controller().Read(resource, app.lookup(ctx))
}

// obstacle says why the parents will not deliver by themselves, or is "". Syncing a parent is its owner's decision.
func (d *delivery) obstacle(ctx context.Context) string {
	for _, step := range d.steps {
		switch _, state := stateOf(ctx, step); {
		case !declared.IsApplied(step.Parent):
		case state == nil:
			return "the cluster does not have it from " + step.Name() + " yet"
		case !state.Automatic || state.Suspended:
			return step.Name() + " does not sync by itself now"
		case cannotRefresh(state) || state.Refresh.Suspended && state.Lacks(step.revision):
			return step.Name() + " cannot refresh"
		}
	}
	return ""
}

// first has a proposal wait for the delivery, and go on only if its preview then holds. exemptions are the edits by
// which the hold keeps a parent away from all of the app's resource.
func (d *delivery) first(p *actions.Proposal, exemptions []foreign.Edit) {
	l, previewed := d.link, effectOf(d.pending, d.unknown, d.Desired)
	p.Notes = append(p.Notes, "Git has a newer definition of this app, and this preview is of that. So "+d.names()+" is first asked to deliver it, with all else that its source has.")
	commit := p.Commit
	p.Hash += d.names() + previewed.writes
	p.Commit = func(ctx context.Context, confirmed bool) (*api.Outcome, error) {
		if err := d.fetch(ctx); err != nil {
			return nil, err
		}
		// A parent that still applied its old revision would end the hold with the old definition.
		l.awaitParentApps(ctx, exemptions)
		_, err := l.editor.change(ctx, l.key, false, func(content map[string]any) error {
			for _, edit := range exemptions {
				edit.Undo(content)
			}
			return nil
		})
		if err == nil {
			err = d.await(ctx, previewed)
		}
		if err == nil {
			return commit(ctx, confirmed)
		}
		if len(exemptions) > 0 {
			if failure := l.editor.apply(context.WithoutCancel(ctx), l.key, false, exemptions...); failure != nil {
				l.app.Log().Error("the hold is no longer protected from the parent app", "error", failure)
			}
		}
		return nil, err
	}
}

// fetch returns once each parent has the revision that was judged.
func (d *delivery) fetch(ctx context.Context) error {
	deadline := time.Now().Add(refreshTimeout)
	for _, step := range d.steps {
		app, state := stateOf(ctx, step)
		if state == nil || !state.Lacks(step.revision) {
			continue
		}
		if err := d.link.editor.send(ctx, app.controller().Refresh(state, false, time.Now())); err != nil {
			return d.notDelivered("it cannot be asked to refresh: " + err.Error())
		}
		for _, state = stateOf(ctx, step); state != nil && state.Lacks(step.revision); _, state = stateOf(ctx, step) {
			if !state.Refresh.Pending() || time.Now().After(deadline) {
				return d.notDelivered("it has " + text.Revision(state.Revision) + " and not " + text.Revision(step.revision))
			}
			await.Sleep(ctx, parentPoll)
		}
	}
	return ctx.Err()
}

func (d *delivery) await(ctx context.Context, previewed effect) error {
	l := d.link
	for _, step := range d.steps {
		var patches []foreign.Patch
		if app, state := stateOf(ctx, step); state != nil {
			patches = app.controller().Prompt(state, time.Now())
		}
		if step.Set != (cluster.Key{}) {
			patches = append(patches, argocd.RefreshSet(step.Set))
		}
		if err := l.editor.send(ctx, patches); err != nil {
			return d.notDelivered("it cannot be asked to: " + err.Error())
		}
	}
	var now forecast
	if l.until(ctx, refreshTimeout, func(*foreign.App) bool {
		pending, unknown, err := pendingWrites(ctx, l.app)
		now = forecast{pending: pending, unknown: unknown}
		return err == nil && unknown == nil && revertsIn(pending) <= revertsIn(d.pending)
	}) != nil {
		return d.notDelivered("it has not done so after " + text.Age(refreshTimeout))
	}
	if !previewed.covers(effectOf(now.pending, nil, l.app.State().Desired)) {
		return api.ErrPreviewStale
	}
	return nil
}

func (d *delivery) notDelivered(why string) error {
	return api.Refusal("Check that app with `reconsole status`, sync it, and resume again.", "nothing was resumed: %s must deliver the new definition first, and %s", d.names(), why)
}

// detaching lists the edits of a hold by which a parent leaves all of the app's resource alone.
func (l *link) detaching(selfHealOnly bool) []foreign.Edit {
	hold := l.state().Pause
	if selfHealOnly {
		hold = l.state().SelfHealOff
	}
	if hold == nil {
		return nil
	}
	return slices.DeleteFunc(l.toUndo(annotationOf(selfHealOnly), hold.Edits), func(edit foreign.Edit) bool { return edit.Object != l.key || edit.Append })
}
