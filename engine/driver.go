package engine

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// driver is all of an app's loop that depends on who applies the app.
type driver interface {
	// load takes in the app's inventory, holds and history.
	load(ctx context.Context)
	// writesRecord returns why the engine may neither store a record for the app nor apply it.
	writesRecord() error
	// adjust completes a request for the app's sources. The caller holds mu.
	adjust(request sources.Request) sources.Request
	produce(ctx context.Context, def *definition.App, request sources.Request, rollback *record.Rollback) (*rendering, error)
	// finish does to a rendering what the app's controller would.
	finish(result *rendering) error
	// manager is the field manager of the app's applies, and input says how they treat an object.
	manager() string
	input(in diff.Input) diff.Input
	// review completes the verdict on a rendered object, and judgeRemoval gives that on one that is only remembered.
	review(ctx context.Context, b basis, v *verdict)
	judgeRemoval(ctx context.Context, b basis, v *verdict) *verdict
	steer(ctx context.Context)
	hold(ctx context.Context, kind holdKind, reason string, lasting time.Duration) error
	// foretell says what the loop will make of an emergency patch, and reports whether a hold is to come first.
	foretell(ctx context.Context, w *patching, p Patch, preview *Preview) (holds bool)
	// complete has the last word on the app's view. The caller holds mu.
	complete(view *App)
}

// native is the driver of the apps that the engine applies itself.
type native struct{ *app }

func (n native) load(ctx context.Context)                       { n.loadOwnRecord(ctx) }
func (n native) writesRecord() error                            { return nil }
func (n native) adjust(request sources.Request) sources.Request { return request }
func (n native) manager() string                                { return manager }
func (n native) input(in diff.Input) diff.Input                 { return in }
func (n native) finish(*rendering) error                        { return nil }
func (n native) complete(*App)                                  {}

func (n native) produce(ctx context.Context, def *definition.App, request sources.Request, rollback *record.Rollback) (*rendering, error) {
	began := time.Now()
	result, err := n.fetchAndRender(ctx, def, request, rollback)
	if err == nil {
		err = n.defineChildren(result, upstream{readAt: began, expire: func() { n.engine.store.Refresh(request) }})
	}
	return result, err
}

func (n native) review(ctx context.Context, b basis, v *verdict) {
	if !n.refuseForeign(ctx, v) {
		n.checkOwner(ctx, b, v)
	}
}

func (n native) judgeRemoval(ctx context.Context, b basis, v *verdict) *verdict {
	if v = n.app.judgeRemoval(b, v); v.action == Prune {
		if holder := n.site.foreignHolder(ctx, v.live); holder != "" {
			v.action, v.keep, v.note = None, true, "is not pruned, since "+holder+" manages it"
		} else {
			n.spareAlias(ctx, b, v)
		}
	}
	return v
}

func (n native) hold(ctx context.Context, kind holdKind, reason string, lasting time.Duration) error {
	return n.holdInRecord(ctx, kind, reason, lasting)
}

func (n native) foretell(ctx context.Context, w *patching, p Patch, preview *Preview) bool {
	return w.foretell(ctx, p, preview)
}

// loadRecord brings the app's inventory, holds and history up to date.
func (a *app) loadRecord(ctx context.Context) { a.driver.load(ctx) }

// hold stores a hold, and returns once no automatic write that it forbids can happen.
// Under Argo CD and Flux, where nothing less protects a hotfix, it pauses the whole app.
func (a *app) hold(ctx context.Context, kind holdKind, reason string, lasting time.Duration) error {
	return a.driver.hold(ctx, kind, reason, lasting)
}
