package changelog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/commits"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/sources"
)

// parentPatience is how long a list waits for the source of a parent that is not loaded.
const parentPatience = 10 * time.Second

// definitionOf has no Resource unless the app is one of Argo CD or Flux. resource is nil if that is not in the cluster's list.
func definitionOf(app *reconcile.App) (d changes.Definition, resource *cluster.Object) {
	key := app.Subject().Resource
	controller := controllers.For(key)
	if controller == nil {
		return d, nil
	}
	d = changes.Definition{Context: app.Home().Name, Resource: key, Releases: map[string]changes.Release{}}
	if resource = app.Home().Controllers.List().Resources[key]; resource != nil {
		d.ValueObjects = controller.ValueObjects(resource)
	}
	return d, resource
}

// addDefinitionCommits gives an app the commits to its definition, where its parent is not among the apps, as in a command that names one app.
func (p *pass) addDefinitionCommits(app *reconcile.App) {
	d, resource := definitionOf(app)
	s := p.subjects[app.ID()]
	if p.whole || resource == nil || !declared.HasParent(app) || app.Home().OtherRenderer(app.ID(), d.Resource) != nil {
		return
	}
	parent, err := remembered(p.session, fmt.Sprint("the parent of ", d.Context, d.Resource, resource.ResourceVersion), func() (*sources.Trail, error) {
		ctx, cancel := context.WithTimeout(p.ctx, parentPatience)
		defer cancel()
		found, err := declared.NewChain(app).Find(ctx, declared.Of(app), d.Resource)
		if err != nil {
			return nil, err
		}
		return sources.TrailOf(p.Loop.Sources, found.Fetched), nil
	})
	if err != nil {
		p.gaps.add("The commits to some apps' definitions are not known, since their parent's source cannot be read", app.ID().Name)
		return
	}
	recent, _ := parent.Commits(p.ctx, p.horizon)
	if len(recent) > mostCompared {
		recent = recent[:mostCompared]
		p.gaps.add(fmt.Sprintf("Only the newest %d commits of a parent are searched for changes of an app's definition", mostCompared), app.ID().Name)
	}
	keys, entries := append([]cluster.Key{d.Resource}, d.ValueObjects...), make([]api.ChangeEntry, len(recent))
	each(len(recent), func(i int) {
		// A commit that does not render was never applied.
		entries[i], _ = remembered(p.session, fmt.Sprint(d.Context, keys, recent[i].Hash), func() (api.ChangeEntry, error) {
			return commits.ToDefinition(p.ctx, app, parent, recent[i], keys)
		})
	})
	for _, entry := range slices.Backward(entries) {
		if i := slices.IndexFunc(s.Causes, func(c changes.Cause) bool { return c.Commit == entry.Commit }); i >= 0 {
			s.Causes[i].Objects = slices.Concat(s.Causes[i].Objects, entry.Objects)
		} else if len(entry.Objects) > 0 {
			later := slices.IndexFunc(s.Causes, func(c changes.Cause) bool { return c.Time.After(entry.Time) })
			if later < 0 {
				later = len(s.Causes)
			}
			s.Causes = slices.Insert(s.Causes, later, changes.Cause{ChangeEntry: entry, Compared: true, Revertible: true})
		}
	}
}

// joinDefinitions is changes.JoinDefinitions for the pass's apps.
func (p *pass) joinDefinitions(all []changes.Change) ([]changes.Change, []changes.Delivery) {
	return changes.JoinDefinitions(all, p.defined, func(id api.AppID) []changes.Cause {
		if s := p.subjects[id]; s != nil {
			return s.Causes
		}
		return nil
	})
}
