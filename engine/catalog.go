package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// origin is where a set of definitions comes from: a target, a parent app or a cluster's records.
type origin struct {
	name   string
	parent *AppID
	// own holds for what stems from this process's command line, which alone is driven automatically.
	own bool
	// mayReadLocal lets the definitions name files on this machine.
	mayReadLocal bool
	// folder is what the files of a target's definitions are named from.
	folder   string
	upstream upstream
}

// load turns the targets into apps, and keeps them current.
func (e *Engine) load() {
	defer e.addLoading(-1)
	connected, err := e.site("")
	if err != nil {
		e.report("cluster", err)
		return
	}
	connected.defining.Add(1)
	defer connected.defining.Add(-1)
	if len(e.options.Targets) == 0 {
		e.followKnown(connected, "")
		for _, name := range e.options.Contexts {
			s, err := e.site(name)
			if e.report("context "+name, err); err == nil && s != connected {
				e.followKnown(s, "")
			}
		}
	}
	var names []string
	for _, target := range e.options.Targets {
		loaded, err := definition.Load(target, definition.Bare(e.options.Bare), connected.client.Context().Namespace)
		switch {
		case err != nil:
			e.report("target "+target, err)
		case loaded.Known != "":
			names = append(names, loaded.Known)
		default:
			e.followTarget(connected, target, loaded)
		}
	}
	if len(names) > 0 {
		e.followKnown(connected, names...)
	}
}

// followTarget defines a target's apps, and again whenever its file or its generators' repositories change.
func (e *Engine) followTarget(connected *site, target string, loaded *definition.Target) {
	from := origin{name: "target " + target, own: true, mayReadLocal: true, folder: filepath.Dir(loaded.Definitions)}
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	from.upstream.readAt = time.Now()
	stop := e.defineAll(from, loaded.Apps, loaded.Sets, signal)
	if e.options.Mode == Once || loaded.Definitions == "" {
		stop()
		return
	}
	file := sources.Request{App: from.name, Sources: []sources.Source{{RepoURL: loaded.Definitions, Fallback: &sources.Fallback{Recurse: true}}}}
	stopFile := e.store.Watch(file, signal)
	e.workers.Go(func() {
		defer func() { stop(); stopFile() }()
		for e.watchFiles(file); ; e.watchFiles(file) {
			select {
			case <-e.ctx.Done():
				return
			case <-changed:
			}
			connected.defining.Add(1)
			again, err := definition.Load(target, definition.Bare(e.options.Bare), connected.client.Context().Namespace)
			if err == nil && again.Definitions == "" {
				err = fault.New(fault.Read, fault.Other, "Restore them, or start reconsole again.", "%s no longer holds only Applications", target)
			}
			if err != nil {
				e.setStalled(from, nil, true)
				e.report(from.name, err)
			} else {
				stop()
				from.upstream.readAt = time.Now()
				stop = e.defineAll(from, again.Apps, again.Sets, signal)
			}
			connected.defining.Add(-1)
		}
	})
}

// watchFiles renders a request for the sake of its watch, which covers what a render has read.
func (e *Engine) watchFiles(request sources.Request) {
	if fetched, err := e.store.Fetch(e.ctx, request); err == nil {
		_, _ = e.store.Render(e.ctx, fetched)
	}
}

// defineAll makes an origin's apps those given and generated. If a generator
// fails they stay as they are. changed is called when the generators may give others.
func (e *Engine) defineAll(from origin, apps []*definition.App, sets []*definition.Set, changed func()) (stop func()) {
	var stops []func()
	var watched []sources.Request
	watch := func() {
		for _, set := range sets {
			for _, repository := range set.Repositories() {
				if request := generatorRequest(repository, from); !slices.ContainsFunc(watched, func(other sources.Request) bool { return reflect.DeepEqual(other, request) }) {
					watched, stops = append(watched, request), append(stops, e.store.Watch(request, changed))
				}
			}
		}
	}
	watch()
	generated, stale, err := e.generate(e.ctx, from, sets, e.config)
	// A repository that a template names is known only now.
	watch()
	from.upstream.reread = inTurn(from.upstream.reread, changed)
	generators := from.upstream
	generators.expire = inTurn(from.upstream.expire, func() {
		for _, request := range watched {
			e.store.Refresh(request)
		}
	})
	if stale {
		generators.readAt = time.Time{}
	}
	stalled := err != nil
	if !stalled {
		err = e.define(from, apps, generated, generators)
	}
	// No watch covers the depths of a folder.
	local := slices.ContainsFunc(watched, func(request sources.Request) bool { return sources.IsLocal(request.Sources[0]) })
	if (stalled || stale || local) && e.options.Mode != Once {
		retry := time.AfterFunc(e.options.Interval, changed)
		stops = append(stops, func() { retry.Stop() })
	}
	e.setStalled(from, sets, stalled)
	e.report(from.name, err)
	return sync.OnceFunc(func() {
		for _, stop := range stops {
			stop()
		}
	})
}

func generatorRequest(repository sources.Source, from origin) sources.Request {
	return sources.Request{App: from.name, Sources: []sources.Source{repository}, Untrusted: !from.mayReadLocal}
}

// generate expands ApplicationSets, and says whether a last good revision stood in. config may be nil.
func (e *Engine) generate(ctx context.Context, from origin, sets []*definition.Set, config *cluster.Config) (apps []*definition.App, stale bool, err error) {
	generators := definition.Generators{
		Files: func(ctx context.Context, repository sources.Source) (fs.FS, error) {
			files, outdated, err := e.store.Files(ctx, generatorRequest(repository, from))
			stale = stale || outdated
			return files, err
		},
		Clusters: []definition.Cluster{{Local: true}},
	}
	if config != nil {
		for _, name := range e.options.Contexts {
			// A misspelt one would leave its cluster out unnoticed.
			if len(sets) > 0 && !slices.ContainsFunc(config.Contexts(), func(known cluster.Context) bool { return known.Name == name }) {
				return nil, false, fault.New(fault.Read, fault.NotFound, "`kubectl config get-contexts` lists them.", "--contexts: the kubeconfig has no context %q", name)
			}
		}
		generators.Clusters = nil
		for i, known := range config.Contexts() {
			// A kubeconfig may hold clusters that the set's author never meant, production among them.
			if i == 0 || slices.Contains(e.options.Contexts, known.Name) {
				generators.Clusters = append(generators.Clusters, definition.Cluster{Name: known.Name, Server: known.Server, Local: i == 0})
			}
		}
	}
	for _, set := range sets {
		generated, err := set.Generate(ctx, generators)
		if err != nil {
			return nil, false, err
		}
		apps = append(apps, generated...)
	}
	return apps, stale, nil
}

// define makes an origin's apps exactly these. One that cannot be placed does not stop the others.
func (e *Engine) define(from origin, given, generated []*definition.App, generators upstream) error {
	origins := map[AppID]origin{}
	placed := map[AppID]*definition.App{}
	sites, namespaces := map[AppID]*site{}, map[*site]map[string]bool{}
	var failures []error
	for i, def := range slices.Concat(generated, given) {
		if e.attachLive(from, def) {
			continue
		}
		s, err := e.destination(def)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		id := AppID{s.name, cmp.Or(def.Destination.Namespace, s.client.Context().Namespace), def.Name}
		if placed[id] != nil {
			failures = append(failures, definedTwice(id, def))
			continue
		}
		if namespaces[s] == nil {
			namespaces[s] = map[string]bool{}
		}
		placed[id], sites[id], namespaces[s][id.Namespace] = def, s, true
		its := from
		if i < len(generated) {
			its.upstream = generators
		}
		origins[id] = its
	}
	for s, spread := range namespaces {
		s.observer.ExpectNamespaces(len(spread))
	}
	for _, a := range e.allApps() {
		if a.originName() == from.name && placed[a.id] == nil && failures == nil && a.orphan() {
			e.dismissChildren(a.id)
		}
	}
	for _, id := range sortedIDs(placed) {
		if err := e.put(sites[id], id, origins[id], placed[id]); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 1 {
		first := *fault.From(failures[0], fault.Read)
		first.Message += fmt.Sprintf(" (and %d more apps cannot be placed)", len(failures)-1)
		return &first
	}
	return errors.Join(failures...)
}

func definedTwice(id AppID, def *definition.App) error {
	return fault.New(fault.Read, fault.Other, "Give one of them another name; for a folder or URL, with --name.", "the app %s is defined twice", id).At(def.File, def.Line)
}

// put adds an app or updates its definition.
func (e *Engine) put(s *site, id AppID, from origin, def *definition.App) error {
	e.mu.Lock()
	a, exists := e.apps[id]
	if !exists {
		a = newApp(e, s, id, from, def)
		e.apps[id], e.sorted = a, nil
	}
	e.mu.Unlock()
	if !exists {
		a.start()
		return nil
	}
	return a.redefine(from, def)
}

func (e *Engine) drop(a *app) {
	e.mu.Lock()
	if e.apps[a.id] == a {
		delete(e.apps, a.id)
		e.sorted = nil
	}
	e.mu.Unlock()
	a.stop()
	e.dismissChildren(a.id)
}

// dismissChildren leaves the children of an app that is read no more as they are, without waiting for it or reporting its failures.
func (e *Engine) dismissChildren(parent AppID) {
	from := origin{name: originOfChildren(parent)}
	for _, a := range e.allApps() {
		a.mu.Lock()
		if a.from.name == from.name {
			a.takeUpstream(upstream{})
		}
		a.mu.Unlock()
	}
	e.setStalled(from, nil, false)
	e.report(from.name, nil)
}

// destination finds the kubeconfig context that a definition points at.
func (e *Engine) destination(def *definition.App) (*site, error) {
	to := def.Destination
	if to.InCluster() {
		return e.site("")
	}
	contexts := e.config.Contexts()
	for _, matches := range []func(cluster.Context) bool{
		func(c cluster.Context) bool { return c.Name == to.Name },
		func(c cluster.Context) bool { return to.Name != "" && c.Cluster == to.Name },
		func(c cluster.Context) bool {
			return to.Server != "" && strings.TrimSuffix(c.Server, "/") == strings.TrimSuffix(to.Server, "/")
		},
	} {
		for _, candidate := range contexts {
			if matches(candidate) {
				return e.site(candidate.Name)
			}
		}
	}
	return nil, fault.New(fault.Observe, fault.Unreachable, "Add a context with that name or server to your kubeconfig.",
		"app %s: the destination %s matches no kubeconfig context", def.Name, cmp.Or(to.Name, to.Server)).At(def.File, def.Line)
}
