package sources

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/slot"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// slotLease is how long a render keeps its slot. One that takes longer is probably waiting for a remote base
// or a cluster, so the next render may start.
const slotLease = 2 * time.Second

// job is one use of the renderer. It records everything that is read or fetched.
type job struct {
	render.Input
	mu      sync.Mutex
	reads   map[*fetchedSource]*tree.Reads
	fetched []remoteRef
}

func (s *Store) newJob(fetched *Fetched, index int, trees map[string]*fetchedSource) *job {
	request := fetched.request
	j := &job{reads: map[*fetchedSource]*tree.Reads{}, Input: render.Input{
		Source: request.Sources[index], Refs: map[string]*tree.Tree{},
		App: request.App, Namespace: request.Namespace, Project: request.Project,
		Cluster: request.Cluster, Untrusted: request.Untrusted, RunTime: s.runTime, Decrypt: s.decrypt,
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
			j.fetched = append(j.fetched, remoteRefOf(source))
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

func (j *job) record(p *fetchedSource) *tree.Tree {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reads[p] == nil {
		j.reads[p] = tree.NewReads()
	}
	return p.tree(p.fs.Recording(j.reads[p]))
}

// renderSource renders one source. It returns a cachedRender after a failure too, because the files that were
// read must be watched.
func (s *Store) renderSource(ctx context.Context, fetched *Fetched, index int, trees map[string]*fetchedSource) (*cachedRender, error) {
	release, err := s.takeSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	j, values := s.newJob(fetched, index, trees), valuesReadings(fetched.request, index)
	output, err := render.Render(slot.OnDelay(ctx, release), j.Input)

	cached := &cachedRender{
		inCluster: j.Cluster != nil, begun: fetched.begun,
		inputs: map[string]*treeReads{}, disk: folder.Interest{}, readings: values, fetched: j.fetched,
	}
	for ref, p := range trees {
		cached.inputs[ref] = &treeReads{Footprint: j.reads[p].Footprint(), path: p.path, folder: p.local}
		cached.inputs[ref].sameAs(p.id)
	}
	for p, reads := range j.reads {
		cached.stale = cmp.Or(cached.stale, p.stale)
		if p.local != nil {
			cached.addLocal(p.local, reads)
		}
		if failure := reads.Failure(); failure != nil {
			err = fault.From(failure, fault.Read)
			s.retryLater(fetched.request, p)
		}
	}
	if cached.failure = err; err != nil {
		return cached, trees[""].explain(err, fault.Diff)
	}
	cached.finish(output, index, trees[""])
	return cached, nil
}

func (s *Store) takeSlot(ctx context.Context) (release func(), err error) {
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, fault.From(ctx.Err(), fault.Diff)
	}
	return slot.HoldAtMost(slotLease, func() { <-s.slots }), nil
}
