package controllers

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// Owner is an app of Argo CD or Flux that manages an object.
type Owner struct {
	Key cluster.Key
	// Unreadable marks an app that the object names, but that this user may not read.
	Unreadable bool
	// Elsewhere marks an app whose kind, or whose installation of Argo CD, this cluster lacks. It may be live in another cluster.
	Elsewhere bool
	// Hub is the context of an app that is live in another cluster, and deploys to this one.
	Hub string
}

// String names the app in a sentence, as in "Flux's Kustomization flux-system/apps".
func (o Owner) String() string {
	name := o.Key.Name
	if o.Key.Namespace != "" {
		name = o.Key.Namespace + "/" + name
	}
	if o.Hub != "" {
		name += " on " + o.Hub
	}
	return For(o.Key).Product() + "'s " + o.Key.Kind + " " + name
}

// Managers are the field managers of the app's controller.
func (o Owner) Managers() []string { return For(o.Key).Managers() }

// OwnerOf finds the live app that manages an object. live is nil for an object that does not exist, which an app may still list.
func (x *Index) OwnerOf(ctx context.Context, key cluster.Key, live *cluster.Object) (owner Owner, found bool) {
	tracking := TrackedBy(key, live)
	for _, app := range tracking {
		// This makes discovery look again, in case the controller has just been installed.
		_, _ = x.cache.Client.Type(ctx, app.GroupKind().WithVersion(""))
	}
	listing, owner, found := x.candidates(key, tracking)
	for _, named := range tracking {
		if i := slices.IndexFunc(listing, func(app *cluster.Object) bool { return isTrackedAs(app, named) }); i >= 0 {
			return Owner{Key: listing[i].Key}, true
		}
	}
	lookup := x.lookup(ctx)
	if i := slices.IndexFunc(listing, func(app *cluster.Object) bool { return For(app.Key).InCluster(app, lookup) }); i >= 0 {
		return Owner{Key: listing[i].Key}, true
	}
	// An app that is not here has been deleted, unless another installation has it. An object that one of our own apps
	// has taken over keeps the old marks.
	if !found && len(tracking) > 0 && tracking[0].GroupKind() == (argocd.Driver{}).Kind().GroupKind() && live.Record == "" &&
		argocd.OfAnotherInstallation(foreign.MetadataOf(live), x.resourcesOf(tracking[0]), lookup) {
		return Owner{Key: tracking[0], Elsewhere: true}, true
	}
	return owner, found
}

// candidates returns the apps whose inventories list an object, and the first live app that its tracking metadata names.
func (x *Index) candidates(key cluster.Key, tracking []cluster.Key) (listing []*cluster.Object, named Owner, found bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.survey()
	for _, app := range slices.SortedFunc(slices.Values(x.owners[key]), cluster.Key.Compare) {
		listing = append(listing, x.resources[app])
	}
	for _, name := range tracking {
		if named, found = x.resolve(name); found {
			break
		}
	}
	return listing, named, found
}

// resourcesOf returns the apps of a key's kind.
func (x *Index) resourcesOf(kind cluster.Key) (apps []*cluster.Object) {
	for key, resource := range x.List().Resources {
		if key.GroupKind() == kind.GroupKind() {
			apps = append(apps, resource)
		}
	}
	return apps
}

// TrackedBy lists the apps that an object's tracking metadata names. Their namespaces may be unknown. live may be nil.
func TrackedBy(key cluster.Key, live *cluster.Object) (apps []cluster.Key) {
	if live == nil {
		return nil
	}
	meta := foreign.MetadataOf(live)
	for _, d := range All {
		if app, ok := d.TrackedBy(key, meta); ok {
			apps = append(apps, app)
		}
	}
	return apps
}

// IsNamed reports whether a name means this app. A name without a namespace matches an app in any.
func IsNamed(app, name cluster.Key) bool {
	name.Namespace = cmp.Or(name.Namespace, app.Namespace)
	return app == name
}

// isTrackedAs reports whether a name from tracking metadata means the app of this resource.
func isTrackedAs(resource *cluster.Object, name cluster.Key) bool {
	return IsNamed(resource.Key, name) && (name.Namespace != "" || argocd.IsAtHome(resource))
}

// Unreadable reports whether an app that tracking metadata names may exist where this user cannot look.
func (x *Index) Unreadable(name cluster.Key) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	owner, found := x.resolve(name)
	return found && owner.Unreadable
}

// resolve finds the app that tracking metadata names, unless it is known to be gone. The caller holds mu.
func (x *Index) resolve(name cluster.Key) (Owner, bool) {
	var matches []cluster.Key
	for key, resource := range x.resources {
		if isTrackedAs(resource, name) {
			matches = append(matches, key)
		}
	}
	if matches != nil {
		return Owner{Key: slices.MinFunc(matches, cluster.Key.Compare)}, true
	}
	kind := x.kinds[For(name).Kind()]
	if kind == nil {
		return Owner{Key: name, Elsewhere: true}, true
	}
	gone := slices.Contains(kind.readable, "") || slices.Contains(kind.readable, name.Namespace)
	return Owner{Key: name, Unreadable: true}, !gone
}

// ManagedBy names the app that is known to manage a live object, or gives "". One that may be elsewhere is known to
// once it has written the object after one of our apps.
func (x *Index) ManagedBy(ctx context.Context, live *cluster.Object) string {
	if owner, found := x.WriterOf(ctx, live.Key, live); found && (!owner.Elsewhere || live.Record != "" && WroteLast(owner.Key, live)) {
		return owner.String()
	}
	return ""
}

// RefuseManaged returns an error if another controller manages an object. live may be nil.
func (x *Index) RefuseManaged(ctx context.Context, live *cluster.Object, remedy string) error {
	if live == nil {
		return nil
	}
	if owner := x.ManagedBy(ctx, live); owner != "" {
		return fault.New(fault.Apply, fault.Conflict, remedy, "%s manages %s, and two writers would fight", owner, live.Key)
	}
	return nil
}
