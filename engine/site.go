package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/lease"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// The types that every server has, and that are needed before discovery.
var (
	configMapType  = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Plural: "configmaps", Namespaced: true}
	namespaceType  = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Plural: "namespaces", HasStatus: true}
	autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
)

// site is one cluster, and which apps care about which of its objects.
type site struct {
	engine   *Engine
	name     string
	client   *cluster.Client
	observer *cluster.Observer
	lease    *lease.Own
	peers    *lease.Peers
	// writers bounds the objects that are being written, and turns the apps.
	writers, turns *semaphore.Weighted
	// controllers has the apps that Argo CD and Flux apply.
	controllers *controllers
	// unread counts the apps whose sources may have moved on from what they render.
	unread atomic.Int64
	// defining, which all sites share, counts the targets that may be about to yield more apps.
	defining *atomic.Int64
	census   census

	mu        sync.Mutex
	followers map[ObjectID][]follower
	// scalable has, by namespace, the objects that an autoscaler could target.
	scalable map[string]map[ObjectID]bool
	// refused says when a dry run was last forbidden for a kind in a namespace; allowed, that one was not.
	refused map[ObjectID]time.Time
	allowed map[ObjectID]bool
	// recordChanged is set where apps are taken from the cluster's records.
	recordChanged func(ObjectID)
}

type follower struct {
	app *app
	// renders tells an object of the app's source from one that it only remembers.
	renders bool
}

// site connects to a context on first use; "" is the connected one.
func (e *Engine) site(name string) (*site, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.config == nil {
		config, err := cluster.LoadConfig(e.options.Rules, e.options.Overrides)
		if err != nil {
			return nil, err
		}
		e.config = config
	}
	if name == "" {
		name = e.config.Current().Name
	}
	if i := slices.IndexFunc(e.sites, func(s *site) bool { return s.name == name }); i >= 0 {
		return e.sites[i], nil
	}
	client, err := e.config.Connect(name, cluster.ClientOptions{
		ReadOnly:  e.options.ReadOnly || slices.Contains(e.options.ReadOnlyContexts, name),
		NoPrompts: e.options.Mode != Once,
	})
	if err != nil {
		return nil, err
	}
	s := &site{
		engine: e, name: name, client: client, writers: semaphore.NewWeighted(writersAtOnce), turns: semaphore.NewWeighted(syncsAtOnce),
		followers: map[ObjectID][]follower{}, scalable: map[string]map[ObjectID]bool{},
		refused: map[ObjectID]time.Time{}, allowed: map[ObjectID]bool{},
	}
	if s.defining = new(atomic.Int64); len(e.sites) > 0 {
		s.defining = e.sites[0].defining
	}
	s.observer = client.Observe(e.ctx, cluster.ObserverOptions{
		Changed: s.changed, StateChanged: e.changes.notify, WatchFor: e.watchFor(),
	})
	s.observer.WantAll(autoscalerKind)
	s.controllers = newControllers(s)
	s.lease = lease.NewOwn(client, lease.Options{Manager: manager, Group: e.options.replicaGroup(), Changed: s.reconsiderAll})
	s.peers = lease.NewPeers(e.ctx, s.observer, s.lease)
	e.sites = append(e.sites, s)
	return s, nil
}

func (s *site) view() Cluster {
	target, state := s.client.Context(), s.observer.State()
	return Cluster{
		Context: s.name, Server: target.Server, Namespace: target.Namespace, ReadOnly: s.client.ReadOnly(),
		Connected: state.Connected, StaleSince: state.StaleSince, Problem: diagnose.API(state.Err, fault.Observe, ObjectID{}, ""),
	}
}

// changed routes a watch event to the apps that it concerns.
func (s *site) changed(key ObjectID) {
	s.controllers.changed(key)
	keys := []ObjectID{key}
	s.mu.Lock()
	if key.GroupKind() == autoscalerKind {
		for target := range s.scalable[key.Namespace] {
			keys = append(keys, target)
		}
	}
	recordChanged := s.recordChanged
	s.mu.Unlock()

	for _, key := range keys {
		for _, follower := range s.followersOf(key) {
			follower.app.objectChanged(key)
		}
	}
	s.peers.Notice(key)
	if recordChanged != nil && key.Is("", "ConfigMap") && strings.HasPrefix(key.Name, record.Prefix) {
		recordChanged(key)
	}
}

func (s *site) followersOf(key ObjectID) []follower {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.followers[key]
}

// follow has an object's changes reported to an app, and reports whether that is news to its other followers.
func (s *site) follow(a *app, key ObjectID, renders bool) (shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.followers[key]
	if slices.Contains(before, follower{a, renders}) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(before), func(f follower) bool { return f.app == a })
	if len(before) == 0 {
		s.observer.Want(key)
	}
	s.followers[key] = append(others, follower{a, renders})
	return len(others) > 0
}

func (s *site) unfollow(a *app, key ObjectID) (shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.followers[key]
	s.followers[key] = slices.DeleteFunc(slices.Clone(before), func(f follower) bool { return f.app == a })
	if len(s.followers[key]) > 0 {
		return true
	}
	if len(before) > 0 {
		s.observer.Release(key)
	}
	delete(s.followers, key)
	delete(s.scalable[key.Namespace], key)
	return false
}

// otherRenderer returns an app of this process, other than a, whose source has the object.
func (s *site) otherRenderer(a *app, key ObjectID) *app {
	for _, follower := range s.followersOf(key) {
		if follower.app != a && follower.renders {
			return follower.app
		}
	}
	return nil
}

// autoscalerOf names the HorizontalPodAutoscaler that targets an object.
func (s *site) autoscalerOf(ctx context.Context, key ObjectID) (name string, err error) {
	s.mu.Lock()
	if s.scalable[key.Namespace] == nil {
		s.scalable[key.Namespace] = map[ObjectID]bool{}
	}
	s.scalable[key.Namespace][key] = true
	s.mu.Unlock()

	served, err := s.client.Type(ctx, autoscalerKind.WithVersion(""))
	if err != nil {
		return "", err
	}
	autoscalers, err := s.observer.Kept(ctx, served, key.Namespace)
	for _, autoscaler := range autoscalers {
		if scaleTarget(autoscaler.JSON, key.Namespace) == key {
			return autoscaler.Key.Name, nil
		}
	}
	return "", err
}

// holderAlive reports whether another process may still be writing.
func (s *site) holderAlive(ctx context.Context, holder *record.Holder) bool {
	return s.peers.Alive(ctx, leaseOf(holder))
}

func (s *site) reconsiderAll() {
	for _, a := range s.engine.allApps() {
		if a.site == s {
			s.engine.passes.Add(a)
			a.changes.notify()
		}
	}
}

// isOwn reports whether a holder is this process, with a Lease that is still good.
func (s *site) isOwn(holder *record.Holder) bool {
	return holder != nil && s.lease.Check(leaseOf(holder)) == nil
}

// person names whoever is using this process, as the cluster knows them.
func (s *site) person(ctx context.Context) string {
	if name, err := s.client.User(ctx); err == nil && name != "" {
		return name
	}
	return localName()
}

// dryRunAccess says whether dry runs of an object's kind are known to be allowed or refused in its namespace.
func (s *site) dryRunAccess(ctx context.Context, key ObjectID) (allowed, refused bool) {
	key.Name = ""
	s.mu.Lock()
	allowed, refused = s.allowed[key], time.Since(s.refused[key]) < s.engine.options.Interval
	s.mu.Unlock()
	return !refused && (allowed || s.client.MayPatchEverything(ctx)), refused
}

// noteDryRun learns from a dry run's answer, and reports whether RBAC refused it.
func (s *site) noteDryRun(key ObjectID, err error) (refused bool) {
	refused = apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot ") && strings.Contains(err.Error(), " resource ")
	key.Name = ""
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused {
		s.refused[key] = time.Now()
	} else if err == nil {
		s.allowed[key] = true
	}
	return refused
}
