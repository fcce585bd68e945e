package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// Render returns an app's desired state. While the files that a render read
// stay the same, it is not repeated, and the same Objects are returned.
func (s *Store) Render(ctx context.Context, fetched *Fetched) (*Rendered, error) {
	rendered := &Rendered{Revisions: slices.Clone(fetched.Revisions), Stale: fetched.Stale}
	a := s.app(fetched.request)
	for i, p := range fetched.parts {
		made, err := s.product(ctx, a, fetched, i)
		if err == nil && p.repo != nil && rendered.Commit == nil {
			rendered.Commit, err = p.repo.Describe(p.revision)
		}
		if err != nil {
			return nil, fault.From(err, fault.Diff)
		}
		if p.local != nil {
			rendered.Revisions[i] = made.digest
			if pin := fetched.request.pin(i); pin != "" && pin != made.digest {
				return nil, fault.New(fault.Read, fault.NotFound, "Put the files back as they were, or use a Git source.",
					"%s is no longer at revision %.12s, and a folder keeps no history", fetched.request.Sources[i].RepoURL, pin)
			}
		}
		rendered.add(made)
	}
	return rendered, nil
}

// add merges one source's output. Of an object that two sources give, the later wins.
func (r *Rendered) add(made *product) {
	r.Skipped = append(r.Skipped, made.Skipped...)
	r.Warnings = append(r.Warnings, made.Warnings...)
	r.Stale = cmp.Or(r.Stale, made.stale)
	if len(r.Objects) > 0 {
		later := make(map[[4]string]*Object, len(made.Objects))
		for _, object := range made.Objects {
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
	r.Objects = append(r.Objects, made.Objects...)
}

func identity(object *Object) [4]string {
	group := object.APIVersion[:max(strings.Index(object.APIVersion, "/"), 0)]
	return [4]string{group, object.Kind, object.Namespace, object.Name}
}

func (s *Store) product(ctx context.Context, a *app, fetched *Fetched, index int) (*product, error) {
	if fetched.rendersNothing(index) {
		output := &render.Output{}
		if fetched.request.Sources[index].Ref == "" {
			output.Warnings = []string{fmt.Sprintf("source %d has no path, chart or ref, and gives nothing; for the repository's root, set path to a dot", index+1)}
		}
		return &product{Output: output, digest: digestOf(nil)}, nil
	}
	trees, err := fetched.trees(index)
	if err != nil {
		return nil, err
	}
	switch good, last := a.products(index); {
	case good.serves(ctx, fetched.request, trees):
		a.keep(index, good)
		return good, nil
	case last.stillRuns(trees):
		return nil, trees[""].explain(last.runaway, fault.Diff)
	}
	made, err := s.produce(ctx, fetched, index, trees)
	if made != nil && ctx.Err() == nil {
		a.keep(index, made)
	}
	return made, err
}

// rendersNothing holds for a source that only lends its files and, as in Argo CD, for a repository among several that has no path.
func (f *Fetched) rendersNothing(index int) bool {
	source := f.request.Sources[index]
	return source.Path == "" && source.Chart == "" && (source.Ref != "" || (len(f.parts) > 1 && f.parts[index].repo != nil))
}

// trees returns what one source may read: its own tree, under "", and each ref's.
func (f *Fetched) trees(index int) (map[string]*part, error) {
	trees := map[string]*part{"": f.parts[index]}
	for i, source := range f.request.Sources {
		if source.Ref == "" {
			continue
		}
		if trees[source.Ref] != nil {
			return nil, fault.New(fault.Diff, fault.Render, "Give each source a ref of its own.", "two sources have the ref %q", source.Ref)
		}
		root, err := f.parts[i].root(source)
		if err != nil {
			return nil, err
		}
		trees[source.Ref] = root
	}
	return trees, nil
}
