package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// followKnown shows the apps that have a record in a cluster: those named, or with "" all.
func (e *Engine) followKnown(s *site, names ...string) {
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	s.controllers.mu.Lock()
	s.controllers.appeared = signal
	s.controllers.mu.Unlock()
	s.mu.Lock()
	s.recordChanged = func(key ObjectID) {
		// An app that is shown already follows its own record.
		if _, err := e.app(appOfRecord(s, key)); err != nil {
			signal()
		}
	}
	s.mu.Unlock()

	e.addLoading(1)
	e.workers.Go(func() {
		err := e.adoptKnown(s, names)
		e.addLoading(-1)
		for watching := false; e.options.Mode != Once; {
			if err == nil && !watching && names[0] == "" {
				watching = true
				s.controllers.watchForKinds(e.ctx)
			}
			var retry <-chan time.Time
			if err != nil {
				retry = time.After(time.Second)
			}
			select {
			case <-e.ctx.Done():
				return
			case <-changed:
			case <-retry:
			}
			err = e.adoptKnown(s, names)
		}
	})
}

func appOfRecord(s *site, key ObjectID) AppID {
	return AppID{s.name, key.Namespace, strings.TrimPrefix(key.Name, record.Prefix)}
}

func (e *Engine) adoptKnown(s *site, names []string) (err error) {
	from := origin{name: knownOrigin(s), mayReadLocal: e.options.AllowLocalSources}
	defer func() { e.report(from.name, err) }()
	records, err := s.known(e.ctx, names)
	if err != nil && len(records) == 0 {
		return err
	}
	for _, name := range names {
		ids, missing := s.named(records, name)
		err = cmp.Or(err, missing)
		for _, id := range ids {
			if _, unknown := e.app(id); unknown == nil {
				continue
			}
			if driverOf(records[id].Key) != nil {
				e.attach(s, id, records[id], from.mayReadLocal)
				continue
			}
			var def *definition.App
			def, from.parent = storedDefinition(id, records[id])
			err = cmp.Or(err, e.put(s, id, from, def))
		}
	}
	return err
}

// storedDefinition gives a record that cannot be read an empty one, so that its app is shown with the reason.
func storedDefinition(id AppID, object *cluster.Object) (def *definition.App, parent *AppID) {
	stored, err := record.Decode(object.JSON)
	if err != nil || stored.Definition == nil {
		return &definition.App{Name: id.Name}, nil
	}
	if namespace, name, ok := strings.Cut(stored.Parent, "/"); ok {
		parent = &AppID{id.Context, namespace, name}
	}
	return stored.Definition, parent
}

func renderable(def *definition.App) error {
	if def.Incomplete || len(def.Sources) == 0 {
		return fault.New(fault.Read, fault.NotFound, "Give the app's Application file, or its folder with its values, as the target.",
			"the record does not hold the whole definition of %s: inline values are never stored", def.Name)
	}
	return nil
}

// records lists all that may be read: everywhere, or else in the namespaces that the user has named.
func (s *site) records(ctx context.Context, names []string) (map[AppID]*cluster.Object, error) {
	namespaces := map[string]bool{}
	for _, name := range names {
		namespace, _, qualified := strings.Cut(name, "/")
		if !qualified {
			namespace = ""
		}
		namespaces[namespace] = true
	}
	records := map[AppID]*cluster.Object{}
	for namespace := range namespaces {
		found, err := s.observer.Kept(ctx, configMapType, namespace)
		if apierrors.IsForbidden(err) && namespace == "" {
			namespace = s.client.Context().Namespace
			found, err = s.observer.Kept(ctx, configMapType, namespace)
		}
		if err != nil {
			return nil, diagnose.API(err, fault.Observe, configMapType.Key(namespace, ""), configMapType.Plural)
		}
		for _, object := range found {
			if object.IsRecord && strings.HasPrefix(object.Key.Name, record.Prefix) {
				records[appOfRecord(s, object.Key)] = object
			}
		}
	}
	s.observer.ExpectNamespaces(len(records))
	return records, nil
}

// named finds the app that a [namespace/]name means, preferring the context's namespace; "" means all.
func (s *site) named(apps map[AppID]*cluster.Object, name string) ([]AppID, error) {
	ids, home := sortedIDs(apps), s.client.Context().Namespace
	if name == "" {
		return ids, nil
	}
	ids = slices.DeleteFunc(ids, func(id AppID) bool { return id.Name != name && id.String() != name })
	if i := slices.IndexFunc(ids, func(id AppID) bool { return id.Namespace == home }); i >= 0 {
		return ids[i : i+1], nil
	}
	// With -n staging, nothing may happen to production. Argo CD's and Flux's apps live apart from their objects.
	if given := s.engine.options.Overrides; given != nil && given.Context.Namespace != "" && len(ids) > 0 && ids[0].Name == name {
		namesake := ids[0]
		if ids = slices.DeleteFunc(ids, func(id AppID) bool { return driverOf(apps[id].Key) == nil }); len(ids) == 0 {
			return nil, fault.New(fault.Read, fault.NotFound, "If you mean "+namesake.String()+", write that.", "the namespace %s has no app %s", home, name)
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

func sortedIDs[T any](apps map[AppID]T) []AppID {
	return slices.SortedFunc(maps.Keys(apps), compareIDs)
}

func compareIDs(a, b AppID) int {
	return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// KnownApps lists the apps of the connected cluster without judging them.
func KnownApps(ctx context.Context, options Options) ([]AppID, error) {
	e := New(options)
	defer e.Close()
	s, err := e.site("")
	if err != nil {
		return nil, err
	}
	records, err := s.known(ctx, []string{""})
	return sortedIDs(records), err
}

func knownOrigin(s *site) string { return "records " + s.name }
