package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/diff"
	"github.com/reconsole/reconsole/tui/internal/owners"
	"github.com/reconsole/reconsole/tui/internal/phases"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

type paneID int

const (
	appsPane paneID = iota
	diffPane
	ownersPane
	phasesPane
	paneCount
)

// pane is a sub-model. It does no I/O and knows of no other pane.
type pane interface {
	Do(keymap.Action) (handled bool)
	Click(row int) (open bool)
	View(ui.Frame) ui.Box
}

// searchable is a pane that takes a filter or a search.
type searchable interface {
	Query() string
	SetQuery(string)
}

// model is the root. It lays out, tracks the focus and routes.
type model struct {
	ctx      context.Context
	host     *host
	options  Options
	commands map[keymap.Action]command

	settings   *config.Config
	keys       *keymap.Map
	theme      *themes.Theme
	themeName  string
	background themes.Background

	connector  *connector
	attempt    int
	session    *session
	snapshot   *engine.Snapshot
	committing int

	apps   *apps.Model
	diff   *diff.Model
	owners *owners.Model
	phases *phases.Model
	ailing *ailing

	width, height int
	focus         paneID
	zoomed        bool
	// query is set while a person types a filter.
	query     *ui.Input
	dialogs   []dialog.Dialog
	dialogBox rect
	notices   notices
	// lastReason is the default for the next pause.
	lastReason string
	draft      draft
}

func newModel(ctx context.Context, options Options, host *host, settings *config.Config) *model {
	m := &model{ctx: ctx, host: host, options: options, connector: &connector{}, background: host.guessBackground(), lastReason: "investigating"}
	m.configure(settings)
	m.reset()
	if len(options.Welcome) > 0 {
		m.showWelcome(selection{})
	}
	return m
}

// reset forgets everything that came from an engine.
func (m *model) reset() {
	m.apps, m.diff, m.owners, m.phases = apps.New(), diff.New(), owners.New(), &phases.Model{}
	m.ailing = &ailing{}
	m.diff.SetSideBySide(m.settings.SideBySide)
	m.snapshot, m.dialogs, m.query, m.focus = &engine.Snapshot{Loading: true}, nil, nil, appsPane
}

func (m *model) pane(id paneID) pane { return [...]pane{m.apps, m.diff, m.owners, m.phases}[id] }

// Init implements tea.Model.
func (m *model) Init() tea.Cmd {
	return tea.Batch(m.connect(m.options.Engine), m.host.askBackground, m.mouseMode(), tick())
}

// tick keeps ages and countdowns current.
func tick() tea.Cmd {
	return tea.Every(time.Second, func(time.Time) tea.Msg {
		return callback(func(*model) tea.Cmd { return tick() })
	})
}

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmds []tea.Cmd
	switch msg := msg.(type) {
	case callback:
		cmds = append(cmds, msg(m))
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.ResumeMsg:
		cmds = append(cmds, m.mouseMode())
	case tea.MouseMsg:
		cmds = append(cmds, m.mouse(msg))
	case tea.KeyMsg:
		for _, key := range m.separate(msg) {
			cmds = append(cmds, m.key(key), m.follow())
		}
		return m, tea.Batch(cmds...)
	}
	return m, tea.Batch(append(cmds, m.follow())...)
}

func (m *model) show(snapshot *engine.Snapshot) tea.Cmd {
	before := m.snapshot
	m.snapshot = snapshot
	m.apps.Show(snapshot)
	m.tellCaughtUp(before)
	if expiredLogin(before) == nil && expiredLogin(snapshot) != nil {
		m.warn("The cluster refuses the login. " + m.keys.Key(keymap.Login) + " logs in again.")
	}
	return m.awaitSnapshot()
}

// follow points the other panes at the selection, and loads what they lack.
func (m *model) follow() tea.Cmd {
	row := m.apps.Selected()
	subject := diff.Subject{App: row.App, Resource: row.Resource, Problems: slices.Clone(m.snapshot.Problems)}
	if row.App != nil && row.App.ID == m.ailing.subject.app {
		subject.Tree = m.ailing.tree
	}
	for _, cluster := range m.snapshot.Clusters {
		if cluster.Problem != nil && (row.App == nil || row.App.ID.Context == cluster.Context) {
			subject.Problems = append(subject.Problems, cluster.Problem)
		}
	}
	m.diff.Show(subject, m.diffWidth()-2, m.host.now())
	m.phases.Show(row.App)
	object, field := m.shownObject()
	if object != nil {
		context := row.App.ID.Context
		m.owners.Show(context, m.cluster(context).Problem == nil, object, field)
	} else {
		m.owners.Show("", false, nil, nil)
	}
	return tea.Batch(m.loadOwners(), m.loadOrigin(), m.followAiling(row.App, object))
}

func (m *model) loadOwners() tea.Cmd {
	request, wanted := m.owners.Next()
	if !wanted {
		return nil
	}
	return load(m, func(ctx context.Context, b backend) (*engine.Ownership, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return b.Owners(ctx, request.Context, request.Object)
	}, func(ownership *engine.Ownership, err error) tea.Cmd {
		m.owners.Loaded(request, ownership, err)
		return nil
	})
}

// readTimeout keeps one silent server from holding up a pane's later loads.
const readTimeout = 15 * time.Second

func (m *model) loadOrigin() tea.Cmd {
	request, wanted := m.diff.NextOrigin()
	if !wanted {
		return nil
	}
	return load(m, func(ctx context.Context, b backend) (engine.Origin, error) {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return b.Origin(ctx, request.App, request.Object, request.Path)
	}, func(origin engine.Origin, _ error) tea.Cmd {
		m.diff.LoadedOrigin(request, origin) // without one, the object's file is shown
		return nil
	})
}

func (m *model) cluster(context string) engine.Cluster {
	for _, cluster := range m.snapshot.Clusters {
		if cluster.Context == context {
			return cluster
		}
	}
	return engine.Cluster{Context: context}
}

// open puts a dialog on top. It returns no command, so that a handler can end with it.
func (m *model) open(d dialog.Dialog) tea.Cmd {
	m.dialogs = append(m.dialogs, d)
	return nil
}

func (m *model) close(d dialog.Dialog) {
	m.dialogs = slices.DeleteFunc(m.dialogs, func(open dialog.Dialog) bool { return open == d })
}

func (m *model) isOpen(d dialog.Dialog) bool { return slices.Contains(m.dialogs, d) }

func (m *model) topDialog() dialog.Dialog {
	if len(m.dialogs) == 0 {
		return nil
	}
	return m.dialogs[len(m.dialogs)-1]
}
