package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// KnownOrigin names the origin of the apps that a cluster knows.
func KnownOrigin(c *reconcile.Cluster) string { return "records " + c.Name }

// Known lists the apps of the connected cluster without showing them. An error comes with those that could be found.
func (c *Catalog) Known(ctx context.Context) ([]api.AppID, error) {
	connected, err := c.loop.Clusters.Get("")
	if err != nil {
		return nil, err
	}
	found, err := c.find(ctx, connected, []string{""})
	return api.SortedIDs(found), err
}

// FirstKnown picks the first name that means an app of the connected cluster, or gives "".
func (c *Catalog) FirstKnown(ctx context.Context, names []string) (string, error) {
	connected, err := c.loop.Clusters.Get("")
	if err != nil || len(names) == 0 {
		return "", err
	}
	found, err := c.find(ctx, connected, names)
	if isOutage(err) {
		return "", err
	}
	for _, name := range names {
		if _, missing := c.lookup(connected).named(found, name); missing == nil {
			return name, nil
		}
	}
	return "", nil
}

// find asks the providers, and the optional ones as far as names call for that. An error comes with the apps that could be found.
func (c *Catalog) find(ctx context.Context, in *reconcile.Cluster, names []string) (map[api.AppID]Found, error) {
	found, failures := c.list(ctx, in, names)
	failures = c.addOptional(ctx, c.optionalIn(in, nil), names, found, failures)
	return found, worthTelling(failures, found)
}

// list asks the providers whose apps are not optional.
func (c *Catalog) list(ctx context.Context, in *reconcile.Cluster, names []string) (found map[api.AppID]Found, failures []error) {
	found = map[api.AppID]Found{}
	for _, p := range c.providers {
		failures = append(failures, p.List(ctx, in, names, found))
	}
	return found, failures
}

// worthTelling picks the first failure that matters, given what has been found.
func worthTelling(failures []error, found map[api.AppID]Found) error {
	for _, failure := range failures {
		// Someone who may read only Argo CD's apps, for example, has no use for an error about our records.
		if failure != nil && len(found) == 0 || isOutage(failure) {
			return failure
		}
	}
	return nil
}

// isOutage tells a listing that has failed from one that has succeeded or is not allowed.
func isOutage(err error) bool {
	return err != nil && fault.From(err, fault.Observe).Cause != fault.RBAC
}

// followKnown shows the named apps of a cluster, or with "" all of them. It shows later ones too, as they appear.
func (c *Catalog) followKnown(in *reconcile.Cluster, names ...string) {
	changed, signal := newSignal()
	for _, p := range c.providers {
		p.Watch(in, signal)
	}
	optional := c.optionalIn(in, signal)
	watchForInstallations := sync.OnceFunc(func() {
		for _, p := range c.providers {
			if installable, is := p.(Installable); is {
				installable.WatchForInstallation(in)
			}
		}
	})
	c.loop.Origins.Loading()
	c.loop.Go(func() {
		err := c.showKnown(in, optional, names)
		c.loop.Origins.Loaded()
		for c.loop.Continuous() {
			var retry <-chan time.Time
			if err != nil {
				retry = time.After(time.Second)
			} else if names[0] == "" {
				watchForInstallations()
			}
			select {
			case <-c.loop.Context().Done():
				return
			case <-changed:
			case <-retry:
			}
			err = c.showKnown(in, optional, names)
		}
	})
}

func (c *Catalog) showKnown(in *reconcile.Cluster, optional []*optionalApps, names []string) (err error) {
	defer func() { c.loop.Origins.Report(KnownOrigin(in), err) }()
	found, failures := c.list(c.loop.Context(), in, names)
	// These apps do not wait for the optional ones. What fails here is tried again below.
	_ = c.showNamed(in, found, names)
	failures = c.addOptional(c.loop.Context(), optional, names, found, failures)
	return cmp.Or(worthTelling(failures, found), c.showNamed(in, found, names))
}

func (c *Catalog) showNamed(in *reconcile.Cluster, found map[api.AppID]Found, names []string) (err error) {
	for _, name := range names {
		ids, missing := c.lookup(in).named(found, name)
		err = cmp.Or(err, missing)
		for _, id := range ids {
			if c.loop.Apps.Keeper(id) == nil {
				err = cmp.Or(err, found[id].Show())
			}
		}
	}
	return err
}

// lookup is where a name without a namespace is looked for.
type lookup struct {
	namespace string
	// explicit says that the user has given that namespace, as with -n.
	explicit bool
}

func (c *Catalog) lookup(in *reconcile.Cluster) lookup {
	given := c.loop.Options.Overrides
	return lookup{namespace: in.Namespace(), explicit: given != nil && given.Context.Namespace != ""}
}

// named finds the app that a [namespace/]name means. "" means all.
func (l lookup) named(apps map[api.AppID]Found, name string) ([]api.AppID, error) {
	ids := api.SortedIDs(apps)
	if name == "" {
		return ids, nil
	}
	ids = slices.DeleteFunc(ids, func(id api.AppID) bool {
		long := api.AppID{Namespace: id.Namespace, Name: cmp.Or(apps[id].longName, id.Name)}
		return !slices.Contains([]string{id.Name, id.String(), long.Name, long.String()}, name)
	})
	if i := slices.IndexFunc(ids, func(id api.AppID) bool { return id.Namespace == l.namespace }); i >= 0 {
		return ids[i : i+1], nil
	}
	// With -n staging, nothing may happen to the app of that name in production.
	if l.explicit && len(ids) > 0 && !strings.Contains(name, "/") {
		other := ids[0]
		if ids = slices.DeleteFunc(ids, func(id api.AppID) bool { return !apps[id].LivesApart }); len(ids) == 0 {
			return nil, fault.New(fault.Read, fault.NotFound, "If you mean "+other.String()+", write that.", "the namespace %s has no app %s", l.namespace, name)
		}
	}
	switch len(ids) {
	case 0:
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole status` lists the apps that the cluster knows.",
			"%s is neither a file, a folder, a URL nor an app in the cluster", name)
	case 1:
		return ids, nil
	}
	return nil, fault.New(fault.Read, fault.Other, "Name it with its namespace, as in "+ids[0].String()+".", "%d namespaces have an app %s", len(ids), name)
}

// Namespaces lists those that names are qualified with. It has "" if any name has no namespace.
func Namespaces(names []string) (namespaces []string) {
	for _, name := range names {
		namespace, _, qualified := strings.Cut(name, "/")
		if !qualified {
			namespace = ""
		}
		if !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
