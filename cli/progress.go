package cli

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine"
)

// progress prints a line whenever a step of a sync moves on.
type progress struct {
	to *printer

	mu         sync.Mutex
	operations map[engine.AppID]*engine.Operation
	printed    map[stepID]engine.StepState
}

type stepID struct {
	app     engine.AppID
	started time.Time
	stage   string
	object  engine.ObjectID
}

// newProgress leaves out the operations that had finished by the time of before.
func newProgress(to *printer, before *engine.Snapshot) *progress {
	p := &progress{to: to, operations: map[engine.AppID]*engine.Operation{}, printed: map[stepID]engine.StepState{}}
	for _, app := range before.Apps {
		p.operations[app.ID] = app.Operation
	}
	return p
}

func (p *progress) see(snapshot *engine.Snapshot) {
	for _, app := range snapshot.Apps {
		p.operation(app.ID, app.Operation)
	}
}

var stepStyles = map[engine.StepState]style{
	engine.StepWaiting: cyan, engine.StepDone: green, engine.StepSkipped: yellow, engine.StepFailed: red,
}

func (p *progress) operation(app engine.AppID, operation *engine.Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if operation == nil || operation == p.operations[app] {
		return
	}
	p.operations[app] = operation
	for _, step := range operation.Steps {
		id := stepID{app, operation.Started, step.Stage, step.Object}
		// A late snapshot must not take a finished step back.
		if before := p.printed[id]; step.State == engine.StepPending || step.State == before || before == engine.StepDone {
			continue
		}
		p.printed[id] = step.State
		place := sentence(", ", when(step.Hook, step.Stage+" hook"), when(step.Wave != 0, fmt.Sprintf("wave %d", step.Wave)))
		p.to.line(app.Name, ": ", step.Object.String(), " ", styled{stepStyles[step.State], cmp.Or(step.Message, string(step.State))},
			styled{faint, when(place != "", " ("+place+")")})
	}
}
