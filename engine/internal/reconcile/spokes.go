package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/remembered"
	"github.com/reconsole/reconsole/internal/fault"
)

// DestinationLoader is a Runner that needs answers from the app's destination. Load must not wait for those, since a
// pause must work while a spoke hangs.
type DestinationLoader interface {
	// LoadDestination is called after Load, before each read.
	LoadDestination(context.Context)
}

// Hubs knows the apps that deploy from one cluster to another.
type Hubs interface {
	// Deploying finds the app that tracking metadata in a spoke names, among those of the other open contexts.
	Deploying(ctx context.Context, name cluster.Key, spoke string) (controllers.Owner, bool)
	// SpokeOpened has those apps look for their destinations again.
	SpokeOpened()
}

// spokes are the contexts that a person has opened in the console, now or earlier, to follow the connected cluster's apps there.
// A command never uses them, so that a script's result does not depend on what somebody once pressed.
type spokes struct {
	recall sync.Once

	mu   sync.Mutex
	open []string
}

// Contexts divides the kubeconfig's contexts into those that the user has opened, in that order, and the rest.
func (cs *Clusters) Contexts() (open, closed []cluster.Context) {
	config, err := cs.Config()
	if err != nil {
		return nil, nil
	}
	closed = config.Contexts()
	for _, name := range slices.Concat([]string{config.Current().Name}, cs.loop.Options.Contexts, cs.Spokes()) {
		if i := slices.IndexFunc(closed, func(c cluster.Context) bool { return c.Name == name }); i >= 0 {
			open = append(open, closed[i])
			closed = slices.Delete(closed, i, i+1)
		}
	}
	return open, closed
}

// Spokes lists the contexts that OpenSpoke has opened, also in an earlier console on this cluster.
func (cs *Clusters) Spokes() []string {
	s := &cs.spokes
	s.recall.Do(func() {
		config, err := cs.Config()
		if err != nil || cs.loop.Options.Mode != api.Console {
			return
		}
		known := cs.loop.Remembered().Spokes(config.Current().Server)
		for _, c := range config.Contexts() {
			if slices.Contains(known, remembered.Spoke{Context: c.Name, Server: c.Server}) {
				s.open = append(s.open, c.Name)
			}
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.open)
}

// HubOf names a context whose console remembers this cluster as a spoke, or gives "".
func (cs *Clusters) HubOf(spoke *Cluster) string {
	open, closed := cs.Contexts()
	for _, hub := range slices.Concat(open, closed) {
		if slices.ContainsFunc(cs.loop.Remembered().Spokes(hub.Server), func(s remembered.Spoke) bool { return s.Server == spoke.Client.Context().Server }) {
			return hub.Name
		}
	}
	return ""
}

// OpenSpoke has apps followed into a context, and remembers that. If only the remembering fails, the context is open all the same.
func (cs *Clusters) OpenSpoke(name string) error {
	c, err := cs.Get(name)
	if err != nil {
		return err
	}
	if s := &cs.spokes; !slices.Contains(cs.Spokes(), c.Name) {
		s.mu.Lock()
		s.open = append(s.open, c.Name)
		s.mu.Unlock()
		cs.Hubs.SpokeOpened()
	}
	return cs.rememberSpoke(c.Name, remembered.Spoke{Context: c.Name, Server: c.Client.Context().Server})
}

// ForgetSpoke keeps later consoles from opening a context. It stays open in this one.
func (cs *Clusters) ForgetSpoke(name string) error { return cs.rememberSpoke(name) }

// rememberSpoke replaces a context's entry. It reads the file again, since another console may have written it.
func (cs *Clusters) rememberSpoke(name string, entry ...remembered.Spoke) error {
	config, err := cs.Config()
	if err != nil {
		return err
	}
	store, hub := cs.loop.Remembered(), config.Current().Server
	others := slices.DeleteFunc(store.Spokes(hub), func(s remembered.Spoke) bool { return s.Context == name })
	if err := store.RememberSpokes(hub, append(others, entry...)); err != nil {
		return fault.New("", fault.Other, "Check that reconsole's state folder can be written.", "the choice for %s is not saved: %v", name, err)
	}
	return nil
}

// contact is how a cluster has answered Reach.
type contact struct{ problem *fault.Error }

// Reach makes the first contact with a cluster. Until something there is watched, View reports the result.
func (c *Cluster) Reach(ctx context.Context) *fault.Error {
	_, err := c.Client.TypeSince(ctx, kinds.Namespace.GroupVersionKind, time.Time{})
	problem := diagnose.API(err, fault.Observe, cluster.Key{}, "")
	if ctx.Err() == nil {
		c.contact.Store(&contact{problem})
	}
	return problem
}

// View gives the state of the connection.
func (c *Cluster) View() api.Cluster {
	view := c.Cache.View()
	if first := c.contact.Load(); first != nil && !view.Connected && view.Problem == nil {
		view.Connected, view.Problem = first.problem == nil, first.problem
	}
	return view
}

// Replace puts a new app in the place of one that has the same ID, so that no snapshot lacks it. It reports false if that one has been dropped.
func (r *Registry) Replace(old *App, spec Spec) bool {
	r.mu.Lock()
	if r.byID[old.id] != old {
		r.mu.Unlock()
		return false
	}
	a := newApp(r.loop, spec)
	r.byID[old.id], r.sorted = a, nil
	r.mu.Unlock()
	old.stop()
	a.start()
	return true
}
