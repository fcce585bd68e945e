package native

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
)

const noneRunning = "no sync was running"

func (s syncs) Cancel(ctx context.Context, _ api.Cancel) (*actions.Proposal, error) {
	if err := actions.CheckWritable(ctx, s.app); err != nil {
		return nil, err
	}
	p := actions.New("Cancel the sync of "+s.app.ID().Name, "What has been written stays; nothing more is.")
	switch elsewhere, op := s.syncer.HeldElsewhere(ctx), s.syncer.Running(); {
	case op != nil:
		return p.OnCommit("cancelled", func(ctx context.Context) error { return s.cancelOwn(ctx, op) }), nil
	case elsewhere || s.syncer.Store().Record().Running != nil:
		// The holder may have died during its sync. The next one would then start that again.
		p.Commit = func(ctx context.Context, _ bool) (*api.Outcome, error) {
			summary, err := s.cancelOthers(ctx)
			p.Nothing = summary == noneRunning
			return &api.Outcome{Summary: summary}, err
		}
		return p, nil
	}
	return nil, api.Refusal("There is nothing to cancel.", "no sync of %s is running", s.app.ID())
}

// cancelOwn halts this process's sync at once, even if the cluster is out of reach. It then stores the cancel for later holders.
func (s syncs) cancelOwn(ctx context.Context, op *apply.Operation) error {
	op.Halt(apply.ErrCancelled)
	cancel := s.cancelNow(ctx)
	cancel.Revision = op.Plan().Desired.Revision
	err := s.syncer.Store().Edit(ctx, func(r *record.Record, exists bool) error {
		if !exists || !op.Plan().Changes {
			return store.ErrUnchanged
		}
		r.LastCancel = cancel
		return nil
	})
	if err != nil {
		problem := *fault.From(err, fault.Apply)
		problem.Message = "the sync is cancelled, but another process may start it again: " + problem.Message
		return &problem
	}
	return s.app.Changes().Until(ctx, func() bool { return s.syncer.Running() != op })
}

// cancelOthers stores the cancel together with the order to stop, so that it holds even if the holder never answers.
func (s syncs) cancelOthers(ctx context.Context) (summary string, err error) {
	cancel := s.cancelNow(ctx)
	err = s.syncer.Requester().Instruct(ctx, func(r *record.Record) {
		switch r.Cancelled = r.Serial; {
		case r.Running != nil:
			summary, cancel.Revision, r.LastCancel = "cancelled", r.Running.Revision, cancel
		case r.Hooks == nil:
			// The holder may be of a release that stores neither digests of hooks nor its running sync.
			summary = "cancelled, if one was running"
		default:
			summary = noneRunning
		}
	})
	return summary, err
}

func (s syncs) cancelNow(ctx context.Context) *record.Cancel {
	return &record.Cancel{By: s.app.Home().Person(ctx), Time: time.Now().UTC().Truncate(time.Millisecond)}
}
