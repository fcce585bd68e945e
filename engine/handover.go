package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/handover"
)

// Handover says what differs from plain GitOps in all apps: what the next person on call should know.
func (e *Engine) Handover(ctx context.Context) (*Handover, error) {
	return handover.Gather(ctx, e.loop)
}

// Handover is all that differs from plain GitOps at one time.
type Handover = api.Handover

// HandoverItem is one thing that the next person on call should know.
type HandoverItem = api.HandoverItem

// Departure names one way in which an app differs from plain GitOps.
type Departure = api.Departure

// The departures.
const (
	DeparturePause          = api.DeparturePause
	DepartureSelfHealOff    = api.DepartureSelfHealOff
	DepartureManualSync     = api.DepartureManualSync
	DepartureRollback       = api.DepartureRollback
	DepartureHandEdit       = api.DepartureHandEdit
	DepartureUnmergedBranch = api.DepartureUnmergedBranch
)
