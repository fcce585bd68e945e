package declared

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// set is the ApplicationSet that generates an app, with the edits that have been made so far.
type set struct {
	chain  *Chain
	parent Parent
	key    cluster.Key
	object rendered
	// app is the name of the Application that is being changed.
	app string

	content any
	// files has the edits of the generators' files.
	files *sources.KeepPlan
	// apps has the Applications that all this generates, unless unproved says why the app is not among them.
	apps     map[string]map[string]any
	unproved error

	reached, notes []string
}

// setOf finds the ApplicationSet of an Application among a parent's objects.
func (c *Chain) setOf(ctx context.Context, parent Parent, render *desired.Render, key cluster.Key) (*set, error) {
	candidates, missing := objectsOf(render, "ApplicationSet"), key
	if parent.Set != (cluster.Key{}) {
		candidates, missing = nil, parent.Set
		if object, found := find(render, parent.Set); found {
			candidates = []rendered{object}
		}
	}
	for _, object := range candidates {
		if key.Kind != "Application" {
			break
		}
		s := &set{chain: c, parent: parent, object: object, app: key.Name, content: object.content, files: sources.NewKeepPlan(key.Name)}
		s.key = cluster.Key{Group: key.Group, Kind: object.Kind, Namespace: object.meta("namespace"), Name: object.meta("name")}
		if s.apps, s.unproved = s.generate(ctx, s.content, s.files); s.unproved == nil || parent.Set != (cluster.Key{}) {
			return s, nil
		}
	}
	return nil, fmt.Errorf("the source of %s does not have %s", parent.Name(), api.KindAndName(missing))
}

func (s *set) generators(files *sources.KeepPlan) definition.Generators {
	from := definition.Generators{Clusters: []definition.Cluster{{Local: true}}, Files: func(ctx context.Context, repository sources.Source) (fs.FS, error) {
		return s.chain.loop.Sources.FilesAfter(ctx, files, s.request(repository))
	}}
	if config, err := s.chain.loop.Clusters.Config(); err == nil {
		for i, known := range config.Contexts() {
			if i > 0 && slices.Contains(s.chain.loop.Options.Contexts, known.Name) {
				from.Clusters = append(from.Clusters, definition.Cluster{Name: known.Name, Server: known.Server})
			}
		}
	}
	return from
}

func (s *set) request(repository sources.Source) sources.Request {
	return sources.Request{App: s.app, Sources: []sources.Source{repository}, Untrusted: !s.chain.mayReadLocal}
}

func (s *set) generate(ctx context.Context, content any, files *sources.KeepPlan) (apps map[string]map[string]any, err error) {
	fields, _ := content.(map[string]any)
	_, parsed, err := parse(fields, s.parent)
	if err == nil {
		apps, err = parsed.Applications(ctx, s.generators(files))
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be generated here: %s", api.KindAndName(s.key), fault.From(err, fault.Diff).Message)
	}
	if apps[s.app] == nil {
		return nil, fmt.Errorf("the generators of %s do not give %s here", api.KindAndName(s.key), s.app)
	}
	return apps, nil
}

// make turns changes of the Application into changes of the set, and edits of its generators' files.
func (s *set) make(ctx context.Context, changes []declaration.Change) (made []declaration.Change, err error) {
	for _, change := range changes {
		find := s.proved
		if s.unproved != nil {
			find = s.spelt
		}
		own, err := find(ctx, change)
		if err != nil {
			return nil, err
		}
		made = append(made, own...)
	}
	return made, nil
}

// maxTrials bounds how often a set is generated for one change.
const maxTrials = 30

// proved takes the first edit by which the set generates the Application with the change, and with no other.
func (s *set) proved(ctx context.Context, change declaration.Change) ([]declaration.Change, error) {
	app := s.apps[s.app]
	if change = change.In(app); change.Made(app) {
		s.notes = append(s.notes, fmt.Sprintf("%s gives the new %s already, and has not delivered it yet.", api.KindAndName(s.key), change.Field()))
		return nil, nil
	} else if !change.Fits(app) {
		return nil, fmt.Errorf("%s gives another %s than the app has now", api.KindAndName(s.key), change.Field())
	}
	want, err := change.OfSource(nil).On(app)
	if err != nil {
		return nil, err
	}
	guesses := parameterGuesses(s.parameters(ctx), app, change)
	for _, g := range slices.Concat(guesses[:min(len(guesses), maxTrials)], templateGuesses(s.content, change)) {
		content, files, err := s.with(ctx, g)
		if err != nil {
			continue
		}
		apps, err := s.generate(ctx, content, files)
		if err != nil || len(apps) != len(s.apps) || declaration.Between(any(apps[s.app]), want) != nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(apps)) {
			if name != s.app && declaration.Between(s.apps[name], apps[name]) != nil {
				s.reached = append(s.reached, name)
			}
		}
		for _, name := range s.parent.Sharing {
			// The cluster may have apps of generators that see more there than here.
			if apps[name] == nil && g.inTemplate {
				s.reached = append(s.reached, name)
			}
		}
		if s.content, s.files, s.apps = content, files, apps; g.file != nil {
			s.notes = append(s.notes, fmt.Sprintf("Changes %s in %s, a parameter of %s.", g.Field(), g.file.Name, api.KindAndName(s.key)))
			return nil, nil
		}
		return []declaration.Change{g.Under(s.key)}, nil
	}
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("neither a parameter of %s nor its template gives %s alone", api.KindAndName(s.key), change.Field()))
}

func (s *set) with(ctx context.Context, g guess) (content any, files *sources.KeepPlan, err error) {
	if g.file == nil {
		content, err = g.OfSource(nil).On(s.content)
		return content, s.files, err
	}
	files, err = s.chain.loop.Sources.PlanKeepInFile(ctx, s.files, s.request(g.file.Repository), g.file.Name, g.OfSource(nil))
	return s.content, files, err
}

// spelt is for a set that cannot be generated here. It takes only a value that the template spells out for all its apps.
func (s *set) spelt(_ context.Context, change declaration.Change) (made []declaration.Change, err error) {
	template, _ := manifest.Get(s.content, manifest.Fields("spec", "template"))
	change = change.In(template)
	inner, steps := embedded.TextOn(template, change.Path)
	switch {
	case !change.Made(template) && !change.Fits(template), embedded.IsTemplate(change.Value), steps >= 0 && embedded.HasLogic(inner), overrides(s.content) != nil:
		return nil, fmt.Errorf("%s may come from a parameter, and %w", change.Field(), s.unproved)
	case !change.Made(template):
		s.reached = append(s.reached, s.parent.Sharing...)
	}
	change = change.Under(s.key, manifest.Fields("spec", "template")...)
	s.content, err = change.OfSource(nil).On(s.content)
	return []declaration.Change{change}, err
}

// parameters lists those that are written out: in list generators, in generators' values, and in files.
func (s *set) parameters(ctx context.Context) []parameters {
	all := parametersIn(s.content)
	fields, _ := s.content.(map[string]any)
	// The set has just been generated from this content, and from these files.
	_, parsed, _ := parse(fields, s.parent)
	files, _ := parsed.ParameterFiles(ctx, s.generators(s.files))
	for _, file := range files {
		all = append(all, parameters{file: &file, value: file.Content})
	}
	return all
}
