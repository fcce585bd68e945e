package apply

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/definition"
)

var errSpared = errors.New("the object must not be deleted")

// prune deletes exactly the object that was planned. Each version of it must first pass the prune filters again, with the same answer.
func (w *writer) prune(ctx context.Context, s *step) (string, error) {
	r := s.Result
	err := w.env.Cache.Delete(ctx, w.writing, clustercache.Deletion{
		Type: r.Type, Object: r.Live, Options: cluster.DeleteOptions{Propagation: propagation(r.Prune.Options)},
		Check: func(live *cluster.Object) error {
			current, unusable := w.env.Objects.Inputs()
			if unusable != nil || current.Desired.ByKey[r.Key] != nil {
				return ErrSuperseded
			}
			if w.env.Comparer.Semantics.Prune(ctx, current, r.Key, live).Answer != r.Prune.Answer {
				return errSpared
			}
			return nil
		},
	})
	message := "pruned"
	switch {
	case errors.Is(err, errSpared):
		message = "spared: it may have changed hands, or asks to be kept"
	case errors.Is(err, ErrSuperseded):
		return "", err
	case err != nil:
		return "", w.explain(ctx, r, err)
	}
	w.env.Objects.Recompare(ctx, r.Key)
	return message, nil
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
