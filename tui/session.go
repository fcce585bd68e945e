package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
)

// backend is the part of the engine that the console uses.
type backend interface {
	watcher
	Start(context.Context)
	Close()
	Snapshot() *engine.Snapshot
	Subscribe() (changed <-chan struct{}, stop func())
	Refresh(engine.AppID)
	Preview(context.Context, engine.Action) (*engine.Preview, error)
	Commit(ctx context.Context, preview *engine.Preview, confirmed bool) (*engine.Outcome, error)
	FieldOffers(app engine.AppID, object engine.ObjectID, path string) []engine.Offer
	IgnoreOffers(app engine.AppID, object engine.ObjectID, path string) []engine.Offer
	Rules(context.Context, engine.AppID) ([]engine.RuleStatus, error)
	Owners(ctx context.Context, kubeContext string, object engine.ObjectID) (*engine.Ownership, error)
	Manifest(ctx context.Context, app engine.AppID, object engine.ObjectID, live bool) (string, error)
	Origin(ctx context.Context, app engine.AppID, object engine.ObjectID, path string) (engine.Origin, error)
	Patchable(context.Context, engine.AppID, engine.ObjectID) (*engine.Patchable, error)
	History(context.Context, engine.AppID) ([]engine.HistoryEntry, error)
}

func newEngine(options engine.Options) backend { return engine.New(options) }

// session is one engine. A change of context ends it and starts another.
type session struct {
	ctx     context.Context
	engine  backend
	changed <-chan struct{}
	close   func()
	// options name the context, so that a new engine made from them stays on it.
	options engine.Options
	// contexts are all that the kubeconfig has, and locked those that the configuration makes read-only.
	contexts, locked []string
}

// connector makes sure that one engine runs at a time, and none after the console.
type connector struct {
	mu      sync.Mutex
	current *session
	latest  int
	closed  bool
}

// open replaces the session, unless a later attempt has overtaken this one.
func (c *connector) open(ctx context.Context, attempt int, host *host, options engine.Options, settings *config.Config) *session {
	s := &session{options: options}
	s.readKubeconfig()
	s.locked = s.lockedBy(settings)
	options = s.options
	options.ReadOnlyContexts = slices.Concat(options.ReadOnlyContexts, s.locked)
	// Without a context's name, as inside a Pod, only a pattern for every context can apply.
	options.ReadOnly = options.ReadOnly || s.context() == "" && settings.Context("").ReadOnly
	s.engine = host.newEngine(options)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || attempt < c.latest {
		return nil
	}
	if c.latest = attempt; c.current != nil {
		c.current.close()
	}
	var cancel, unsubscribe func()
	s.ctx, cancel = context.WithCancel(ctx)
	s.changed, unsubscribe = s.engine.Subscribe()
	s.close = func() { unsubscribe(); s.engine.Close(); cancel() }
	s.engine.Start(s.ctx)
	c.current = s
	return s
}

func (c *connector) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.current != nil {
		c.current.close()
	}
}

func (s *session) readKubeconfig() {
	overrides := *cmp.Or(s.options.Overrides, &clientcmd.ConfigOverrides{})
	s.options.Overrides = &overrides
	// The engine reports a kubeconfig that cannot be read.
	if kubeconfig, err := cmp.Or(s.options.Rules, clientcmd.NewDefaultClientConfigLoadingRules()).Load(); err == nil {
		s.contexts = slices.Sorted(maps.Keys(kubeconfig.Contexts))
		overrides.CurrentContext = cmp.Or(overrides.CurrentContext, kubeconfig.CurrentContext)
	}
}

func (s *session) context() string { return s.options.Overrides.CurrentContext }

// lockedBy looks at every context, since an Application may name any of them as its destination.
func (s *session) lockedBy(settings *config.Config) []string {
	return slices.DeleteFunc(slices.Clone(s.contexts), func(name string) bool { return !settings.Context(name).ReadOnly })
}

// connect starts a new engine in the background, and empties the screen of the old one.
func (m *model) connect(options engine.Options) tea.Cmd {
	m.attempt++
	m.session, m.committing = nil, 0
	if m.attempt > 1 {
		m.reset()
	}
	ctx, attempt, connector, host, settings := m.ctx, m.attempt, m.connector, m.host, m.settings
	return func() tea.Msg {
		s := connector.open(ctx, attempt, host, options, settings)
		return callback(func(m *model) tea.Cmd {
			if s == nil || attempt != m.attempt {
				return nil
			}
			if m.session = s; attempt == 1 {
				m.options.Engine = s.options
			}
			return tea.Batch(m.show(s.engine.Snapshot()), m.applyLocks())
		})
	}
}

// snapshotGap coalesces a busy engine's changes, so that keys always find the console free.
const snapshotGap = 30 * time.Millisecond

func (m *model) awaitSnapshot() tea.Cmd {
	s := m.session
	return load(m, func(ctx context.Context, b backend) (*engine.Snapshot, error) {
		time.Sleep(snapshotGap)
		select {
		case <-s.changed:
			return b.Snapshot(), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, func(snapshot *engine.Snapshot, err error) tea.Cmd {
		if err != nil {
			return nil
		}
		return m.show(snapshot)
	})
}

// callback is a message that runs in Update.
type callback func(*model) tea.Cmd

// load runs work in the background and then done in Update, unless the engine
// has been replaced meanwhile. work must not touch the model.
func load[T any](m *model, work func(context.Context, backend) (T, error), done func(T, error) tea.Cmd) tea.Cmd {
	s := m.session
	if s == nil {
		return nil
	}
	return func() tea.Msg {
		result, err := work(s.ctx, s.engine)
		return callback(func(m *model) tea.Cmd {
			if m.session != s {
				return nil
			}
			return done(result, err)
		})
	}
}
