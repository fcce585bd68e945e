package tui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// notice is a message that is shown above the footer until the next key, and kept for later.
type notice struct {
	at    time.Time
	role  themes.Role
	glyph string
	text  string
	next  []engine.Offer
	// session is the engine that the offers are for.
	session *session
}

type notices struct {
	all     []notice
	showing bool
}

const (
	maxNotices = 200
	noticeTime = 6 * time.Second
)

func (n *notices) dismiss() { n.showing = false }

func (m *model) notify(role themes.Role, glyph, text string, next ...engine.Offer) tea.Cmd {
	all := append(m.notices.all, notice{m.host.now(), role, glyph, text, next, m.session})
	m.notices = notices{all: all[max(len(all)-maxNotices, 0):], showing: true}
	return nil
}

// tell, warn and fail show a message. They return no command, so that a handler can end with them.
func (m *model) tell(text string) tea.Cmd { return m.notify(themes.Good, themes.OK, text) }

func (m *model) warn(text string) tea.Cmd { return m.notify(themes.Warn, themes.Warning, text) }

func (m *model) fail(err error) tea.Cmd { return m.notify(themes.Bad, themes.Failed, explain(err)) }

func explain(err error) string {
	return strings.TrimSpace(strings.TrimRight(err.Error(), ".") + ". " + fault.From(err, "").Remedy)
}

func (m *model) drawNotice(screen []ui.Line) {
	if !m.notices.showing {
		return
	}
	last := m.notices.all[len(m.notices.all)-1]
	// A failure waits for a key, since nobody may have been looking.
	if last.role != themes.Bad && m.host.now().Sub(last.at) > noticeTime {
		return
	}
	lines := ui.Paragraph(ui.Text(last.role, " "+last.glyph+" "), last.role, last.text, m.width-4)
	box, width := ui.Box{Lines: lines[:min(len(lines), 4)]}, 0
	for _, line := range box.Lines {
		width = max(width, line.Width()+3)
	}
	if len(last.next) > 0 || len(lines) > len(box.Lines) {
		box.Note, width = ui.Hint(m.keys.Key(keymap.Messages), "more"), max(width, 16)
	}
	height := len(box.Lines) + 2
	ui.Overlay(screen, box.Draw(width, height, last.role), max(m.width-width-1, 0), max(m.height-1-height, 0))
}

func (m *model) showMessages(selection) tea.Cmd {
	var rows []dialog.Row
	for _, n := range slices.Backward(m.notices.all) {
		lead := ui.Text(themes.Muted, n.at.Format(time.TimeOnly)).Add(n.role, " "+n.glyph+" ")
		for _, line := range ui.Paragraph(lead, themes.Text, n.text, m.width-4) {
			rows = append(rows, dialog.Row{Line: line})
		}
		for _, offer := range n.next {
			if n.session == m.session {
				rows = append(rows, dialog.Row{
					Line: ui.Spaces(lead.Width()).Add(themes.Accent, themes.Arrow+" "+offer.Label),
					Do:   []dialog.Choice{{Action: keymap.Open, Label: "preview", Run: func() tea.Cmd { return m.propose(offer.Action) }}},
				})
			}
		}
	}
	viewer := &dialog.Viewer{Title: "Messages", Empty: "No messages yet.", Copy: m.copyText}
	viewer.Set(rows, nil)
	return m.open(viewer)
}
