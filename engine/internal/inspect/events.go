package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
)

// Events lists the Events of everything in an object's Tree, oldest first. The zero key stands for the app.
func Events(key cluster.Key) Look[[]api.Event] {
	return func(ctx context.Context, in *Inspector) ([]api.Event, error) { return in.events(ctx, key) }
}

func (in *Inspector) events(ctx context.Context, key cluster.Key) ([]api.Event, error) {
	if view := in.subject.Objects.View(); view.Resource(key) == nil && view.Upstream.Find(key) != nil {
		in = in.home
	}
	root, err := in.tree(ctx, key, false)
	if err != nil {
		return nil, err
	}
	// Many may not read the namespace of the app's own resource, such as argocd, or default, which has the Events of
	// cluster-scoped objects. Those are left out, unless they are the very thing that was asked for.
	about, needed := objectNames{}, map[string]bool{}
	root.Walk(func(node *api.Node, _ int) {
		if node.ID.Kind == "" {
			return
		}
		if about.add(node.ID); node.ID.Namespace != "" {
			needed[node.ID.Namespace] = true
		}
	})
	atHome, homeNeeded := about, needed
	if in.home != in {
		atHome, homeNeeded = objectNames{}, map[string]bool{}
	}
	if root.ID.Kind != "" {
		needed[root.ID.Namespace] = true
	} else {
		homeNeeded[root.ID.Namespace] = homeNeeded[root.ID.Namespace] || len(needed) == 0
		if atHome.add(root.ID); in.subject.Resource != (cluster.Key{}) {
			atHome.add(in.subject.Resource)
		}
	}
	events, err := in.eventsAbout(ctx, about, needed)
	if err == nil && in.home != in {
		var ofResource []api.Event
		ofResource, err = in.home.eventsAbout(ctx, atHome, homeNeeded)
		events = append(events, ofResource...)
	}
	slices.SortFunc(events, func(a, b api.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), a.Object.Compare(b.Object), strings.Compare(a.UID, b.UID))
	})
	return events, err
}

// eventsAbout fails only if the Events of a needed namespace cannot be read.
func (in *Inspector) eventsAbout(ctx context.Context, about objectNames, needed map[string]bool) (events []api.Event, _ error) {
	for namespace := range about {
		found := in.list(ctx, listingKey{kinds.Event.GroupKind(), cmp.Or(namespace, metav1.NamespaceDefault)})
		if found.problem != nil && needed[namespace] {
			return nil, found.problem
		}
		for _, object := range found.objects {
			if event := observe.EventOf(object); event.Object.Namespace == namespace && about.has(event.Object) {
				events = append(events, event)
			}
		}
	}
	return events, nil
}

// objectNames holds Kind/name by namespace.
type objectNames map[string]map[string]bool

func (s objectNames) add(key cluster.Key) {
	if s[key.Namespace] == nil {
		s[key.Namespace] = map[string]bool{}
	}
	s[key.Namespace][key.Kind+"/"+key.Name] = true
}

// has is also true for a Pod that is gone, if its name starts with that of a controller in the set.
func (s objectNames) has(key cluster.Key) bool {
	names := s[key.Namespace]
	if names[key.Kind+"/"+key.Name] {
		return true
	}
	controller := key.Name[:max(0, strings.LastIndex(key.Name, "-"))]
	return key.Kind == kinds.Pod.Kind && slices.ContainsFunc([]string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job"}, func(kind string) bool {
		return names[kind+"/"+controller]
	})
}
