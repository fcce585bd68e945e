package remediate

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// askAboutOthers names the other apps that a revert changes, and asks for a yes.
func (r reversal) askAboutOthers(ctx context.Context, p *actions.Proposal, planned *sources.RevertPlan) error {
	others, gap := unloadedApps(ctx, r.app)
	maps.Copy(others, loadedApps(r.app))
	names := slices.Sorted(maps.Keys(others))
	var requests []sources.Request
	for _, name := range names {
		requests = append(requests, others[name])
	}
	reach, overlays, err := planned.Reach(ctx, requests)
	if err != nil {
		return err
	}
	var changed, unknown, outside []string
	for i, other := range reach {
		if other.Changes {
			changed = append(changed, names[i])
		} else if other.Unknown != nil {
			unknown = append(unknown, names[i])
		}
	}
	for _, file := range planned.Files {
		if file.Outside {
			outside = append(outside, file.Path)
		}
	}
	if len(changed) > 0 {
		p.Confirmations = append(p.Confirmations, "Also change "+text.Count(len(changed), "other app")+" that these files are part of: "+listed(changed))
	}
	if len(overlays) > 0 {
		p.Confirmations = append(p.Confirmations, "Also change the base of "+text.Count(len(overlays), "overlay")+" that no app here has: "+listed(overlays))
	}
	if len(unknown) > 0 {
		p.Warnings = append(p.Warnings, "It may also change "+listed(unknown)+", whose source cannot be read here.")
	}
	if gap != nil {
		p.Warnings = append(p.Warnings, "It may change other apps, which cannot all be listed: "+gap.Error()+".")
	}
	if len(outside) > 0 {
		p.Warnings = append(p.Warnings, "Apps of other clusters may share what lies outside the app's folder: "+listed(outside)+".")
	}
	return nil
}

// unloadedAppsChanged is otherAppsChanged for the apps that this process has not loaded.
func unloadedAppsChanged(ctx context.Context, app *reconcile.App, planned *declared.Plan) (warnings []string) {
	others, _ := unloadedApps(ctx, app)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		// A parent through which the edit arrives could not be told from any other app. The plan names the definitions that change.
		if planned.Delivered || !slices.ContainsFunc(others[name].Sources, func(source sources.Source) bool {
			return slices.ContainsFunc(planned.Files, func(file sources.KeptFile) bool {
				return file.Repository == "" && sources.IsLocal(source) || definition.SameRepository(source.RepoURL, file.Repository)
			})
		}) {
			continue
		}
		fetched, err := app.Loop().Sources.Fetch(ctx, others[name])
		if err != nil {
			continue
		}
		if affected, _ := app.Loop().Sources.Affects(ctx, planned.KeepPlan, fetched); affected {
			warnings = append(warnings, "This also changes the app "+name+".")
		}
	}
	return warnings
}

// resourceNames names the controllers' apps. It adds the kind only where two share a name, as a Kustomization and a HelmRelease often do.
func resourceNames(keys iter.Seq[cluster.Key]) map[cluster.Key]string {
	names, uses := map[cluster.Key]string{}, map[string]int{}
	for key := range keys {
		names[key] = key.Namespace + "/" + key.Name
		uses[names[key]]++
	}
	for key, name := range names {
		if uses[name] > 1 {
			names[key] += " (" + key.Kind + ")"
		}
	}
	return names
}

// loadedApps are the others of this process, by name.
func loadedApps(app *reconcile.App) map[string]sources.Request {
	found, nameOf := map[string]sources.Request{}, resourceNames(maps.Keys(app.Home().Controllers.List().Resources))
	for _, other := range app.Loop().Apps.All() {
		if request, withheld := reconcile.RequestOf(other); other != app && withheld == nil {
			name := other.ID().String()
			if other.Home() != app.Home() {
				name += " in " + other.Home().Name
			} else if known := nameOf[other.Subject().Resource]; known != "" {
				name = known
			}
			found[name] = request
		}
	}
	return found
}

// unloadedApps are the rest of those that the app's cluster knows. A command has loaded only the one that it names.
func unloadedApps(ctx context.Context, app *reconcile.App) (_ map[string]sources.Request, gap *fault.Error) {
	loop, home := app.Loop(), app.Home()
	found, loaded := map[string]sources.Request{}, map[cluster.Key]bool{}
	for _, other := range loop.Apps.All() {
		if other.Home() == home {
			loaded[other.Subject().Resource] = true
		}
	}
	records, err := store.List(ctx, home.Cache, []string{""})
	for id, record := range records {
		if def, _ := store.DefinitionIn(id, record); loop.Apps.Keeper(id) == nil {
			trusted := loop.Options.AllowLocalSources || loop.Remembered().Recall(home.Client.Context().Server, id).Covers(def)
			found[id.String()] = sources.Request{App: id.Name, Namespace: id.Namespace, Project: def.Project, Sources: def.Sources, Untrusted: !trusted}
		}
	}
	listing := home.Controllers.List()
	nameOf := resourceNames(maps.Keys(listing.Resources))
	for key, resource := range listing.Resources {
		if loaded[key] {
			continue
		}
		outline := home.Controllers.Outline(ctx, resource)
		found[nameOf[key]] = sources.Request{
			App: cmp.Or(outline.RenderInputs.Name, key.Name), Namespace: cmp.Or(outline.Definition.Destination.Namespace, "default"),
			Project: outline.Definition.Project, Sources: outline.Definition.Sources, Untrusted: !loop.Options.AllowLocalSources,
		}
	}
	return found, cmp.Or(fault.From(err, fault.Observe), listing.Problem)
}
