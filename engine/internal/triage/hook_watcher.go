package triage

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/blockers"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/crash"
)

// hookWatcher reads what the cluster has of the hooks that have failed or may be failing.
// Without changed it reads them in each round. With it, it watches each for as long as it is suspect.
type hookWatcher struct {
	ctx     context.Context
	changed func()
	watches map[hookID]*hookWatch
}

type hookID struct {
	app  *reconcile.App
	hook api.ObjectID
}

// hookWatch is one hook's. Its log outlasts the Pod, which a delete policy may remove a moment after it has failed.
type hookWatch struct {
	stop func()

	mu      sync.Mutex
	remains blockers.Remains
	// logged is the run of a Pod whose log has been read.
	logged podRun
}

type podRun struct {
	uid      string
	restarts int
}

// addRemains fills in the Remains of known, which has an entry for each of apps.
func (w *hookWatcher) addRemains(ctx context.Context, apps []*reconcile.App, known []blockers.App) {
	const readsAtOnce = 8
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	watches := map[hookID]*hookWatch{}
	for i, app := range apps {
		for _, run := range known[i].Delivery.Hooks {
			id := hookID{app, run.Object}
			if !blockers.Suspect(run) || watches[id] != nil {
				continue
			}
			if watches[id] = w.watches[id]; watches[id] == nil {
				watches[id] = w.begin(ctx, &reads, id, run)
			}
			delete(w.watches, id)
		}
	}
	for _, ended := range w.watches {
		ended.stop()
	}
	w.watches = watches
	_ = reads.Wait() // none returns an error
	for i, app := range apps {
		for _, run := range known[i].Delivery.Hooks {
			if watch := watches[hookID{app, run.Object}]; watch != nil {
				if known[i].Remains == nil {
					known[i].Remains = map[api.ObjectID]blockers.Remains{}
				}
				known[i].Remains[run.Object] = watch.current()
			}
		}
	}
}

func (w *hookWatcher) begin(round context.Context, reads *errgroup.Group, id hookID, run api.HookRun) *hookWatch {
	// Most hooks succeed within moments, and then cost no request.
	const grace = time.Second
	subject, look := id.app.Subject(), inspect.HookWithEvents(id.hook)
	ctx, stop := context.WithCancel(w.ctx)
	watch := &hookWatch{stop: stop}
	if w.changed == nil {
		reads.Go(func() error {
			defer crash.Guard()
			found, _ := inspect.Once(round, subject, look) // this look never fails
			watch.take(round, subject, found)
			return nil
		})
		return watch
	}
	go func() {
		defer crash.Guard()
		if run.Failure == nil {
			await.Sleep(ctx, grace)
		}
		inspect.Watch(ctx, subject, look, func(found inspect.HookRemains, _ error) {
			watch.take(ctx, subject, found)
			w.changed()
		})
	}()
	return watch
}

func (h *hookWatch) current() blockers.Remains {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.remains
}

// take is called by one goroutine at a time.
func (h *hookWatch) take(ctx context.Context, subject inspect.Subject, found inspect.HookRemains) {
	next := h.current()
	next.Tree, next.Events = found.Tree, found.Events
	if pod := blockers.FailingPod(found.Tree); pod != nil && h.logged != (podRun{pod.UID, pod.Restarts()}) {
		lines, err := inspect.LastLines(ctx, subject, pod)
		if next.Log, next.LogOf, next.NoLog = lines, pod.ID.Name, ""; err != nil {
			next.NoLog = err.Error()
		}
		h.logged = podRun{pod.UID, pod.Restarts()}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remains = next
}
