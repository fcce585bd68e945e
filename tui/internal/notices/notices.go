// Package notices keeps the console's messages, and draws the latest above the footer.
// It must not call the engine or act on a message's offers.
package notices

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Notice is one message.
type Notice struct {
	At    time.Time
	Role  themes.Role
	Glyph string
	Text  string
	// Next are actions that the user may want to take now.
	Next []engine.Offer
}

const (
	maxNotices = 200
	showFor    = 6 * time.Second
)

// Log holds the latest notices. Tell, Warn and Fail return no command, so that a handler can end with them.
type Log struct {
	now     func() time.Time
	all     []Notice
	showing bool
}

// New makes an empty log.
func New(now func() time.Time) *Log { return &Log{now: now} }

// Tell shows a success.
func (l *Log) Tell(text string, next ...engine.Offer) tea.Cmd {
	return l.add(themes.Good, themes.OK, text, next)
}

// Warn shows a refusal or a warning.
func (l *Log) Warn(text string) tea.Cmd { return l.add(themes.Warn, themes.Warning, text, nil) }

// Alert shows a failure. It stays until the next key, since nobody may have been looking.
func (l *Log) Alert(text string, next ...engine.Offer) tea.Cmd {
	return l.add(themes.Bad, themes.Failed, text, next)
}

// Fail is Alert for an error and its remedy.
func (l *Log) Fail(err error) tea.Cmd { return l.Alert(describe.Error(err)) }

func (l *Log) add(role themes.Role, glyph, text string, next []engine.Offer) tea.Cmd {
	l.all = append(l.all, Notice{l.now(), role, glyph, text, next})
	l.all, l.showing = l.all[max(len(l.all)-maxNotices, 0):], true
	return nil
}

// Dismiss takes the latest notice off the screen. It stays in the log.
func (l *Log) Dismiss() { l.showing = false }

// DropOffers removes the offers of all notices. They were made by one engine, and must not be sent to the next.
func (l *Log) DropOffers() {
	for i := range l.all {
		l.all[i].Next = nil
	}
}

// All lists the notices, oldest first. Callers must not change the list.
func (l *Log) All() []Notice { return l.all }

// Draw lays the latest notice over the bottom right corner of a screen of that width.
func (l *Log) Draw(screen []ui.Line, screenWidth int, keys *keymap.Map) {
	if !l.showing {
		return
	}
	last := l.all[len(l.all)-1]
	if last.Role != themes.Bad && l.now().Sub(last.At) > showFor {
		return
	}
	lines := ui.Paragraph(ui.Text(last.Role, " "+last.Glyph+" "), last.Role, last.Text, screenWidth-4)
	box, width := ui.Box{Lines: lines[:min(len(lines), 4)]}, 0
	for _, line := range box.Lines {
		width = max(width, line.Width()+3)
	}
	if len(last.Next) > 0 || len(lines) > len(box.Lines) {
		box.Note, width = ui.Hint(keys.Key(keymap.Messages), "more"), max(width, 16)
	}
	height := len(box.Lines) + 2
	ui.Overlay(screen, box.Draw(width, height, last.Role), max(screenWidth-width-1, 0), max(len(screen)-1-height, 0))
}
