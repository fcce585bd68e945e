// Package why follows the engine's findings, lists them, and chooses the keys that mend one.
// It only reads. A key that writes belongs to package write.
package why

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// Follow gives show each new diagnosis, until the engine is replaced. A session must be running.
func Follow(c flows.Console, show func(*describe.Diagnosis)) tea.Cmd {
	cmd, _ := flows.Stream(c, 1, func(ctx context.Context, e session.Engine, put func(*describe.Diagnosis)) error {
		var last engine.Findings
		e.WatchWhy(ctx, func(answer *engine.Findings, err error) {
			if err != nil {
				// A check that fails has mended nothing, so the last findings stay.
				last.Unchecked = []*engine.Problem{fault.From(err, "")}
			} else {
				last = *answer
			}
			put(describe.Diagnose(last))
		})
		return nil
	}, func(latest []*describe.Diagnosis) { show(latest[0]) }, func(error) {})
	return cmd
}
