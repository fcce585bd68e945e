package engine

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// secretsOf are the texts that an app's objects have from secrets. Its Pods and their logs may repeat them.
// An AppID without a name may stand for an object of any app, so it gets those of all.
func (e *Engine) secretsOf(id AppID) mask.Texts {
	if id.Name == "" {
		var all mask.Texts
		for _, app := range e.loop.Apps.All() {
			all = append(all, reconcile.SecretsOf(app)...)
		}
		// The longest first, so that one which contains another goes whole.
		slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
		return all
	}
	app, err := e.loop.Apps.Find(id)
	if err != nil {
		return nil
	}
	return reconcile.SecretsOf(app)
}

// stencilOf hides what any app's secrets have given to an object.
func (e *Engine) stencilOf(key ObjectID) (stencil mask.Stencil) {
	for _, app := range e.loop.Apps.All() {
		stencil = stencil.And(reconcile.StencilOf(app, key))
	}
	return stencil
}

// events is inspect.Events without the app's secrets.
func (e *Engine) events(id AppID, key ObjectID) inspect.Look[[]Event] {
	return func(ctx context.Context, in *inspect.Inspector) ([]Event, error) {
		events, err := inspect.Events(key)(ctx, in)
		events, secrets := slices.Clone(events), e.secretsOf(id)
		for i := range events {
			events[i].Message = secrets.Scrub(events[i].Message)
		}
		return events, err
	}
}

// timeline is inspect.Timeline without the app's secrets.
func (e *Engine) timeline(id AppID) inspect.Look[*Timeline] {
	releases := e.changes.Releases(id)
	return func(ctx context.Context, in *inspect.Inspector) (*Timeline, error) {
		timeline, err := inspect.Timeline(ctx, in, releases)
		if timeline != nil {
			secrets := e.secretsOf(id)
			for i := range timeline.Moments {
				timeline.Moments[i].Text = secrets.Scrub(timeline.Moments[i].Text)
			}
		}
		return timeline, err
	}
}
