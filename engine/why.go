package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/triage"
)

// Why says what is broken in some apps, or with none in all. Call it once the apps have settled.
func (e *Engine) Why(ctx context.Context, apps ...AppID) (*Findings, error) {
	return e.triage().Once(ctx, apps)
}

// WatchWhy shows see what is broken in all apps, now and whenever that changes, until ctx ends.
func (e *Engine) WatchWhy(ctx context.Context, see func(*Findings, error)) {
	e.triage().Watch(ctx, see)
}

func (e *Engine) triage() triage.Service {
	return triage.Service{
		Loop:      e.loop,
		WholeApps: triage.WholeApps,
		Suspects:  e.changes.Suspects,
	}
}

// Findings is what is broken.
type Findings = api.Findings

// Finding is one root cause, with all the apps that suffer from it.
type Finding = api.Finding

// Reason names the kind of a finding. A failing phase has its Problem's cause as its reason.
type Reason = api.Reason

// The reasons.
const (
	ReasonNoEndpoints      = api.ReasonNoEndpoints
	ReasonRouteRejected    = api.ReasonRouteRejected
	ReasonCrashLoop        = api.ReasonCrashLoop
	ReasonOutOfMemory      = api.ReasonOutOfMemory
	ReasonImagePull        = api.ReasonImagePull
	ReasonUnschedulable    = api.ReasonUnschedulable
	ReasonMissingReference = api.ReasonMissingReference
	ReasonNode             = api.ReasonNode
	ReasonRolloutStalled   = api.ReasonRolloutStalled
	ReasonHookFailed       = api.ReasonHookFailed
	ReasonFinalizer        = api.ReasonFinalizer
	ReasonDependency       = api.ReasonDependency
	ReasonSource           = api.ReasonSource
)

// Harm says how much a finding hurts. A greater value is worse.
type Harm = api.Harm

// The degrees of harm.
const (
	HarmBlocked = api.HarmBlocked
	HarmReduced = api.HarmReduced
	HarmDown    = api.HarmDown
)
