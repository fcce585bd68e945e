package engine

import (
	"context"
	"time"
)

// Refresh has Argo CD or Flux look at an app's source again. Hard also empties Argo CD's cache of it.
type Refresh struct {
	App  AppID
	Hard bool
}

// attachable is an action that works otherwise, or not at all, on an app of Argo CD or Flux.
type attachable interface {
	target() AppID
	previewAttached(ctx context.Context, t *attachment) (*Preview, error)
}

func (s Sync) target() AppID         { return s.App }
func (c Cancel) target() AppID       { return c.App }
func (r Refresh) target() AppID      { return r.App }
func (r Rollback) target() AppID     { return r.App }
func (s Settle) target() AppID       { return s.App }
func (c ClearManager) target() AppID { return c.App }
func (r Remove) target() AppID       { return r.App }

// previewByDriver hands an action to the driver of its app.
func (e *Engine) previewByDriver(ctx context.Context, action Action) (*Preview, error) {
	special, differs := action.(attachable)
	if !differs {
		return action.preview(ctx, e)
	}
	t := e.attachment(special.target())
	if t == nil {
		return action.preview(ctx, e)
	}
	if t.inferred {
		return nil, unreadableApp(t.key)
	}
	if _, err := e.instructable(ctx, t.id); err != nil {
		return nil, err
	}
	preview, err := special.previewAttached(ctx, t)
	if err != nil {
		return nil, err
	}
	commit := preview.commit
	preview.App, preview.effect = t.id, preview.effect+preview.Text
	preview.commit = func(ctx context.Context, confirmed bool) (*Outcome, error) {
		if len(preview.Confirmations) > 0 && !confirmed {
			return nil, refusal("Confirm it; on the command line, with --yes.", "nothing was written, for want of a yes: %s", preview.Confirmations[0])
		}
		defer t.load(ctx)
		return commit(ctx, confirmed)
	}
	return preview, nil
}

// attachment returns nil for an app that is not Argo CD's or Flux's.
func (e *Engine) attachment(id AppID) *attachment {
	a, err := e.app(id)
	if err != nil {
		return nil
	}
	t, _ := a.driver.(*attachment)
	return t
}

// nothing completes the preview of an action that has nothing to write.
func nothing(title, why string) *Preview {
	return &Preview{Title: title, Nothing: true, Notes: []string{why + "."}, commit: func(context.Context, bool) (*Outcome, error) {
		return &Outcome{Summary: "nothing to write"}, nil
	}}
}

func (r Refresh) preview(_ context.Context, e *Engine) (*Preview, error) {
	a, err := e.app(r.App)
	if err != nil {
		return nil, err
	}
	preview := &Preview{App: a.id, Title: "Refresh " + a.id.Name, Nothing: true, Notes: []string{"It is fetched, rendered and compared anew."}}
	preview.commit = func(context.Context, bool) (*Outcome, error) {
		a.refresh()
		return &Outcome{Summary: "refreshing"}, nil
	}
	return preview, nil
}

func (r Refresh) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	product := t.controller.Product()
	preview := &Preview{
		Title: "Have " + product + " refresh " + t.id.Name,
		Notes: []string{product + " is asked to look at the source now. If it syncs automatically, it applies what it finds."},
	}
	preview.commit = func(ctx context.Context, _ bool) (*Outcome, error) {
		t.refresh()
		return &Outcome{Summary: product + " has been asked to refresh"}, t.send(ctx, t.controller.Refresh(t.present(), r.Hard, time.Now()))
	}
	return preview, nil
}

func (Settle) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, t.writesRecord()
}

func (ClearManager) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, t.writesRecord()
}

func (Remove) previewAttached(_ context.Context, t *attachment) (*Preview, error) {
	return nil, refusal("Delete its "+t.key.Kind+" where that is defined.", "%s is %s's app, and is not removed here", t.id, t.controller.Product())
}
