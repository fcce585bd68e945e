package api

import "time"

// Operation is one sync.
type Operation struct {
	By       string
	Revision string
	Started  time.Time
	Finished time.Time // zero while it runs
	Problem  *Problem
	// Steps are in the order in which they run.
	Steps []Step
	// Cancelled says that Problem is only that a person has stopped the sync.
	Cancelled bool
}

// StepState is how far one object has come in a sync.
type StepState string

// The step states.
const (
	StepPending StepState = "pending"
	StepWaiting StepState = "waiting" // written, and not healthy or finished yet
	StepDone    StepState = "done"
	StepSkipped StepState = "skipped"
	StepFailed  StepState = "failed"
)

// Step is one object's part in a sync.
type Step struct {
	Object ObjectID
	// Stage is PreSync, Sync, PostSync or SyncFail.
	Stage  string
	Wave   int
	Hook   bool
	Action Change
	State  StepState
	// Message says what was done, or why not: "created", "ownership only", "waiting for health".
	Message string
	Problem *Problem
}
