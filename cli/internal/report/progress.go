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

	mu       sync.Mutex
	followed map[engine.AppID]*followedApp
	printed  map[stepID]engine.StepState
}

// followedApp has the operation that an app had before the command acted on it, and the last one seen. Both may be nil.
type followedApp struct{ earlier, last *engine.Operation }

type stepID struct {
	app     engine.AppID
	started time.Time
	stage   string
	object  engine.ObjectID
}

// NewProgress prints nothing until Follow names an app.
func NewProgress(to *Printer) *Progress {
	return &Progress{to: to, followed: map[engine.AppID]*followedApp{}, printed: map[stepID]engine.StepState{}}
}

// Follow is called just before a command writes to an app. The operation that the app has in before, finished or not,
// is not the command's, and is never printed.
func (p *Progress) Follow(id engine.AppID, before *engine.Snapshot) {
	followed := &followedApp{}
	if app := before.App(id); app != nil {
		followed.earlier = app.Operation
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.followed[id] = followed
}

// Leave ends Follow, since the app's later operations are not the command's either.
func (p *Progress) Leave(id engine.AppID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.followed, id)
}

// Snapshot prints the steps of the followed apps that have moved on since the last call.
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
	followed := p.followed[app]
	if followed == nil || operation == nil || operation == followed.last {
		return
	}
	// A controller's operation is a new value in each snapshot, so it is recognised by its start.
	if followed.earlier != nil && operation.Started.Equal(followed.earlier.Started) {
		return
	}
	followed.last = operation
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
