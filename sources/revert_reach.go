package sources

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/own"
)

// Reach is what a revert does to another app.
type Reach struct {
	// Changes says that the app would render differently. Unknown says why that cannot be told.
	Changes bool
	Unknown error
}

// Reach says for each other app whether the revert changes it. overlays are the Kustomize folders that build on the restored
// files too, and are none of these apps'.
func (rp *RevertPlan) Reach(ctx context.Context, others []Request) (reach []Reach, overlays []string, err error) {
	p := rp.past
	reach, opened := make([]Reach, len(others)), make([]*Fetched, len(others))
	var checks errgroup.Group
	checks.SetLimit(cap(p.store.slots))
	for i, request := range others {
		// The app whose files go back is among the others if it is a parent.
		if !slices.ContainsFunc(request.Sources, rp.isInRepository) || sameSources(request.Sources, p.Head.request.Sources) && request.App == p.Head.request.App {
			continue
		}
		checks.Go(func() error {
			defer crash.Guard()
			if opened[i], reach[i].Unknown = p.store.openTracked(ctx, request, false); opened[i] != nil {
				reach[i].Changes, reach[i].Unknown = rp.changes(ctx, opened[i])
			}
			return ctx.Err()
		})
	}
	if err := checks.Wait(); err != nil {
		return nil, nil, asFault(err)
	}
	for _, r := range p.rewinds {
		known := p.folders(r, p.Head)
		for _, fetched := range opened {
			if fetched != nil {
				known = append(known, p.folders(r, fetched)...)
			}
		}
		found, err := own.Overlays(r.repo.History(), r.tip, rp.restored[r], known)
		if err != nil {
			return nil, nil, asFault(err)
		}
		overlays = append(overlays, found...)
	}
	return reach, overlays, nil
}

func sameSources(a, b []Source) bool {
	return slices.EqualFunc(a, b, func(a, b Source) bool { return git.Identity(a.RepoURL) == git.Identity(b.RepoURL) && a.Path == b.Path })
}

func (rp *RevertPlan) isInRepository(source Source) bool {
	repository := source.RepoURL
	if IsLocal(source) {
		local, err := folder.OpenExactly(source.RepoURL)
		if err != nil {
			return false
		}
		repository, _, _ = local.WorkTree()
	}
	return slices.ContainsFunc(rp.past.rewinds, func(r *rewind) bool {
		return len(rp.restored[r]) > 0 && git.Identity(repository) == git.Identity(r.source.RepoURL)
	})
}

// changes renders an app anew only if it reads one of the restored files.
func (rp *RevertPlan) changes(ctx context.Context, other *Fetched) (bool, error) {
	p := rp.past
	// This is cached for an app that is shown. Its failure still tells which files it has read.
	now, broken := p.store.Render(ctx, other)
	reads := false
	for _, s := range p.store.trailOf(other.request, other.sources).strands {
		reads = reads || slices.ContainsFunc(rp.restored[p.rewindOf(other.request.Sources[s.index], other.sources[s.index])], s.Has)
	}
	if !reads || broken != nil {
		// The restored files may well mend an app that does not render.
		return reads, nil
	}
	// Stand-ins would hide a change of sealed values.
	if slices.ContainsFunc(rp.Files, func(file RevertedFile) bool { return slices.Contains(now.Sealed, file.Path) }) {
		return true, nil
	}
	return p.differs(ctx, other, state{}, state{restored: rp.restored})
}
