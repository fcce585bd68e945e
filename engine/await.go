package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// No watch reports on discovery or OpenAPI, which follow a new CRD within moments.
	publishPoll    = 100 * time.Millisecond
	publishTimeout = 10 * time.Second
	// foreignKindTimeout is how long a sync waits for a CRD that someone else, such as an operator, is to create.
	foreignKindTimeout = time.Minute
)

// wait is one of an operation's waits, of which several may run at once.
type wait struct{ activity string }

// waiting reports whether the operation waits for the cluster. The caller holds mu.
func (op *operation) waiting() bool { return len(op.waits) > 0 }

func (op *operation) beginWait(self *wait) (end func()) {
	op.update(func() { op.waits = append(op.waits, self) })
	return func() {
		op.update(func() {
			op.waits = slices.DeleteFunc(op.waits, func(w *wait) bool { return w == self })
			if op.app.activity = ""; op.waiting() {
				op.app.activity = op.waits[0].activity
			}
		})
	}
}

// await waits for the cluster, which does not count as being stuck.
func (op *operation) await(ctx context.Context, what func() string, holds func() bool) error {
	if holds() {
		return nil
	}
	op.endTurn()
	self := new(wait)
	defer op.beginWait(self)()
	err := op.app.changes.until(ctx, func() bool {
		if holds() {
			return true
		}
		activity := "waiting for " + what()
		op.app.mu.Lock()
		defer op.app.mu.Unlock()
		// Only the oldest wait speaks: each announcement wakes the others, who would answer for ever.
		if self.activity = activity; op.waits[0] == self && op.app.activity != activity {
			op.app.activity = activity
			op.app.touch()
		}
		return false
	})
	if errors.Is(err, errTimedOut) {
		return fault.New(fault.Apply, fault.Timeout, "Fix it in the source, or sync again with a longer --timeout.", "gave up after %s waiting for %s", op.timeout, what())
	}
	return err
}

// awaitHealth waits until the chosen objects are healthy. Only a failed Job ends it early: anything else may recover.
func (op *operation) awaitHealth(ctx context.Context, chosen func(*manifest) bool) error {
	var blocker *verdict
	var failed bool
	err := op.await(ctx, func() string {
		if blocker.health.Reason == "" {
			return fmt.Sprintf("%s (%s)", blocker.key, blocker.health.Status)
		}
		return fmt.Sprintf("%s (%s)", blocker.key, blocker.health.Reason)
	}, func() bool {
		if blocker = op.firstUnhealthy(chosen); blocker != nil {
			failed = blocker.key.Is("batch", "Job") && blocker.health.Status == health.Degraded
		}
		if blocker != nil && !failed {
			op.yieldToRequest()
		}
		return blocker == nil || failed
	})
	if failed {
		return &Problem{Phase: fault.Apply, Cause: fault.Other, Object: blocker.key.String(), Message: "the Job failed: " + blocker.health.Reason, Remedy: "Read its Pods' logs, and fix it in the source."}
	}
	return err
}

// yieldToRequest ends an automatic sync that a person's is waiting behind.
func (op *operation) yieldToRequest() {
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	if request := op.app.basis().record.Request; op.automatic && request != nil && !request.Done {
		op.halt(errHeldBack)
	}
}

func (op *operation) firstUnhealthy(chosen func(*manifest) bool) *verdict {
	a := op.app
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range op.desired.order {
		tracked := a.objects[m.key]
		if !chosen(m) || tracked == nil || tracked.verdict == nil || op.record.ObjectPause(m.key) != nil {
			continue
		}
		// What is missing by now is something that this sync was not to create.
		if status := tracked.verdict.health.Status; status != health.Healthy && status != health.Suspended && status != health.Missing {
			return tracked.verdict
		}
	}
	return nil
}

// awaitHooks watches all at once, since a Job may be gone soon after it has ended.
func (op *operation) awaitHooks(ctx context.Context, steps []*step) error {
	running := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.hook == nil || s.State != StepWaiting })
	return op.await(ctx, func() string { return "the hook " + running[0].Object.String() }, func() bool {
		running = slices.DeleteFunc(running, func(s *step) bool {
			ended, failure := op.hookOutcome(ctx, s)
			var problem *Problem
			if failure != "" {
				problem = &Problem{
					Phase: fault.Apply, Cause: fault.Other, Object: s.Object.String(), File: s.hook.File, Line: s.hook.Line,
					Message: "the " + s.Stage + " hook failed: " + failure, Remedy: "Read its Pods' logs, fix it, and sync again.",
				}
			}
			if ended {
				op.finishStep(s, StepDone, "hook succeeded", problem)
			}
			return ended
		})
		return len(running) == 0
	})
}

// follow has the changes of an object outside the inventory wake this operation.
func (op *operation) follow(key ObjectID) {
	op.app.mu.Lock()
	defer op.app.mu.Unlock()
	if op.app.objects[key] == nil {
		op.followed = append(op.followed, key)
		op.app.site.follow(op.app, key, false)
	}
}

func (op *operation) awaitGone(ctx context.Context, served cluster.Type, deleted *cluster.Object) error {
	observer := op.app.site.observer
	_, _ = observer.Reread(ctx, served, deleted.Key)
	return op.await(ctx, func() string { return deleted.Key.String() + " to be deleted" }, func() bool {
		live, err := observer.Get(ctx, served, deleted.Key)
		return err == nil && (live == nil || live.UID != deleted.UID)
	})
}

func (op *operation) awaitEstablished(ctx context.Context, v *verdict) error {
	if !v.key.Is(crdGroup, crdKind) {
		return nil
	}
	bounded, cancel := context.WithTimeoutCause(ctx, foreignKindTimeout, errTimedOut)
	defer cancel()
	return op.await(bounded, func() string { return v.key.String() + " to be established" }, func() bool {
		op.app.mu.Lock()
		defer op.app.mu.Unlock()
		tracked := op.app.objects[v.key]
		return tracked == nil || tracked.verdict.health.Status != health.Progressing
	})
}

// awaitKind waits until the kind and schema that this sync, or an operator that it installed, brings are published.
func (op *operation) awaitKind(ctx context.Context, v *verdict) error {
	_, own := op.desired.crds[v.key.GroupKind()]
	if !own && !v.manifest.options.SkipDryRun {
		return nil
	}
	if _, err := op.awaitType(ctx, v.manifest); err != nil {
		return err
	}
	if v.problem != nil && op.wrote(op.desired.crds[v.key.GroupKind()]) {
		// The field that was unknown may come with the CRD that has just been changed.
		op.poll(ctx, publishTimeout/4, func(time.Time) bool {
			now := op.app.rejudge(ctx, v.key)
			return now == nil || now.problem == nil
		})
	}
	return nil
}

func (op *operation) wrote(key ObjectID) bool {
	for _, s := range op.steps {
		if s.Object == key {
			return s.State == StepDone
		}
	}
	return false
}

func (op *operation) awaitType(ctx context.Context, m *manifest) (served cluster.Type, err error) {
	client, kind := op.app.site.client, kindOf(m.Object)
	patience := time.Duration(0)
	if _, own := op.desired.crds[kind.GroupKind()]; own {
		patience = publishTimeout
	} else if m.options.SkipDryRun {
		patience = foreignKindTimeout
	}
	op.poll(ctx, patience, func(since time.Time) bool {
		served, err = client.TypeSince(ctx, kind, since)
		return !isUnknownKind(err)
	})
	if unknown := new(cluster.UnknownKindError); errors.As(err, &unknown) {
		return served, missingKind(m, unknown)
	}
	if err != nil {
		return served, diagnose.API(err, fault.Observe, m.key, "")
	}
	op.poll(ctx, min(patience, publishTimeout), func(since time.Time) bool {
		_, err := client.Schema(ctx, kind, since)
		return !errors.Is(err, cluster.ErrNoSchema)
	})
	return served, nil
}

// poll asks first from the caches and then from ever newer data, until done or out of patience.
func (op *operation) poll(ctx context.Context, patience time.Duration, done func(since time.Time) bool) {
	began := time.Now()
	for since := (time.Time{}); !done(since) && time.Since(began) < patience && ctx.Err() == nil; {
		op.update(func() {})
		asked := time.Now()
		if !since.IsZero() {
			pause(ctx, max(publishPoll, time.Since(began)/5))
		}
		since = asked
	}
}
