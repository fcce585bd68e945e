package tui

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
	"github.com/reconsole/reconsole/tui/internal/apps"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/dialog"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// proposal takes actions from their preview to their outcome. It is the console's only way to write.
type proposal struct {
	*model
	dialog *dialog.Preview
	writes []dialog.Write
	// pinned are the rows that the actions were chosen on.
	pinned []apps.Row
	// after runs once something has been written.
	after func() tea.Cmd
}

// propose previews actions together, and commits them if a person accepts.
func (m *model) propose(actions ...engine.Action) tea.Cmd { return m.proposal().start(actions...) }

// proposal is propose for actions on particular rows. If one of their objects
// is deleted or replaced by a namesake meanwhile, nothing is written.
func (m *model) proposal(pinned ...apps.Row) *proposal { return &proposal{model: m, pinned: pinned} }

// then sets what to do after the write, such as loading a list again.
func (p *proposal) then(after func() tea.Cmd) *proposal {
	p.after = after
	return p
}

func (p *proposal) start(actions ...engine.Action) tea.Cmd {
	for _, action := range actions {
		p.writes = append(p.writes, dialog.Write{Action: action})
	}
	p.dialog = &dialog.Preview{Commit: p.commit, Operation: p.runningSync, Choose: p.choose}
	for _, row := range p.pinned {
		if row.Resource != nil {
			p.dialog.Subject = append(p.dialog.Subject, pinnedLine(row.Resource))
		}
	}
	p.open(p.dialog)
	return p.preview("")
}

// choose previews an offer. Another way to go keeps the pins; a next step may follow a deletion.
func (p *proposal) choose(offer engine.Offer) tea.Cmd {
	pinned := p.pinned
	if slices.ContainsFunc(p.writes, func(write dialog.Write) bool { return write.Committed }) {
		pinned = nil
	}
	return p.proposal(pinned...).then(p.after).start(offer.Action)
}

func pinnedLine(object *engine.Resource) ui.Line {
	line := ui.Text(themes.Muted, "On ").Add(themes.Strong, object.ID.String())
	if object.UID == "" {
		return line
	}
	return ui.Separated(line, ui.Text(themes.Muted, "uid "+object.UID))
}

func (m *model) runningSync(id engine.AppID) *engine.Operation {
	if app := m.snapshot.App(id); app != nil && describe.Syncing(app) {
		return app.Operation
	}
	return nil
}

// show also names the contexts, which the previews know best.
func (p *proposal) show(stage dialog.Stage, notice string) {
	var names []string
	for _, row := range p.pinned {
		names = append(names, row.App.ID.Context)
	}
	for _, write := range p.writes {
		if write.Preview != nil && write.Preview.App.Name != "" {
			names = append(names, write.Preview.App.Context)
		}
	}
	if len(names) == 0 {
		names = append(names, p.contextOf(p.selection()))
	}
	slices.Sort(names)
	p.dialog.Contexts = nil
	for _, name := range slices.Compact(names) {
		settings := p.settings.Context(name)
		p.dialog.Contexts = append(p.dialog.Contexts, dialog.Context{Name: name, Color: settings.Color, Guarded: settings.Confirm})
	}
	p.dialog.Show(stage, p.writes, notice)
}

// each runs step on copies of the writes, a few at a time.
func (p *proposal) each(step func(context.Context, backend, *dialog.Write), done func() tea.Cmd) tea.Cmd {
	writes := slices.Clone(p.writes)
	return load(p.model, func(ctx context.Context, b backend) ([]dialog.Write, error) {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range writes {
			group.Go(func() (panicked error) {
				defer func() {
					if cause := recover(); cause != nil {
						panicked = fmt.Errorf("%v\n%s", cause, debug.Stack())
					}
				}()
				step(ctx, b, &writes[i])
				return nil
			})
		}
		if panicked := group.Wait(); panicked != nil {
			panic(panicked) // on this goroutine, Bubble Tea restores the terminal
		}
		return writes, nil
	}, func(writes []dialog.Write, _ error) tea.Cmd {
		p.writes = writes
		return done()
	})
}

// hasMoreToSay reports whether a write's result is more than a line of the footer can tell.
func hasMoreToSay(write dialog.Write) bool {
	return write.Err != nil || write.Outcome != nil && (len(write.Outcome.Next) > 0 || strings.Contains(write.Outcome.Summary, "\n"))
}

func isStale(write dialog.Write) bool { return errors.Is(write.Err, engine.ErrPreviewStale) }

func (p *proposal) preview(notice string) tea.Cmd {
	p.show(dialog.Loading, notice)
	return p.each(func(ctx context.Context, b backend, write *dialog.Write) {
		if write.Preview == nil && write.Err == nil || isStale(*write) {
			write.Committed = false
			write.Preview, write.Err = b.Preview(ctx, write.Action)
		}
	}, func() tea.Cmd {
		if !p.refuseIfReplaced() {
			p.show(dialog.Ready, notice)
		}
		return nil
	})
}

func (p *proposal) refuseIfReplaced() bool {
	for _, row := range p.pinned {
		if row.Resource == nil || row.Resource.UID == "" {
			continue
		}
		if app := p.session.engine.Snapshot().App(row.App.ID); app != nil {
			if now := app.Resource(row.Resource.ID); now != nil && now.UID == row.Resource.UID {
				continue
			}
		}
		p.writes = slices.DeleteFunc(slices.Clone(p.writes), func(write dialog.Write) bool { return !write.Committed })
		p.writes = append(p.writes, dialog.Write{Err: fault.New("", "", "Close this and choose again.",
			"%s was deleted or replaced after you chose it, so it was not written.", row.Resource.ID)})
		p.show(dialog.Finished, "")
		return true
	}
	return false
}

func (p *proposal) commit(confirmed bool) tea.Cmd {
	if p.refuseIfReplaced() {
		return nil
	}
	p.committing++
	p.show(dialog.Applying, "")
	p.apps.ClearMarks()
	return p.each(func(ctx context.Context, b backend, write *dialog.Write) {
		if write.Pending() {
			write.Outcome, write.Err = b.Commit(ctx, write.Preview, confirmed)
			write.Committed = true
		}
	}, p.finish)
}

func (p *proposal) finish() tea.Cmd {
	p.committing--
	var after tea.Cmd
	if p.after != nil {
		after = p.after()
	}
	if !p.isOpen(p.dialog) {
		p.report()
		return after
	}
	if slices.ContainsFunc(p.writes, isStale) {
		return tea.Batch(after, p.preview("The effect changed before it was applied. This is the new preview."))
	}
	p.report()
	if slices.ContainsFunc(p.writes, hasMoreToSay) {
		p.notices.dismiss()
		p.show(dialog.Finished, "")
	} else {
		p.close(p.dialog)
	}
	return after
}

// report puts each outcome among the messages, and sums up several.
func (p *proposal) report() {
	done, failed := 0, 0
	for _, write := range p.writes {
		var next []engine.Offer
		if write.Outcome != nil {
			next = write.Outcome.Next
		}
		switch {
		case isStale(write):
			next = []engine.Offer{{Label: "Preview it again", Action: write.Action}}
			fallthrough
		case write.Err != nil && write.Preview != nil:
			failed++
			message := write.Preview.Title + ": " + explain(write.Err)
			if write.Outcome != nil {
				message += "\n" + write.Outcome.Summary
			}
			p.notify(themes.Bad, themes.Failed, message, next...)
		case write.Outcome != nil:
			done++
			p.notify(themes.Good, themes.OK, summary(write), next...)
		}
	}
	if failed > 0 && done+failed > 1 {
		p.notify(themes.Bad, themes.Failed, fmt.Sprintf("%d of %d actions failed. %s lists them.", failed, done+failed, p.keys.Key(keymap.Messages)))
	} else if done > 1 {
		p.tell(text.Count(done, "action") + " done.")
	}
}

// summary names the app where an outcome only counts objects.
func summary(write dialog.Write) string {
	if name := write.Preview.App.Name; write.Outcome.Operation != nil && !strings.Contains(write.Outcome.Summary, name) {
		return name + ": " + write.Outcome.Summary
	}
	return write.Outcome.Summary
}

// offer lets a person choose among actions on the selected object, and previews the choice.
func (m *model) offer(title string, at selection, offers []engine.Offer) tea.Cmd {
	menu := &dialog.Menu{Title: title, About: ui.Separated(describe.Object(at.object.ID), ui.Text(themes.Strong, at.path))}
	for _, offer := range offers {
		menu.Items = append(menu.Items, dialog.Item{Label: offer.Label, Run: func() tea.Cmd { return m.proposal(at.row()).start(offer.Action) }})
	}
	return m.open(menu)
}
