package changelog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/lru"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/crash"
)

const (
	// lookBack is how far before its window a pass reads. A commit is applied some time after it was made.
	lookBack = 10 * time.Minute
	// atOnce bounds the downloads and renders of a pass.
	atOnce = 4
	// keptAnswers bounds what a session keeps of its downloads.
	keptAnswers = 1024
	// retryAfter keeps a live list from repeating a request that fails with each pass.
	retryAfter = 30 * time.Second
)

// session is what one list keeps from pass to pass. It is for one goroutine.
type session struct {
	*Service
	// ctx ends the session's watches. They call changed.
	ctx     context.Context
	changed func()
	readers map[string]*reader
	// answers has what was downloaded and cannot change.
	answers *lru.Cache
}

func (s *Service) begin(ctx context.Context, changed func()) *session {
	return &session{Service: s, ctx: ctx, changed: changed, readers: map[string]*reader{}, answers: lru.New(keptAnswers)}
}

// remembered calls ask unless it has answered this question before. A failure is asked about again after a while.
func remembered[T any](s *session, question string, ask func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
		at    time.Time
	}
	found, _ := s.answers.Get(question)
	known, has := found.(answer)
	if !has || known.err != nil && time.Since(known.at) > retryAfter {
		known.value, known.err = ask()
		known.at = time.Now()
		s.answers.Add(question, known)
	}
	return known.value, known.err
}

// each calls work for the numbers below count, a few at a time.
func each(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range count {
		group.Go(func() error {
			defer crash.Guard()
			work(i)
			return nil
		})
	}
	_ = group.Wait()
}

// located is an object in a context.
type located struct {
	context string
	cluster.Key
}

// scope is what a pass looks at.
type scope struct {
	since time.Time
	apps  []*reconcile.App
	// whole adds all objects of no app, and objects only some.
	whole   bool
	objects []located
	// outstanding adds the commits that the apps have yet to apply, whatever their age.
	outstanding bool
}

// pass is one look at all that the scope has.
type pass struct {
	*session
	scope
	// horizon is the earliest time that is read.
	horizon time.Time
	gaps    *gaps

	subjects map[api.AppID]*changes.Subject
	// appless has the subject for the objects of no app, by context.
	appless map[string]*changes.Subject
	owners  map[located]*changes.Subject
	// lives has the whole objects that the apps follow, and namespaces those in which they are, by context.
	lives      map[string]map[cluster.Key]*cluster.Object
	namespaces map[string]map[string]bool
	// definitions has the resources of the apps of Argo CD and Flux, and defined what goes with those.
	definitions map[api.AppID]cluster.Key
	defined     map[api.AppID]changes.Definition
}

// pass lists the changes in a scope, newest first. Those of an app's parent may be among them.
func (s *session) pass(asked scope) ([]changes.Change, *gaps) {
	p, all := s.gather(asked)
	all, _ = p.joinDefinitions(all)
	return all, p.gaps
}

// gather lists each subject's changes by themselves.
func (s *session) gather(asked scope) (*pass, []changes.Change) {
	p := &pass{
		session: s, scope: asked, horizon: asked.since.Add(-lookBack), gaps: &gaps{},
		subjects: map[api.AppID]*changes.Subject{}, appless: map[string]*changes.Subject{}, owners: map[located]*changes.Subject{},
		lives: map[string]map[cluster.Key]*cluster.Object{}, namespaces: map[string]map[string]bool{}, definitions: map[api.AppID]cluster.Key{},
		defined: map[api.AppID]changes.Definition{},
	}
	p.addOwners()
	for _, app := range p.apps {
		p.addApp(app)
	}
	for _, app := range p.apps {
		p.addDefinition(app)
	}
	for _, object := range p.objects {
		p.lookIn(object.context, object.Namespace)
	}
	var readers []*reader
	var listing sync.WaitGroup
	for _, c := range s.Loop.Clusters.All() {
		if p.whole || p.namespaces[c.Name] != nil {
			r := s.readerOf(c)
			readers = append(readers, r)
			listing.Go(func() { r.list(p) })
		}
	}
	p.addCommits()
	for _, app := range asked.apps {
		p.addDefinitionCommits(app)
	}
	listing.Wait()
	for _, r := range readers {
		r.read(p)
	}

	var all []changes.Change
	for _, id := range api.SortedIDs(p.subjects) {
		all = append(all, p.subjects[id].Changes(p.since)...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.appless)) {
		all = append(all, p.appless[name].Changes(p.since)...)
	}
	slices.SortStableFunc(all, changes.NewestFirst)
	return p, all
}

// addOwners adds the apps whose commits may have changed the scope's single objects, or the definition of one of its apps.
func (p *pass) addOwners() {
	if p.whole {
		return
	}
	objects := slices.Clone(p.objects)
	for _, app := range p.apps {
		d, _ := definitionOf(app)
		for _, key := range append(d.ValueObjects, d.Resource) {
			objects = append(objects, located{d.Context, key})
		}
	}
	for _, c := range p.Loop.Clusters.All() {
		for _, object := range objects {
			if id := c.OtherRenderer(api.AppID{}, object.Key); id != nil && object.context == c.Name {
				if owner := p.Loop.Apps.Get(*id); owner != nil && !slices.Contains(p.apps, owner) {
					p.apps = append(slices.Clip(p.apps), owner)
				}
			}
		}
	}
}

// addDefinition takes a change of an app's own resource for a change of the app, unless a parent app has that resource.
func (p *pass) addDefinition(app *reconcile.App) {
	d, resource := definitionOf(app)
	at := located{d.Context, d.Resource}
	if at.Name == "" {
		return
	}
	p.definitions[app.ID()], p.defined[app.ID()] = at.Key, d
	if resource != nil && p.owners[at] == nil {
		owner := p.subjects[app.ID()]
		if owner.Context != at.context {
			owner = p.applessIn(at.context)
		}
		p.own(owner, at, resource)
	}
}

// own takes an object for a subject's. live may be nil.
func (p *pass) own(owner *changes.Subject, at located, live *cluster.Object) {
	p.owners[at] = owner
	if p.lookIn(at.context, at.Namespace); live != nil {
		p.lives[at.context][at.Key] = live
	}
}

func (p *pass) lookIn(context, namespace string) {
	if p.namespaces[context] == nil {
		p.namespaces[context], p.lives[context] = map[string]bool{}, map[cluster.Key]*cluster.Object{}
	}
	if namespace != "" {
		p.namespaces[context][namespace] = true
	}
}

func (p *pass) applessIn(context string) *changes.Subject {
	if p.appless[context] == nil {
		p.appless[context] = &changes.Subject{Context: context}
	}
	return p.appless[context]
}

// ownerOf is nil for an object that is not in the scope.
func (p *pass) ownerOf(at located) *changes.Subject {
	switch {
	case p.owners[at] != nil:
		return p.owners[at]
	case p.whole || slices.Contains(p.objects, at):
		return p.applessIn(at.context)
	}
	return nil
}
