package dialog

import (
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Write is one action on its way through a Preview.
type Write struct {
	Action  engine.Action
	Preview *engine.Preview
	Outcome *engine.Outcome
	// Err is why the preview or the commit failed.
	Err       error
	Committed bool
}

// Pending reports whether accepting the dialog would commit this write.
func (w Write) Pending() bool {
	return !w.Committed && w.Err == nil && w.Preview != nil && !w.Preview.Nothing
}

// Stage is how far a Preview has come.
type Stage int

// The stages.
const (
	Loading Stage = iota
	Ready
	// asking waits for the extra yes, and typing for a guarded context's name.
	asking
	typing
	Applying
	Finished
)

// Context is a cluster that a Preview writes to.
type Context struct {
	Name, Color string
	// Guarded makes a person type the name.
	Guarded bool
}

// Preview shows what one or several actions would do, asks, and shows how they went.
type Preview struct {
	// Subject names the objects that the dialog was opened on.
	Subject  []ui.Line
	Contexts []Context
	Commit   func(confirmed bool) tea.Cmd
	Choose   func(engine.Offer) tea.Cmd
	// Operation gives an app's running sync, or nil.
	Operation func(engine.AppID) *engine.Operation

	writes    []Write
	stage     Stage
	notice    string
	confirmed bool
	input     *ui.Input
	mistyped  bool
	scroll    ui.Scroll
	body      []ui.Line
	bodyWidth int
}

// Show moves to a stage. notice, if not empty, is shown as a warning at the top.
func (p *Preview) Show(stage Stage, writes []Write, notice string) {
	p.stage, p.writes, p.notice = stage, writes, notice
	p.confirmed, p.body, p.scroll = false, nil, ui.Scroll{}
}

func (p *Preview) confirmations() []string {
	var all []string
	for _, write := range p.writes {
		if !write.Pending() {
			continue
		}
		for _, sentence := range write.Preview.Confirmations {
			if len(p.writes) > 1 {
				sentence = write.Preview.App.Name + ": " + sentence
			}
			all = append(all, sentence)
		}
	}
	return all
}

// hasUnconfirmedWork reports whether there is still work to do if the user leaves out the parts that need a yes.
func (p *Preview) hasUnconfirmedWork() bool {
	return slices.ContainsFunc(p.writes, func(write Write) bool {
		_, isSync := write.Action.(engine.Sync)
		return write.Pending() && (isSync || len(write.Preview.Confirmations) == 0)
	})
}

// offers are the numbered choices. Before a single write, they are its alternatives. After a commit, they are the next steps.
func (p *Preview) offers() []engine.Offer {
	var offers []engine.Offer
	for _, write := range p.writes {
		if p.stage == Finished && write.Outcome != nil {
			offers = append(offers, write.Outcome.Next...)
		} else if p.stage == Ready && len(p.writes) == 1 && write.Preview != nil {
			offers = append(offers, write.Preview.Offers...)
		}
	}
	return offers[:min(len(offers), 9)]
}

// guardedNames is what a person must type for the guarded contexts.
func (p *Preview) guardedNames() string {
	var names []string
	for _, context := range p.Contexts {
		if context.Guarded {
			names = append(names, context.Name)
		}
	}
	return strings.Join(names, " ")
}

// Width implements Dialog.
func (p *Preview) Width() int {
	if slices.ContainsFunc(p.writes, func(w Write) bool { return w.Preview != nil && (len(w.Preview.Resources) > 0 || w.Preview.Text != "") }) {
		return 110
	}
	return 84
}

// Key implements Dialog.
func (p *Preview) Key(key tea.KeyMsg, action keymap.Action) (tea.Cmd, bool) {
	if p.stage == typing && key.Type != tea.KeyEsc {
		return p.typingKey(key), false
	}
	offers := p.offers()
	number, err := strconv.Atoi(key.String())
	switch {
	case key.Type == tea.KeyEsc || action == keymap.Back || action == keymap.Quit, p.stage == asking && key.String() == "n":
		return nil, true
	case p.stage == asking && (key.String() == "y" || key.String() == "o" && p.hasUnconfirmedWork()):
		p.confirmed = key.String() == "y"
		return p.proceed(), false
	case err == nil && number >= 1 && number <= len(offers):
		return p.Choose(offers[number-1]), true
	case action != keymap.Open:
		p.scroll.Move(action)
	case p.stage == Finished, p.stage == Ready && !slices.ContainsFunc(p.writes, Write.Pending):
		return nil, true
	case p.stage == Ready && len(p.confirmations()) > 0:
		p.stage = asking
	case p.stage == Ready:
		return p.proceed(), false
	}
	return nil, false
}

func (p *Preview) proceed() tea.Cmd {
	if p.guardedNames() != "" {
		p.stage, p.input, p.mistyped = typing, ui.NewInput(""), false
		return nil
	}
	return p.Commit(p.confirmed)
}

func (p *Preview) typingKey(key tea.KeyMsg) tea.Cmd {
	if p.mistyped = key.Type == tea.KeyEnter; !p.mistyped {
		p.input.Key(key)
	} else if strings.TrimSpace(p.input.Value()) == p.guardedNames() {
		return p.Commit(p.confirmed)
	}
	return nil
}
