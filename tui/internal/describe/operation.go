package describe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// Progress gives "3/5": three of five steps have ended.
func Progress(operation *engine.Operation) string {
	over := 0
	for _, step := range operation.Steps {
		if step.State != engine.StepPending && step.State != engine.StepWaiting {
			over++
		}
	}
	return fmt.Sprintf("%d/%d", over, len(operation.Steps))
}

var stepStates = map[engine.StepState]struct {
	order    int
	severity Severity
}{
	engine.StepFailed: {0, Failing}, engine.StepWaiting: {1, Progressing}, engine.StepPending: {2, Unknown},
	engine.StepDone: {3, Fine}, engine.StepSkipped: {3, Unknown},
}

// Operation gives a sync's headline and at most limit of its steps. If not all
// fit, those that failed or are under way come first.
func Operation(operation *engine.Operation, now time.Time, width, limit int) []ui.Line {
	head := ui.Text(themes.Info, "Syncing "+Progress(operation)+" for "+text.Age(now.Sub(operation.Started)))
	if !operation.Finished.IsZero() {
		head = ui.Text(themes.Text, "Synced "+text.Ago(operation.Finished, now))
		if operation.Cancelled {
			head = ui.Text(themes.Text, "Sync cancelled "+text.Ago(operation.Finished, now))
		} else if operation.Problem != nil {
			head = ui.Text(themes.Bad, "Sync failed "+text.Ago(operation.Finished, now))
		}
	}
	lines := []ui.Line{ui.Separated(head, ui.Text(themes.Muted, operation.By))}
	steps := operation.Steps
	if len(steps) > limit {
		steps = slices.Clone(steps)
		slices.SortStableFunc(steps, func(a, b engine.Step) int { return stepStates[a.State].order - stepStates[b.State].order })
		steps = steps[:max(limit, 0)]
	}
	for _, step := range steps {
		lines = append(lines, stepLine(step, width))
	}
	return lines
}

func stepLine(step engine.Step, width int) ui.Line {
	left := stepStates[step.State].severity.Glyph().Join(ui.Spaces(1))
	if step.Hook {
		left = left.Add(themes.Special, step.Stage+" ")
	} else if step.Wave != 0 {
		left = left.Add(themes.Special, fmt.Sprintf("wave %d ", step.Wave))
	}
	state := ui.Text(themes.Muted, cmp.Or(step.Message, string(step.State)))
	if step.Problem != nil {
		state = ui.Text(themes.Bad, string(step.Problem.Cause))
	}
	left = left.Join(Object(step.Object))
	return ui.Spread(left, state.Truncate(max(width-left.Width()-1, width/3)), width)
}
