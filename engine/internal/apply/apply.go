// Package apply is the apply phase: it carries out one plan and reports what it did.
//
// It writes nothing that the plan does not have. It compares each object again
// just before writing it, and asks the prune filters again just before deleting it.
// It knows its app only through the interfaces in Env, and never takes the app's lock.
package apply

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

// The reasons for which a sync is halted.
var (
	ErrSuperseded = errors.New("a newer revision has arrived")
	ErrHeldBack   = errors.New("the app's pause, rules or holder have changed")
	ErrCancelled  = errors.New("the sync was cancelled")
	ErrRemoved    = errors.New("the app was removed")
	errTimedOut   = errors.New("the sync timed out")
)

// isHalt reports whether a sync was stopped for a reason that is no failure of its own.
func isHalt(err error) bool {
	return slices.ContainsFunc([]error{ErrSuperseded, ErrHeldBack, store.ErrHeldElsewhere, ErrRemoved, context.Canceled}, func(halt error) bool { return errors.Is(err, halt) })
}

// Objects is the app's current knowledge, which may be newer than the plan.
type Objects interface {
	// Inputs returns the current ones, and the problem that forbids all writes if there is one.
	Inputs() (compare.Inputs, *fault.Error)
	// Result is nil for an object that the app does not follow or has not compared.
	Result(cluster.Key) *compare.Result
	All() []*compare.Result
	// Recompare compares an object again and stores the result. That is nil if the app no longer follows the object.
	Recompare(context.Context, cluster.Key) *compare.Result
	// Follow has changes to an object outside the inventory, such as a hook, signalled until the sync ends.
	Follow(cluster.Key)
}

// Listener hears what a sync does. It is never called with a lock held that a method of Operation takes.
type Listener interface {
	// Progressed says that Operation.View may give another answer.
	Progressed()
	// Waiting says what the sync waits for, or with "" that it no longer waits.
	Waiting(activity string)
	// Wrote gives an object's results from before and after a write. after may be nil.
	Wrote(options plan.Options, before, after *compare.Result)
	// StepEnded is called for each object that is no hook. problem is nil if the step succeeded.
	StepEnded(key cluster.Key, problem *fault.Error)
	// Failed reports a problem that does not fail the sync.
	Failed(*fault.Error)
}

// Env is what the syncs of one app work with.
type Env struct {
	// Lifetime is the engine's context.
	Lifetime context.Context
	App      api.AppID
	Log      *slog.Logger

	Cache       *clustercache.Cache
	Controllers *controllers.Index
	Limits      *Limits
	Comparer    *compare.Comparer
	Holder      *store.Holder

	Objects  Objects
	Listener Listener
	// Changes signals any change of the app, or of an object that it follows.
	Changes *await.Signal
}
