package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// No watch reports on discovery or OpenAPI, so they are polled. Both follow a new CRD within moments.
	publishPoll    = 100 * time.Millisecond
	publishTimeout = 10 * time.Second
	// foreignKindTimeout is how long a sync waits for a CRD that someone else, such as an operator, is to create.
	foreignKindTimeout = time.Minute
)

// waiter waits for the cluster on behalf of one sync.
type waiter struct {
	env      *Env
	plan     *plan.Plan
	progress *progress
	// releaseSlot lets another sync start while this one waits.
	releaseSlot func()
	halt        func(cause error)
	// bindsLate remembers which StorageClasses bind a claim only once a Pod uses it. Only the waits for health use it, one at a time.
	bindsLate map[string]bool
}

// newWaiter makes a waiter for something that is no Operation.
func newWaiter(env *Env, p *plan.Plan) *waiter {
	return &waiter{env: env, plan: p, progress: newProgress(p, env.Listener), releaseSlot: func() {}, halt: func(error) {}}
}

func everything(*desired.Manifest) bool { return true }

// until returns once done is true. what says what is being waited for.
func (w *waiter) until(ctx context.Context, what func() string, done func() bool) error {
	if done() {
		return nil
	}
	w.releaseSlot()
	self := new(wait)
	defer w.progress.beginWait(self)()
	err := w.env.Changes.Until(ctx, func() bool {
		if done() {
			return true
		}
		w.progress.describeWait(self, "waiting for "+what())
		return false
	})
	if errors.Is(err, errTimedOut) {
		return fault.New(fault.Apply, fault.Timeout, "Fix it in the source, or sync again with a longer --timeout.", "gave up after %s waiting for %s", w.plan.Timeout, what())
	}
	return err
}

// earlierWaves waits for the health of all that comes before a group of steps, whether this sync wrote it or not.
func (w *waiter) earlierWaves(ctx context.Context, first *step) error {
	g := first.Group()
	switch {
	case !w.plan.Whole(), first.Stage == desired.PreSync, first.Stage == desired.SyncFail, g.Prune && !g.Turn.Last, w.plan.SkipsHealth(&first.Step):
		return nil
	case first.Stage == desired.PostSync, g.Turn.Last:
		return w.health(ctx, everything)
	}
	return w.health(ctx, func(m *desired.Manifest) bool { return m.Wave < first.Wave })
}

// health waits until the chosen objects are healthy. Only a failed Job ends that early, since anything else may recover.
func (w *waiter) health(ctx context.Context, chosen func(*desired.Manifest) bool) error {
	var blocker *compare.Result
	var failed bool
	err := w.until(ctx, func() string {
		return fmt.Sprintf("%s (%s)", blocker.Key, cmp.Or(blocker.Health.Reason, string(blocker.Health.Status)))
	}, func() bool {
		if blocker = w.firstUnhealthy(ctx, chosen); blocker == nil {
			return true
		}
		if failed = blocker.Key.GroupKind() == kinds.Job && blocker.Health.Status == health.Degraded; !failed {
			w.yieldToRequest()
		}
		return failed
	})
	if failed {
		return &fault.Error{Phase: fault.Apply, Cause: fault.Other, Object: blocker.Key.String(), Message: "the Job failed: " + blocker.Health.Reason, Remedy: "Read its Pods' logs, and fix it in the source."}
	}
	return err
}

// yieldToRequest ends an automatic sync if a person's sync is waiting behind it.
func (w *waiter) yieldToRequest() {
	if !w.plan.Automatic {
		return
	}
	if current, _ := w.env.Objects.Inputs(); current.Record.Request != nil && !current.Record.Request.Done {
		w.halt(ErrHeldBack)
	}
}

func (w *waiter) firstUnhealthy(ctx context.Context, chosen func(*desired.Manifest) bool) *compare.Result {
	for _, m := range w.plan.Desired.Objects {
		if !chosen(m) || w.plan.Record.ObjectPause(m.Key) != nil {
			continue
		}
		// An object that is still missing is one that this sync was not to create.
		r := w.env.Objects.Result(m.Key)
		if r != nil && !slices.Contains([]health.Status{health.Healthy, health.Suspended, health.Missing}, r.Health.Status) && !w.futile(ctx, r, chosen) {
			return r
		}
	}
	return nil
}

// gone waits until a deleted object no longer exists.
func (w *waiter) gone(ctx context.Context, served cluster.Type, deleted *cluster.Object) error {
	observer := w.env.Cache.Observer
	// This only saves waiting for the watch, which reports the deletion in any case.
	if live, err := observer.Get(ctx, served, deleted.Key); err != nil || live != nil {
		_, _ = observer.Reread(ctx, served, deleted.Key)
	}
	last := deleted
	err := w.until(ctx, func() string { return deleted.Key.String() + ", which is " + prune.BeingDeleted(last) }, func() bool {
		live, err := observer.Get(ctx, served, deleted.Key)
		// A kind's objects go before its CRD does.
		if apierrors.IsNotFound(err) || (err == nil && (live == nil || live.UID != deleted.UID)) {
			return true
		}
		last = cmp.Or(live, last)
		w.yieldToRequest()
		return false
	})
	if problem := fault.From(err, fault.Apply); problem != nil && problem.Cause == fault.Timeout {
		problem.Remedy = "Check the controller that finalizes it, and whatever still uses it. Then try again."
		return problem
	}
	return err
}

// established waits until a CRD that has just been written can be used. Any other object needs no wait.
func (w *waiter) established(ctx context.Context, key cluster.Key) error {
	if key.GroupKind() != kinds.CRD {
		return nil
	}
	bounded, cancel := context.WithTimeoutCause(ctx, foreignKindTimeout, errTimedOut)
	defer cancel()
	return w.until(bounded, func() string { return key.String() + " to be established" }, func() bool {
		r := w.env.Objects.Result(key)
		return r == nil || r.Health.Status != health.Progressing
	})
}

// kind waits until an object's kind and schema are published, if this sync or an operator that it has installed brings them.
func (w *waiter) kind(ctx context.Context, r *compare.Result) error {
	crd, own := w.plan.Desired.CRDs[r.Key.GroupKind()]
	if !own && !r.Manifest.Options.SkipDryRun {
		return nil
	}
	if _, err := w.served(ctx, r.Manifest); err != nil {
		return err
	}
	if r.Problem != nil && w.progress.wrote(crd) {
		// The problem may be a field that comes with the CRD which has just been changed.
		w.poll(ctx, publishTimeout/4, func(time.Time) bool {
			now := w.env.Objects.Recompare(ctx, r.Key)
			return now == nil || now.Problem == nil
		})
	}
	return nil
}

// served returns a manifest's type, and waits for it if it is about to be published.
func (w *waiter) served(ctx context.Context, m *desired.Manifest) (served cluster.Type, err error) {
	client, kind := w.env.Cache.Client, m.GroupVersionKind()
	patience := time.Duration(0)
	if _, own := w.plan.Desired.CRDs[kind.GroupKind()]; own {
		patience = publishTimeout
	} else if m.Options.SkipDryRun {
		patience = foreignKindTimeout
	}
	w.poll(ctx, patience, func(since time.Time) bool {
		served, err = client.TypeSince(ctx, kind, since)
		return !diagnose.UnknownKind(err)
	})
	if unknown := new(cluster.UnknownKindError); errors.As(err, &unknown) {
		return served, compare.MissingKind(m, unknown)
	}
	if err != nil {
		return served, diagnose.API(err, fault.Observe, m.Key, "")
	}
	w.poll(ctx, min(patience, publishTimeout), func(since time.Time) bool {
		_, err := client.Schema(ctx, kind, since)
		return !errors.Is(err, cluster.ErrNoSchema)
	})
	return served, nil
}

// poll calls done until it is true or patience runs out. The first call may use cached data. Each later one must use data newer than since.
func (w *waiter) poll(ctx context.Context, patience time.Duration, done func(since time.Time) bool) {
	began := time.Now()
	for since := (time.Time{}); !done(since) && time.Since(began) < patience && ctx.Err() == nil; {
		// Polling counts as progress, so that the app is not reported as stuck.
		w.progress.update(func() {})
		asked := time.Now()
		if !since.IsZero() {
			await.Sleep(ctx, max(publishPoll, time.Since(began)/5))
		}
		since = asked
	}
}
