package reconcile

import (
	"context"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/apply"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/store"
)

// The record has the answers that the cluster gave to the app's chart; see desired.Lookups.Doubt. Keeping them current
// only spares a person a needless question. So a failure here is not reported, and the next render tries again.

// answersUnstored is as in policy.State. It is called with the app's lock held.
func (s *syncState) answersUnstored(in compare.Inputs) bool {
	d := in.Desired
	return d != nil && d.Lookups != nil && d.Lookups.At.After(s.answeredAt) && d.Outdates(in.Record)
}

func (s *Syncer) storeAnswers(ctx context.Context, d *desired.State) {
	s.app.mu.Lock()
	s.app.syncs.answeredAt = d.Lookups.At
	s.app.mu.Unlock()
	_ = s.store.Edit(ctx, func(r *record.Record, _ bool) error {
		if !d.Outdates(r) {
			return store.ErrUnchanged
		}
		d.Lookups.ReplaceIn(r)
		return nil
	})
}

// askAgain follows a sync that has itself changed an answer, as by creating the Secret that its chart looks up.
// The new render is used for nothing else, since it may have other generated values.
func (s *Syncer) askAgain(ctx context.Context, p *plan.Plan, report apply.Report) {
	lookups, a := p.Desired.Lookups, s.app
	if lookups == nil || report.Problem != nil || report.Halted || !slices.ContainsFunc(report.Steps, func(step api.Step) bool {
		return p.Changes && step.State == api.StepDone && (lookups.Include(step.Object) || step.Object.GroupKind() == kinds.CRD)
	}) {
		return
	}
	a.mu.Lock()
	reading := Reading{Reader: desired.Reader{Store: a.loop.Sources}, Definition: a.defined.current, Request: a.reader.sourceRequest(), Rollback: a.stored.Record.Rollback}
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, shortestHang)
	defer cancel()
	render, err := a.driver.Source.Read(ctx, reading)
	if err != nil || render.Lookups == nil {
		return
	}
	if d, err := desired.Resolve(ctx, render, scopeOf(a, s.store.Record())); err == nil {
		s.storeAnswers(ctx, d)
	}
}
