package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// Preview works out an action's effect without writing anything.
func (e *Engine) Preview(ctx context.Context, action Action) (*Preview, error) {
	preview, err := e.previewByDriver(ctx, action)
	if err != nil {
		return nil, err
	}
	preview.Action = action
	return preview, nil
}

// Commit does what was previewed, or returns ErrPreviewStale. confirmed answers
// the preview's Confirmations. An action that is done in part returns both an Outcome and an error.
func (e *Engine) Commit(ctx context.Context, previewed *Preview, confirmed bool) (*Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	fresh, err := e.Preview(ctx, previewed.Action)
	if err != nil {
		return nil, err
	}
	// Where the loop has done it all in the meantime, there is nothing left to be surprised by.
	if !fresh.Nothing && (fresh.effect != previewed.effect || !slices.Equal(fresh.Confirmations, previewed.Confirmations)) {
		return nil, ErrPreviewStale
	}
	note := e.noteAction(fresh)
	outcome, err := fresh.commit(ctx, confirmed)
	if errors.Is(err, errHeldBack) {
		err = ErrPreviewStale
	}
	note(ctx, outcome, err)
	return achieved(previewed.Action, outcome, err), err
}

// achieved keeps a failed action's outcome only where that says what was done. Any other says what was meant.
func achieved(action Action, outcome *Outcome, err error) *Outcome {
	switch action.(type) {
	case Keep, Patch, playbook, previewer:
		return outcome
	}
	if err != nil && outcome != nil && outcome.Operation == nil {
		return nil
	}
	return outcome
}

// writable returns an app that may be written, with current verdicts.
func (e *Engine) writable(ctx context.Context, id AppID) (*app, error) {
	a, err := e.instructable(ctx, id)
	if err != nil {
		return nil, err
	}
	return a, a.current(ctx)
}

// instructable returns an app whose record may be written. It waits for no source, since a pause must work while that hangs.
func (e *Engine) instructable(ctx context.Context, id AppID) (*app, error) {
	a, err := e.app(id)
	if err != nil {
		return nil, err
	}
	if a.site.client.ReadOnly() {
		return nil, fault.New(fault.Apply, fault.Other, "Start reconsole without --read-only, or lift it in this context's settings.", "%v", cluster.ErrReadOnly)
	}
	a.loadRecord(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stored.problem != nil {
		return nil, a.stored.problem
	}
	return a, ctx.Err()
}

// refusal is the answer to an action that cannot act.
func refusal(remedy, format string, args ...any) error {
	return fault.New(fault.Apply, fault.Other, remedy, format, args...)
}

// verdictOf returns an object's present verdict.
func (a *app) verdictOf(key ObjectID) (*verdict, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if tracked := a.objects[key]; tracked != nil && tracked.verdict != nil {
		return tracked.verdict, nil
	}
	return nil, refusal("`reconsole diff` lists its objects.", "%s is not part of %s", key, a.id)
}

// verdicts returns all of them, by key.
func (a *app) verdicts() []*verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []*verdict
	for _, tracked := range a.objects {
		if tracked.verdict != nil && !tracked.verdict.gone {
			all = append(all, tracked.verdict)
		}
	}
	slices.SortFunc(all, func(x, y *verdict) int { return x.key.Compare(y.key) })
	return all
}
