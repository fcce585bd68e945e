package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
)

func (s *session) timelineCommand() *cobra.Command {
	command := s.lookCommand(&cobra.Command{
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
			s.warn(app.Name, "the latest entries may be absent: "+timeline.Problem.Error())
		}
		switch {
		case s.asJSON():
			return s.out.json(map[string][]engine.Moment{"timeline": append([]engine.Moment{}, timeline.Moments...)})
		case s.output == "markdown":
			s.out.write(timeline.Markdown())
		case len(timeline.Moments) == 0:
			s.messages.line("Nothing has happened to ", app.Name, " yet.")
		default:
			s.out.table("TIME WHAT WHO OBJECT DETAIL", mapped(timeline.Moments, func(m engine.Moment) []any {
				return []any{m.Time.Local().Format(time.DateTime), string(m.Kind), m.By, sentence("/", m.Object.Kind, m.Object.Name), m.Text}
			}))
		}
		return nil
	})
	s.outputFlag(command, "text", "json", "markdown")
	return command
}

func (s *session) compareRevisions(ctx context.Context, e *engine.Engine, app engine.AppID, from, to string) error {
	differences, err := e.Compare(ctx, app, from, to)
	switch {
	case err != nil:
		return err
	case s.asJSON():
		return s.out.json(map[string][]engine.Difference{"differences": append([]engine.Difference{}, differences...)})
	case len(differences) == 0:
		s.messages.line("Both revisions render the same objects.")
	}
	styles := map[byte]style{'+': green, '-': red, '@': faint}
	for _, difference := range differences {
		s.out.line(styled{bold, difference.Object.String()}, "  ", string(difference.Action))
		for _, line := range difference.Lines {
			s.out.line(styled{styles[line[0]], line})
		}
	}
	return nil
}
