package declared

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/remembered"
	"github.com/reconsole/reconsole/engine/internal/store"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// ours is an app whose definition comes from a target, a parent's render or a record.
type ours struct {
	loop *reconcile.Loop
	home *reconcile.Cluster
	id   api.AppID
	from reconcile.Origin
	def  *definition.App
}

// Applier finds the app of ours that has applied a live object.
func Applier(ctx context.Context, loop *reconcile.Loop, home *reconcile.Cluster, live *cluster.Object) (App, error) {
	namespace, name, _ := strings.Cut(live.Record, "/")
	return oursByID(ctx, loop, home, api.AppOfRecord(home.Name, cluster.Key{Namespace: namespace, Name: name}))
}

// oursByID reads the record of an app that is not loaded.
func oursByID(ctx context.Context, loop *reconcile.Loop, home *reconcile.Cluster, id api.AppID) (App, error) {
	if app := loop.Apps.Keeper(id); app != nil {
		return Of(app), nil
	}
	_, record, err := home.Fresh(ctx, api.RecordKey(id))
	if err != nil {
		return nil, fmt.Errorf("the record of the app %s cannot be read: %w", id, err)
	} else if record == nil {
		return nil, fmt.Errorf("its parent %s has no record, so give that app's folder or file as the target", id)
	}
	def, parent := store.DefinitionIn(id, record)
	return ours{loop, home, id, reconcile.Origin{Parent: parent, Recorded: true, MayReadLocal: loop.Options.AllowLocalSources}, def}, nil
}

// Claimed gives the parent of an Application that a target or a parent of ours defines, although another controller runs it.
func Claimed(ctx context.Context, app *reconcile.App, from reconcile.Origin, def *definition.App) (Parent, error) {
	return ours{app.Loop(), app.Home(), app.ID(), from, def}.Parent(ctx, cluster.Key{})
}

func (a ours) Name() string { return "the app " + a.id.String() }

func (a ours) Key() cluster.Key {
	if a.def.Bare {
		return cluster.Key{}
	}
	return cluster.Key{Group: "argoproj.io", Kind: "Application", Namespace: a.def.Namespace, Name: a.def.Name}
}

func (a ours) Parent(ctx context.Context, _ cluster.Key) (parent Parent, err error) {
	switch known := a.remembered(); {
	case a.from.Parent != nil && *a.from.Parent != a.id:
		parent.App, err = oursByID(ctx, a.loop, a.home, *a.from.Parent)
	case a.from.Folder != "" && a.def.File != "":
		parent.App = file{ours: a, path: filepath.Join(a.from.Folder, a.def.File)}
	case known.Covers(a.def.Stored()) && known.File != "":
		parent.App = file{ours: a, path: known.File}
	default:
		err = errors.New("its record does not say which file has its Application, so give that file as the target")
	}
	return parent, err
}

func (a ours) remembered() *remembered.Target {
	return a.loop.Remembered().Recall(a.home.Client.Context().Server, a.id)
}

// mayReadLocal reports whether a definition of the app may name files on this machine.
func (a ours) mayReadLocal(def *definition.App) bool {
	return a.from.MayReadLocal || a.remembered().Covers(def.Stored())
}

// Complete reads the whole definition of an app whose record lacks the inline values, from the file or the parent that
// declares it. It returns the app's origin for that definition.
func Complete(ctx context.Context, loop *reconcile.Loop, spec reconcile.Spec) (*definition.App, reconcile.Origin, error) {
	a := ours{loop, spec.Home, spec.ID, spec.Origin, spec.Definition}
	def, err := a.complete(ctx)
	if err != nil {
		return nil, a.from, err
	}
	a.from.Recorded, a.from.MayReadLocal = false, a.mayReadLocal(def)
	return def, a.from, nil
}

func (a ours) Read(ctx context.Context, pastCache bool) (_ *desired.Render, err error) {
	def := a.def
	if def.Incomplete && !def.Bare {
		if def, err = a.complete(ctx); err != nil {
			return nil, err
		}
	}
	request := sources.Request{App: a.id.Name, Namespace: a.id.Namespace, Project: def.Project, Sources: def.Sources, Untrusted: !a.mayReadLocal(def), Cluster: a.home.ForCharts()}
	if pastCache {
		a.loop.Sources.Refresh(request)
	}
	return desired.Reader{Store: a.loop.Sources}.Read(ctx, def, request, nil)
}

// depthKey counts the records that complete has followed. They are somebody else's input, and may form a circle.
type depthKey struct{}

// complete reads the definition where it is declared, since a record holds no inline value.
func (a ours) complete(ctx context.Context) (*definition.App, error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth > maxDepth {
		return nil, errTooDeep
	}
	ctx = context.WithValue(ctx, depthKey{}, depth+1)
	parent, err := a.Parent(ctx, a.Key())
	if err != nil {
		return nil, err
	}
	chain := &Chain{loop: a.loop, mayReadLocal: a.from.MayReadLocal, renders: map[string]*desired.Render{}}
	content, _, err := chain.Object(ctx, parent, a.Key())
	if err != nil {
		return nil, err
	}
	def, _, err := parse(content, parent)
	if err == nil && (def == nil || !def.SameSource(a.def) || def.Destination.Namespace != a.def.Destination.Namespace) {
		// The user has not seen this app, and its objects may not be those of the record.
		err = fmt.Errorf("%s now gives %s another source or destination than its record has", parent.Name(), a.id)
	}
	return def, err
}

func (a ours) Declare(_ context.Context, before, after []sources.Source) ([]declaration.Change, error) {
	return declaration.InApplication(a.Key(), before, after), nil
}

// Ignore needs no sync option: our syncs always respect the rules.
func (a ours) Ignore(_ context.Context, rules []ignore.Rule) (changes []declaration.Change, err error) {
	for _, rule := range rules {
		changes = append(changes, declaration.Change{Object: a.Key(), Path: manifest.Fields("spec", "ignoreDifferences"), Value: declaration.Content(rule), Append: true})
	}
	return changes, nil
}

// file is a file of Applications that the user has named. It stands for the parent of those apps, and has none itself.
type file struct {
	ours
	path string
}

func (f file) Name() string   { return "the file " + f.path }
func (file) Key() cluster.Key { return cluster.Key{} }

func (f file) Read(ctx context.Context, _ bool) (*desired.Render, error) {
	def := &definition.App{Bare: true, Sources: []sources.Source{{RepoURL: f.path}}}
	return desired.Reader{Store: f.loop.Sources}.Read(ctx, def, sources.Request{App: f.id.Name, Sources: def.Sources}, nil)
}

// parse reads an Application or an ApplicationSet. Only in a file may its repoURLs be relative.
func parse(content map[string]any, parent Parent) (*definition.App, *definition.Set, error) {
	baseDir := ""
	if f, is := parent.App.(file); is {
		baseDir = filepath.Dir(f.path)
	}
	// The content came from JSON.
	document, _ := manifest.MarshalJSON(content)
	return definition.Parse(document, "", 0, baseDir)
}
