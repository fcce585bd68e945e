package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

// maxPreviews bounds the previews of an effect that keeps changing.
const maxPreviews = 5

// act takes an action through preview, confirmation and commit. With
// --dry-run it prints the preview, and returns no outcome.
func (s *session) act(ctx context.Context, e *engine.Engine, action engine.Action, progress *report.Progress) (*engine.Outcome, error) {
	for attempt := 1; ; attempt++ {
		preview, err := e.Preview(ctx, action)
		if err != nil {
			return nil, err
		}
		if _, syncs := action.(engine.Sync); syncs {
			dropAppWarnings(preview, e.Snapshot().App(preview.App))
		}
		if s.dryRun {
			return nil, s.printDryRun(preview)
		}
		confirmed, err := s.confirm(ctx, preview, !printsSteps(action, e.Snapshot().App(preview.App)))
		if err != nil {
			return nil, err
		}
		progress.Follow(preview.App, e.Snapshot())
		outcome, err := e.Commit(ctx, preview, confirmed)
		if !errors.Is(err, engine.ErrPreviewStale) {
			return outcome, err
		}
		if attempt == maxPreviews {
			return nil, refuse("Something keeps changing these objects; `reconsole diff` names it.", "%v", err)
		}
		progress.Leave(preview.App)
		s.messages.Line(preview.App.Name, ": the effect has changed; previewing again")
	}
}

// dropAppWarnings keeps a preview from repeating what `sync` has printed once for all its apps. app may be nil.
func dropAppWarnings(preview *engine.Preview, app *engine.App) {
	preview.Warnings = slices.DeleteFunc(preview.Warnings, func(warning string) bool { return app != nil && slices.Contains(app.Warnings, warning) })
}

// isSync reports whether an action runs a sync. A sync prints its own progress,
// and without a yes it still does the parts that need none.
func isSync(action engine.Action) bool {
	switch action.(type) {
	case engine.Sync, engine.Rollback:
		return true
	}
	return false
}

// printsSteps reports whether an action names each object as it goes, so that its preview need not. Flux reports no
// steps. app may be nil.
func printsSteps(action engine.Action, app *engine.App) bool {
	return isSync(action) && (app == nil || app.Driver != engine.DriverFlux)
}

// printDryRun prints a preview as a dry run's result, and fails where the real run would.
func (s *session) printDryRun(preview *engine.Preview) error {
	if !s.asJSON() {
		s.out.Together(func(p *report.Printer) {
			report.Preview(p, preview, true)
			report.Confirmations(p, preview.Confirmations, false)
		})
	}
	var err error
	for _, resource := range preview.Resources {
		if resource.Problem != nil && isSync(preview.Action) {
			s.printError(preview.App.Name, resource.Problem)
			err = exitFailed
		}
	}
	if preview.Failure != nil {
		s.printError(preview.App.Name, preview.Failure)
		err = exitFailed
	}
	return err
}

// confirm shows a preview and gets the yes that it needs. Without one a sync
// does the rest of its work, and any other action does nothing.
func (s *session) confirm(ctx context.Context, preview *engine.Preview, details bool) (confirmed bool, err error) {
	needed := len(preview.Confirmations) > 0
	asking := needed && !s.yes && s.interactive
	s.messages.Together(func(p *report.Printer) {
		report.Preview(p, preview, details)
		report.Confirmations(p, preview.Confirmations, s.yes)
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
	case isSync(preview.Action) && preview.Indivisible:
		// Commit refuses it, in its own words.
		return false, nil
	case isSync(preview.Action) && asking:
		s.messages.Line("  Going on without that.")
		return false, nil
	case isSync(preview.Action):
		s.messages.Line("  Going on without that; --yes confirms it.")
		return false, nil
	}
	remedy := "Run it again with --yes to confirm."
	if asking {
		remedy = ""
	}
	return false, refuse(remedy, "not confirmed, so nothing was changed")
}

// ask reads one answer, in lower case. The end of the input is an empty one.
func (s *session) ask(ctx context.Context, p *report.Printer, question string) (string, error) {
	p.Prompt(question)
	answers := make(chan string, 1)
	go func() { answers <- readLine(s.in) }()
	select {
	case answer := <-answers:
		return strings.ToLower(strings.TrimSpace(answer)), nil
	case <-ctx.Done():
		p.Line()
		return "", ctx.Err()
	}
}

// readLine reads one byte at a time. A buffer would also swallow the answer to the next question.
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
func actionCommand(s *session, command *cobra.Command, build actionBuilder) *cobra.Command {
	return runningCommand(s, command, build, s.perform)
}

// runningCommand completes a command that builds an action and hands it to run.
func runningCommand(s *session, command *cobra.Command, build actionBuilder, run func(context.Context, *engine.Engine, engine.Action) error) *cobra.Command {
	s.actionFlags(command)
	s.appFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return s.withApp(ctx, args[0], func(e *engine.Engine, app *engine.App) error {
			action, err := build(ctx, e, app, args[1:])
			if err != nil {
				return err
			}
			return run(ctx, e, action)
		})
	}
	return command
}

// appFlags adds the flags that let APP be a bare target, or be followed into another cluster.
// It leaves out --name if the command already has its own.
func (s *session) appFlags(command *cobra.Command) {
	command.ValidArgsFunction = s.completeApp
	s.valueFlags(command)
	s.contextsFlag(command)
	if command.Flags().Lookup("name") == nil {
		s.nameFlag(command)
	}
}

// perform is act with progress and a printed outcome.
func (s *session) perform(ctx context.Context, e *engine.Engine, action engine.Action) error {
	progress := report.NewProgress(s.messages)
	stop := follow(e, progress.Snapshot)
	outcome, err := s.act(ctx, e, action, progress)
	stop()
	if outcome != nil {
		s.out.Lines(outcome.Summary)
		report.WayToLast(s.messages, outcome)
	}
	return err
}
