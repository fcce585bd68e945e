package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/own"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// OwnCommit is a commit that has changed files which an app's render reads.
type OwnCommit = own.Commit

// Trail finds the commits of an app's own files, in what has been fetched so far.
type Trail struct {
	store   *Store
	request Request
	strands []strand
	gaps    []string
	// lacksGit says that a source is a repository, and has not been read.
	lacksGit bool
}

// strand is one source that has commits.
type strand struct {
	own.Source
	index int
	tip   string
	// repo is nil for a local folder. workTree is then the root of its repository.
	repo     *git.Repo
	workTree string
}

// Trail rests on the app's last Fetch and Render, whether they succeeded or not. It asks no server and renders nothing.
func (s *Store) Trail(request Request) *Trail {
	opened := make([]*fetchedSource, len(request.Sources))
	var gaps []string
	for i := range request.Sources {
		var gap string
		if opened[i], gap = s.lastOpened(request, request.pinned(i)); gap != "" {
			gaps = append(gaps, gap)
		}
	}
	t := s.trailOf(request, opened)
	t.gaps = append(gaps, t.gaps...)
	for i, source := range request.Sources {
		t.lacksGit = t.lacksGit || opened[i] == nil && !IsLocal(source) && remoteRefOf(source).kind == gitRepository
	}
	return t
}

// lastOpened is open without a request to a server. It gives nil for a source that has no commits to read.
func (s *Store) lastOpened(request Request, source Source) (_ *fetchedSource, gap string) {
	const unread = "Commits are not known for a source that has not been read."
	at := remoteRefOf(source)
	switch {
	case !request.permits(source):
		return nil, unread
	case IsLocal(source):
		p, err := s.open(s.env.Lifetime, request, source, sourcePath(source) != ".")
		if err != nil {
			return nil, unread
		}
		p.path = path.Join(p.path, sourcePath(source))
		return p, ""
	case at.kind == chartRepository || at.target.Chart != "":
		return nil, ""
	case at.kind != gitRepository:
		return nil, "A source that is no Git repository has no commits."
	}
	if t, err := s.tracker(at.trackerKey); err == nil {
		if answer := t.Known(at.target); answer != nil && answer.Version != nil {
			p := &fetchedSource{fs: &tree.FS{Root: answer.Root}, path: sourcePath(source), revision: answer.Revision}
			if p.repo, _ = t.Remote.(*git.Repo); answer.Err != nil {
				gap = Redact(source.RepoURL) + " does not answer, so its newest commits may be missing."
			}
			return p, gap
		}
	}
	if a := request.artifactFor(source); a != nil && a.Only {
		// No access to a repository would help.
		return nil, "The files are read from Flux's artifact of " + a.Name + ", which has no commits or authors."
	} else if a != nil {
		return nil, "Flux's artifact has no commits or authors. They take access to " + Redact(source.RepoURL) + "."
	}
	return nil, unread
}

func sourcePath(source Source) string { return path.Clean(strings.TrimLeft(source.Path, "/")) }

// trailOf takes the app's sources, of which any may be nil.
func (s *Store) trailOf(request Request, opened []*fetchedSource) *Trail {
	t, a := &Trail{store: s, request: request}, s.app(request)
	for i, p := range opened {
		if p == nil || p.repo == nil && p.local == nil {
			continue
		}
		found := strand{Source: own.Source{Path: p.path}, index: i, tip: p.revision}
		if p.repo != nil {
			found.repo, found.History = p.repo, p.repo.History()
		} else if root, inner, inGit := p.local.WorkTree(); inGit && s.workTree(root) != nil {
			w := s.workTree(root)
			found.History, found.tip, found.workTree, found.Path = w.History, w.Head(), root, path.Join(inner, p.path)
			t.gaps = append(t.gaps, "Edits of a local folder are listed only once they are committed.")
		} else {
			t.gaps = append(t.gaps, "A folder outside a Git work tree has no commits.")
		}
		if found.tip != "" {
			found.Has = ownFiles(a, request.Sources, i, p, found.Path)
			t.strands = append(t.strands, found)
		}
	}
	return t
}

func (s *Store) workTree(root string) *git.WorkTree {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workTrees[root] == nil {
		if w := git.OpenWorkTree(root); w != nil {
			s.workTrees[root] = w
		}
	}
	return s.workTrees[root]
}

// ownFiles gathers what the renders of all an app's sources read from one of them, whose folder in its repository is dir.
func ownFiles(a *app, all []Source, index int, p *fetchedSource, dir string) own.Files {
	var sets []own.Files
	for i, reader := range all {
		ref := ""
		if i != index {
			if ref = all[index].Ref; ref == "" {
				continue
			}
		}
		good, last := a.renders(i)
		// After a failure both count: the commit that broke the render may have made it stop early.
		for _, cached := range slices.Compact([]*cachedRender{good, last}) {
			if cached == nil {
				continue
			}
			if in := cached.inputs[all[index].Ref]; in != nil && all[index].Ref != "" {
				sets = append(sets, in.files(p, Source{}))
			}
			if in := cached.inputs[""]; in != nil && i == index {
				sets = append(sets, in.files(p, reader))
			}
		}
		if good == nil && (last == nil || last.Output == nil) {
			sets = append(sets, declaredFiles(reader, ref, dir, last != nil)...)
		}
	}
	return own.Any(sets...)
}

// files is what was read, by its names in the repository.
func (in *treeReads) files(p *fetchedSource, source Source) own.Files {
	files, inner := p.fs, "."
	if in.folder != nil {
		files = in.folder.FS
		_, inner, _ = in.folder.WorkTree()
	}
	if in.paths.Load() == nil {
		in.paths.Store(in.Paths(files))
	}
	return own.In(inner, own.Read(in.paths.Load(), files, source, in.path))
}

// declaredFiles stands in for a render that has never succeeded. It has the files that a source's definition names: in the
// tree of ref, or in its own if that is "". tried says that what a failed render has read is known.
func declaredFiles(source Source, ref, dir string, tried bool) (sets []own.Files) {
	onlyGivesValues := source.Ref != "" && source.Path == ""
	// The root of a repository would take in every other app.
	if ref == "" && !onlyGivesValues && (dir != "." || !tried) {
		sets = append(sets, own.Under(dir))
	}
	if source.Helm == nil {
		return sets
	}
	for _, name := range source.Helm.ValueFiles {
		if inner, inRef := strings.CutPrefix(name, "$"+ref+"/"); inRef {
			sets = append(sets, own.Under(path.Clean(inner)))
		} else if ref == "" && path.IsAbs(name) {
			sets = append(sets, own.Under(path.Clean(name[1:])))
		} else if ref == "" {
			sets = append(sets, own.Under(path.Join(dir, name)))
		}
	}
	return sets
}

// Commits lists those that have reached the app's branches since a time, newest first. gaps say what cannot be known, a sentence each.
func (t *Trail) Commits(ctx context.Context, since time.Time) (commits []OwnCommit, gaps []string) {
	gaps = slices.Clone(t.gaps)
	for _, s := range t.strands {
		for commit, err := range s.Commits(ctx, s.tip, since) {
			if err != nil {
				gaps = append(gaps, gapOf(err))
			} else {
				commits = append(commits, commit)
			}
		}
	}
	slices.Sort(gaps)
	return t.inOrder(commits), slices.Compact(gaps)
}

func gapOf(err error) string {
	switch {
	case errors.Is(err, git.ErrShallow):
		return "The clone is shallow, so earlier commits are not known."
	case errors.Is(err, git.ErrTooFar):
		return fmt.Sprintf("Only the last %d commits of a branch are searched.", git.MaxLandings)
	}
	return "Some commits cannot be read: " + text.Line(err.Error()) + "."
}

func newestFirst(a, b OwnCommit) int { return cmp.Or(b.Time.Compare(a.Time), a.Behind-b.Behind) }

// inOrder merges the commits of several sources, which may share a repository.
func (t *Trail) inOrder(commits []OwnCommit) []OwnCommit {
	if len(t.strands) < 2 {
		return commits
	}
	slices.SortStableFunc(commits, newestFirst)
	seen := map[string]bool{}
	return slices.DeleteFunc(commits, func(commit OwnCommit) bool {
		repeats := seen[commit.Hash]
		seen[commit.Hash] = true
		return repeats
	})
}

// At lists the commits that some revisions have, newest first. There is one revision for each source.
// known is false if a revision is no commit that has been fetched, as that of a folder never is.
func (t *Trail) At(ctx context.Context, revisions []string) (commits []OwnCommit, known bool) {
	for _, s := range t.strands {
		if s.workTree != "" {
			continue
		}
		if s.index >= len(revisions) || !s.History.Has(revisions[s.index], ".") {
			return nil, false
		}
		known = true
		for commit, err := range s.Commits(ctx, revisions[s.index], time.Time{}) {
			if err == nil {
				commits = append(commits, commit)
			}
		}
	}
	return t.inOrder(commits), known && ctx.Err() == nil
}

func (t *Trail) lastChange(ctx context.Context) *Commit {
	var newest []OwnCommit
	for _, s := range t.strands {
		for commit, err := range s.Commits(ctx, s.tip, time.Time{}) {
			if err == nil {
				newest = append(newest, commit)
			}
			break
		}
	}
	if len(newest) == 0 {
		return nil
	}
	last := slices.MinFunc(newest, newestFirst).Commit
	return &last
}
