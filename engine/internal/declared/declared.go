// Package declared finds where an app's definition is declared: in a file of Applications, in the source of a parent
// app at any depth, or in an ApplicationSet. It carries changes of the definition there.
//
// It must not know which driver an app has, or write anything: it returns plans, each step of which is proved by rendering.
package declared

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// App is an app as far as its definition goes. It need not be loaded, and none of its live objects is read.
type App interface {
	// Name identifies it, and is used in sentences.
	Name() string
	// Key is that of the object which defines it. It is zero for a folder or a URL that was named on the command line.
	Key() cluster.Key
	// Read renders the newest revision of its sources. A chart is rendered even if its release is current.
	// pastCache has the sources' servers asked.
	Read(ctx context.Context, pastCache bool) (*desired.Render, error)
	// Declare lists the changes that give it other sources.
	Declare(ctx context.Context, before, after []sources.Source) ([]declaration.Change, error)
	// Ignore lists the changes that give it ignore rules, and make its syncs respect them.
	Ignore(context.Context, []ignore.Rule) ([]declaration.Change, error)
	// Parent finds the app that applies one of the objects that define this one.
	Parent(context.Context, cluster.Key) (Parent, error)
}

// Parent is an app that renders an object, or the ApplicationSet that generates it.
type Parent struct {
	App
	// Set is that ApplicationSet, where the cluster tells. Otherwise the parent's own sets are searched.
	Set cluster.Key
	// Sharing names the other apps that the cluster knows to be defined by the object, or by Set.
	Sharing []string
	// Caveat says in a sentence why the parent will not deliver a change by itself, if that is known.
	Caveat string
}

// Defined is the ability of a driver whose apps are defined by objects in the cluster.
type Defined interface {
	Declared() App
	// HasParent reports, without a request, whether anything is known to apply or define that object.
	HasParent() bool
}

// HasParent reports whether a loaded app's definition is known to come from a file, a parent app or an ApplicationSet.
func HasParent(app *reconcile.App) bool {
	if defined, is := app.Controls().(Defined); is {
		return defined.HasParent()
	}
	state := app.State()
	return state.Origin.Parent != nil || state.Definition.File != ""
}

// Of gives a loaded app.
func Of(app *reconcile.App) App {
	if defined, is := app.Controls().(Defined); is {
		return defined.Declared()
	}
	state := app.State()
	return ours{app.Loop(), app.Home(), app.ID(), state.Origin, state.Definition}
}

// Fetch gives the sources behind an app's manifests. While those are a stored release, that is the release's chart with its values.
func Fetch(ctx context.Context, app *reconcile.App, d *desired.State) (*sources.Fetched, error) {
	if len(d.Fetched.Revisions) > 0 {
		return d.Fetched, nil
	}
	render, err := Of(app).Read(ctx, false)
	if err != nil {
		return nil, err
	}
	return render.Fetched, nil
}

// Chain follows definitions upwards. It reads each parent once.
type Chain struct {
	loop *reconcile.Loop
	// mayReadLocal lets an ApplicationSet's generators read files on this machine.
	mayReadLocal bool
	pastCache    bool
	renders      map[string]*desired.Render
}

// NewChain starts at a loaded app.
func NewChain(app *reconcile.App) *Chain {
	return &Chain{loop: app.Loop(), mayReadLocal: app.State().Origin.MayReadLocal, renders: map[string]*desired.Render{}}
}

// NewestChain is NewChain for a write, which must rest on what the sources' servers have now.
func NewestChain(app *reconcile.App) *Chain {
	c := NewChain(app)
	c.pastCache = true
	return c
}

func (c *Chain) read(ctx context.Context, parent App) (*desired.Render, error) {
	if render := c.renders[parent.Name()]; render != nil {
		return render, nil
	}
	render, err := parent.Read(ctx, c.pastCache)
	if err != nil {
		return nil, fmt.Errorf("the source of %s cannot be read: %s", parent.Name(), fault.From(err, fault.Read).Message)
	}
	c.renders[parent.Name()] = render
	return render, nil
}

// rendered is one object of a parent.
type rendered struct {
	// Object is as the source gives it. content has the parent's variables filled in.
	*sources.Object
	content map[string]any
}

// objectsOf lists a render's objects of one kind.
func objectsOf(render *desired.Render, kind string) (objects []rendered) {
	for i, object := range render.Rendered.Objects {
		if object.Kind != kind {
			continue
		}
		found := rendered{object, object.Value()}
		if render.Unfilled != nil {
			found.Object = render.Unfilled[i]
		}
		objects = append(objects, found)
	}
	return objects
}

// find prefers an object that names the key's namespace to one that gets its namespace when it is applied.
func find(render *desired.Render, key cluster.Key) (rendered, bool) {
	objects := objectsOf(render, key.Kind)
	for _, matches := range []func(string) bool{
		func(namespace string) bool { return namespace == key.Namespace },
		func(namespace string) bool { return namespace == "" || key.Namespace == "" },
	} {
		if i := slices.IndexFunc(objects, func(o rendered) bool { return o.meta("name") == key.Name && matches(o.meta("namespace")) }); i >= 0 {
			return objects[i], true
		}
	}
	return rendered{}, false
}

func (o rendered) meta(name string) string { return manifest.StringAt(o.content, "metadata", name) }

// Object gives an object as a parent's source declares it now, and that source's revision.
func (c *Chain) Object(ctx context.Context, parent Parent, key cluster.Key) (content map[string]any, revision string, err error) {
	render, err := c.read(ctx, parent)
	if err != nil {
		return nil, "", err
	}
	if object, found := find(render, key); found && parent.Set == (cluster.Key{}) {
		return object.content, render.Revision, nil
	}
	s, err := c.setOf(ctx, parent, render, key)
	if err != nil {
		return nil, "", err
	}
	return s.apps[key.Name], render.Revision, s.unproved
}

// Declaration is an object of a parent's source that defines an app.
type Declaration struct {
	Parent  App
	Fetched *sources.Fetched
	// Object is as it is before Flux's variables are filled in. For a generated Application it is the ApplicationSet.
	Object *sources.Object
}

// Find says where one of the objects that define an app is declared. The error says why that is in no source that can be read.
func (c *Chain) Find(ctx context.Context, app App, key cluster.Key) (Declaration, error) {
	if key == (cluster.Key{}) {
		return Declaration{}, errors.New("it is defined on the command line")
	}
	parent, err := app.Parent(ctx, key)
	if u, is := parent.App.(unapplied); is {
		err = u.why
	}
	if err != nil {
		return Declaration{}, err
	}
	render, err := c.read(ctx, parent)
	if err != nil {
		return Declaration{}, err
	}
	object, found := find(render, key)
	if !found || parent.Set != (cluster.Key{}) {
		s, err := c.setOf(ctx, parent, render, key)
		if err != nil {
			return Declaration{}, err
		}
		object = s.object
	}
	return Declaration{parent.App, render.Fetched, object.Object}, nil
}
