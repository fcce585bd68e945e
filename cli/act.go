package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

// maxPreviews bounds the previews of an effect that keeps changing.
const maxPreviews = 5

// act takes an action through preview, confirmation and commit. With
// --dry-run it prints the preview, and returns no outcome.
func (s *session) act(ctx context.Context, e *engine.Engine, action engine.Action) (*engine.Outcome, error) {
	for attempt := 1; ; attempt++ {
		preview, err := e.Preview(ctx, action)
		if err != nil {
			return nil, err
		}
		if s.dryRun {
			return nil, s.rehearse(preview)
		}
		confirmed, err := s.confirm(ctx, preview)
		if err != nil {
			return nil, err
		}
		outcome, err := e.Commit(ctx, preview, confirmed)
		if !errors.Is(err, engine.ErrPreviewStale) {
			return outcome, err
		}
		if attempt == maxPreviews {
			return nil, refuse("Something keeps changing these objects; `reconsole diff` names it.", "%v", err)
		}
		s.messages.line(preview.App.Name, ": the effect has changed; previewing again")
	}
}

// isSync says whether an action reports its own progress, and has work that needs no confirmation.
func isSync(action engine.Action) bool {
	switch action.(type) {
	case engine.Sync, engine.Rollback:
		return true
	}
	return false
}

// rehearse prints a preview as a dry run's result, and fails where the real run would.
func (s *session) rehearse(preview *engine.Preview) error {
	if !s.asJSON() {
		s.out.together(func(p *printer) {
			printPreview(p, preview, true)
			for _, confirmation := range preview.Confirmations {
				p.line("  ", styled{yellow, "needs a yes: "}, confirmation)
			}
		})
	}
	var err error
	for _, resource := range preview.Resources {
		if resource.Problem != nil && isSync(preview.Action) {
			s.report(preview.App.Name, resource.Problem)
			err = exitFailed
		}
	}
	if preview.Failure != nil {
		s.report(preview.App.Name, preview.Failure)
		err = exitFailed
	}
	return err
}

func printPreview(p *printer, preview *engine.Preview, details bool) {
	p.line(styled{bold, preview.Title}, when(preview.App.Context != "", " on "+preview.App.Context))
	for _, note := range preview.Notes {
		p.indented("  ", plain, note)
	}
	if details {
		for _, resource := range preview.Resources {
			_, removing := preview.Action.(engine.Remove)
			diffPrinter{printer: p, removing: removing}.resource(resource)
		}
		p.indented("  ", plain, preview.Text)
	}
	for _, warning := range preview.Warnings {
		p.line("  ", styled{yellow, "warning: "}, warning)
	}
}

// confirm shows a preview and gets the yes that it needs. Without one a sync
// does the rest of its work, and any other action does nothing.
func (s *session) confirm(ctx context.Context, preview *engine.Preview) (confirmed bool, err error) {
	needed := len(preview.Confirmations) > 0
	asking := needed && !s.yes && s.interactive
	s.messages.together(func(p *printer) {
		printPreview(p, preview, !isSync(preview.Action))
		label := "needs a yes: "
		if s.yes {
			label = "confirmed by --yes: "
		}
		for _, confirmation := range preview.Confirmations {
			p.line("  ", styled{yellow, label}, confirmation)
		}
		if asking {
			var answer string
			answer, err = s.ask(ctx, p, "Confirm? [y/N] ")
			confirmed = answer == "y" || answer == "yes"
		}
	})
	switch {
	case err != nil || !needed || confirmed:
		return confirmed, err
	case s.yes:
		return true, nil
	case isSync(preview.Action):
		s.messages.line("  Going on without that", when(!asking, "; --yes confirms it"), ".")
		return false, nil
	}
	return false, refuse(when(!asking, "Run it again with --yes to confirm."), "not confirmed, so nothing was changed")
}

// ask reads one answer, in lower case. The end of the input is an empty one.
func (s *session) ask(ctx context.Context, p *printer, question string) (string, error) {
	p.write(p.paint(styled{bold, question}))
	answers := make(chan string, 1)
	go func() { answers <- readLine(s.in) }()
	select {
	case answer := <-answers:
		return strings.ToLower(strings.TrimSpace(answer)), nil
	case <-ctx.Done():
		p.line()
		return "", ctx.Err()
	}
}

// readLine reads no further than the line's end, which leaves the next answer where it is.
func readLine(in io.Reader) string {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(in, next); err != nil || next[0] == '\n' {
			return string(line)
		}
	}
}

// actionBuilder makes a command's action. args follow APP.
type actionBuilder func(ctx context.Context, e *engine.Engine, app *engine.App, args []string) (engine.Action, error)

// actionCommand completes a command that takes one action on the app that its first argument names.
func (s *session) actionCommand(command *cobra.Command, build actionBuilder) *cobra.Command {
	return s.carryingOut(command, build, s.perform)
}

// carryingOut completes a command that builds an action and hands it to carryOut.
func (s *session) carryingOut(command *cobra.Command, build actionBuilder, carryOut func(context.Context, *engine.Engine, engine.Action) error) *cobra.Command {
	s.actionFlags(command)
	s.appFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return s.withApp(ctx, args[0], func(e *engine.Engine, app *engine.App) error {
			action, err := build(ctx, e, app, args[1:])
			if err != nil {
				return err
			}
			return carryOut(ctx, e, action)
		})
	}
	return command
}

// appFlags lets APP be a bare target. A command whose --name means something else keeps it.
func (s *session) appFlags(command *cobra.Command) {
	command.ValidArgsFunction = s.completeApp
	s.valueFlags(command)
	if command.Flags().Lookup("name") == nil {
		s.nameFlag(command)
	}
}

// perform is act with progress and a printed outcome.
func (s *session) perform(ctx context.Context, e *engine.Engine, action engine.Action) error {
	stop := follow(e, newProgress(s.messages, e.Snapshot()).see)
	outcome, err := s.act(ctx, e, action)
	stop()
	if outcome != nil {
		s.out.indented("", plain, outcome.Summary)
	}
	return err
}
