package sources

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// state is a way to show the files of the repositories that go back. Its zero value shows them as they are now.
type state struct {
	// earlier shows all of them as they were, and restored only some.
	earlier  bool
	restored map[*rewind][]string
}

// usage has, for each repository that goes back, the paths that a render has read or looked for.
type usage map[*rewind]map[string]bool

func (u usage) add(r *rewind, name string) {
	if u[r] == nil {
		u[r] = map[string]bool{}
	}
	u[r][name] = true
}

// pastJob renders one source in a state.
type pastJob struct {
	*job
	own *fetchedSource
	// places has the trees that lie in a repository that goes back. values are the files of --values that do.
	places map[*fetchedSource]place
	values []place
}

type place struct {
	*rewind
	name string
}

func (p *Past) newJob(in state, fetched *Fetched, index int) (*pastJob, error) {
	trees, err := fetched.trees(index)
	if err != nil {
		return nil, err
	}
	j := &pastJob{places: map[*fetchedSource]place{}}
	for ref, opened := range trees {
		source := (&draft{fetched: fetched, index: index}).sourceOf(ref)
		if r := p.rewindOf(source, opened); r != nil {
			var inner string
			if trees[ref], inner, err = r.show(in, source, *opened); err != nil {
				return nil, err
			}
			j.places[trees[ref]] = place{r, inner}
		}
	}
	j.job, j.own = p.store.newJob(fetched, index, trees), trees[""]
	return j, j.showValues(in, p.rewinds)
}

// show gives a tree in a state, and the tree's folder in the repository.
func (r *rewind) show(in state, source Source, opened fetchedSource) (_ *fetchedSource, inner string, _ error) {
	inner, base := ".", "."
	if opened.local != nil {
		_, inner, _ = opened.local.WorkTree()
		base = opened.local.Base
	} else if in.earlier {
		opened.revision = r.earlier
	}
	then, err := tree.At(r.then, inner)
	root := tree.Graft(opened.fs.Root, then, namesUnder(inner, in.restored[r]))
	if in.earlier {
		root = tree.Graft(then, nil, nil)
	}
	opened.fs = &tree.FS{Root: tree.Sparse(root, sparsePrefixes(source, base)), Fence: opened.fs.Fence}
	return &opened, inner, err
}

// showValues covers the files of --values, which a render reads from the disk and not from a tree.
func (j *pastJob) showValues(in state, rewinds []*rewind) error {
	if j.Source.Fallback == nil {
		return nil
	}
	j.Trial.Local = map[string][]byte{}
	for _, file := range j.Source.Fallback.ValueFiles {
		target, _ := filepath.EvalSymlinks(file)
		for _, r := range rewinds {
			name, err := filepath.Rel(r.workTree, target)
			// A file that Git does not have stays as it is.
			if name = filepath.ToSlash(name); err != nil || r.workTree == "" || !r.repo.History().Has(r.tip, name) {
				continue
			}
			if j.values = append(j.values, place{r, name}); in.earlier || slices.Contains(in.restored[r], name) {
				if j.Trial.Local[file], err = (&tree.FS{Root: r.then}).ReadFile(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func namesUnder(dir string, names []string) (inner []string) {
	for _, name := range names {
		if rest, under := strings.CutPrefix(name, dir+"/"); under || dir == "." {
			inner = append(inner, rest)
		}
	}
	return inner
}

// render adds to used after a failure too.
func (j *pastJob) render(ctx context.Context, used usage) (*render.Output, error) {
	if _, err := j.own.fs.Stat(j.own.path); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Read, fault.NotFound, "", "there is no path %s", j.own.path)
	}
	output, err := render.Render(ctx, j.Input)
	for opened, reads := range j.reads {
		err = cmp.Or(reads.Failure(), err)
		if at, goesBack := j.places[opened]; goesBack {
			for name := range reads.Footprint().Paths(opened.fs).Used {
				used.add(at.rewind, path.Join(at.name, name))
			}
		}
	}
	for _, at := range j.values {
		used.add(at.rewind, at.name)
	}
	if err != nil {
		return nil, j.own.explain(err, fault.Diff)
	}
	return output, nil
}

// render gives the usage after a failure too. It leaves alone what is cached and watched for the app.
func (p *Past) render(ctx context.Context, in state, fetched *Fetched) (_ *Rendered, used usage, failure error) {
	rendered, used := &Rendered{}, usage{}
	for i := range fetched.sources {
		if fetched.rendersNothing(i) {
			continue
		}
		j, err := p.newJob(in, fetched, i)
		var output *render.Output
		if err == nil {
			output, err = j.render(ctx, used)
		}
		if failure = cmp.Or(failure, err); failure == nil {
			done := &cachedRender{disk: folder.Interest{}}
			done.finish(output, i, j.own)
			rendered.add(done)
		}
	}
	if failure != nil {
		return nil, used, asFault(failure)
	}
	return rendered, used, nil
}
