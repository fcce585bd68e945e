package sources

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Past is an app's sources as they are now, and at an earlier revision of their tracked history.
type Past struct {
	// Revision has the earlier commit of each repository that goes back.
	Revision string
	// Head is what the sources track now. A folder of theirs may be missing.
	Head *Fetched
	// Versions name the sources that are no Git repositories, and had another version then. Only the app's definition can take those back.
	Versions []string

	store *Store
	// then is Head with those versions.
	then    *Fetched
	rewinds []*rewind
}

// rewind is one branch of a repository, or one work tree, with the commit that it goes back to.
type rewind struct {
	source Source
	repo   *git.Repo
	// workTree is the root of a local folder's repository. It is empty for a source on a server.
	workTree     string
	tip, earlier string
	then         tree.Node
}

// Earlier says how far an app's sources go back.
type Earlier struct {
	// Revisions has one entry for each source, as a history has them, or else one that is looked for in all.
	Revisions []string
	// Before takes, in place of each, what its branch had until it landed.
	Before bool
	// At, when set, replaces Revisions with what each branch had at that time.
	At time.Time
}

// OpenPastOf is OpenPast for the app that was fetched.
func (s *Store) OpenPastOf(ctx context.Context, fetched *Fetched, to Earlier) (*Past, error) {
	return s.OpenPast(ctx, fetched.request, to)
}

// OpenPast asks the sources' servers for their newest revisions, whatever is pinned.
func (s *Store) OpenPast(ctx context.Context, request Request, to Earlier) (*Past, error) {
	revisions := to.Revisions
	if len(revisions) != 1 && len(revisions) != len(request.Sources) || slices.Equal(revisions, []string{""}) {
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole history` lists the revisions.", "give one revision, or one for each of the app's sources")
	}
	if request.Artifact != nil && request.Artifact.Only {
		return nil, fault.New(fault.Read, fault.NotFound, "Revert it where its files come from.", "only Flux's artifact of this source can be read, and that has no commits")
	}
	head, err := s.openTracked(ctx, request, true)
	if err != nil {
		return nil, err
	}
	p := &Past{store: s, Head: head}
	p.then = &Fetched{request: head.request, sources: slices.Clone(head.sources)}
	var notFound error
	for i := range request.Sources {
		if err := p.goBack(ctx, i, to); err != nil && len(revisions) > 1 {
			return nil, err
		} else if notFound == nil {
			notFound = err
		}
	}
	if len(p.rewinds) == 0 {
		return nil, cmp.Or[error](notFound, fault.New(fault.Read, fault.NotFound, "Change its chart's version or its values where it is defined.", "no source of the app is in Git"))
	}
	var hashes []string
	for _, r := range p.rewinds {
		hashes = append(hashes, r.earlier)
	}
	p.Revision = strings.Join(hashes, ",")
	return p, nil
}

// openTracked is Fetch without pins. It accepts a repository that has lost a source's folder. With anew, it asks the servers.
func (s *Store) openTracked(ctx context.Context, request Request, anew bool) (*Fetched, error) {
	request.Pins, request.Artifact = nil, nil
	fetched := &Fetched{request: request, begun: time.Now()}
	for _, source := range request.Sources {
		opened, err := s.openSource(ctx, request, source, anew)
		if err != nil {
			return nil, err
		}
		fetched.sources, fetched.Revisions = append(fetched.sources, opened), append(fetched.Revisions, opened.revision)
		fetched.Stale = cmp.Or(fetched.Stale, opened.stale)
	}
	return fetched, nil
}

func (s *Store) openSource(ctx context.Context, request Request, source Source, anew bool) (*fetchedSource, error) {
	at := remoteRefOf(source)
	if !IsLocal(source) && at.kind != gitRepository {
		return s.fetch(ctx, request, source)
	}
	if anew && request.hasServer(source) {
		if t, err := s.tracker(at.trackerKey); err == nil {
			t.Expire(at.target)
		}
	}
	p, err := s.open(ctx, request, source, sourcePath(source) != ".")
	if err == nil {
		p.path = path.Join(p.path, sourcePath(source))
	}
	return p, err
}

// goBack finds one source's earlier revision.
func (p *Past) goBack(ctx context.Context, index int, to Earlier) (err error) {
	revision, exact := to.Revisions[min(index, len(to.Revisions)-1)], len(to.Revisions) > 1
	request, opened := p.Head.request, p.Head.sources[index]
	r := &rewind{source: request.Sources[index], repo: opened.repo, tip: opened.revision}
	switch {
	case revision == "" || p.rewindOf(r.source, opened) != nil:
		return nil
	case opened.local != nil:
		var inGit bool
		if r.workTree, _, inGit = opened.local.WorkTree(); !inGit {
			return fault.New(fault.Read, fault.NotFound, "Put the files back from your own copy.", "%s is in no Git work tree, so it has no earlier revisions", r.source.RepoURL)
		}
		r.source = Source{RepoURL: fileURL(r.workTree)}
		committed, err := p.store.openSource(ctx, request, r.source, true)
		if err != nil {
			return err
		}
		r.repo, r.tip = committed.repo, committed.revision
	case opened.repo == nil && exact && revision != opened.revision:
		r.source.TargetRevision = revision
		p.Versions = append(p.Versions, cmp.Or(r.source.Chart, Redact(r.source.RepoURL))+" was at "+text.Revision(revision)+", and is at "+text.Revision(opened.revision))
		p.then.sources[index], err = p.store.fetch(ctx, request, r.source)
		return err
	case opened.repo == nil:
		return nil
	}
	if !to.At.IsZero() {
		r.earlier, err = r.repo.History().At(ctx, r.tip, to.At)
	} else if r.earlier, err = p.resolve(ctx, r, revision); err == nil && to.Before {
		r.earlier, err = r.repo.History().Before(ctx, r.tip, r.earlier)
	}
	if err == nil {
		r.then, err = r.repo.Cached(r.earlier)
	}
	if err == nil {
		p.rewinds = append(p.rewinds, r)
	}
	return asFault(err)
}

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}).String()
}

// resolve takes a hash, a tag or a branch, and refuses a commit outside the tracked history.
func (p *Past) resolve(ctx context.Context, r *rewind, revision string) (string, error) {
	hash, err := r.repo.Ancestor(ctx, r.tip, revision)
	if err == nil || plumbing.IsHash(revision) {
		return hash, err
	}
	named := r.source
	named.TargetRevision, named.TagPrefix = revision, ""
	if opened, unknown := p.store.open(ctx, p.Head.request, named, true); unknown == nil {
		return r.repo.Ancestor(ctx, r.tip, opened.revision)
	}
	return "", err
}

// rewindOf finds the one whose files a source reads. The source may be another app's.
func (p *Past) rewindOf(source Source, opened *fetchedSource) *rewind {
	for _, r := range p.rewinds {
		if opened.local != nil {
			if root, _, inGit := opened.local.WorkTree(); inGit && root == r.workTree {
				return r
			}
		} else if opened.repo != nil && r.workTree == "" && git.Identity(source.RepoURL) == git.Identity(r.source.RepoURL) &&
			follows(source, opened.revision, &editedFile{fileKey: fileKey{revision: r.tip}, source: r.source}) {
			return r
		}
	}
	return nil
}

// Earlier renders the app at the earlier revision.
func (p *Past) Earlier(ctx context.Context) (*Rendered, error) {
	rendered, _, err := p.renderEarlier(ctx)
	return rendered, err
}

func (p *Past) renderEarlier(ctx context.Context) (*Rendered, usage, error) {
	rendered, used, err := p.render(ctx, state{earlier: true}, p.then)
	if err != nil {
		problem := fault.From(err, fault.Diff)
		return nil, nil, fault.New(problem.Phase, problem.Cause, "Choose another revision.", "the app does not render at %s: %s", text.Revision(p.Revision), problem.Error())
	}
	return rendered, used, nil
}

// Unfollowed names the revisions that the sources track in place of a branch, such as tags. No merge reaches those.
func (p *Past) Unfollowed() (revisions []string) {
	for _, r := range p.rewinds {
		if _, follows := r.repo.Tracked(remoteRefOf(r.source).target); !follows {
			revisions = append(revisions, r.source.TargetRevision)
		}
	}
	return revisions
}

// Moved reports whether any branch has moved on since the earlier revision.
func (p *Past) Moved() bool {
	return slices.ContainsFunc(p.rewinds, func(r *rewind) bool { return r.tip != r.earlier })
}
