package external

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/flux"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/internal/fault"
)

// Steering implements actions.Steered.
func (c controls) Steering(ctx context.Context, list actions.Lister) departure.Steering {
	c.link.Load(ctx)
	s := &steering{link: c.link, now: c.link.status.Load(), list: list}
	resource, problem := observed(ctx, s.app.Home(), s.key)
	if s.note(s.key.String(), problem); resource == nil {
		return s.Steering
	}
	s.findSwitches(ctx, resource)
	if s.now.Definition.AutoSync {
		s.findStops(ctx, resource)
	}
	s.findRollback(ctx)

	state, content := s.app.State(), resource.Content()
	accepts := func(request foreign.SyncRequest) bool {
		_, err := s.controller.Sync(s.now.App, content, request)
		return err == nil
	}
	s.SyncsApp, s.SyncsObject = accepts(foreign.SyncRequest{}), accepts(foreign.SyncRequest{Objects: []cluster.Key{s.key}})
	s.Keeps = state.Unusable == nil && s.now.RenderInputs.Release == nil && !state.Desired.Fetched.FromArtifact()
	if s.Rollback != nil && s.controller.RollsBack() && s.SyncsApp {
		s.Rollback.End = api.Sync{App: s.app.ID()}
	}
	return s.Steering
}

// Steering implements actions.Steered.
func (inferredControls) Steering(context.Context, actions.Lister) departure.Steering {
	return departure.Steering{Gaps: []string{"Pauses and sync policies are not known for apps whose resource cannot be read."}}
}

// steering gathers one app's facts.
type steering struct {
	departure.Steering
	*link
	now  *status
	list actions.Lister
}

func (s *steering) note(what string, problem *fault.Error) {
	if problem != nil {
		s.Gaps = append(s.Gaps, "Cannot check "+what+": "+problem.Error()+".")
	}
}

func (s *steering) findSwitches(ctx context.Context, resource *cluster.Object) {
	objects := map[departure.Place][]*cluster.Object{departure.OnApp: {resource}}
	if s.now.upstream != nil {
		s.now.upstream.Walk(func(node *api.Node, _ int) {
			if node.UID == "" {
				s.note("an app's source", node.Problem)
			} else if object, _ := observed(ctx, s.app.Home(), node.ID); object != nil {
				objects[departure.OnUpstream] = append(objects[departure.OnUpstream], object)
			}
		})
	}
	for _, r := range s.app.Results() {
		if r.Live != nil {
			objects[departure.OnObjects] = append(objects[departure.OnObjects], r.Live)
		}
	}
	for _, setting := range s.controller.Settings() {
		for _, object := range objects[setting.On] {
			// Few of an app's objects have the field, and the others need not be parsed.
			if setting.On == departure.OnObjects && !bytes.Contains(object.JSON, []byte(fields.LastName(setting.Path))) {
				continue
			}
			// What a hold of reconsole's has set is shown as that hold.
			if _, unheld := foreign.Begin(object); setting.IsOff(unheld) && !s.isExemption(setting, object) {
				s.Switches = append(s.Switches, s.describe(ctx, setting, object))
			}
		}
	}
}

// isExemption reports whether a setting only protects a hold of reconsole's from the parent or the set that would undo it.
func (s *steering) isExemption(setting departure.Setting, object *cluster.Object) bool {
	own, _ := foreign.Begin(object)
	return slices.ContainsFunc([]*foreign.Hold{own.Pause, own.SelfHealOff, s.now.Pause, s.now.SelfHealOff}, func(hold *foreign.Hold) bool {
		return hold != nil && slices.ContainsFunc(hold.Edits, func(edit foreign.Edit) bool {
			return edit.Object == object.Key && fields.Named(edit.Path...).Equals(setting.Path)
		})
	})
}

func (s *steering) describe(ctx context.Context, setting departure.Setting, object *cluster.Object) departure.Switch {
	found, meta := departure.Switch{Setting: setting, Writers: writersOf(object, setting.Path)}, foreign.MetadataOf(object)
	if setting.On != departure.OnApp {
		found.Object = object.Key
	}
	if setting.What == api.DepartureManualSync && s.now.Pause != nil {
		// A pause may have rewritten the field of an app that was manual before.
		found.Writers = slices.DeleteFunc(found.Writers, func(w departure.Writer) bool { return w.Manager == api.FieldManager })
	}
	if setting.What == api.DeparturePause {
		found.By, found.Reason = flux.SuspendedBy(meta)
	}
	for _, entry := range s.now.History {
		if found.Syncs++; entry.By == policy.ByAutoSync {
			found.LastAutomatic = entry.Time
		}
	}
	var declared map[string]any
	source, manifest := s.manifestOf(ctx, setting.On, object)
	if manifest != nil {
		declared = manifest.Content()
	} else {
		// Without the annotation, nothing is declared.
		_ = json.Unmarshal([]byte(meta.Annotations[diff.LastApplied]), &declared)
	}
	switch {
	case declared == nil:
	case !setting.IsOff(declared):
		found.Declared = departure.DeclaredOn
	default:
		found.Declared = departure.DeclaredOff
		if manifest != nil && fields.Has(declared, setting.Path) {
			// Without a commit, the field's manager stands for it.
			origin, _ := s.app.Loop().Sources.Origin(ctx, source.Fetched, manifest.Object, manifest.Steps(setting.Path))
			found.Commit = origin.Commit
		}
	}
	return found
}

// manifestOf finds an object in the source of the app that applies it.
func (s *steering) manifestOf(ctx context.Context, place departure.Place, object *cluster.Object) (*desired.State, *desired.Manifest) {
	applier := s.app
	if place != departure.OnObjects {
		owner, found := s.app.Home().Controllers.OwnerOf(ctx, object.Key, object)
		parent := s.apps.linkOf(owner.Key)
		if !found || parent == nil {
			return nil, nil
		}
		applier = parent.app
	}
	source := applier.State().Desired
	return source, source.Manifest(object.Key)
}

func writersOf(object *cluster.Object, path fields.Path) (writers []departure.Writer) {
	// The server has validated them.
	claims, _ := fields.ParseClaims(object.JSON)
	// A controller may own more of an object than its author does, but only in the status.
	share := func(claim *fields.Claim) int {
		return claim.Fields.Size() - claim.Fields.WithPrefix(fieldpath.FieldNameElement("status")).Size()
	}
	for _, claim := range claims.On(path) {
		writer := departure.Writer{Manager: claim.Manager, IsAuthor: !slices.ContainsFunc(claims, func(other *fields.Claim) bool { return share(other) > share(claim) })}
		if claim.Time != nil {
			writer.Time = claim.Time.Time
		}
		writers = append(writers, writer)
	}
	return writers
}

func (s *steering) findStops(ctx context.Context, resource *cluster.Object) {
	stops, err := s.controller.Stops(resource, func(key cluster.Key) (*cluster.Object, error) {
		objects, err := s.list(ctx, s.app.Home(), key.GroupKind(), key.Namespace)
		if i := slices.IndexFunc(objects, func(object *cluster.Object) bool { return object.Key == key }); i >= 0 {
			return objects[i], nil
		}
		return nil, err
	}, time.Now())
	s.Stops = stops
	s.note("sync windows", fault.From(err, fault.Observe))
	for _, pods := range []foreign.Selection{s.now.Pods, s.controller.Helpers(s.now.App)} {
		var workloads []*cluster.Object
		for _, kind := range []string{"Deployment", "StatefulSet"} {
			objects, err := s.list(ctx, s.app.Home(), schema.GroupKind{Group: "apps", Kind: kind}, pods.Namespace)
			workloads = append(workloads, objects...)
			s.note("whether "+s.product()+" is scaled to zero", fault.From(err, fault.Observe))
		}
		if stopped := scaledToZero(workloads, pods.Labels); stopped != nil {
			stop := departure.Stop{Object: stopped.Key, Detail: api.KindAndName(stopped.Key) + " is scaled to zero", Remedy: "Scale it up in " + pods.Namespace + "."}
			stop.By, stop.Since = foreign.LastWrite(stopped, "spec", "replicas")
			s.Stops = append(s.Stops, stop)
		}
	}
}

// scaledToZero gives one of the workloads that run some Pods, if all of them have no replicas.
func scaledToZero(workloads []*cluster.Object, podLabels string) (stopped *cluster.Object) {
	selector, err := labels.Parse(podLabels)
	for _, object := range workloads {
		var workload struct {
			Spec struct {
				Replicas *int32
				Template struct{ Metadata struct{ Labels labels.Set } }
			}
		}
		if err != nil || object.Decode(&workload) != nil || !selector.Matches(workload.Spec.Template.Metadata.Labels) {
			continue
		}
		if replicas := workload.Spec.Replicas; replicas == nil || *replicas > 0 {
			return nil
		}
		stopped = object
	}
	return stopped
}

func (s *steering) findRollback(ctx context.Context) {
	release := s.now.RenderInputs.Release
	switch {
	case s.controller.RollsBack():
		s.Rollback = departure.RollbackIn(s.now.History, s.now.Revision, s.now.Sync == string(api.Synced))
	// A release that is well and not suspended has been upgraded past any rollback, so it is not downloaded.
	case release != nil && release.Number > 0 && (s.now.Suspended || len(s.now.Problems) > 0):
		client := s.app.Destination().Client
		history, err := helmstore.List(ctx, client, release.Name)
		var newest *helmstore.Release
		if len(history) > 0 {
			newest, err = helmstore.Get(ctx, client, release.Name, history[0].Number)
		}
		if s.note("Helm's releases for rollbacks", fault.From(err, fault.Read)); newest == nil {
			return
		}
		s.Rollback = departure.HelmRollback(newest.Description, history[0].Writer, newest.Deployed)
		if s.Rollback != nil && history[0].Writer == helmstore.FluxManager {
			s.Rollback.Reason = "an upgrade has failed"
		}
	}
}
