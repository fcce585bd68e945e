// Package session starts and stops the console's engine, and names the part of it that
// the console uses. At most one engine runs at a time. This package must not draw
// anything or know about panes and dialogs.
package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
)

// Engine is the part of engine.Engine that the console uses. Tests put a scripted one in its place.
type Engine interface {
	Start(context.Context)
	Close()
	Snapshot() *engine.Snapshot
	Subscribe() (changed <-chan struct{}, stop func())
	Refresh(engine.AppID)
	Login(kubeContext string) (*engine.Login, error)
	OpenSpoke(kubeContext string) error
	ForgetSpoke(kubeContext string) error
	Spokes() []string

	Kinds(kubeContext string) []engine.KindNames
	WatchObjects(context.Context, engine.ObjectQuery, func(*engine.ObjectList, error))

	Preview(context.Context, engine.Action) (*engine.Preview, error)
	Commit(ctx context.Context, preview *engine.Preview, confirmed bool) (*engine.Outcome, error)
	FieldOffers(app engine.AppID, object engine.ObjectID, path string) []engine.Offer
	IgnoreOffers(app engine.AppID, object engine.ObjectID, path string) []engine.Offer
	Patchable(context.Context, engine.AppID, engine.ObjectID) (*engine.Patchable, error)

	Rules(context.Context, engine.AppID) ([]engine.RuleStatus, error)
	Owners(ctx context.Context, kubeContext string, object engine.ObjectID) (*engine.Ownership, error)
	Manifest(ctx context.Context, app engine.AppID, object engine.ObjectID, live bool) (string, error)
	Origin(ctx context.Context, app engine.AppID, object engine.ObjectID, path string) (engine.Origin, error)
	Blame(ctx context.Context, app engine.AppID, object engine.ObjectID, path string) (*engine.Blame, error)
	EarlierValues(ctx context.Context, app engine.AppID, object engine.ObjectID, path string) (*engine.EarlierValues, error)
	Handover(context.Context) (*engine.Handover, error)
	History(context.Context, engine.AppID) ([]engine.HistoryEntry, error)
	Values(ctx context.Context, app engine.AppID, release string) (string, error)
	Compare(ctx context.Context, app engine.AppID, from, to string) ([]engine.Difference, error)
	ChangedBy(ctx context.Context, app engine.AppID, commit string) ([]engine.ChangedObject, error)
	Tree(context.Context, engine.AppID, engine.ObjectID) (*engine.Node, error)

	WatchWhy(context.Context, func(*engine.Findings, error))
	WatchChanges(context.Context, engine.ChangeQuery, func(*engine.Changes, error))
	WatchTree(context.Context, engine.AppID, engine.ObjectID, func(*engine.Node, error))
	WatchEvents(context.Context, engine.AppID, engine.ObjectID, func([]engine.Event, error))
	WatchTimeline(context.Context, engine.AppID, func(*engine.Timeline, error))
	Logs(context.Context, engine.AppID, engine.ObjectID, engine.LogOptions, func(engine.LogLine)) error

	PodEngine
}

// Session is one running engine. A change of context ends it and starts another.
type Session struct {
	// Ctx ends with the session.
	Ctx    context.Context
	Engine Engine
	// Changed signals that the engine has a new snapshot.
	Changed <-chan struct{}
	// Options name the context. An engine made from them stays on it, even if the kubeconfig's current context changes.
	Options engine.Options
	// Contexts are all that the kubeconfig has.
	Contexts []string
	// ReadOnly are the contexts that the configuration made read-only when the session started.
	ReadOnly []string
	// Commits counts the writes that are under way. Only the program's Update may use it.
	Commits int
	// Forwards are the port-forwards that the user has started.
	Forwards Forwards

	stop func()
}

// Context is the name of the connected context. It is empty without a kubeconfig, as inside a Pod.
func (s *Session) Context() string { return s.Options.Overrides.CurrentContext }

// Outdated reports whether the settings make other contexts read-only than the
// session started with. The cluster client enforces that, so it takes a new engine.
func (s *Session) Outdated(settings *config.Config) bool {
	return !slices.Equal(s.ReadOnly, s.readOnlyBy(settings))
}

// readOnlyBy looks at every context, since an Application may name any of them as its destination.
func (s *Session) readOnlyBy(settings *config.Config) []string {
	return slices.DeleteFunc(slices.Clone(s.Contexts), func(name string) bool { return !settings.Context(name).ReadOnly })
}

func (s *Session) readKubeconfig() {
	overrides := *cmp.Or(s.Options.Overrides, &clientcmd.ConfigOverrides{})
	s.Options.Overrides = &overrides
	// The engine reports a kubeconfig that cannot be read.
	if kubeconfig, err := cmp.Or(s.Options.Rules, clientcmd.NewDefaultClientConfigLoadingRules()).Load(); err == nil {
		s.Contexts = slices.Sorted(maps.Keys(kubeconfig.Contexts))
		overrides.CurrentContext = cmp.Or(overrides.CurrentContext, kubeconfig.CurrentContext)
	}
}

// Connector makes sure that one engine runs at a time, and none after Close. It is safe for concurrent use.
type Connector struct {
	NewEngine func(engine.Options) Engine

	mu      sync.Mutex
	current *Session
	latest  int
	closed  bool
}

// Open stops the current session and starts another. Attempts are numbered by the caller and may
// finish out of order. Open returns nil if a later attempt has finished first, or after Close.
func (c *Connector) Open(ctx context.Context, attempt int, options engine.Options, settings *config.Config) *Session {
	s := &Session{Options: options}
	s.readKubeconfig()
	s.ReadOnly = s.readOnlyBy(settings)
	options = s.Options
	options.ReadOnlyContexts = slices.Concat(options.ReadOnlyContexts, s.ReadOnly)
	options.ConfirmContexts = slices.Concat(options.ConfirmContexts,
		slices.DeleteFunc(slices.Clone(s.Contexts), func(name string) bool { return !settings.Context(name).Confirm }))
	// Inside a Pod the context has no name. Only a pattern that matches every context can apply then.
	options.ReadOnly = options.ReadOnly || s.Context() == "" && settings.Context("").ReadOnly
	s.Engine = c.NewEngine(options)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || attempt < c.latest {
		return nil
	}
	if c.latest = attempt; c.current != nil {
		c.current.stop()
	}
	var cancel, unsubscribe func()
	s.Ctx, cancel = context.WithCancel(ctx)
	s.Changed, unsubscribe = s.Engine.Subscribe()
	s.stop = func() { unsubscribe(); s.Engine.Close(); cancel() }
	s.Engine.Start(s.Ctx)
	c.current = s
	return s
}

// Close stops the current session.
func (c *Connector) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.current != nil {
		c.current.stop()
	}
}
