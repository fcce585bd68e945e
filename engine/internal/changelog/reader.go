package changelog

import (
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/memo"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	controllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	secretKind         = helmstore.Secrets.GroupKind()

	// witnesses are the kinds that tell of other objects' past. Helm keeps its releases in Secrets.
	witnesses = []schema.GroupKind{kinds.ReplicaSet, controllerRevision, kinds.Event.GroupKind(), kinds.Autoscaler, secretKind}
	// ofNoApp are the further kinds whose objects are looked at although no app has them.
	ofNoApp = []schema.GroupKind{
		kinds.Deployment, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "CronJob"},
		{Kind: "Service"}, kinds.ConfigMap.GroupKind(), kinds.Claim, {Kind: "Node"},
		{Group: "networking.k8s.io", Kind: "Ingress"}, {Group: "networking.k8s.io", Kind: "NetworkPolicy"}, {Group: "gateway.networking.k8s.io", Kind: "HTTPRoute"},
		{Group: fluxSources, Kind: "GitRepository"}, {Group: fluxSources, Kind: "OCIRepository"}, {Group: fluxSources, Kind: "HelmRepository"}, {Group: fluxSources, Kind: "Bucket"},
	}

	// wholeObjects are the kinds of which the metadata is not enough. Most Events are about Pods, and tell of no change.
	wholeObjects = map[schema.GroupKind]cluster.ListOptions{
		controllerRevision: {}, kinds.Autoscaler: {},
		kinds.Event.GroupKind(): {Fields: "type=Normal,involvedObject.kind!=Pod,involvedObject.kind!=ReplicaSet,involvedObject.kind!=Job,involvedObject.kind!=CronJob"},
	}
)

const fluxSources = "source.toolkit.fluxcd.io"

// fewNamespaces is how many are listed one by one, rather than all at once.
const fewNamespaces = 4

// reader reads one cluster for a session. After its first pass, watches keep its lists current.
type reader struct {
	*reconcile.Cluster
	observer *cluster.Observer
	// listed has this pass's objects.
	listed map[schema.GroupKind][]*cluster.Object

	events     memo.Memo[api.Event]
	revisions  memo.Memo[changes.Revision]
	releases   memo.Memo[helmstore.Revision]
	lastWrites memo.Memo[time.Time]
	claims     memo.Memo[[]changes.Edit]
	versions   memo.Memo[[]changes.Edit]
}

func (s *session) readerOf(c *reconcile.Cluster) *reader {
	if s.readers[c.Name] == nil {
		s.readers[c.Name] = &reader{Cluster: c, observer: c.Observe(s.ctx, cluster.ObserverOptions{
			Only: cluster.ListOptions{MetadataOnly: true}, OnlyOf: wholeObjects, Keep: isWorthKeeping,
			Changed: func(cluster.Key) { s.changed() }, StateChanged: s.changed,
		})}
	}
	return s.readers[c.Name]
}

func isWorthKeeping(object *cluster.Object) bool {
	if object.Key.GroupKind() != kinds.Event.GroupKind() {
		return !object.IsRecord
	}
	event := observe.EventOf(object)
	return changes.Tells(event) || event.Source == api.FieldManager
}

// list lists the kinds that a pass needs, side by side. What cannot be listed is a gap.
func (r *reader) list(p *pass) {
	needed := slices.Clone(witnesses)
	if p.whole {
		needed = append(needed, ofNoApp...)
	}
	for _, object := range p.objects {
		if kind := object.GroupKind(); object.context == r.Name && p.owners[object] == nil && slices.Contains(ofNoApp, kind) && !slices.Contains(needed, kind) {
			needed = append(needed, kind)
		}
	}
	lists := make([][]*cluster.Object, len(needed))
	var listing sync.WaitGroup
	for i, kind := range needed {
		listing.Go(func() { lists[i] = r.listKind(p, kind) })
	}
	listing.Wait()
	r.listed = map[schema.GroupKind][]*cluster.Object{}
	for i, kind := range needed {
		slices.SortFunc(lists[i], func(a, b *cluster.Object) int { return a.Key.Compare(b.Key) })
		r.listed[kind] = lists[i]
	}
}

func (r *reader) listKind(p *pass, kind schema.GroupKind) (objects []*cluster.Object) {
	served, err := r.Client.TypeSince(p.ctx, kind.WithVersion(""), time.Time{})
	if err != nil {
		if !diagnose.UnknownKind(err) {
			r.fail(p, err, kind.Kind)
		}
		return nil
	}
	namespaces := slices.Sorted(maps.Keys(p.namespaces[r.Name]))
	if p.whole || len(namespaces) > fewNamespaces || !served.Namespaced {
		objects, err = r.observer.Kept(p.ctx, served, "")
		if !apierrors.IsForbidden(err) || !served.Namespaced {
			r.fail(p, err, served.Plural)
			return objects
		}
		if p.whole {
			p.gaps.add("In "+r.Name+" you may not list everywhere, so only the apps' namespaces and your own were read", served.Plural)
			namespaces = append(slices.DeleteFunc(namespaces, func(name string) bool { return name == r.Namespace() }), r.Namespace())
		}
	}
	for _, namespace := range namespaces {
		some, err := r.observer.Kept(p.ctx, served, namespace)
		r.fail(p, err, served.Plural+" in "+namespace)
		objects = append(objects, some...)
	}
	return objects
}

// fail notes what could not be read, if err is not nil.
func (r *reader) fail(p *pass, err error, what string) {
	switch {
	case err == nil:
	case apierrors.IsForbidden(err):
		p.gaps.add("In "+r.Name+" you may not read all that tells of changes", what)
	default:
		p.gaps.add("In "+r.Name+" not all could be read: "+diagnose.API(err, fault.Observe, cluster.Key{}, "").Error(), what)
	}
}

// shapeOf is zero if the cluster does not tell. A list is then one field.
func (r *reader) shapeOf(p *pass, kind schema.GroupVersionKind) (shape fields.Shape) {
	if served, err := r.Client.TypeSince(p.ctx, kind, time.Time{}); err == nil {
		shape, _ = r.Shape(p.ctx, served)
	}
	return shape
}

// whole downloads an object of which the list has only the metadata, once for each of its editions. It is nil if that fails.
func (r *reader) whole(p *pass, object *cluster.Object, edition string) *cluster.Object {
	if _, isWhole := wholeObjects[object.Key.GroupKind()]; isWhole {
		return object
	}
	whole, err := remembered(p.session, r.Name+" "+object.UID+" "+edition, func() (*cluster.Object, error) {
		served, err := r.Client.TypeSince(p.ctx, object.Key.GroupKind().WithVersion(""), time.Time{})
		if err != nil {
			return nil, err
		}
		return r.Client.Get(p.ctx, served, object.Key)
	})
	if r.fail(p, err, object.Key.String()); whole == nil || whole.UID != object.UID {
		return nil
	}
	return whole
}
