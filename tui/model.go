package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/contexts"
	"github.com/reconsole/reconsole/tui/internal/flows/help"
	"github.com/reconsole/reconsole/tui/internal/flows/why"
	"github.com/reconsole/reconsole/tui/internal/flows/write"
	"github.com/reconsole/reconsole/tui/internal/layout"
	"github.com/reconsole/reconsole/tui/internal/notices"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// model is the root. It lays out, tracks the focus and routes messages. What an action does is up to its flow.
type model struct {
	ctx     context.Context
	host    *host
	options Options

	settings *config.Config
	look     look
	// builtIn are the commands that no setting changes. commands adds those of the configuration.
	builtIn, commands flows.Commands

	connector *session.Connector
	// attempt numbers the calls of Connect.
	attempt  int
	session  *session.Session
	snapshot *engine.Snapshot
	// diagnosis is nil until the engine has said what is broken.
	diagnosis *describe.Diagnosis

	width, height int
	panes         panes
	dialogs       dialog.Stack
	// dialogBox is where the top dialog was last drawn, for the mouse.
	dialogBox layout.Rect
	notices   *notices.Log
	findings  *why.View
}

func newModel(ctx context.Context, options Options, host *host, settings *config.Config) *model {
	m := &model{
		ctx: ctx, host: host, options: options, look: look{host: host, background: host.guessBackground()},
		connector: &session.Connector{NewEngine: host.newEngine}, notices: notices.New(host.now),
	}
	m.findings = why.NewView(m, m.goTo)
	m.builtIn = m.builtInCommands()
	m.configure(settings)
	m.reset()
	if len(options.Welcome) > 0 {
		help.Welcome(m, options.Welcome)
	}
	return m
}

// reset forgets everything that came from an engine.
func (m *model) reset() {
	m.snapshot, m.diagnosis = &engine.Snapshot{Loading: true}, nil
	m.panes.reset(m.settings.SideBySide, m.findingKeys)
	m.dialogs.Clear()
	m.notices.DropOffers()
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd {
	return tea.Batch(m.Connect(m.options.Engine), m.host.askBackground, m.mouseMode(), tick())
}

// tick draws a frame each second, which keeps ages and countdowns current.
func tick() tea.Cmd {
	return tea.Every(time.Second, func(time.Time) tea.Msg { return flows.Callback(tick) })
}

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmds []tea.Cmd
	follow := func() tea.Cmd {
		m.findings.Update()
		return m.panes.follow(m, m.layout().DiffWidth())
	}
	switch msg := msg.(type) {
	case flows.Callback:
		cmds = append(cmds, msg())
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.ResumeMsg:
		cmds = append(cmds, m.mouseMode())
	case tea.MouseMsg:
		cmds = append(cmds, m.mouse(msg))
	case tea.KeyMsg:
		for _, key := range separate(msg, m.settings.Keymap()) {
			cmds = append(cmds, m.key(key), follow())
		}
		return m, tea.Batch(cmds...)
	}
	return m, tea.Batch(append(cmds, follow())...)
}

// show takes a new snapshot, and waits for the next.
func (m *model) show(snapshot *engine.Snapshot) tea.Cmd {
	before := m.snapshot
	m.snapshot = snapshot
	m.panes.apps.Show(snapshot)
	write.AnnounceSafeToResume(m, before)
	contexts.AnnounceOffer(m, before)
	contexts.AnnounceExpiredLogin(m, before)
	return m.awaitSnapshot()
}

// snapshotGap is the least time between two snapshots. It keeps a busy engine from delaying keys.
const snapshotGap = 30 * time.Millisecond

func (m *model) awaitSnapshot() tea.Cmd {
	s := m.session
	return flows.Load(m, func(ctx context.Context, e session.Engine) (*engine.Snapshot, error) {
		time.Sleep(snapshotGap)
		select {
		case <-s.Changed:
			return e.Snapshot(), nil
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
