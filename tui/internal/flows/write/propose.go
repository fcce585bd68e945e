package write

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Propose previews actions together, and commits them if the user accepts.
func Propose(c flows.Console, actions ...engine.Action) tea.Cmd { return proposeOn(c, nil, actions...) }

// ProposeThen is Propose, and calls after once the commit has ended. A list can load itself again that way.
func ProposeThen(c flows.Console, action engine.Action, after func() tea.Cmd) tea.Cmd {
	return (&proposal{console: c, after: after}).start(action)
}

// proposeOn is Propose for actions that were chosen on particular objects. If one of those
// is deleted meanwhile, or replaced by another of the same name, nothing is written.
func proposeOn(c flows.Console, pinned []flows.Target, actions ...engine.Action) tea.Cmd {
	return (&proposal{console: c, pinned: pinned}).start(actions...)
}

// proposal takes actions from their preview to their outcome.
type proposal struct {
	console flows.Console
	dialog  *dialog.Preview
	writes  []dialog.Write
	// pinned are the targets that the actions were chosen on, with the UIDs that they had then.
	pinned []flows.Target
	after  func() tea.Cmd
	// form, if set, has asked for the action. It comes back with its answers if the preview fails.
	form *dialog.Form
}

func (p *proposal) start(actions ...engine.Action) tea.Cmd {
	for _, action := range actions {
		p.writes = append(p.writes, dialog.Write{Action: askingAboutSideEffects(action)})
	}
	p.dialog = &dialog.Preview{Commit: p.commit, Operation: p.runningSync, Choose: p.choose}
	for _, target := range p.pinned {
		if target.Object != nil {
			p.dialog.Subject = append(p.dialog.Subject, pinnedLine(target.Object))
		}
	}
	p.console.Dialogs().Open(p.dialog)
	return p.preview("")
}

// choose previews an offer. Before the commit, an offer is another way to change the same objects, so
// they stay pinned. After the commit it is a next step, and the commit may have deleted them on purpose.
func (p *proposal) choose(offer engine.Offer) tea.Cmd {
	pinned := p.pinned
	if slices.ContainsFunc(p.writes, func(write dialog.Write) bool { return write.Committed }) {
		pinned = nil
	}
	return (&proposal{console: p.console, pinned: pinned, after: p.after}).start(offer.Action)
}

func pinnedLine(object *engine.Resource) ui.Line {
	line := ui.Text(themes.Muted, "On ").Add(themes.Strong, object.ID.String())
	if object.UID == "" {
		return line
	}
	return ui.Separated(line, ui.Text(themes.Muted, "uid "+object.UID))
}

func (p *proposal) runningSync(id engine.AppID) *engine.Operation {
	if app := p.console.State().Snapshot.App(id); app != nil && describe.Syncing(app) {
		return app.Operation
	}
	return nil
}

// show moves the dialog to a stage, and tells it every context that the writes go to.
// Each preview names its own contexts, so the list is complete only once they are loaded.
func (p *proposal) show(stage dialog.Stage, notice string) {
	state := p.console.State()
	var names []string
	for _, write := range p.writes {
		switch preview := write.Preview; {
		case preview != nil && preview.Contexts != nil:
			names = append(names, preview.Contexts...)
		case preview != nil && preview.App.Name != "":
			names = append(names, preview.App.Context)
		}
	}
	for _, target := range p.pinned {
		if names == nil || state.DestinationOf(target.App) == target.App.ID.Context {
			names = append(names, state.DestinationOf(target.App))
		}
	}
	if len(names) == 0 {
		names = append(names, state.ContextOf(state.App))
	}
	slices.Sort(names)
	p.dialog.Contexts = nil
	for _, name := range slices.Compact(names) {
		settings := state.Settings.Context(name)
		p.dialog.Contexts = append(p.dialog.Contexts, dialog.Context{Name: name, Color: settings.Color, Guarded: settings.Confirm})
	}
	p.dialog.Show(stage, p.writes, notice)
}

// each runs step on copies of the writes, a few at a time.
func (p *proposal) each(step func(context.Context, session.Engine, *dialog.Write), done func() tea.Cmd) tea.Cmd {
	writes := slices.Clone(p.writes)
	return flows.Load(p.console, func(ctx context.Context, e session.Engine) ([]dialog.Write, error) {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range writes {
			group.Go(func() (panicked error) {
				defer func() {
					if cause := recover(); cause != nil {
						panicked = fmt.Errorf("%v\n%s", cause, debug.Stack())
					}
				}()
				step(ctx, e, &writes[i])
				return nil
			})
		}
		if panicked := group.Wait(); panicked != nil {
			panic(panicked) // the terminal is restored only after a panic on the command's own goroutine
		}
		return writes, nil
	}, func(writes []dialog.Write, _ error) tea.Cmd {
		p.writes = writes
		return done()
	})
}

// needsDialog reports whether a write's result is too much for a one-line notice.
func needsDialog(write dialog.Write) bool {
	return write.Err != nil || write.Outcome != nil && (len(write.Outcome.Next) > 0 || strings.Contains(write.Outcome.Summary, "\n"))
}

func isStale(write dialog.Write) bool { return errors.Is(write.Err, engine.ErrPreviewStale) }

// preview loads the previews that are missing or stale.
func (p *proposal) preview(notice string) tea.Cmd {
	p.show(dialog.Loading, notice)
	return p.each(func(ctx context.Context, e session.Engine, write *dialog.Write) {
		if write.Preview == nil && write.Err == nil || isStale(*write) {
			write.Committed = false
			write.Preview, write.Err = e.Preview(ctx, write.Action)
		}
	}, func() tea.Cmd {
		if !p.refuseIfReplaced() {
			p.show(dialog.Ready, notice)
		}
		if dialogs := p.console.Dialogs(); p.form != nil && p.writes[0].Err != nil && dialogs.Top() == p.dialog {
			dialogs.Close(p.dialog)
			dialogs.Open(p.form)
			dialogs.Open(p.dialog)
		}
		return nil
	})
}

// refuseIfReplaced ends the proposal, and reports true, if a pinned object is gone or has another UID.
func (p *proposal) refuseIfReplaced() bool {
	for _, target := range p.pinned {
		if target.Object == nil || target.Object.UID == "" {
			continue
		}
		if app := p.console.State().Session.Engine.Snapshot().App(target.App.ID); app != nil {
			if now := app.Resource(target.Object.ID); now != nil && now.UID == target.Object.UID {
				continue
			}
		}
		p.writes = slices.DeleteFunc(slices.Clone(p.writes), func(write dialog.Write) bool { return !write.Committed })
		p.writes = append(p.writes, dialog.Write{Err: fault.New("", "", "Close this and choose again.",
			"%s was deleted or replaced after you chose it, so it was not written.", target.Object.ID)})
		p.show(dialog.Finished, "")
		return true
	}
	return false
}

func (p *proposal) commit(confirmed bool) tea.Cmd {
	if p.refuseIfReplaced() {
		return nil
	}
	p.console.State().Session.Commits++
	p.show(dialog.Applying, "")
	p.console.ClearMarks()
	return p.each(func(ctx context.Context, e session.Engine, write *dialog.Write) {
		if write.Pending() {
			write.Outcome, write.Err = e.Commit(ctx, write.Preview, confirmed)
			write.Committed = true
		}
	}, p.finish)
}

func (p *proposal) finish() tea.Cmd {
	p.console.State().Session.Commits--
	var after tea.Cmd
	if p.after != nil {
		after = p.after()
	}
	if !p.console.Dialogs().IsOpen(p.dialog) {
		p.report()
		return after
	}
	if slices.ContainsFunc(p.writes, isStale) {
		return tea.Batch(after, p.preview("The effect changed before it was applied. This is the new preview."))
	}
	p.report()
	if slices.ContainsFunc(p.writes, needsDialog) {
		p.console.Notices().Dismiss()
		p.show(dialog.Finished, "")
	} else {
		p.console.Dialogs().Close(p.dialog)
	}
	return after
}

// report adds a notice for each outcome, and one that counts them if there are several.
func (p *proposal) report() {
	log, done, failed := p.console.Notices(), 0, 0
	for _, write := range p.writes {
		var next []engine.Offer
		if write.Outcome != nil {
			next = write.Outcome.Next
		}
		switch {
		case isStale(write):
			next = []engine.Offer{{Label: "Preview it again", Action: write.Action}}
			fallthrough
		case write.Err != nil:
			failed++
			message := describe.Error(write.Err)
			if write.Preview != nil {
				message = write.Preview.Title + ": " + message
			}
			if write.Outcome != nil {
				message += "\n" + write.Outcome.Summary
			}
			log.Alert(message, next...)
		case write.Outcome != nil:
			done++
			log.Tell(summary(write), next...)
		}
	}
	if failed > 0 && done+failed > 1 {
		log.Alert(fmt.Sprintf("%d of %d actions failed. %s lists them.", failed, done+failed, p.console.State().Key(keymap.Messages)))
	} else if done > 1 {
		log.Tell(text.Count(done, "action") + " done.")
	}
}

// summary is an outcome's summary. That of a sync only counts objects, and gets the app's name. A rollback's has it already.
func summary(write dialog.Write) string {
	if _, named := write.Action.(engine.Rollback); write.Outcome.Operation != nil && !named {
		return write.Preview.App.Name + ": " + write.Outcome.Summary
	}
	return write.Outcome.Summary
}
