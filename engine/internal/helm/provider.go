// Package helm is the driver of the Helm releases that no HelmRelease owns.
//
// It compares a release's objects with the manifest that Helm has stored. It changes a release only through Helm's
// own library, so that `helm history` stays right, and it stores no record.
package helm

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/catalog"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

// watchFor is how long one watch of the Secrets runs.
const watchFor = 2 * time.Minute

// Provider finds releases by the labels of their Secrets. It implements catalog.OptionalProvider.
type Provider struct {
	loop *reconcile.Loop

	mu       sync.Mutex
	clusters map[*reconcile.Cluster]*storage
}

// NewProvider makes the provider of a loop.
func NewProvider(loop *reconcile.Loop) *Provider {
	return &Provider{loop: loop, clusters: map[*reconcile.Cluster]*storage{}}
}

// Suffix implements catalog.OptionalProvider.
func (*Provider) Suffix() string { return string(api.DriverHelm) }

func (p *Provider) in(c *reconcile.Cluster) *storage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[c] == nil {
		s := &storage{links: map[helmstore.Name]*link{}}
		s.observer = c.Client.Observe(p.loop.Context(), cluster.ObserverOptions{Only: helmstore.Selection, Changed: s.changed, StateChanged: func() {}, WatchFor: watchFor})
		s.observer.WantAll(helmstore.Secrets.GroupKind())
		p.clusters[c] = s
	}
	return p.clusters[c]
}

// Watch implements catalog.OptionalProvider.
func (p *Provider) Watch(c *reconcile.Cluster, changed func()) {
	s := p.in(c)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listChanged = changed
}

// List implements catalog.OptionalProvider. A user who may not list Secrets has no releases, and gets no error.
func (p *Provider) List(ctx context.Context, c *reconcile.Cluster, names []string) (candidates []catalog.Candidate, err error) {
	s := p.in(c)
	secrets, err := s.secrets(ctx, catalog.Namespaces(names), c.Namespace())
	if len(secrets) == 0 {
		return nil, err
	}
	histories, owners, namespaces := helmstore.Histories(secrets), c.Controllers.List().HelmReleases(), map[string]bool{}
	for name, history := range histories {
		// Flux's release may belong to a HelmRelease that cannot be read, or is in another cluster. So it is shown only by name.
		named := slices.Contains(names, name.Name) || slices.Contains(names, name.String())
		if _, owned := owners[name]; owned || !history.Installed() || history[0].Writer == helmstore.FluxManager && !named {
			continue
		}
		namespaces[name.Namespace] = true
		candidates = append(candidates, catalog.Candidate{
			Namespace: name.Namespace, Name: name.Name,
			NewDriver: func(app *reconcile.App) reconcile.Driver { return s.link(app, name).driver() },
			Render: func(ctx context.Context, _ func() *reconcile.App) (api.RenderedApp, error) {
				return rendered(ctx, c.Client, history[0])
			},
		})
	}
	if slices.Contains(names, "") {
		c.Observer.ExpectNamespaces(len(namespaces))
	}
	s.forgetOthers(histories)
	return candidates, err
}

// storage follows the metadata of one cluster's release Secrets.
type storage struct {
	observer *cluster.Observer

	mu          sync.Mutex
	links       map[helmstore.Name]*link
	listChanged func()
}

// secrets lists those of some namespaces, of which "" stands for all. home is tried if all may not be listed.
func (s *storage) secrets(ctx context.Context, namespaces []string, home string) (secrets []*cluster.Object, failure error) {
	if slices.Contains(namespaces, "") {
		if all, err := s.observer.Kept(ctx, helmstore.Secrets, ""); !apierrors.IsForbidden(err) {
			return all, listFailure(err)
		}
	}
	tried := map[string]bool{}
	for _, namespace := range namespaces {
		if namespace = cmp.Or(namespace, home); tried[namespace] {
			continue
		}
		tried[namespace] = true
		if some, err := s.observer.Kept(ctx, helmstore.Secrets, namespace); !apierrors.IsForbidden(err) {
			secrets, failure = append(secrets, some...), cmp.Or(failure, listFailure(err))
		}
	}
	return secrets, failure
}

func listFailure(err error) error {
	if err == nil {
		return nil
	}
	return diagnose.API(err, fault.Observe, cluster.Key{}, helmstore.Secrets.Plural)
}

// history makes no request once the Secrets have been listed.
func (s *storage) history(ctx context.Context, name helmstore.Name) (helmstore.History, error) {
	secrets, err := s.observer.Kept(ctx, helmstore.Secrets, name.Namespace)
	secrets = slices.DeleteFunc(secrets, func(secret *cluster.Object) bool {
		of, _, _ := helmstore.NameOf(secret.Key)
		return of != name
	})
	return helmstore.Histories(secrets)[name], listFailure(err)
}

func (s *storage) link(app *reconcile.App, name helmstore.Name) *link {
	l := newLink(app, name, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[name] = l
	return l
}

func (s *storage) forgetOthers(stored map[helmstore.Name]helmstore.History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.links {
		if stored[name] == nil {
			delete(s.links, name)
		}
	}
}

// changed takes a watch event.
func (s *storage) changed(key cluster.Key) {
	name, _, _ := helmstore.NameOf(key)
	s.mu.Lock()
	l, listChanged := s.links[name], s.listChanged
	s.mu.Unlock()
	if l != nil {
		l.reload()
	}
	if listChanged != nil {
		listChanged()
	}
}
