package catalog

import (
	"context"
	"path/filepath"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/sources"
)

// filesOf names the reader of a target's own files. A Watch of it covers those that loadTarget has read.
func filesOf(target string) sources.Request {
	// Without a working directory the target is not found either.
	location, _ := filepath.Abs(target)
	return sources.Request{App: originOfTarget(target), Sources: []sources.Source{{RepoURL: location}}}
}

// loadTarget reads a target, and its Applications from one state of their files. definitions is where they were
// last time, or "".
func (c *Catalog) loadTarget(ctx context.Context, target, definitions, namespace string) (loaded *definition.Target, err error) {
	warning, err := c.loop.Sources.Read(ctx, filesOf(target), func(view *sources.View) (err error) {
		if definitions != "" {
			view.Include(definitions)
		}
		loaded, err = definition.Load(target, definition.Bare(c.loop.Options.Bare), namespace)
		if err == nil && definitions == "" && loaded.Definitions != "" {
			definitions = loaded.Definitions
			view.Include(definitions)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	addWarning(loaded.Apps, warning)
	return loaded, nil
}

func addWarning(apps []*definition.App, warning string) {
	if warning == "" {
		return
	}
	for _, app := range apps {
		app.Warnings = append(app.Warnings, warning)
	}
}
