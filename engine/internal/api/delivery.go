package api

import "time"

// Delivery is what an app's changes pass on their way to the cluster, in terms that are the same for every driver.
type Delivery struct {
	// Hooks are those that run Pods, and any other that has failed.
	Hooks []HookRun
	// Source is set while an object that fetches for the app is not ready, and Dependency while the app waits for another.
	Source, Dependency *Wait
}

// HookRun is a hook, with what is known of its last run.
type HookRun struct {
	// Object has the hook's generateName as its name if Generated is set.
	Object    ObjectID
	Generated bool
	// Stage is spelt as whoever runs the hook does, such as PreSync or pre-upgrade.
	Stage string
	// State is empty if nothing has kept it. StepWaiting means that a sync is under way which may have started the hook.
	State StepState
	// Message says why it failed.
	Message string
	// Time is when it failed, as far as that is known, or else when its sync began.
	Time time.Time
	// Failure is that of the sync which this hook has failed. It is nil once a later sync has taken that one's place.
	Failure *Problem
	// Stopped says that the last sync was cancelled while the hook ran. Only what the hook has left tells whether it was failing.
	Stopped bool
}

// FailedHook is the hook that keeps the app from being synced, or nil.
func (d Delivery) FailedHook() *HookRun {
	for i, run := range d.Hooks {
		if run.Failure != nil {
			return &d.Hooks[i]
		}
	}
	return nil
}

// Wait is a chain of objects of which each waits for the next. They are in the cluster that has the app's own resource.
type Wait struct {
	Chain []ObjectID
	// State, Message and Since are those of the last object.
	State   WaitState
	Message string
	Since   time.Time
}

// Root is the object that the others wait for.
func (w *Wait) Root() ObjectID { return w.Chain[len(w.Chain)-1] }

// WaitState says why an object is not ready.
type WaitState string

// The states. WaitCircular means that the object is in the chain twice.
const (
	WaitBusy       WaitState = "busy"
	WaitFailing    WaitState = "failing"
	WaitAbsent     WaitState = "absent"
	WaitSuspended  WaitState = "suspended"
	WaitCircular   WaitState = "circular"
	WaitUnreadable WaitState = "unreadable"
)
