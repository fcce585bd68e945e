package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/text"
)

// mostReleases bounds those that one cluster is asked for. Each may be a megabyte, and needs the one before it.
const mostReleases = 30

// readReleases gives each subject its Helm releases. Only those in the window are downloaded, and only an app's: of any other,
// nothing says which values are secret.
func (r *reader) readReleases(p *pass) {
	apps := map[helmstore.Name]*reconcile.App{}
	for _, app := range p.apps {
		if released, is := app.Controls().(actions.Released); is && app.Destination().Name == r.Name && app.View().Unfollowed == nil {
			if name, found := released.StoredRelease(); found {
				apps[name] = app
			}
		}
	}
	stored := map[helmstore.Name][]helmstore.Revision{}
	var recent []helmstore.Revision
	for _, secret := range r.listed[secretKind] {
		revision := r.releases.Of(secret, func(secret *cluster.Object) helmstore.Revision {
			revision, _ := helmstore.RevisionOf(secret)
			return revision
		})
		if revision.Number == 0 || !p.whole && apps[revision.Release] == nil {
			continue
		}
		if stored[revision.Release] = append(stored[revision.Release], revision); !revision.Created.Before(p.since) {
			recent = append(recent, revision)
		}
	}
	slices.SortStableFunc(recent, func(a, b helmstore.Revision) int { return cmp.Or(a.Created.Compare(b.Created), a.Number-b.Number) })
	causes, facts := make([]changes.Cause, len(recent)), make([]changes.Release, len(recent))
	each(len(recent), func(i int) {
		revision := recent[i]
		causes[i] = causeOf(revision, stored[revision.Release])
		if app := apps[revision.Release]; app != nil && i >= len(recent)-mostReleases {
			hasPrevious := slices.ContainsFunc(stored[revision.Release], func(other helmstore.Revision) bool { return other.Number == revision.Number-1 })
			facts[i] = r.describe(p, &causes[i], app, revision, hasPrevious)
		}
	})
	if len(recent) > mostReleases {
		p.gaps.add(fmt.Sprintf("Only the newest %d Helm releases of a cluster are compared", mostReleases))
	}
	// The releases tell more than what a controller's history says of them.
	for name, app := range apps {
		if stored[name] != nil {
			p.subjects[app.ID()].Syncs = nil
		}
	}
	for i, revision := range recent {
		owner := p.applessIn(r.Name)
		if app := apps[revision.Release]; app != nil {
			if owner = p.subjects[app.ID()]; revision.Writer == helmstore.FluxManager {
				if releases := p.defined[app.ID()].Releases; releases != nil && facts[i].Number > 0 {
					releases[causes[i].Summary] = facts[i]
				}
				p.gaps.add("A chart that Flux has packed has no commits, so a change of the chart itself is put down to helm-controller", app.ID().Name)
			}
		} else {
			causes[i].Summary = fmt.Sprintf("release %d of %s", revision.Number, revision.Release)
		}
		owner.Causes = append(owner.Causes, causes[i])
	}
}

// causeOf is what a release's labels tell.
func causeOf(revision helmstore.Revision, all []helmstore.Revision) changes.Cause {
	c := changes.Cause{ChangeEntry: api.ChangeEntry{
		Time: revision.Created, By: cmp.Or(revision.Writer, helmstore.Manager), Via: api.ViaHelm, Summary: fmt.Sprint("release ", revision.Number),
	}}
	previous := 0
	for _, other := range all {
		if other.Number < revision.Number && (other.Status == helmstore.Superseded || other.Status == helmstore.Deployed) {
			previous = max(previous, other.Number)
		}
	}
	if previous > 0 {
		c.Previous = strconv.Itoa(previous)
	}
	return c
}

// describe adds what only the release itself tells.
func (r *reader) describe(p *pass, c *changes.Cause, app *reconcile.App, revision helmstore.Revision, hasPrevious bool) changes.Release {
	type told struct {
		changes.Cause
		facts changes.Release
	}
	found, err := remembered(p.session, fmt.Sprint(r.Name, revision.Secret.UID, revision.Status), func() (told, error) {
		step, err := actions.StepTo(p.ctx, app, revision.Number, hasPrevious)
		if err != nil {
			return told{Cause: *c}, err
		}
		described, hide := *c, changes.Mask{Texts: reconcile.AllSecretsOf(app)}
		described.Summary += fmt.Sprintf(", chart %s %s", step.Chart, step.ChartVersion)
		switch description := text.Unwrap(text.Abridge(step.Description)); {
		case step.Failed:
			described.Summary, described.Notes = described.Summary+", failed", []string{hide.Texts.Scrub(description)}
		case description != "" && description != "Install complete" && description != "Upgrade complete":
			described.Summary += " (" + description + ")"
		}
		described.Compared = step.Compared
		described.Values = changes.FieldsBetween(cluster.Key{}, step.ValuesBefore, step.ValuesAfter, fields.Shape{}, hide)
		for _, versions := range step.Objects {
			object := api.ChangedObject{ID: versions.Key, Action: versions.Action()}
			if object.Action == api.Update {
				shape := r.shapeOf(p, versions.Key.GroupKind().WithVersion(""))
				// A template may have made anything of a secret value. The app's own render has traced where.
				hide.Stencil = app.Result(versions.Key).Stencil()
				if object.Fields = changes.FieldsBetween(versions.Key, versions.Before, versions.After, shape, hide); object.Fields == nil {
					continue
				}
			}
			described.Objects = append(described.Objects, object)
		}
		return told{described, changes.Release{
			Number: revision.Number, Compared: step.Compared, NewChart: step.NewChart, ChartVersion: step.ChartVersion,
			Failed: step.Failed, RollsBack: strings.HasPrefix(step.Description, "Rollback "),
		}}, nil
	})
	if *c = found.Cause; err != nil {
		p.gaps.add("Some Helm releases cannot be read", revision.Secret.Key.String())
	}
	return found.facts
}
