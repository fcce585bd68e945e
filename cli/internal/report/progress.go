package report

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine"
)

// Progress prints a line whenever a step of a sync moves on.
type Progress struct {
	to *Printer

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

// NewProgress leaves out the operations that had finished by the time of before.
func NewProgress(to *Printer, before *engine.Snapshot) *Progress {
	p := &Progress{to: to, operations: map[engine.AppID]*engine.Operation{}, printed: map[stepID]engine.StepState{}}
	for _, app := range before.Apps {
		p.operations[app.ID] = app.Operation
	}
	return p
}

// Snapshot prints the steps of every app that have moved on since the last call.
func (p *Progress) Snapshot(snapshot *engine.Snapshot) {
	for _, app := range snapshot.Apps {
		p.Operation(app.ID, app.Operation)
	}
}

var stepStyles = map[engine.StepState]style{
	engine.StepWaiting: cyan, engine.StepDone: green, engine.StepSkipped: yellow, engine.StepFailed: red,
}

// Operation is Snapshot for one sync.
func (p *Progress) Operation(app engine.AppID, operation *engine.Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if operation == nil || operation == p.operations[app] {
		return
	}
	p.operations[app] = operation
	for _, step := range operation.Steps {
		id := stepID{app, operation.Started, step.Stage, step.Object}
		// A late snapshot must not show a finished step as unfinished again.
		if before := p.printed[id]; step.State == engine.StepPending || step.State == before || before == engine.StepDone {
			continue
		}
		p.printed[id] = step.State
		place := joinPresent(", ", when(step.Hook, step.Stage+" hook"), when(step.Wave != 0, fmt.Sprintf("wave %d", step.Wave)))
		p.to.line(plain.of(app.Name, ": ", step.Object.String(), " "), stepStyles[step.State].of(cmp.Or(step.Message, string(step.State))),
			faint.of(when(place != "", " ("+place+")")))
	}
}
