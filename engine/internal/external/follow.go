package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// whereabouts is what one Load has found out about the cluster that has the app's objects.
type whereabouts struct {
	// local says that the app's resource names its own cluster.
	local bool
	// found identifies the destination once the app's cluster is known to be that. It stays when the objects go, or the spoke does.
	found string
	// problem says why the objects cannot be read now.
	problem *fault.Error
	// unfollowed is set if no open context has the objects.
	unfollowed *api.Spoke
	// moveTo is set if the app belongs in another cluster than the one it was added with.
	moveTo *reconcile.Cluster
}

// follow reads the app's resource, and keeps of its objects only what the app's cluster is known to have. The caller holds mu.
func (l *link) follow(ctx context.Context, resource *cluster.Object, onHub foreign.Lookup) (*foreign.App, whereabouts) {
	p, there := l.apps.place(ctx, resource), onHub
	if l.spoke != nil {
		there = l.spoke.begin()
	}
	w := whereabouts{local: p.Local}
	switch to, err := l.apps.clusterOf(p); {
	case to != l.app.Destination():
		w.moveTo, w.problem = to, fault.New(fault.Observe, fault.Other, "Try again in a moment.", "its destination has just changed")
	case err != nil:
		w.problem = cannotRead(p.context, fault.From(err, fault.Observe))
	case p.context == "":
		w.problem = p.whyUnfollowed("", l.apps.loop.Options.Mode)
	}
	placed := w.problem == nil
	app := l.controller.Read(resource, func(key cluster.Key) (*cluster.Object, error) {
		switch {
		case !l.controller.KeepsInDestination(key):
			return onHub(key)
		case placed:
			return there(key)
		}
		return nil, w.problem
	})
	if placed {
		w.found, w.problem = l.find(p, resource, app, onHub, there)
	}
	if w.problem != nil {
		app.RenderInputs.Missing, app.RenderInputs.Stored = w.problem, nil
	}
	if w.found == "" {
		clear(app.Objects)
		if !placed || !p.certain {
			w.unfollowed = &api.Spoke{Name: p.String(), Context: p.offer}
		}
	}
	if errors.Is(w.problem, errUnasked) {
		w.unfollowed, app.Activity = nil, "waiting for the cluster "+p.context
	}
	return app, w
}

// find checks that the app's cluster answers, and that it is the destination.
func (l *link) find(p place, resource *cluster.Object, app *foreign.App, onHub, there foreign.Lookup) (found string, _ *fault.Error) {
	identity := fmt.Sprint(p.context, p.Local, p.Names[:min(len(p.Names), 1)], p.Server)
	if l.status.Load().where.found == identity {
		found = identity
	}
	if l.spoke == nil && (p.certain || found != "") {
		return identity, nil
	}
	marked, failure := false, l.spoke.contact()
	for _, key := range witnessesOf(app) {
		live, err := there(key)
		marked = marked || live != nil && l.controller.Marks(resource, live, onHub)
		if problem := fault.From(err, fault.Observe); l.spoke != nil && isOutage(problem) {
			failure = cmp.Or(failure, problem)
		}
	}
	if found == "" && !p.certain && l.spoke != nil {
		// Tracking metadata names no hub. So it proves nothing where the cluster's own controller has an app of this name.
		switch namesake, err := there(resource.Key); {
		case errors.Is(err, errUnasked):
			failure = cmp.Or(failure, errUnasked)
		case namesake != nil && namesake.UID != resource.UID:
			marked = false
		}
	}
	switch {
	case errors.Is(failure, errUnasked) && found != "":
		return found, nil
	case errors.Is(failure, errUnasked):
		return "", failure
	case failure != nil:
		return found, cannotRead(p.context, failure)
	case p.certain || marked || found != "":
		return identity, nil
	case l.spoke == nil:
		return "", p.whyUnfollowed("", l.apps.loop.Options.Mode)
	}
	return "", p.whyUnfollowed(p.context, l.apps.loop.Options.Mode)
}

// witnessesOf takes them from the stored release for a HelmRelease that has no inventory, as before Flux 2.8.
func witnessesOf(app *foreign.App) []cluster.Key {
	objects := app.Objects
	if len(objects) == 0 && app.RenderInputs.Stored != nil {
		objects = map[cluster.Key]string{}
		// A damaged release has no witnesses, and the read says so.
		stored, _, _ := app.Finish(nil)
		for _, o := range stored {
			kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind()
			objects[kinds.Key(kind, cmp.Or(o.Namespace, app.Definition.Destination.Namespace), o.Name)] = ""
		}
	}
	return foreign.Witnesses(objects)
}

// isOutage tells a cluster that gives no answer from one that refuses a single request.
func isOutage(problem *fault.Error) bool {
	return problem != nil && slices.Contains([]fault.Cause{fault.Unreachable, fault.Credentials, fault.Timeout}, problem.Cause)
}

func cannotRead(context string, problem *fault.Error) *fault.Error {
	remedy := problem.Remedy
	switch problem.Cause {
	case fault.Unreachable:
		remedy = "Check that it is up, and your network and VPN. The app can still be paused."
	case fault.Credentials:
		remedy = "Log in to it again; `" + text.ShellLine("kubectl", "auth", "whoami", "--context", context) + "` shows whether that worked."
	}
	return fault.New(fault.Observe, problem.Cause, remedy, "the cluster %s cannot be read: %s", context, problem.Message)
}

// clusterOf connects to a place's context, without any request. It gives the hub if there is none, or with an error.
func (a *clusterApps) clusterOf(p place) (*reconcile.Cluster, error) {
	if p.context == "" || p.context == a.cluster.Name {
		return a.cluster, nil
	}
	spoke, err := a.loop.Clusters.Get(p.context)
	return cmp.Or(spoke, a.cluster), err
}

// LoadDestination implements reconcile.DestinationLoader.
func (l *link) LoadDestination(ctx context.Context) {
	if l.spoke != nil {
		l.spoke.answer(ctx, func() {
			l.stale.Store(true)
			l.Load(ctx)
		})
	}
}

// locate returns once the app's cluster is known to have its objects, or says why they cannot be reached.
func (l *link) locate(ctx context.Context) error {
	l.Load(ctx)
	l.LoadDestination(ctx)
	if problem := l.status.Load().where.problem; problem != nil {
		return problem
	}
	return ctx.Err()
}

// Locate implements actions.Locator.
func (c controls) Locate(ctx context.Context) error { return c.link.locate(ctx) }

// followedOverlay adds where the app's objects are, and how it is known, to what its controller reports.
type followedOverlay struct {
	overlay
	unfollowed *api.Spoke
	inferred   bool
}

func (l *link) followedOverlay() followedOverlay {
	return followedOverlay{l.overlay(), l.status.Load().where.unfollowed, l.inferred}
}

func (o followedOverlay) Report(view *api.App, ours reconcile.Comparison) {
	o.overlay.Report(view, ours)
	view.Inferred = o.inferred
	if view.Unfollowed = o.unfollowed; o.unfollowed != nil {
		view.Destination = ""
	}
}
