package apply

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	errSpared         = errors.New("the object must not be deleted")
	errDeletedAlready = errors.New("the object is being deleted")
)

const (
	pruned = "pruned"
	// freeTimeout is how long a write may still be refused for an object that has just been deleted.
	freeTimeout = 15 * time.Second
)

// prune deletes exactly the object that was planned. Each version of it must first pass the prune filters again, with the same answer.
// The step is left waiting if the object is not gone at once.
func (w *writer) prune(ctx context.Context, s *step) (api.StepState, string, error) {
	r := s.Result
	var decision prune.Decision
	err := w.env.Cache.Delete(ctx, w.writing, clustercache.Deletion{
		Type: r.Type, Object: r.Live, Options: cluster.DeleteOptions{Propagation: propagation(r.Prune.Options)},
		Check: func(live *cluster.Object) error {
			current, unusable := w.env.Objects.Inputs()
			switch {
			case unusable != nil || current.Desired.ByKey[r.Key] != nil:
				return ErrSuperseded
			case live.Terminating:
				return errDeletedAlready
			}
			if decision = w.env.Comparer.Semantics.Prune(ctx, current, r.Key, live); decision.Answer != r.Prune.Answer {
				return errSpared
			}
			return nil
		},
	})
	if err != nil && !errors.Is(err, errSpared) && !errors.Is(err, errDeletedAlready) {
		if errors.Is(err, ErrSuperseded) {
			return api.StepFailed, "", err
		}
		return api.StepFailed, "", w.explain(ctx, r, err)
	}
	switch now := w.env.Objects.Recompare(ctx, r.Key); {
	case errors.Is(err, errSpared):
		return api.StepDone, "spared: it " + cmp.Or(decision.Reason, "may have changed hands"), nil
	case now != nil && now.Live != nil && now.Live.UID == r.Live.UID:
		return api.StepWaiting, prune.BeingDeleted(now.Live), nil
	case now != nil && now.Problem != nil:
		return api.StepWaiting, prune.BeingDeleted(r.Live), nil
	}
	return api.StepDone, pruned, nil
}

func (s *step) awaitsDeletion() bool { return s.Action == api.Prune && s.State == api.StepWaiting }

// awaitPrunes follows each turn of prunes, and returns those of the later steps that may run.
// A person's sync waits until the objects are gone. The loop heals nothing during a sync, so it leaves the later prunes to another sync instead.
func (op *Operation) awaitPrunes(ctx context.Context, later []*step) ([]*step, error) {
	for _, s := range op.progress.steps {
		if !s.awaitsDeletion() {
			continue
		}
		if op.plan.Automatic {
			for ; len(later) > 0 && later[0].Action == api.Prune; later = later[1:] {
				op.progress.finish(later[0], api.StepSkipped, "follows once "+s.Object.String()+" is gone", nil)
			}
			continue
		}
		if err := op.waiter.gone(ctx, s.Result.Type, s.Result.Live); err != nil {
			return nil, err
		}
		op.env.Objects.Recompare(ctx, s.Object)
		op.progress.finish(s, api.StepDone, pruned, nil)
	}
	return later, nil
}

func blocked(err error) bool { return prune.MayBeBlocked(fault.From(err, fault.Apply)) }

// applyOnceFree repeats a write that is still refused although the object in its way is gone.
// A quota's controller or a webhook learns of that a moment later, and to give up would leave neither object.
func (w *writer) applyOnceFree(ctx context.Context, s *step) (message string, err error) {
	w.waiter.poll(ctx, freeTimeout, func(time.Time) bool {
		message, err = w.apply(ctx, s)
		return !blocked(err)
	})
	return message, err
}

// remake creates an object again once its deletion has ended. What differs is applied first, since that may be what its finalizer waits for.
func (w *writer) remake(ctx context.Context, s *step) (string, error) {
	s.recreating = true
	if len(w.plan.Applied(s.Result)) > 0 {
		if message, err := w.apply(ctx, s); err != nil || message == created {
			return message, err
		}
	}
	if err := w.waiter.gone(ctx, s.Result.Type, s.Result.Live); err != nil {
		return "", err
	}
	return w.apply(ctx, s)
}

func propagation(options definition.Options) metav1.DeletionPropagation {
	switch options.PrunePropagation {
	case "foreground":
		return metav1.DeletePropagationForeground
	case "orphan":
		return metav1.DeletePropagationOrphan
	}
	// Unlike foreground deletion, this does not hang when the garbage collector is down.
	return metav1.DeletePropagationBackground
}
