package apply

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
)

// Cascade deletes the objects of an app that is being removed. Each turn waits until the objects of the one before are gone.
func Cascade(ctx context.Context, env *Env, turns [][]prune.Member) error {
	waiting, cancel := context.WithTimeoutCause(ctx, plan.DefaultTimeout, errTimedOut)
	defer cancel()
	in, _ := env.Objects.Inputs()
	w := newWaiter(env, &plan.Plan{Inputs: in, Options: plan.Options{Timeout: plan.DefaultTimeout}})
	stillOurs := func(live *cluster.Object) error {
		if live.Record != api.TrackingID(env.App) {
			return api.ErrPreviewStale
		}
		return nil
	}
	for _, turn := range turns {
		for _, m := range turn {
			if err := env.Cache.Delete(ctx, ctx, clustercache.Deletion{Type: m.Type, Object: m.Live, Check: stillOurs}); err != nil {
				return env.Comparer.Explain(ctx, in, &compare.Result{Key: m.Live.Key, Object: observe.Object{Type: m.Type}}, err, fault.Apply)
			}
		}
		for _, m := range turn {
			// The app stops following its objects if its record goes with their Namespace.
			stop := env.Cache.Watch(m.Live.Key, env.Changes.Notify)
			err := w.gone(waiting, m.Type, m.Live)
			if stop(); err != nil {
				return err
			}
		}
	}
	return nil
}
