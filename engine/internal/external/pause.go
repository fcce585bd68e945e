package external

import (
	"context"
	"fmt"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

const (
	// statusDelay is how long a controller is given to report work that it has begun.
	statusDelay = time.Second
	// terminationTimeout bounds the wait for a controller to end a sync.
	terminationTimeout = 30 * time.Second
)

// holds pauses and resumes an app by editing its resource. Which field pauses it is for the controller's package to say.
// Who, why and the edits themselves are stored in an annotation, so that anyone's resume can undo exactly those edits.
type holds struct{ *link }

func annotationOf(selfHealOnly bool) string {
	if selfHealOnly {
		return foreign.SelfHealOffAnnotation
	}
	return foreign.PauseAnnotation
}

// annotate sets an annotation, or with nil removes it.
func annotate(annotation string, value any) foreign.Edit {
	return foreign.Set(value, "metadata", "annotations", annotation)
}

func storedHold(resource *cluster.Object, annotation string) (*foreign.Hold, error) {
	hold, err := foreign.DecodeHold(foreign.MetadataOf(resource).Annotations[annotation])
	if err != nil {
		return nil, api.Refusal("Undo by hand what it lists, and remove it.", "the annotation %s of %s cannot be used: %v", annotation, resource.Key, err)
	}
	return hold, nil
}

// splitEdits tells the edits of the app's own resource from the exemptions in its parents.
func splitEdits(edits []foreign.Edit) (own, parents []foreign.Edit) {
	for _, edit := range edits {
		if edit.Object == (cluster.Key{}) {
			own = append(own, edit)
		} else {
			parents = append(parents, edit)
		}
	}
	return own, parents
}

func (h holds) pause(ctx context.Context, action api.Pause) (*actions.Proposal, error) {
	switch {
	case action.For < 0:
		return nil, api.Refusal("Give a duration such as 1h, or none.", "a pause cannot last %s", action.For)
	case action.Object != nil:
		return nil, api.Refusal("Pause the whole app, or ignore the field.", "pausing one object of %s's app is not supported", h.product())
	}
	planned, err := h.plan(ctx, action.SelfHealOnly)
	if err != nil {
		return nil, err
	}
	p, summary := actions.New("Pause "+h.app.ID().Name, h.controller.Pausing()), "paused"
	if action.SelfHealOnly {
		whole := action
		whole.SelfHealOnly = false
		p, summary = actions.New("Switch self-heal off for "+h.app.ID().Name), "self-heal is off"
		p.Warnings = []string{"This does not protect a change by hand: " + h.product() + " reverts it when it next applies any new revision."}
		p.Offers = []api.Offer{{Label: "Pause the app instead", Action: whole}}
	}
	if inFlight := h.state().InFlightWarning; inFlight != "" {
		p.Warnings = append(p.Warnings, inFlight)
	}
	if action.For > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("After %s it ends if nothing differs from the source, and all of that can be compared. It cannot expire while no reconsole is running.", text.Age(action.For)))
	}
	planned.describe(p)
	return p.OnCommit(summary, func(ctx context.Context) error { return planned.commit(ctx, action.Reason, action.For) }), nil
}

// planLastingPause plans a pause, and refuses one that a parent may undo.
func (h holds) planLastingPause(ctx context.Context) (*holdPlan, error) {
	if h.inferred {
		return nil, h.inferredBy.whyInferred(h.key)
	}
	p, err := h.plan(ctx, false)
	if err == nil && len(p.unprotected) > 0 {
		return nil, p.unprotected[0]
	}
	return p, err
}

// awaitSyncEnd returns once the controller of a paused app no longer writes. It ends a sync that is running.
func (h holds) awaitSyncEnd(ctx context.Context) error {
	// Work that began a moment before the pause has yet to show in the status.
	await.Sleep(ctx, statusDelay)
	if _, _, err := h.editor.fetch(ctx, h.key); err != nil {
		return err
	}
	h.stale.Store(true)
	h.Load(ctx)
	syncing := func(state *foreign.App) bool { return state.Busy && !state.Suspended }
	if syncing(h.state()) {
		if err := syncs(h).terminate(ctx, false); err != nil {
			return err
		}
	}
	if h.until(ctx, terminationTimeout, func(state *foreign.App) bool { return !syncing(state) && !state.Writing }) != nil {
		return fault.New(fault.Apply, fault.Timeout, "Until it does, it may still write. "+h.state().ReadLogs(),
			"%s is paused, but %s has not ended the running sync", h.app.ID(), h.product())
	}
	return nil
}
