package helm

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// patience is how long a release may be pending before it counts as stuck: three times Helm's default timeout.
const patience = 15 * time.Minute

// status is what the last Load has found. It implements reconcile.Overlay, and is never changed once it is stored.
type status struct {
	newest helmstore.Revision
	// release is the newest revision's. It is nil if problem is set.
	release *helmstore.Release
	problem *fault.Error
	readAt  time.Time
	// message is the release's description, without its Secrets' values.
	message string
}

func (s *status) read(ctx context.Context, client *cluster.Client) {
	release, err := helmstore.Get(ctx, client, s.newest.Release, s.newest.Number)
	if s.release, s.problem = release, fault.From(err, fault.Read); err != nil || release.Status != helmstore.Failed {
		return
	}
	if masker, err := helmstore.NewMasker(nil, release); err == nil {
		s.message = masker.Scrub(release.Description)
	}
}

func (s *status) overdueAt() time.Time { return s.release.Deployed.Add(patience) }

func (*status) Request(_ *definition.App, request sources.Request) sources.Request { return request }

func (s *status) Report(view *api.App, _ reconcile.Comparison) {
	view.Driver = api.DriverHelm
	release := s.release
	if release == nil {
		return
	}
	view.Source, view.Phases.Read.LastSuccess = "chart "+release.Chart, s.readAt
	apply, back := &view.Phases.Apply, "`reconsole history "+view.ID.String()+"` lists the releases to roll back to."
	switch {
	case release.Status == helmstore.Deployed:
		apply.LastSuccess = release.Deployed
	case !release.Status.Pending():
		cause := foreign.Classify(fault.Apply, s.message).Cause
		apply.Problem, view.Loop = fault.New(fault.Apply, cause, "Upgrade it again, or roll it back: "+back,
			"release %d has the status %s: %s", release.Number, release.Status, cmp.Or(s.message, "no later one was deployed")), api.Broken
	case release.Status != helmstore.Uninstalling && time.Now().After(s.overdueAt()):
		apply.Problem, view.Loop = fault.New(fault.Apply, fault.Timeout, "If no helm is running any more, a rollback ends that. "+back,
			"release %d is still %s, and Helm refuses to upgrade it meanwhile", release.Number, release.Status), api.Stuck
	default:
		apply.Running, view.Activity = true, fmt.Sprintf("release %d is %s", release.Number, release.Status)
		view.Warnings = append([]string{fmt.Sprintf("Release %d is %s: a helm %s is under way, or was cut short.", release.Number, release.Status, actionOf(release.Status))}, view.Warnings...)
	}
	if view.Delivery.Hooks = foreign.HelmHooks(release, release.Namespace, apply.Problem); apply.Problem != nil {
		apply.FailingSince = release.Deployed
	}
	for i, resource := range view.Resources {
		if resource.Action == api.Create {
			// Earlier snapshots share the resource, so it is copied.
			missing := *resource
			missing.Caveat, view.Resources[i] = "the next helm upgrade or rollback creates it", &missing
		}
	}
}

func actionOf(pending helmstore.Status) string {
	return strings.TrimSuffix(strings.TrimPrefix(string(pending), "pending-"), "ing")
}
