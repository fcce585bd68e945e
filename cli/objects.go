package cli

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// findObject looks among an app's resources for KIND/NAME or KIND/NAMESPACE/NAME.
// KIND is whatever kubectl takes. The result is nil if the app has no such object.
func findObject(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (*engine.ObjectID, error) {
	parts := strings.Split(reference, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return nil, refuse("Write KIND/NAME or KIND/NAMESPACE/NAME.", "%q names no object", reference)
	}
	kind, name := parts[0], parts[len(parts)-1]
	resolved, _ := e.Find(ctx, kind+"/"+name) // a kind whose CRD is yet to come is matched as written
	var found []engine.ObjectID
	var names []string
	for _, resource := range app.Resources {
		id := resource.ID
		sameKind := id.GroupKind() == resolved.GroupKind() || resolved.Kind == "" &&
			(strings.EqualFold(kind, id.Kind) || strings.EqualFold(kind, id.GroupKind().String()))
		if sameKind && id.Name == name && (len(parts) == 2 || id.Namespace == parts[1]) {
			found, names = append(found, id), append(names, id.String())
		}
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0], nil
	}
	return nil, refuse("Name one of them: "+report.Abridge(names), "%s has %d objects that match %s", app.ID.Name, len(found), reference)
}

// needObject is findObject for an object that must be there.
func needObject(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (*engine.ObjectID, error) {
	snapshot, err := e.Settle(ctx)
	if err != nil {
		return nil, err
	}
	app = cmp.Or(snapshot.App(app.ID), app)
	id, err := findObject(ctx, e, app, reference)
	if id != nil || err != nil {
		return id, err
	}
	if problems := report.AddProblem(report.AppProblems(app), app.NotCompared); len(app.Resources) == 0 && len(problems) > 0 {
		return nil, problems[0]
	}
	return nil, noSuchObject(app.ID, reference, app.Resources)
}

// findInTree is needObject that also finds what the app's objects own, such as a Pod.
func findInTree(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (engine.ObjectID, error) {
	id, err := needObject(ctx, e, app, reference)
	if err == nil {
		return *id, nil
	}
	owned := &engine.App{ID: app.ID}
	if root, err := e.Tree(ctx, app.ID, engine.ObjectID{}); err == nil {
		root.Walk(func(node *engine.Node, depth int) {
			if (depth > 1 || node.Hook) && owned.Resource(node.ID) == nil && app.Resource(node.ID) == nil {
				owned.Resources = append(owned.Resources, &engine.Resource{ID: node.ID})
			}
		})
	}
	if id, _ := findObject(ctx, e, owned, reference); id != nil {
		return *id, nil
	}
	if _, unclear := findObject(ctx, e, app, reference); unclear == nil && len(owned.Resources) > 0 {
		err = noSuchObject(app.ID, reference, slices.Concat(app.Resources, owned.Resources))
	}
	return engine.ObjectID{}, err
}

// needPodOrClaim finds a Pod or a claim among an app's objects, and among those that its workloads own.
func needPodOrClaim(ctx context.Context, e *engine.Engine, app *engine.App, kind, reference string) (engine.ObjectID, error) {
	snapshot, err := e.Settle(ctx)
	if err != nil {
		return engine.ObjectID{}, err
	}
	app = cmp.Or(snapshot.App(app.ID), app)
	var parts []engine.ObjectID
	for _, resource := range app.Resources {
		parts = append(parts, resource.ID)
		if resource.ID.Group != "apps" && resource.ID.Group != "batch" || resource.UID == "" {
			continue
		}
		found, err := e.Patchable(ctx, app.ID, resource.ID)
		if err != nil {
			return engine.ObjectID{}, err
		}
		for _, pod := range found.Pods {
			parts = append(parts, pod.ID)
		}
		for _, claim := range found.Claims {
			parts = append(parts, claim.ID)
		}
	}
	slices.SortFunc(parts, engine.ObjectID.Compare)
	parts = slices.DeleteFunc(slices.Compact(parts), func(id engine.ObjectID) bool { return !id.Is("", kind) })
	var names []string
	var matches []engine.ObjectID
	for _, id := range parts {
		if names = append(names, id.String()); reference == id.String() || reference == id.Name || strings.Count(reference, "/") == 1 && path.Base(reference) == id.Name {
			matches = append(matches, id)
		}
	}
	if len(matches) != 1 {
		var remedy string
		if names != nil {
			remedy = "Name one of " + report.Abridge(names) + "."
		}
		return engine.ObjectID{}, refuse(remedy, "%s has %s named %s", app.ID.Name, text.Count(len(matches), kind), reference)
	}
	return matches[0], nil
}

func noSuchObject(app engine.AppID, reference string, known []*engine.Resource) error {
	var names []string
	for _, resource := range known {
		names = append(names, resource.ID.Kind+"/"+resource.ID.Name)
	}
	remedy := "It has " + report.Abridge(names) + "."
	if near := text.Nearest(reference, names); near != "" {
		remedy = "Did you mean " + near + "?"
	}
	return refuse(remedy, "%s has no object %s", app.Name, reference)
}
