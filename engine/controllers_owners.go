package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// foreignOwner is an app of Argo CD or Flux that lays claim to an object.
type foreignOwner struct {
	key ObjectID
	// unreadable marks one that is only named by the object; elsewhere, one whose kind this cluster lacks.
	unreadable, elsewhere bool
}

func (o foreignOwner) String() string {
	name := o.key.Name
	if o.key.Namespace != "" {
		name = o.key.Namespace + "/" + name
	}
	return driverOf(o.key).Product() + "'s " + o.key.Kind + " " + name
}

// ownerOf finds the live app that manages an object, which need not exist.
func (c *controllers) ownerOf(ctx context.Context, key ObjectID, live *cluster.Object) (owner foreignOwner, found bool) {
	marks := marksOf(key, live)
	for _, mark := range marks {
		// Discovery looks again for a kind that it lacks.
		_, _ = c.site.client.Type(ctx, mark.GroupKind().WithVersion(""))
	}
	c.surveying.Lock()
	defer c.surveying.Unlock()
	c.survey()
	listing := c.owners[key]
	for _, mark := range marks {
		if i := slices.IndexFunc(listing, func(app ObjectID) bool { return isNamed(app, mark) }); i >= 0 {
			return foreignOwner{key: listing[i]}, true
		}
	}
	if len(listing) > 0 {
		return foreignOwner{key: slices.MinFunc(listing, ObjectID.Compare)}, true
	}
	for _, mark := range marks {
		if owner, found = c.resolve(mark); found {
			break
		}
	}
	return owner, found
}

// marksOf lists the apps that an object's tracking metadata names. live may be nil.
func marksOf(key ObjectID, live *cluster.Object) (marks []ObjectID) {
	if live == nil {
		return nil
	}
	meta := foreign.MetadataOf(live)
	for _, d := range foreignDrivers {
		if mark, ok := d.Mark(key, meta); ok {
			marks = append(marks, mark)
		}
	}
	return marks
}

func isNamed(app, mark ObjectID) bool {
	mark.Namespace = cmp.Or(mark.Namespace, app.Namespace)
	return app == mark
}

// resolve finds the app that a mark names, unless it is known to be gone. The caller holds surveying.
func (c *controllers) resolve(mark ObjectID) (foreignOwner, bool) {
	for _, key := range slices.SortedFunc(maps.Keys(c.resources), ObjectID.Compare) {
		if isNamed(key, mark) {
			return foreignOwner{key: key}, true
		}
	}
	d := driverOf(mark)
	kind := c.kinds[d.Kind()]
	if kind == nil {
		return foreignOwner{key: mark, elsewhere: true}, true
	}
	gone := slices.Contains(kind.readable, "") || slices.Contains(kind.readable, mark.Namespace)
	return foreignOwner{key: mark, unreadable: true}, !gone
}

// refuseForeign keeps the engine from an object that Argo CD or Flux manages, and reports whether it did.
func (a *app) refuseForeign(ctx context.Context, v *verdict) bool {
	owner, found := a.site.controllers.ownerOf(ctx, v.key, v.live)
	if !found || (owner.elsewhere && (v.live.Record != "" || !foreign.MetadataOf(v.live).WrittenBy(driverOf(owner.key).Manager()))) {
		return false
	}
	problem := fault.New(fault.Apply, fault.Conflict,
		"Steer that app instead: `reconsole "+owner.key.Name+"`. To move the object here, first delete that app without its objects.",
		"%s manages it, and two writers would fight", owner)
	switch v.owner = ""; {
	case owner.unreadable:
		problem.Message = owner.String() + " is named as its manager; that cannot be read, and so counts as live"
	case owner.elsewhere:
		v.owner = owner.String()
		problem.Message = owner.String() + " has applied it, and may be live in another cluster"
		problem.Remedy = "If that app is gone, sync " + a.id.Name + " by hand and confirm that it takes the object over."
	}
	problem.Object, v.problem = v.key.String(), problem
	return true
}

// foreignHolder names the live app of Argo CD or Flux for whose sake an object must not be deleted.
func (s *site) foreignHolder(ctx context.Context, live *cluster.Object) string {
	if owner, found := s.controllers.ownerOf(ctx, live.Key, live); found && !owner.elsewhere {
		return owner.String()
	}
	return ""
}

// refuseHeld is the error for writing an object, which may be nil, that has a foreignHolder.
func (s *site) refuseHeld(ctx context.Context, live *cluster.Object, remedy string) error {
	if live == nil {
		return nil
	}
	if holder := s.foreignHolder(ctx, live); holder != "" {
		return fault.New(fault.Apply, fault.Conflict, remedy, "%s manages %s, and two writers would fight", holder, live.Key)
	}
	return nil
}
