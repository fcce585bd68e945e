package policy

import (
	"time"

	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

const (
	// hookRetries bounds the default retries of a sync with hooks, which may not be safe to repeat for ever.
	hookRetries = 5
	// cancelLasts is how long the loop leaves a cancelled sync alone. A new revision or a refresh ends that sooner.
	cancelLasts = 24 * time.Hour
)

func retryOf(in compare.Inputs, interval time.Duration) definition.Retry {
	switch {
	case in.Definition.Retry != nil:
		return *in.Definition.Retry
	case len(in.Desired.Hooks) > 0:
		return definition.Retry{Limit: hookRetries, Duration: 5 * time.Second, Factor: 2, MaxDuration: 3 * time.Minute}
	}
	return definition.Retry{Limit: -1, Duration: 2 * backoff.First, Factor: 2, MaxDuration: max(interval, 2*backoff.First)}
}

// AfterFailure says when the loop may sync again after a plan has failed or was cancelled.
// A failed heal does not count: it is retried for each object apart.
func AfterFailure(retry backoff.Backoff, p *plan.Plan, cancelled bool, interval time.Duration, now time.Time) backoff.Backoff {
	if p.Changes {
		rule := retryOf(p.Inputs, interval)
		retry.Fail(now, rule.Duration, rule.MaxDuration, max(rule.Factor, 1))
	}
	if cancelled {
		retry.Next = now.Add(cancelLasts)
	}
	return retry
}

// cancelInForce is the stored cancel that keeps the loop from syncing the present revision, or nil.
func (s *State) cancelInForce(now time.Time) *record.Cancel {
	cancel := s.Record.LastCancel
	if cancel == nil || !s.Desired.Is(cancel.Revision) || *cancel == s.Lifted || !now.Before(cancel.Time.Add(cancelLasts)) {
		return nil
	}
	return cancel
}
