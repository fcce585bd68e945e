package cli

import (
	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/cli/internal/report"
)

// formats print one result for a person, for a script and for a page.
type formats[T any] struct {
	text     func(*report.Printer, T)
	json     func(*report.Printer, T) error
	markdown func(*report.Printer, T)
}

// offer gives a command the flag that chooses among the formats.
func (formats[T]) offer(s *session, command *cobra.Command) {
	s.outputFlag(command, "text", "json", "markdown")
}

// print writes a result in the format that was chosen.
func (f formats[T]) print(s *session, result T) error {
	switch s.output {
	case "json":
		return f.json(s.out, result)
	case "markdown":
		f.markdown(s.out, result)
	default:
		f.text(s.out, result)
	}
	return nil
}
