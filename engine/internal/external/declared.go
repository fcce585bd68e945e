package external

import (
	"context"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/argocd"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/declared"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// claim is the definition, in a target or a parent of ours, of an Application that Argo CD runs.
type claim struct {
	from reconcile.Origin
	def  *definition.App
}

// resourceApp implements declared.App for a custom resource: that of the link's app, or of one of its parents.
type resourceApp struct {
	link *link
	key  cluster.Key
	// assumed has objects that are taken to be in the cluster, in place of those that are.
	assumed map[cluster.Key]*cluster.Object
}

// Declared implements declared.Defined.
func (c controls) Declared() declared.App { return resourceApp{link: c.link, key: c.link.key} }

// HasParent implements declared.Defined.
func (c controls) HasParent() bool {
	return c.link.status.Load().managedBy != "" || c.link.claimed.Load() != nil
}

func (a resourceApp) Name() string     { return controllers.Owner{Key: a.key}.String() }
func (a resourceApp) Key() cluster.Key { return a.key }

func (a resourceApp) controller() foreign.Driver { return controllers.For(a.key) }

// lookup starts no watch, and leaves those of the link alone.
func (a resourceApp) lookup(ctx context.Context) foreign.Lookup {
	return func(key cluster.Key) (*cluster.Object, error) {
		if object := a.assumed[key]; object != nil {
			return object, nil
		}
		_, object, err := a.link.editor.fetch(ctx, key)
		if err != nil && fault.From(err, fault.Observe).Cause == fault.NotFound {
			return nil, nil
		}
		return object, err
	}
}

func (a resourceApp) get(ctx context.Context, key cluster.Key) (*cluster.Object, error) {
	object, err := a.lookup(ctx)(key)
	if err == nil && object == nil {
		err = fault.New(fault.Observe, fault.NotFound, "", "%s does not exist", key)
	}
	return object, err
}

// reading prepares a read of the app's newest revision by a link that follows nothing.
func (a resourceApp) reading(ctx context.Context, state *foreign.App) (source, reconcile.Reading) {
	app, loop := a.link.app, a.link.apps.loop
	a.link.apps.lookups.addLogins(ctx, state)
	still := &link{app: app, key: a.key, controller: a.controller(), apps: a.link.apps}
	still.status.Store(&status{App: state})
	request := sources.Request{Project: state.Definition.Project, Sources: state.Definition.Sources, Untrusted: !loop.Options.AllowLocalSources, Cluster: app.Home().ForCharts()}
	if a.key == a.link.key {
		request.Untrusted, request.Cluster = !app.State().Origin.MayReadLocal, app.Destination().ForCharts()
	}
	request = still.overlay().Request(state.Definition, request)
	if !state.Refresh.Suspended {
		request.Pins = nil
	}
	return source{still}, reconcile.Reading{Reader: desired.Reader{Store: loop.Sources}, Definition: state.Definition, Request: request}
}

func (a resourceApp) Read(ctx context.Context, pastCache bool) (*desired.Render, error) {
	resource, err := a.get(ctx, a.key)
	if err != nil {
		return nil, err
	}
	state := a.controller().ReadWithSources(resource, a.lookup(ctx))
	if release := state.RenderInputs.Release; release != nil && release.Unknown != nil {
		return nil, release.Unknown
	} else if state.RenderInputs.Missing != nil {
		return nil, state.RenderInputs.Missing
	}
	s, r := a.reading(ctx, state)
	if pastCache {
		r.Reader.Store.Refresh(r.Request)
	}
	render, err := r.Reader.Read(ctx, r.Definition, r.Request, nil)
	if err != nil {
		return nil, err
	}
	return render, s.PostRender(render)
}

func (a resourceApp) Declare(ctx context.Context, before, after []sources.Source) ([]declaration.Change, error) {
	resource, err := a.get(ctx, a.key)
	if err != nil {
		return nil, err
	}
	return a.controller().Declare(resource, a.lookup(ctx), before, after)
}

func (a resourceApp) Ignore(ctx context.Context, rules []ignore.Rule) (changes []declaration.Change, err error) {
	var edits []foreign.Edit
	for _, rule := range rules {
		edit, err := a.controller().Ignore(rule)
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	edits = append(edits, a.controller().Respect()...)
	// A field that this cluster's CRD lacks would fail the parent's sync. Someone who may not patch cannot find that out.
	if err := a.link.editor.apply(ctx, a.key, true, edits...); err != nil && fault.From(err, fault.Apply).Cause != fault.RBAC {
		return nil, err
	}
	for _, edit := range edits {
		changes = append(changes, declaration.Change{Object: a.key, Path: manifest.Fields(edit.Path...), Value: declaration.Content(edit.Value), Append: true})
	}
	return changes, nil
}

func (a resourceApp) Parent(ctx context.Context, key cluster.Key) (parent declared.Parent, err error) {
	home := a.link.app.Home()
	live, err := a.get(ctx, key)
	if err != nil {
		return parent, err
	}
	if set, generated := argocd.SetOf(key, foreign.MetadataOf(live)); generated {
		if live, err = a.get(ctx, set); err != nil {
			return parent, err
		}
		parent.Set = set
	}
	parent.Sharing = a.sharing(live.Key)
	owner, owned := home.Controllers.OwnerOf(ctx, live.Key, live)
	var claimed *claim
	if l := a.link.apps.linkOf(key); l != nil {
		claimed = l.claimed.Load()
	}
	switch {
	case owned && !owner.Unreadable && !owner.Elsewhere:
		parent.App = resourceApp{link: a.link, key: owner.Key}
	case claimed != nil:
		var ours declared.Parent
		ours, err = declared.Claimed(ctx, a.link.app, claimed.from, claimed.def)
		parent.App = ours.App
	case live.Record != "":
		parent.App, err = declared.Applier(ctx, a.link.apps.loop, home, live)
	case owned:
		err = fmt.Errorf("%s applies %s, and cannot be read here", owner, api.KindAndName(live.Key))
	default:
		err = fmt.Errorf("no app is known to apply %s, so its file cannot be found", api.KindAndName(live.Key))
	}
	if err != nil && live.Key == parent.Set {
		parent.App, err = declared.Unapplied(live, err), nil
	}
	if key == a.link.key && len(a.link.detaching(false))+len(a.link.detaching(true)) > 0 {
		parent.Caveat = "The hold keeps the parent away from this " + key.Kind + ", so the merge will not show in the diff. Resume after it: the parent then delivers first."
	}
	return parent, err
}

// sharing names the other apps that an ApplicationSet generates, or that take values from an object.
func (a resourceApp) sharing(key cluster.Key) (names []string) {
	for other, resource := range a.link.app.Home().Controllers.List(key.Namespace).Resources {
		if other == a.key || other.Namespace != key.Namespace {
			continue
		}
		if set, _ := argocd.SetOf(other, foreign.MetadataOf(resource)); set == key || slices.Contains(controllers.For(other).ValueObjects(resource), key) {
			names = append(names, other.Name)
		}
	}
	slices.Sort(names)
	return names
}
