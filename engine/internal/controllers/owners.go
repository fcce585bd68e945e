package controllers

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// Owner is an app of Argo CD or Flux that manages an object.
type Owner struct {
	Key cluster.Key
	// Unreadable marks an app that the object names, but that this user may not read.
	Unreadable bool
	// Elsewhere marks an app whose kind this cluster lacks. It may be live in another cluster.
	Elsewhere bool
}

// String names the app in a sentence, as in "Flux's Kustomization flux-system/apps".
func (o Owner) String() string {
	name := o.Key.Name
	if o.Key.Namespace != "" {
		name = o.Key.Namespace + "/" + name
	}
	return For(o.Key).Product() + "'s " + o.Key.Kind + " " + name
}

// OwnerOf finds the live app that manages an object. live is nil for an object that does not exist, which an app may still list.
func (x *Index) OwnerOf(ctx context.Context, key cluster.Key, live *cluster.Object) (owner Owner, found bool) {
	tracking := TrackedBy(key, live)
	for _, app := range tracking {
		// This makes discovery look again, in case the controller has just been installed.
		_, _ = x.cache.Client.Type(ctx, app.GroupKind().WithVersion(""))
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.survey()
	listing := x.owners[key]
	for _, named := range tracking {
		if i := slices.IndexFunc(listing, func(app cluster.Key) bool { return IsNamed(app, named) }); i >= 0 {
			return Owner{Key: listing[i]}, true
		}
	}
	if len(listing) > 0 {
		return Owner{Key: slices.MinFunc(listing, cluster.Key.Compare)}, true
	}
	for _, named := range tracking {
		if owner, found = x.resolve(named); found {
			break
		}
	}
	return owner, found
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

// Unreadable reports whether an app that tracking metadata names may exist where this user cannot look.
func (x *Index) Unreadable(name cluster.Key) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	owner, found := x.resolve(name)
	return found && owner.Unreadable
}

// resolve finds the app that tracking metadata names, unless it is known to be gone. The caller holds mu.
func (x *Index) resolve(name cluster.Key) (Owner, bool) {
	for _, key := range slices.SortedFunc(maps.Keys(x.resources), cluster.Key.Compare) {
		if IsNamed(key, name) {
			return Owner{Key: key}, true
		}
	}
	kind := x.kinds[For(name).Kind()]
	if kind == nil {
		return Owner{Key: name, Elsewhere: true}, true
	}
	gone := slices.Contains(kind.readable, "") || slices.Contains(kind.readable, name.Namespace)
	return Owner{Key: name, Unreadable: true}, !gone
}

// ManagedBy names the app in this cluster that manages a live object, or gives "".
func (x *Index) ManagedBy(ctx context.Context, live *cluster.Object) string {
	if owner, found := x.OwnerOf(ctx, live.Key, live); found && !owner.Elsewhere {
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
