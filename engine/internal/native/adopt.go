package native

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// adoptions implements actions.Adopter.
type adoptions struct{ syncs syncs }

// adoption moves one release to the app, in three steps: Helm's claims on each object, the app's own, and the release's Secrets.
// Each step is worked out from the cluster as it is, and the release stays until the last. So a second run finishes what a first has left.
type adoption struct {
	syncs
	name    helmstore.Name
	history helmstore.History
	// objects are the live ones of the release and of the source.
	objects []*releasedObject
	// results are the app's as they will be once Helm's claims are its own.
	results []*compare.Result
}

func (s adoptions) Adopt(ctx context.Context, action api.Adopt) (*actions.Proposal, error) {
	app := s.syncs.app
	if err := actions.AwaitWritable(ctx, app); err != nil {
		return nil, err
	}
	a := &adoption{syncs: s.syncs}
	a.name.Namespace, a.name.Name, _ = strings.Cut(action.Release, "/")
	p := actions.New(fmt.Sprintf("Adopt the Helm release %s as the app %s", a.name, app.ID().Name))
	var err error
	if a.history, err = actions.InstalledRelease(ctx, app.Destination(), a.name); err != nil {
		if fault.From(err, fault.Read).Cause == fault.NotFound && helmstore.IsRetired(ctx, app.Destination().Client, a.name) {
			return p.NothingToDo("It has been adopted already.", "nothing to write"), nil
		}
		return nil, err
	}
	if newest := a.history[0]; newest.Status.Pending() {
		return nil, api.Refusal("Wait for Helm. If none is running any more, roll the release back first.", "release %d of %s is %s", newest.Number, a.name, newest.Status)
	}
	state := app.State()
	if state.Unusable != nil {
		return nil, state.Unusable
	}
	if sealed := desired.Sealed(state.Desired.Rendered); sealed != nil {
		return nil, sealed
	}
	if err := a.survey(ctx, state.Inputs); err != nil {
		return nil, err
	}
	a.describe(p, state.Inputs)
	p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
		if err := a.commit(ctx); err != nil {
			problem := *fault.From(err, fault.Apply)
			problem.Remedy = strings.TrimSpace(problem.Remedy + " No value has changed, and Helm still has the release. Adopt it again to finish.")
			return nil, &problem
		}
		return &api.Outcome{Summary: fmt.Sprintf("%s is adopted, and Helm no longer has it", app.ID().Name)}, nil
	}
	return p.AllOrNothing(actions.WantOfYes), nil
}

// appliedManifests gives what Helm may have applied of each object: the last deployed release, and the failed ones since.
func (a *adoption) appliedManifests(ctx context.Context, in compare.Inputs) (map[cluster.Key][]*desired.Manifest, error) {
	c, manifests := a.app.Destination(), map[cluster.Key][]*desired.Manifest{}
	for _, revision := range a.history {
		release, err := helmstore.Get(ctx, c.Client, a.name, revision.Number)
		if err != nil {
			return nil, err
		}
		render, err := desired.OfRelease(in.Definition, release)
		if err != nil {
			return nil, err
		}
		state, err := desired.Resolve(ctx, render, desired.Scope{App: a.app.ID(), Namespaced: c.Namespaced})
		if err != nil {
			return nil, err
		}
		for key, m := range state.ByKey {
			manifests[key] = append(manifests[key], m)
		}
		if !release.HasFailed() && !release.Status.Pending() {
			break
		}
	}
	return manifests, nil
}

// survey finds the objects, tries each handover as a dry run, and compares the source with what that leaves.
func (a *adoption) survey(ctx context.Context, in compare.Inputs) error {
	applied, err := a.appliedManifests(ctx, in)
	if err != nil {
		return err
	}
	keys := slices.Collect(maps.Keys(applied))
	if !slices.ContainsFunc(keys, func(key cluster.Key) bool { return in.Desired.ByKey[key] != nil }) {
		return api.Refusal("Check the target, its namespace, and that a chart is rendered under the release's name.", "%s has none of the objects of the release %s", a.app.ID(), a.name)
	}
	for _, r := range a.app.Results() {
		switch {
		case r.Problem != nil:
			return r.Problem
		case r.Manifest != nil && applied[r.Key] == nil:
			keys = append(keys, r.Key)
		}
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	a.objects, a.results = make([]*releasedObject, len(keys)), make([]*compare.Result, len(keys))
	var group errgroup.Group
	group.SetLimit(apply.ObjectsAtOnce)
	for i, key := range keys {
		group.Go(func() (err error) {
			if a.objects[i], err = findReleased(ctx, a.app, a.name, key, applied[key]); err == nil {
				a.results[i], err = a.objects[i].rehearse(ctx, in)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	a.objects = slices.DeleteFunc(a.objects, func(o *releasedObject) bool { return o.live == nil })
	a.results = slices.DeleteFunc(a.results, func(r *compare.Result) bool { return r == nil })
	return nil
}

func (a *adoption) describe(p *actions.Proposal, in compare.Inputs) {
	var leftOut []string
	for _, o := range a.objects {
		if p.Hash += o.live.UID; o.manifest == nil {
			leftOut = append(leftOut, o.live.Key.String())
		}
	}
	p.Notes = []string{
		fmt.Sprintf("Helm's claims on %s become reconsole's, and Helm's marks are removed. No other value changes, so no Pod restarts.", text.Count(len(a.objects)-len(leftOut), "object")),
		fmt.Sprintf("The release is retired, so `helm uninstall` has nothing to delete. It keeps its %s, with the label %s.", text.Count(len(a.history), "Secret"), helmstore.RetiredLabel),
		"No hook runs now. Take the release out of whatever runs `helm upgrade`.",
	}
	departing := 0
	for _, r := range a.results {
		if r.Action == api.None {
			continue
		}
		p.Resources, p.Hash = append(p.Resources, r.Resource(in.Record)), p.Hash+plan.HashOf(r)
		if plan.Departs(r) {
			departing++
		}
		if slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool { return field.Fate.OutOfSync() && r.Manifest.Generates(field.Desired) }) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s keeps its generated values. A later sync by hand replaces them, unless you set them in the values or ignore them.", r.Key))
		}
	}
	if departing == 0 {
		p.Notes = append(p.Notes, "The target matches what is live.")
	} else {
		next := "the next sync"
		if in.Definition.AutoSync {
			next = "auto-sync"
		}
		p.Confirmations = append(p.Confirmations, fmt.Sprintf("Adopt although the target differs in %s; that is not applied now, but by %s", text.Count(departing, "object"), next))
	}
	if leftOut != nil {
		p.Warnings = append(p.Warnings, "The target lacks these objects of the release. They are not deleted, now or by a sync: "+strings.Join(leftOut, ", ")+".")
		p.Confirmations = append(p.Confirmations, fmt.Sprintf("Leave %s to no app", text.Count(len(leftOut), "object")))
	}
	for _, r := range a.app.Results() {
		if r.Manifest == nil && r.Action == api.Prune {
			p.Warnings = append(p.Warnings, fmt.Sprintf("The app %s exists already, and has %s. The target lacks that, so a later sync may prune it.", a.app.ID(), r.Key))
		}
	}
	if newest := a.history[0]; newest.Status != helmstore.Deployed {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Release %d is %s, and Helm cannot roll it back afterwards.", newest.Number, newest.Status))
	}
	p.Confirmations = append(p.Confirmations, actions.FluxMayOwn(a.history)...)
	p.Warnings = append(p.Warnings, actions.Caveats(in)...)
	p.Hash += a.history[0].Secret.UID
}

func (a *adoption) commit(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(apply.ObjectsAtOnce)
	for _, o := range a.objects {
		group.Go(func() error {
			_, err := o.handOver(ctx, false)
			a.app.Recompare(ctx, o.live.Key)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if _, err := a.run(ctx, plan.Adoption(a.app.State().Inputs, a.app.Home().Person(ctx), a.app.Results())); err != nil {
		return err
	}
	return helmstore.Retire(ctx, a.app.Destination().Client, a.history, api.FieldManager)
}
