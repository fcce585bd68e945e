package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func timelineCommand(s *session) *cobra.Command {
	command := inspectingCommand(s, &cobra.Command{
		Use:     "timeline APP",
		Short:   "List what happened to an app, and who did it",
		Long:    "List commits, syncs, drift, heals, pauses, health changes, failures and people's actions, oldest first.",
		Example: "  reconsole timeline shop\n  reconsole timeline shop -o markdown > post-mortem.md",
		Args:    arguments("APP"),
	}, func(ctx context.Context, e *engine.Engine, app engine.AppID, _ engine.ObjectID) error {
		timeline, err := e.Timeline(ctx, app)
		if err != nil {
			return err
		}
		if timeline.Problem != nil {
			report.Warning(s.messages, app.Name, "the latest entries may be absent: "+timeline.Problem.Error())
		}
		switch {
		case s.asJSON():
			return report.TimelineJSON(s.out, timeline)
		case s.output == "markdown":
			report.TimelineMarkdown(s.out, timeline)
		case len(timeline.Moments) == 0:
			s.messages.Line("Nothing is on record for ", app.Name, ".")
		default:
			report.Timeline(s.out, timeline)
		}
		return nil
	})
	s.outputFlag(command, "text", "json", "markdown")
	return command
}
