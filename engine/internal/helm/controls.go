package helm

import (
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/remediate"
)

// controls is what a person can do with a release.
type controls struct{ link *link }

var _ interface {
	actions.Refresher
	actions.Historian
	actions.Released
	actions.Steered
	remediate.PatchGuard
	remediate.Sourceless
} = controls{}

func (c controls) StoredRelease() (helmstore.Name, bool) { return c.link.name, true }

func (controls) HasNoSource() {}

func (c controls) Refresh(context.Context, api.Refresh) (*actions.Proposal, error) {
	app := c.link.app
	p := actions.New("Refresh "+app.ID().Name, "Its release is read and compared anew.")
	p.Nothing = true
	return p.OnCommit("refreshing", func(ctx context.Context) error {
		c.link.catchUp(ctx)
		app.Refresh()
		return nil
	}), nil
}

func (c controls) Refuse(ctx context.Context, action api.Action) error {
	app := c.link.app
	c.link.Load(ctx)
	adopt := "`reconsole adopt " + c.link.name.String() + " TARGET` moves it to reconsole."
	switch action.(type) {
	case api.Sync:
		again := fmt.Sprintf("`reconsole rollback %s %d` applies its release again. ", app.ID(), c.link.status.Load().newest.Number)
		return api.Refusal(again+adopt, "%s is a Helm release, and only Helm applies it", app.ID())
	case api.Pause, api.Resume, api.Cancel:
		return api.Refusal("Stop whatever runs `helm upgrade`, such as a pipeline.", "%s is a Helm release, which has no loop: nothing writes it until someone runs Helm", app.ID())
	case api.Remove:
		return api.Refusal("Use `helm uninstall`.", "%s is a Helm release, and is not removed here", app.ID())
	}
	return api.Refusal("Change its values with `helm upgrade`. "+adopt, "%s is a Helm release, and only Helm applies it", app.ID())
}

// GuardPatch says what the next `helm upgrade` does to a patch. There is nothing to pause.
func (c controls) GuardPatch(ctx context.Context, _ api.Patch, edit remediate.Prediction, p *actions.Proposal) remediate.Protection {
	app := c.link.app
	var predicted *compare.Result
	err := app.AwaitCurrent(ctx)
	state, release := app.State(), c.link.release()
	inRelease := state.Desired.Manifest(edit.Live.Key) != nil
	if err == nil && inRelease {
		predicted, err = app.Comparer().Predicted(ctx, state.Inputs, edit.Type, edit.Predicted)
	}
	if release != nil && release.Status.Pending() {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Release %d is %s. A helm that is still running may overwrite this.", release.Number, release.Status))
	}
	switch {
	case err != nil || release == nil || state.Unusable != nil:
		p.Warnings = append(p.Warnings, "The release cannot be compared, so the next `helm upgrade` may revert this, or fail on it.")
	case !inRelease:
		p.Notes = append(p.Notes, "The object is not in the release, so `helm upgrade` does not write it.")
	default:
		describeOutlooks(p, methodOf(release, edit.Type), edit.Changes, predicted.Diff.Fields)
	}
	return remediate.Protection{}
}

// describeOutlooks sorts the fields that a patch puts out of sync by what an upgrade does to them.
func describeOutlooks(p *actions.Proposal, m method, changes, differing []diff.Field) {
	var outlooks []outlook
	paths := map[outlook][]string{}
	for _, field := range differing {
		patched := slices.ContainsFunc(changes, func(change diff.Field) bool { return change.ID.Under(field.ID) || field.ID.Under(change.ID) })
		if !patched || !field.Fate.OutOfSync() {
			continue
		}
		o := outlookOf(m, field.Owners, true)
		if paths[o] = append(paths[o], field.Path.String()); len(paths[o]) == 1 {
			outlooks = append(outlooks, o)
		}
	}
	for _, o := range outlooks {
		p.Warnings = append(p.Warnings, o.explain(paths[o]))
	}
	if outlooks == nil {
		p.Notes = append(p.Notes, "The release says nothing against this, so `helm upgrade` leaves it, unless the chart comes to set it otherwise.")
	}
}
