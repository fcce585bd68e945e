package sources

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/tree"
	"github.com/reconsole/reconsole/sources/internal/webfile"
)

// Fetched is an app's sources, each at one revision.
type Fetched struct {
	// Revisions has one entry per source. A local source's is empty: it is known once rendered.
	Revisions []string
	// Stale is set when the newest revision could not be fetched and the last good one is used. It says why.
	Stale *fault.Error

	request Request
	begun   time.Time
	sources []*fetchedSource
	// reach is set in a copy that is made for planning edits.
	reach reach
}

// fetchedSource is one source at one revision.
type fetchedSource struct {
	fs       *tree.FS
	path     string // in fs
	revision string
	stale    *fault.Error

	local *folder.Folder // nil for a source on a server
	id    string         // of a remote source's content
	repo  *git.Repo      // nil unless it is Git

	packing tree.Packing
}

func (p *fetchedSource) tree(files *tree.FS) *tree.Tree {
	t := &tree.Tree{FS: files, Path: p.path, Revision: p.revision, Packing: p.packing}
	if p.local != nil {
		t.LocalRoot = p.local.Root
	}
	return t
}

// displayName turns a name in the source into one that the user can open.
func (p *fetchedSource) displayName(name string) string {
	if p.local == nil || inOtherTree(name) {
		return name
	}
	return p.local.DisplayName(name)
}

// inOtherTree reports whether a name is that of a file in a remote base (URL//path) or in another source
// ($ref/path).
func inOtherTree(name string) bool {
	return strings.Contains(name, "//") || strings.HasPrefix(name, "$")
}

// explain makes an error's file one that the user can open.
func (p *fetchedSource) explain(err error, phase fault.Phase) *fault.Error {
	known := fault.From(err, phase)
	known = known.At(p.displayName(known.File), known.Line)
	known.Message = p.fixPaths(known.Message)
	return known
}

func (p *fetchedSource) fixPaths(text string) string {
	if p.local == nil {
		return text
	}
	return p.local.FixPaths(text)
}

// Fetch is the read phase. Apps on the same repository share one request to its server. Its answer is reused
// until the next poll, webhook or Refresh.
func (s *Store) Fetch(ctx context.Context, request Request) (*Fetched, error) {
	if len(request.Sources) == 0 {
		return nil, noSource(request)
	}
	fetched := &Fetched{request: request, begun: time.Now()}
	// The artifact does not stand for a remote base that a render goes on to fetch, even one in the same repository.
	fetched.request.Artifact = nil
	for i := range request.Sources {
		p, err := s.fetch(ctx, request, request.pinned(i))
		if err != nil {
			return nil, err
		}
		fetched.sources = append(fetched.sources, p)
		fetched.Revisions = append(fetched.Revisions, p.revision)
		fetched.Stale = cmp.Or(fetched.Stale, p.stale)
	}
	return fetched, nil
}

func noSource(request Request) error {
	return fault.New(fault.Read, fault.NotFound, "Give it a source with a repoURL.", "app %s has no such source", request.App)
}

func (r Request) pin(index int) string {
	if index < len(r.Pins) {
		return r.Pins[index]
	}
	return ""
}

func (r Request) pinned(index int) Source {
	source := r.Sources[index]
	source.TargetRevision = cmp.Or(r.pin(index), source.TargetRevision)
	return source
}

func (r Request) permits(source Source) bool {
	return !r.Untrusted || !git.IsLocal(strings.TrimSpace(source.RepoURL))
}

// fetch gets one source, and checks that its path is there.
func (s *Store) fetch(ctx context.Context, request Request, source Source) (*fetchedSource, error) {
	inner := path.Clean(strings.TrimLeft(filepath.ToSlash(source.Path), "/"))
	if !fs.ValidPath(inner) {
		return nil, fault.New(fault.Read, fault.Other, "Give a path inside the source.", "the path %q leaves %s", source.Path, Redact(source.RepoURL))
	}
	p, err := openOrArtifact(ctx, s, request, source, inner != ".")
	if err != nil {
		return nil, err
	}
	if remoteRefOf(source).target.Chart == "" || p.local != nil {
		p.path = path.Join(p.path, inner)
	}
	_, err = p.fs.Stat(p.path)
	switch {
	case err == nil:
		return p, nil
	case !errors.Is(err, fs.ErrNotExist):
		s.retryLater(request, p)
		return nil, p.explain(err, fault.Read)
	case p.local != nil:
		return nil, fault.New(fault.Read, fault.NotFound, "Check the path, or create it.", "there is no folder or file %s", p.local.OnDisk(p.path))
	case p.stale != nil:
		return nil, p.stale
	}
	return nil, fault.New(fault.Read, fault.NotFound, "Check the source's path and revision.", "%s has no path %q at %s", Redact(source.RepoURL), inner, text.Revision(p.revision))
}

// open gets a source's root. A confined local source cannot reach above its folder or work tree.
func (s *Store) open(ctx context.Context, request Request, source Source, confined bool) (*fetchedSource, error) {
	if !request.permits(source) {
		return nil, fault.New(fault.Read, fault.Credentials, "Pass --allow-local-sources if you trust this definition.",
			"a definition found in the cluster may not read the local path %s", source.RepoURL)
	}
	if IsLocal(source) {
		local, err := folder.Open(source.RepoURL, confined)
		if err != nil {
			return nil, err
		}
		local.FS.Root = tree.Sparse(local.FS.Root, sparsePrefixes(source, local.Base))
		return &fetchedSource{fs: local.FS, path: path.Join(local.Base, source.Chart), local: local}, nil
	}
	at := remoteRefOf(source)
	t, err := s.tracker(at.trackerKey)
	if err != nil {
		return nil, err
	}
	answer := t.Resolve(ctx, at.target, request.Progress)
	if answer.Version == nil {
		return nil, answer.Err
	}
	p := &fetchedSource{fs: &tree.FS{Root: tree.Sparse(answer.Root, sparsePrefixes(source, "."))}, path: ".", revision: answer.Revision, id: answer.ID, stale: answer.Err}
	p.repo, _ = t.Remote.(*git.Repo)
	p.packing = archive.PackingOf(answer.Root)
	// A chart that an earlier release has cached is not marked.
	p.packing.Chart = p.packing.Chart || at.kind == chartRepository
	if at.kind == webFile {
		p.path, _ = webfile.Name(at.url)
	}
	return p, nil
}

// sparsePrefixes returns a source's sparse checkout, for a repository whose root is at base.
func sparsePrefixes(source Source, base string) (prefixes []string) {
	if source.Fallback == nil {
		return nil
	}
	for _, prefix := range source.Fallback.Sparse {
		prefixes = append(prefixes, strings.TrimPrefix(base+"/", "./")+strings.TrimPrefix(prefix, "./"))
	}
	return prefixes
}

// root returns the source with its files starting at repoURL. That differs only for a local folder, which is
// rendered inside its whole work tree or disk.
func (p *fetchedSource) root(source Source) (*fetchedSource, error) {
	if p.local == nil {
		return p, nil
	}
	local, err := folder.OpenExactly(source.RepoURL)
	if err != nil {
		return nil, err
	}
	return &fetchedSource{fs: local.FS, path: local.Base, local: local}, nil
}

// Files returns the files of the first source from its repoURL down, whatever its path. stale says that the
// newest revision could not be fetched, so these are the files of the last good one.
func (s *Store) Files(ctx context.Context, request Request) (files fs.FS, stale bool, err error) {
	root, err := s.openRoot(ctx, request)
	if err != nil {
		return nil, false, err
	}
	return root.fs, root.stale != nil, nil
}

func (s *Store) openRoot(ctx context.Context, request Request) (*fetchedSource, error) {
	if len(request.Sources) == 0 {
		return nil, noSource(request)
	}
	p, err := s.open(ctx, request, request.pinned(0), true)
	if err != nil {
		return nil, err
	}
	return p.root(request.Sources[0])
}

// Refresh makes the next Fetch ask the servers and the next Render do its work.
func (s *Store) Refresh(request Request) {
	refs := s.app(request).forget()
	for i, source := range request.Sources {
		if request.hasServer(source) {
			refs = append(refs, remoteRefOf(source), remoteRefOf(request.pinned(i)))
		}
	}
	for _, at := range refs {
		if t, err := s.tracker(at.trackerKey); err == nil {
			t.Expire(at.target)
		}
	}
}
