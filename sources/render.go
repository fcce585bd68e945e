package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// slotLease is how long a render keeps others waiting. One that takes longer
// is likely to be waiting itself, for a remote base or a cluster.
const slotLease = 2 * time.Second

// product is one source's render, with what it depends on.
type product struct {
	*render.Output // nil after a failure
	digest         string
	stale          *fault.Error
	upgrade        bool
	inCluster      bool
	inputs         map[string]input // by ref; "" is the source's own tree
	disk           folder.Interest
	fetched        []tracked
}

// input is what a render read of one tree.
type input struct {
	tree.Footprint
	id     string
	path   string
	folder *folder.Folder
}

// holds reports whether p would give the render the same answers.
func (in input) holds(p *part) bool {
	if p.local == nil && p.id == in.id {
		return true
	}
	return p.path == in.path && (p.local == nil || p.local.Root == in.folder.Root) && in.Holds(p.fs)
}

// serves reports whether rendering again would give the same output.
func (p *product) serves(request Request, trees map[string]*part) bool {
	if p == nil || p.Output == nil || p.Volatile || p.inCluster != (request.Cluster != nil) {
		return false
	}
	if p.upgrade != request.Upgrade && p.inputs[""].HasRead("Chart.yaml") {
		return false
	}
	for ref, in := range p.inputs {
		if !in.holds(trees[ref]) {
			return false
		}
	}
	return true
}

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
	if source := fetched.request.Sources[index]; source.Ref != "" && source.Path == "" && source.Chart == "" {
		return &product{Output: &render.Output{}, digest: digestOf(nil)}, nil
	}
	trees, err := fetched.trees(index)
	if err != nil {
		return nil, err
	}
	if known := a.product(index); known.serves(fetched.request, trees) {
		a.keep(index, known)
		return known, nil
	}
	made, err := s.produce(ctx, fetched, index, trees)
	if made != nil {
		a.keep(index, made)
	}
	return made, err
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

// job is one use of the renderer. It records everything that is read or fetched.
type job struct {
	render.Input
	mu      sync.Mutex
	reads   map[*part]*tree.Reads
	fetched []tracked
}

func (s *Store) newJob(fetched *Fetched, index int, trees map[string]*part) *job {
	request := fetched.request
	j := &job{reads: map[*part]*tree.Reads{}, Input: render.Input{
		Source: request.Sources[index], Refs: map[string]*tree.Tree{},
		App: request.App, Namespace: request.Namespace, Project: request.Project,
		Cluster: request.Cluster, Upgrade: request.Upgrade, Untrusted: request.Untrusted,
	}}
	for ref, p := range trees {
		if ref == "" {
			j.Tree = j.record(p)
		} else {
			j.Refs[ref] = j.record(p)
		}
	}
	j.Fetch = func(ctx context.Context, source Source) (*tree.Tree, error) {
		if !IsLocal(source) && request.permits(source) {
			j.mu.Lock()
			j.fetched = append(j.fetched, trackedOf(source))
			j.mu.Unlock()
		}
		p, err := s.fetch(ctx, request, source)
		if err != nil {
			return nil, err
		}
		return j.record(p), nil
	}
	return j
}

func (j *job) record(p *part) *tree.Tree {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reads[p] == nil {
		j.reads[p] = tree.NewReads()
	}
	return p.tree(p.fs.Recording(j.reads[p]))
}

// produce renders one source. It returns a product after a failure too, since what was read must be watched.
func (s *Store) produce(ctx context.Context, fetched *Fetched, index int, trees map[string]*part) (*product, error) {
	release, err := s.takeSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	j := s.newJob(fetched, index, trees)
	output, err := render.Render(ctx, j.Input)

	made := &product{upgrade: j.Upgrade, inCluster: j.Cluster != nil, inputs: map[string]input{}, disk: folder.Interest{}, fetched: j.fetched}
	for ref, p := range trees {
		made.inputs[ref] = input{Footprint: j.reads[p].Footprint(), id: p.id, path: p.path, folder: p.local}
	}
	for p, reads := range j.reads {
		made.stale = cmp.Or(made.stale, p.stale)
		if p.local != nil {
			p.local.AddTouched(made.disk, reads.Touched())
		}
		if failure := reads.Failure(); failure != nil {
			err = fault.From(failure, fault.Read)
		}
	}
	if err != nil {
		return made, trees[""].explain(err, fault.Diff)
	}
	made.finish(output, index, trees[""])
	return made, nil
}

func (p *product) finish(output *render.Output, index int, own *part) {
	p.Output = output
	if !output.Volatile {
		p.stale = nil // only the app's own sources were read, and Fetch reports on those each time
	}
	for _, object := range output.Objects {
		object.Source, object.File = index, own.shown(object.File)
	}
	for i, name := range output.Skipped {
		output.Skipped[i] = own.shown(name)
	}
	for _, name := range output.ExtraFiles {
		p.disk.AddPath(name, folder.Itself)
	}
	if own.local != nil {
		p.digest = digestOf(output.Objects)
	}
}

// digestOf is a local source's revision. It does not depend on which file holds which object.
func digestOf(objects []*Object) string {
	sums := map[string]struct{}{}
	for _, object := range objects {
		content := object.JSON
		if object.Unstable {
			content = fmt.Append(nil, identity(object)) // or every render would be a new revision
		}
		sum := sha256.Sum256(content)
		sums[string(sum[:])] = struct{}{}
	}
	total := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(sums)), "")))
	return hex.EncodeToString(total[:20])
}

func (s *Store) takeSlot(ctx context.Context) (release func(), err error) {
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, fault.From(ctx.Err(), fault.Diff)
	}
	free := sync.OnceFunc(func() { <-s.slots })
	lease := time.AfterFunc(slotLease, free)
	return func() { lease.Stop(); free() }, nil
}
