package actions

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// ReleaseStep is how one of Helm's releases differs from the one before, with secrets masked.
type ReleaseStep struct {
	Chart, ChartVersion, Description string
	Failed                           bool
	// Compared is false if the release before is not stored. Nothing below is set then.
	Compared                  bool
	NewChart                  bool
	ValuesBefore, ValuesAfter map[string]any
	Objects                   []desired.Versions
}

// StepTo downloads a release of an app that is Released, and with hasPrevious the one before it.
func StepTo(ctx context.Context, app *reconcile.App, number int, hasPrevious bool) (step ReleaseStep, err error) {
	r, _, err := releasesOf(ctx, app)
	if err != nil {
		return step, err
	}
	before := &helmstore.Release{}
	after, err := helmstore.Get(ctx, r.client, r.name, number)
	if err == nil && hasPrevious {
		before, err = helmstore.Get(ctx, r.client, r.name, number-1)
	}
	if err != nil {
		return step, err
	}
	confidential := r.confidential(before, after)
	masker, err := helmstore.NewMasker(confidential, before, after)
	if err != nil {
		return step, err
	}
	step = ReleaseStep{Chart: after.Chart, ChartVersion: after.ChartVersion, Description: masker.Scrub(after.Description), Failed: after.HasFailed()}
	if step.Compared = hasPrevious || number == 1; !step.Compared {
		return step, nil
	}
	step.NewChart = hasPrevious && (before.Chart != after.Chart || before.ChartVersion != after.ChartVersion)
	step.ValuesBefore, step.ValuesAfter = masker.Pair(before.Values, after.Values)
	from, err := r.state(ctx, before, confidential)
	if err != nil {
		return step, err
	}
	to, err := r.state(ctx, after, confidential)
	if err == nil {
		step.Objects = desired.Changed(from, to)
	}
	return step, err
}
