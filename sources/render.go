package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// Render returns an app's desired state. While the files that a render read
// stay the same, it is not repeated, and the same Objects are returned.
// It waits while a local folder is between two states, as during a checkout.
func (s *Store) Render(ctx context.Context, fetched *Fetched) (*Rendered, error) {
	var rendered *Rendered
	warning, err := s.consistently(ctx, fetched.request, func() (got attempt) {
		if rendered, got.err = s.renderAll(ctx, fetched, &got); got.err == nil {
			got.digest = func() string { return digestOf(rendered.Objects) }
		} else {
			got.digest = got.err.Error
		}
		return got
	})
	if err != nil {
		return nil, err
	}
	if warning != "" {
		rendered.Warnings = append(rendered.Warnings, warning)
	}
	return rendered, nil
}

// renderAll renders each source once, and adds what it reads to got.
func (s *Store) renderAll(ctx context.Context, fetched *Fetched, got *attempt) (*Rendered, error) {
	rendered := &Rendered{Revisions: slices.Clone(fetched.Revisions), Stale: fetched.Stale}
	a := s.app(fetched.request)
	a.setPins(fetched.request.Pins)
	for i, p := range fetched.sources {
		cached, err := s.renderOrReuse(ctx, a, fetched, i)
		if cached != nil {
			got.readings = append(got.readings, cached.readings...)
		}
		if err == nil && p.repo != nil && rendered.Commit == nil {
			rendered.Commit, err = p.repo.Describe(p.revision)
		}
		if err != nil {
			return nil, fault.From(err, fault.Diff)
		}
		if p.local != nil {
			rendered.Revisions[i] = cached.digest
			rendered.addTools(p.local, cached.Tools)
			if pin := fetched.request.pin(i); pin != "" && pin != cached.digest {
				return nil, fault.New(fault.Read, fault.NotFound, "Put the files back as they were, or use a Git source.",
					"%s is no longer at revision %.12s, and a folder keeps no history", fetched.request.Sources[i].RepoURL, pin)
			}
		}
		rendered.FormerRevisions = append(rendered.FormerRevisions, cmp.Or(cached.formerDigest, rendered.Revisions[i]))
		rendered.add(cached)
	}
	if rendered.Commit != nil {
		rendered.LastChange = s.trailOf(fetched.request, fetched.sources).lastChange(ctx)
	}
	return rendered, nil
}

// add merges one source's output. If two sources give the same object, the later source wins.
func (r *Rendered) add(cached *cachedRender) {
	r.Skipped = append(r.Skipped, cached.Skipped...)
	r.Sealed = append(r.Sealed, cached.Sealed...)
	r.Warnings = append(r.Warnings, cached.Warnings...)
	r.Stale = cmp.Or(r.Stale, cached.stale)
	r.APIGroups = append(r.APIGroups, cached.APIGroups...)
	r.Upgrade = cmp.Or(cached.Upgrade, r.Upgrade)
	if len(r.Objects) > 0 {
		later := make(map[[4]string]*Object, len(cached.Objects))
		for _, object := range cached.Objects {
			later[identity(object)] = object
		}
		r.Objects = slices.DeleteFunc(r.Objects, func(object *Object) bool {
			winner := later[identity(object)]
			if winner == nil || object.Name == "" {
				return false
			}
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s/%s is in source %d (%s) and in source %d (%s); the last is used",
				object.Kind, object.Name, object.Source+1, object.File, winner.Source+1, winner.File))
			return true
		})
	}
	r.Objects = append(r.Objects, cached.Objects...)
}

func (r *Rendered) addTools(local *folder.Folder, tools map[string]render.Tool) {
	for name, tool := range tools {
		if r.Tools == nil {
			r.Tools = map[string]string{}
		}
		// The key must come back from JSON as it is.
		r.Tools[strings.ToValidUTF8(local.OnDisk(name), "?")] = string(tool)
	}
}

func identity(object *Object) [4]string {
	group := object.APIVersion[:max(strings.Index(object.APIVersion, "/"), 0)]
	return [4]string{group, object.Kind, object.Namespace, object.Name}
}

func (s *Store) renderOrReuse(ctx context.Context, a *app, fetched *Fetched, index int) (*cachedRender, error) {
	if fetched.rendersNothing(index) {
		output := &render.Output{}
		if fetched.request.Sources[index].Ref == "" {
			output.Warnings = []string{fmt.Sprintf("source %d has no path, chart or ref, and gives nothing; for the repository's root, set path to a dot", index+1)}
		}
		return &cachedRender{Output: output, digest: digestOf(nil)}, nil
	}
	trees, err := fetched.trees(index)
	if err != nil {
		return nil, err
	}
	switch good, last := a.renders(index); {
	case good.reusable(ctx, fetched.request, trees):
		if a.remember(index, good) {
			a.recheck()
		}
		return good, nil
	case last.stillOverLimit(trees):
		return nil, trees[""].explain(last.failure, fault.Diff)
	}
	cached, err := s.renderSource(ctx, fetched, index, trees)
	if cached != nil && ctx.Err() == nil {
		a.remember(index, cached)
	}
	return cached, err
}

// rendersNothing is true for a source that only has a ref, for other sources to read values from. As in Argo
// CD, it is also true for a Git source with no path in an app with several sources.
func (f *Fetched) rendersNothing(index int) bool {
	source := f.request.Sources[index]
	return source.Path == "" && source.Chart == "" && (source.Ref != "" || (len(f.sources) > 1 && f.sources[index].repo != nil))
}

// trees returns what one source may read: its own tree, under "", and each ref's.
func (f *Fetched) trees(index int) (map[string]*fetchedSource, error) {
	trees := map[string]*fetchedSource{"": f.sources[index]}
	for i, source := range f.request.Sources {
		if source.Ref == "" {
			continue
		}
		if trees[source.Ref] != nil {
			return nil, fault.New(fault.Diff, fault.Render, "Give each source a ref of its own.", "two sources have the ref %q", source.Ref)
		}
		root, err := f.sources[i].root(source)
		if err != nil {
			return nil, err
		}
		trees[source.Ref] = root
	}
	return trees, nil
}
