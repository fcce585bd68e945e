package sources

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/render"
)

// Locate says which file and line give a field of a rendered object its value.
func (s *Store) Locate(ctx context.Context, fetched *Fetched, object *Object, path []Step) (Origin, error) {
	holder, file, line, err := s.locate(ctx, fetched, object, path)
	if err != nil {
		return Origin{}, err
	}
	return holder.origin(file, line), nil
}

// Origin is Locate, with the last commit that changed the line, if it is committed.
func (s *Store) Origin(ctx context.Context, fetched *Fetched, object *Object, path []Step) (Origin, error) {
	holder, file, line, err := s.locate(ctx, fetched, object, path)
	if err != nil {
		return Origin{}, err
	}
	origin := holder.origin(file, line)
	if origin.Commit, err = holder.blame(ctx, file, line); err != nil {
		return Origin{}, fault.From(err, fault.Read)
	}
	return origin, nil
}

func (s *Store) locate(ctx context.Context, fetched *Fetched, object *Object, path []Step) (holder *fetchedSource, file string, line int, err error) {
	if object.Source < 0 || object.Source >= len(fetched.sources) {
		return nil, "", 0, noSource(fetched.request)
	}
	trees, err := fetched.trees(object.Source)
	if err != nil {
		return nil, "", 0, err
	}
	declared, own := *object, trees[""]
	if own.local != nil && !inOtherTree(object.File) {
		declared.File = own.local.FromDisplayName(object.File)
	}
	file, line, ref, err := render.Locate(ctx, s.newJob(fetched, object.Source, trees).Input, &declared, path)
	if err != nil {
		return nil, "", 0, own.explain(err, fault.Diff)
	}
	return trees[ref], file, line, nil
}

func (p *fetchedSource) origin(file string, line int) Origin {
	origin := Origin{File: p.displayName(file), Line: line}
	if p.local != nil && file != "" && !inOtherTree(file) {
		origin.LocalPath = p.local.OnDisk(file)
	} else if filepath.IsAbs(file) {
		origin.LocalPath = file // from --values
	}
	return origin
}

func (p *fetchedSource) blame(ctx context.Context, file string, line int) (*Commit, error) {
	switch {
	case file == "" || inOtherTree(file):
	case p.repo != nil:
		if target, err := p.fs.Resolve(file); err == nil {
			return p.repo.Blame(ctx, p.revision, target, line)
		}
	case p.local != nil:
		content, err := os.ReadFile(p.local.OnDisk(file))
		if root, inner, found := p.local.InWorkTree(file); found && err == nil {
			return git.BlameWorkTree(ctx, root, inner, content, line), nil
		}
	}
	return nil, nil
}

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
