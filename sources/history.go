package sources

import (
	"cmp"
	"context"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Log returns the history that the first Git source tracks, whatever is pinned,
// newest first: at most limit commits, if that is positive. It is empty without a Git source.
func (s *Store) Log(ctx context.Context, request Request, limit int) ([]Commit, error) {
	for _, source := range request.Sources {
		if a := request.artifactFor(source); IsLocal(source) || remoteRefOf(source).kind != gitRepository || a != nil && a.Only {
			continue
		}
		p, err := s.open(ctx, request, source, true)
		if err != nil {
			return nil, err
		}
		log, err := p.repo.Log(ctx, p.revision, limit)
		return log, asFault(err)
	}
	return nil, nil
}

// InHistory returns the full hash for a possibly short one, and refuses a commit
// that is not an ancestor of the tracked revision. A chart's history is the
// versions in its tracked range; other sources have only their current revision.
func (s *Store) InHistory(ctx context.Context, request Request, sourceIndex int, revision string) (fullHash string, err error) {
	if sourceIndex < 0 || sourceIndex >= len(request.Sources) {
		return "", noSource(request)
	}
	source := request.Sources[sourceIndex]
	p, err := openOrArtifact(ctx, s, request, source, true)
	if err != nil {
		return "", err
	}
	if p.repo != nil {
		fullHash, err = p.repo.Ancestor(ctx, p.revision, revision)
		return fullHash, asFault(err)
	}
	tracked := remoteRefOf(source)
	highest := tracked.target.Reader.HighestTag
	if tracked.kind == chartRepository {
		highest = tracked.target.Reader.HighestListed
	}
	_, inRange := highest([]string{revision}, cmp.Or(tracked.target.Revision, "*"))
	if p.local == nil && (revision == p.revision || source.Chart != "" && inRange) {
		return revision, nil
	}
	return "", fault.New(fault.Read, fault.NotFound, "Change the source itself, or its targetRevision.",
		"%s is not in the tracked history of %s", remote.Scrub(revision), Redact(source.RepoURL))
}

// asFault keeps a nil error nil.
func asFault(err error) error {
	if err == nil {
		return nil
	}
	return fault.From(err, fault.Read)
}
