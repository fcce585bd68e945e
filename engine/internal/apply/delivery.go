package apply

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// Describe adds to a view how the app's hooks have fared, and when its sync failed. The record keeps a failed sync's
// error, so this also holds for the syncs of other processes. d may be nil.
func Describe(view *api.App, d *desired.State, r *record.Record) {
	var failed record.Entry
	if last := len(r.History) - 1; last >= 0 && r.History[last].Result == "Failed" && r.History[last].Revision == r.LastAttempted {
		failed = r.History[last]
	}
	if phase := &view.Phases.Apply; phase.Problem != nil {
		phase.FailingSince = cmp.Or(phase.FailingSince, failed.Time)
	}
	delivery := &view.Delivery
	blamed := blamedHook(failed)
	if blamed != nil && r.Unfinished {
		// The phase has the same failure with its cause and remedy, if this process ran the sync.
		if own := view.Phases.Apply.Problem; own != nil && strings.HasPrefix(own.Error(), strings.TrimSuffix(failed.Detail, "…")) {
			blamed.Failure = own
		}
	} else {
		blamed = nil
	}
	var declared []*desired.Manifest
	if d != nil {
		declared = d.Hooks
	}
	for _, m := range declared {
		run := api.HookRun{Object: m.DisplayKey(), Generated: m.Name == "", Stage: strings.Join(m.Hook.Events, ", ")}
		if r.Running != nil {
			run.State, run.Time = api.StepWaiting, r.Running.Since
		}
		succeeded := hasSucceeded(view.Operation, run)
		switch {
		case blamed != nil && standsFor(run, blamed.Object):
			// A retry that has got past the hook leaves the record's failure behind.
			if retried := succeeded && view.Operation.Started.After(blamed.Time); !retried {
				blamed.Object.Group, blamed.Stage = run.Object.Group, cmp.Or(blamed.Stage, run.Stage)
				run = *blamed
			} else {
				run.State = api.StepDone
			}
			blamed = nil
		case succeeded:
			run.State = api.StepDone
		case r.Running == nil && strings.Contains(failed.Detail, ErrCancelled.Error()):
			run.Stopped, run.Time = true, beforeTries(r.History)
		}
		if run.State == api.StepFailed || kinds.RunsToEnd(run.Object) {
			delivery.Hooks = append(delivery.Hooks, run)
		}
	}
	if blamed != nil {
		delivery.Hooks = append(delivery.Hooks, *blamed)
	}
}

// beforeTries is the time of the last entry before the failed syncs with which a history ends. It may be zero.
func beforeTries(history []record.Entry) time.Time {
	for _, entry := range slices.Backward(history) {
		if entry.Result != "Failed" || entry.Revision != history[len(history)-1].Revision {
			return entry.Time
		}
	}
	return time.Time{}
}

func standsFor(run api.HookRun, object api.ObjectID) bool {
	declared := run.Object
	return declared.Kind == object.Kind && declared.Namespace == object.Namespace &&
		(declared.Name == object.Name || run.Generated && strings.HasPrefix(object.Name, declared.Name))
}

func hasSucceeded(op *api.Operation, run api.HookRun) bool {
	return op != nil && slices.ContainsFunc(op.Steps, func(s api.Step) bool { return s.Hook && s.State == api.StepDone && standsFor(run, s.Object) })
}

// These match the errors that hooks.finishIfEnded and hooks.await give.
var (
	hookFailed   = regexp.MustCompile(`(?s)(\w+)/([^/ ]+)/([^/ ]+): the (\w+) hook failed: (.*)`)
	hookTimedOut = regexp.MustCompile(`gave up after \S+ waiting for the hook (\w+)/([^/ ]+)/([^/ ]+)`)
)

// blamedHook is the hook that a failed sync's entry names, or nil.
func blamedHook(failed record.Entry) *api.HookRun {
	run := &api.HookRun{State: api.StepFailed, Time: failed.Time, Message: failed.Detail, Failure: fault.New(fault.Apply, fault.Other, "", "%s", failed.Detail)}
	named := hookFailed.FindStringSubmatch(failed.Detail)
	if named != nil {
		run.Stage, run.Message = named[4], named[5]
	} else if named = hookTimedOut.FindStringSubmatch(failed.Detail); named == nil {
		return nil
	}
	if run.Object = (api.ObjectID{Kind: named[1], Namespace: named[2], Name: named[3]}); named[1] == kinds.Job.Kind {
		run.Object.Group = kinds.Job.Group
	}
	return run
}
