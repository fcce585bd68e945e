package declared

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/declaration"
	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// Parameter finds what gives a field of a generated Application: a field of its set, or of a generator's file. It proves
// that by generating the app with another value there. Only the Object and the Path of field count.
func (c *Chain) Parameter(ctx context.Context, app App, field declaration.Change) (Declaration, []manifest.Step, error) {
	parent, err := app.Parent(ctx, field.Object)
	if err != nil {
		return Declaration{}, nil, err
	}
	render, err := c.read(ctx, parent)
	if err != nil {
		return Declaration{}, nil, err
	}
	s, err := c.setOf(ctx, parent, render, field.Object)
	if err == nil {
		err = s.unproved
	}
	if err != nil {
		return Declaration{}, nil, err
	}
	change := varied(field.In(s.apps[s.app]), s.apps[s.app])
	guesses := parameterGuesses(s.parameters(ctx), s.apps[s.app], change)
	for _, g := range slices.Concat(guesses[:min(len(guesses), maxTrials)], templateGuesses(s.content, change)) {
		content, files, err := s.with(ctx, g)
		if err != nil {
			continue
		}
		if apps, err := s.generate(ctx, content, files); err != nil || change.Value == nil || !change.Made(apps[s.app]) {
			continue
		}
		if g.file == nil {
			return Declaration{parent.App, render.Fetched, s.object.Object}, g.Path, nil
		}
		source, file := g.file.Repository, &sources.Object{File: g.file.Name}
		if source.Path = g.file.Name; sources.IsLocal(source) {
			file.File = filepath.Join(source.RepoURL, g.file.Name)
		}
		// The content came from YAML.
		file.JSON, _ = manifest.MarshalJSON(g.file.Content)
		fetched, err := c.loop.Sources.Fetch(ctx, s.request(source))
		return Declaration{parent.App, fetched, file}, g.Path, err
	}
	return Declaration{}, nil, errors.New("no single parameter gives the value")
}

// varied completes a change with another value than an object has.
func varied(change declaration.Change, object map[string]any) declaration.Change {
	var found bool
	change.Old, found = embedded.Get(object, change.Path)
	if text, steps := embedded.TextOn(object, change.Path); !found && steps >= 0 {
		change.Path, change.Old = change.Path[:steps], text
	}
	switch old := change.Old.(type) {
	case nil:
	case bool:
		change.Value = !old
	case int64:
		change.Value = old + 1
	default:
		change.Value = fmt.Sprint(old, "1")
	}
	return change
}
