package sources

import (
	"context"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/artifact"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Artifact is one revision of a source as a controller has packed it.
type Artifact = artifact.Artifact

// artifactFor returns the artifact that may stand for one of the request's sources, or nil.
func (r Request) artifactFor(source Source) *Artifact {
	if r.Artifact == nil || IsLocal(source) || source.RepoURL != r.Sources[0].RepoURL {
		return nil
	}
	return r.Artifact
}

// hasServer reports whether a source is fetched from its URL, and so is worth polling.
func (r Request) hasServer(source Source) bool {
	a := r.artifactFor(source)
	return r.permits(source) && !IsLocal(source) && (a == nil || !a.Only)
}

// openOrArtifact prefers the source itself, since only that has commits, authors and a place to write back to.
func openOrArtifact(ctx context.Context, s *Store, request Request, source Source, confined bool) (*fetchedSource, error) {
	a := request.artifactFor(source)
	if a == nil {
		return s.open(ctx, request, source, confined)
	}
	var ownErr *fault.Error
	if !a.Only {
		p, err := s.open(ctx, request, source, confined)
		if err == nil || ctx.Err() != nil {
			return p, err
		}
		ownErr = fault.From(err, fault.Read)
	}
	version, err := s.artifacts.Get(ctx, a)
	switch {
	case err != nil && ownErr != nil:
		both := *ownErr
		both.Message += "; and " + err.Error()
		return nil, &both
	case err != nil:
		return nil, fault.From(err, fault.Read)
	}
	p := &fetchedSource{fs: &tree.FS{Root: version.Root}, path: ".", revision: a.Revision, id: version.ID, packing: archive.PackingOf(version.Root)}
	p.packing.Artifact = true
	return p, nil
}

// FromArtifact reports whether the files are those of a controller's artifact. They have no commits, and cannot be written back to.
func (f *Fetched) FromArtifact() bool { return len(f.sources) > 0 && f.sources[0].packing.Artifact }
