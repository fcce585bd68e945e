package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

func (s *session) historyCommand() *cobra.Command {
	var compare bool
	command := &cobra.Command{
		Use:     "history APP [--diff FROM TO]",
		Short:   "List the revisions that were synced",
		Long:    "List the revisions that were synced, newest first, with author, message and result.\nWith --diff, show how any two revisions of the tracked history render differently. A Secret's values are masked.",
		Example: "  reconsole history shop\n  reconsole history shop --diff 3f2a91c 8be04d7",
		Args: func(command *cobra.Command, args []string) error {
			if compare {
				return arguments("APP", "FROM", "TO")(command, args)
			}
			return arguments("APP")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			return s.withApp(command.Context(), args[0], func(e *engine.Engine, app *engine.App) error {
				if compare {
					return s.compareRevisions(command.Context(), e, app.ID, args[1], args[2])
				}
				entries, err := e.History(command.Context(), app.ID)
				switch {
				case err != nil:
					return err
				case s.asJSON():
					return s.out.json(map[string][]historyJSON{"history": mapped(entries, newHistoryEntry)})
				case len(entries) == 0:
					s.messages.line(app.ID.Name, " has not been synced yet.")
				default:
					s.out.table("REVISION SYNCED BY RESULT AUTHOR MESSAGE", mapped(entries, historyRow))
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&compare, "diff", false, "compare the revisions FROM and TO")
	s.appFlags(command)
	s.outputFlag(command, "text", "json")
	return command
}

func historyRow(entry engine.HistoryEntry) []any {
	result := styled{map[string]style{"Succeeded": green, "Failed": red}[entry.Result], entry.Result}
	return []any{text.Revision(entry.Revision), text.Ago(entry.Time, time.Now()), entry.By, result, entry.Author, sentence("; ", entry.Message, entry.Detail)}
}

type historyJSON struct {
	Revision string     `json:"revision"`
	Time     *time.Time `json:"time"`
	By       string     `json:"by"`
	Result   string     `json:"result"`
	Detail   string     `json:"detail,omitempty"`
	Author   string     `json:"author"`
	Message  string     `json:"message"`
}

func newHistoryEntry(e engine.HistoryEntry) historyJSON {
	return historyJSON{e.Revision, instant(e.Time), e.By, e.Result, e.Detail, e.Author, e.Message}
}

func (s *session) rollbackCommand() *cobra.Command {
	return s.actionCommand(&cobra.Command{
		Use:     "rollback APP REVISION",
		Short:   "Go back to an earlier revision",
		Long:    "Sync a revision from the app's history. The rollback holds: auto-sync waits for a revision newer than the bad one.",
		Example: "  reconsole rollback shop 3f2a91c",
		Args:    arguments("APP", "REVISION"),
	}, func(_ context.Context, _ *engine.Engine, app *engine.App, args []string) (engine.Action, error) {
		return engine.Rollback{App: app.ID, Revision: args[0]}, nil
	})
}
