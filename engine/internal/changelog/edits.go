package changelog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/remediate"
	"github.com/reconsole/reconsole/engine/internal/timeline"
)

// mostDownloads bounds the rollouts, and the objects of no app, whose values one cluster is asked for.
const mostDownloads = 150

// read gives the pass's subjects the edits that the cluster's lists tell.
func (r *reader) read(p *pass) {
	for _, begin := range []func(){r.events.Begin, r.revisions.Begin, r.releases.Begin, r.lastWrites.Begin, r.claims.Begin, r.versions.Begin} {
		begin()
	}
	revisions := map[cluster.Key][]changes.Revision{}
	for _, object := range slices.Concat(r.listed[kinds.ReplicaSet], r.listed[controllerRevision]) {
		if revision := r.revisions.Of(object, changes.RevisionOf); revision.Workload.Name != "" && p.ownerOf(located{r.Name, revision.Workload}) != nil {
			revisions[revision.Workload] = append(revisions[revision.Workload], revision)
		}
	}
	edited := map[cluster.Key]bool{}
	defined := map[cluster.Key]*changes.Subject{}
	for id, key := range p.definitions {
		if id.Context == r.Name && p.subjects[id].Context == r.Name {
			defined[key] = p.subjects[id]
		}
	}
	add := func(owner *changes.Subject, edits ...changes.Edit) {
		for _, e := range edits {
			to := cmp.Or(owner, p.ownerOf(located{r.Name, e.Object}))
			if e.Steers() {
				// A pause is a change of the paused app, although its parent has the resource.
				to = cmp.Or(defined[e.Object], to)
			}
			if to != nil {
				to.Edits, edited[e.Object] = append(to.Edits, e), true
			}
		}
	}
	r.readVersions(p, add)
	r.readEvents(p, revisions, add)
	add(nil, r.rollouts(p, revisions)...)
	add(nil, r.claimed(p, edited)...)
	r.readReleases(p)
}

// adder gives edits to a subject, or with nil to those that have their objects.
type adder func(*changes.Subject, ...changes.Edit)

func (r *reader) readVersions(p *pass, add adder) {
	if r.Versions == nil {
		return
	}
	all, _ := r.Versions.All()
	latest := map[cluster.Key]*cluster.Object{}
	if p.whole || len(p.objects) > 0 {
		p.applessIn(r.Name).Means.Now = func(key cluster.Key) changes.Present {
			return changes.Present{App: p.patcherIn(r.Name, key.Namespace), Live: latest[key]}
		}
	}
	for _, v := range all {
		latest[v.Before.Key] = v.After
		owner := cmp.Or(p.subjects[v.App], p.ownerOf(located{r.Name, v.Before.Key}))
		// Helm deletes its oldest releases as a matter of course.
		if _, _, isRelease := helmstore.NameOf(v.Before.Key); owner == nil || isRelease || v.Time.Before(p.horizon) {
			continue
		}
		add(owner, r.versions.Of(v.Before, func(before *cluster.Object) []changes.Edit {
			return changes.FromVersions(v.Time, before, v.After, r.shapeOf(p, schema.FromAPIVersionAndKind(before.APIVersion, before.Key.Kind)))
		})...)
	}
}

// patcherIn finds the app that stands for a namespace's workloads of no app. Its other objects are patched through that. It may be zero.
func (p *pass) patcherIn(context, namespace string) api.AppID {
	for _, app := range p.apps {
		_, sourceless := app.Controls().(remediate.Sourceless)
		if _, released := app.Controls().(actions.Released); sourceless && !released && app.ID().Context == context && app.ID().Namespace == namespace {
			return app.ID()
		}
	}
	return api.AppID{}
}

func (r *reader) readEvents(p *pass, revisions map[cluster.Key][]changes.Revision, add adder) {
	scaled, controlling := map[cluster.Key]cluster.Key{}, map[cluster.Key]*changes.Subject{}
	for _, autoscaler := range r.listed[kinds.Autoscaler] {
		scaled[autoscaler.Key] = kinds.ScaleTarget(autoscaler.JSON, autoscaler.Key.Namespace)
	}
	for id, subject := range p.subjects {
		if id.Context == r.Name {
			controlling[p.definitions[id]], controlling[api.RecordKey(id)] = subject, subject
		}
	}
	scalings := map[cluster.Key][]api.Event{}
	for _, object := range r.listed[kinds.Event.GroupKind()] {
		event := r.events.Of(object, observe.EventOf)
		if revisions[event.Object] != nil {
			scalings[event.Object] = append(scalings[event.Object], event)
			continue
		}
		switch app := controlling[event.Object]; {
		case event.Time.Before(p.horizon):
		case scaled[event.Object].Name != "":
			add(nil, changes.FromEvent(event, scaled[event.Object])...)
		case app != nil && event.Source == api.FieldManager:
			p.addMoments(app, timeline.FromEvents(app.App, []*cluster.Object{object}))
		case app != nil:
			for _, e := range changes.FromEvent(event, cluster.Key{}) {
				e.Object = changes.Completed(e.Object, p.keysOf(app))
				add(app, e)
			}
		}
	}
	for _, workload := range slices.SortedFunc(maps.Keys(scalings), cluster.Key.Compare) {
		add(nil, slices.DeleteFunc(changes.Scalings(scalings[workload], revisions[workload]), func(e changes.Edit) bool { return e.Time.Before(p.horizon) })...)
	}
}

// keysOf lists an app's objects, with those that a watch or a commit has seen go.
func (p *pass) keysOf(s *changes.Subject) (keys []cluster.Key) {
	if app := p.Loop.Apps.Get(s.App); app != nil {
		for _, resource := range app.View().Resources {
			keys = append(keys, resource.ID)
		}
	}
	for _, c := range s.Causes {
		for _, object := range c.Objects {
			keys = append(keys, object.ID)
		}
	}
	for _, e := range s.Edits {
		keys = append(keys, e.Object)
	}
	return keys
}

func (r *reader) rollouts(p *pass, revisions map[cluster.Key][]changes.Revision) []changes.Edit {
	var all []changes.Rollout
	for _, workload := range slices.SortedFunc(maps.Keys(revisions), cluster.Key.Compare) {
		all = append(all, changes.Rollouts(revisions[workload], p.horizon)...)
	}
	slices.SortStableFunc(all, func(a, b changes.Rollout) int { return a.Begun().Compare(b.Begun()) })
	edits := make([]changes.Edit, len(all))
	each(len(all), func(i int) {
		rollout := all[i]
		if edits[i] = rollout.Edit(nil, nil, fields.Shape{}); rollout.From == nil || i < len(all)-mostDownloads {
			return
		}
		// A revision's template never changes.
		if from, to := r.whole(p, rollout.From.Object, ""), r.whole(p, rollout.To.Object, ""); from != nil && to != nil {
			edits[i], _ = remembered(p.session, fmt.Sprint(r.Name, from.UID, to.UID, rollout.To.Object.ResourceVersion, rollout.Begun()), func() (changes.Edit, error) {
				return rollout.Edit(from, to, r.shapeOf(p, rollout.To.Workload.GroupKind().WithVersion(""))), nil
			})
		}
	})
	if len(all) > mostDownloads {
		p.gaps.add(fmt.Sprintf("Only the newest %d rollouts of a cluster have their values", mostDownloads))
	}
	return edits
}

// claimed gives the edits that objects' own metadata tells. Those of the edited ones are needed even if they are not dated.
func (r *reader) claimed(p *pass, edited map[cluster.Key]bool) (edits []changes.Edit) {
	matters := func(object *cluster.Object) bool {
		return edited[object.Key] || !r.lastWrites.Of(object, changes.LastWrite).Before(p.horizon)
	}
	lives := p.lives[r.Name]
	for _, live := range lives {
		if matters(live) {
			edits = append(edits, r.claims.Of(live, func(live *cluster.Object) []changes.Edit { return changes.WithValues(changes.FromClaims(live), live) })...)
		}
	}
	var lacking []*cluster.Object
	for _, kind := range slices.Concat(ofNoApp, []schema.GroupKind{kinds.Autoscaler, secretKind}) {
		for _, object := range r.listed[kind] {
			if _, _, isRelease := helmstore.NameOf(object.Key); isRelease || lives[object.Key] != nil || p.ownerOf(located{r.Name, object.Key}) == nil || !matters(object) {
				continue
			}
			// A Secret's values would be masked, so it is never downloaded.
			if told := r.claims.Of(object, changes.FromClaims); kind != secretKind && changes.LackValues(told, p.horizon) && len(lacking) < mostDownloads {
				lacking = append(lacking, object)
			} else {
				edits = append(edits, told...)
			}
		}
	}
	valued := make([][]changes.Edit, len(lacking))
	for i, object := range lacking {
		valued[i] = r.claims.Of(object, changes.FromClaims)
	}
	each(len(lacking), func(i int) {
		if whole := r.whole(p, lacking[i], lacking[i].ResourceVersion); whole != nil {
			valued[i] = changes.WithValues(valued[i], whole)
		}
	})
	return append(edits, slices.Concat(valued...)...)
}
