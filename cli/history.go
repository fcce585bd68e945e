package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

func (s *session) historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "history APP",
		Short:   "List the revisions that were synced",
		Long:    "List the revisions that were synced, newest first, with author, message and result.",
		Example: "  reconsole history shop",
		Args:    arguments("APP"),
		RunE: func(command *cobra.Command, args []string) error {
			return s.withApp(command.Context(), args[0], func(e *engine.Engine, app *engine.App) error {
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
