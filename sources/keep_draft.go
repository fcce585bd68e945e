package sources

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/edit/plan"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// fileKey identifies a file after symlinks are followed: by repository, commit and path in Git, or else by its
// absolute path.
type fileKey struct{ repository, revision, path string }

type editedFile struct {
	fileKey
	// source and repo are set for a file in Git.
	source        Source
	repo          *git.Repo
	shown         string
	before, after []byte
}

func (f *editedFile) describe(feedsSecret bool) KeptFile {
	return KeptFile{Path: f.shown, Repository: Redact(f.source.RepoURL), Before: f.before, After: f.after, Diff: edit.Diff(f.shown, f.before, f.after, feedsSecret)}
}

func (p *KeepPlan) edited() []*editedFile {
	files := slices.DeleteFunc(slices.Collect(maps.Values(p.files)), func(f *editedFile) bool {
		return f.repository == inlineRef || bytes.Equal(f.before, f.after)
	})
	slices.SortFunc(files, func(a, b *editedFile) int {
		return cmp.Or(cmp.Compare(a.repository, b.repository), cmp.Compare(a.revision, b.revision), cmp.Compare(a.path, b.path))
	})
	return files
}

// draft is one source of an app as it would be after some edits. It implements plan.Source.
type draft struct {
	store   *Store
	fetched *Fetched
	index   int
	trees   map[string]*fetchedSource
	files   map[fileKey]*editedFile
	// opened holds each file as it was first read.
	opened map[render.File]editedFile
}

func (s *Store) newDraft(fetched *Fetched, index int, files map[fileKey]*editedFile) (*draft, error) {
	trees, err := fetched.trees(index)
	return &draft{s, fetched, index, trees, files, map[render.File]editedFile{}}, err
}

func (d *draft) sourceOf(ref string) Source {
	sources := d.fetched.request.Sources
	if ref == "" {
		return sources[d.index]
	}
	return sources[slices.IndexFunc(sources, func(source Source) bool { return source.Ref == ref })]
}

// Open implements plan.Source.
func (d *draft) Open(file render.File) (render.File, []byte, error) {
	var found editedFile
	var err error
	switch {
	case file.Ref == inlineRef:
		found = d.openInline(file.Path)
	case filepath.IsAbs(file.Path):
		found, err = openOnDisk(file.Path)
	default:
		file, found, err = d.openInTree(file)
	}
	if err != nil {
		return file, nil, err
	}
	if earlier := d.files[found.fileKey]; earlier != nil {
		found = *earlier
	} else {
		found.after = found.before
	}
	d.opened[file] = found
	return file, found.after, nil
}

func openOnDisk(name string) (editedFile, error) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return editedFile{}, err
	}
	content, err := os.ReadFile(target)
	return editedFile{fileKey: fileKey{path: target}, shown: name, before: content}, err
}

func (d *draft) openInTree(file render.File) (_ render.File, found editedFile, err error) {
	p, source := d.trees[file.Ref], d.sourceOf(file.Ref)
	if p.packing.Artifact {
		return file, found, fmt.Errorf("%s is read from Flux's artifact and not from a repository, so edit it where it comes from", file.Path)
	}
	if p.local == nil && p.repo == nil {
		return file, found, fmt.Errorf("%s is neither a Git repository nor a folder, so it cannot be edited", Redact(source.RepoURL))
	}
	if file.Path, err = p.fs.Resolve(file.Path); err != nil {
		return file, found, err
	}
	switch found.shown = p.displayName(file.Path); {
	case p.local != nil:
		found.fileKey = fileKey{path: p.local.OnDisk(file.Path)}
	case p.repo.Owns(p.revision, file.Path):
		found.fileKey, found.source, found.repo = fileKey{git.Identity(source.RepoURL), p.revision, file.Path}, source, p.repo
	default:
		return file, found, fmt.Errorf("%s belongs to a submodule", file.Path)
	}
	found.before, err = p.fs.ReadFile(file.Path)
	return file, found, err
}

// with returns the draft's files after further edits, each of a file that was opened.
func (d *draft) with(edits plan.Edits) map[fileKey]*editedFile {
	files := make(map[fileKey]*editedFile, len(d.files)+len(edits))
	maps.Copy(files, d.files)
	for file, content := range edits {
		changed := d.opened[file]
		changed.after = content
		files[changed.fileKey] = &changed
	}
	return files
}

// Input implements plan.Source.
func (d *draft) Input(edits plan.Edits) render.Input {
	files, trees := d.with(edits), map[string]*fetchedSource{}
	for ref, p := range d.trees {
		overlaid := *p
		overlaid.fs = &tree.FS{Root: overlayNode{p.fs.Root, ".", d.contentIn(ref, files)}, Fence: p.fs.Fence}
		trees[ref] = &overlaid
	}
	in := d.store.newJob(d.fetched, d.index, trees).Input
	// With stand-ins, no edit can come to hold a decrypted value.
	in.Trial.Local, in.Decrypt = d.localValues(files), nil
	if in.Trial.Texts = d.fetched.reach.texts; d.fetched.reach.inline {
		in.Source = withInline(in.Source, d.index, files)
	}
	return in
}

func (d *draft) localValues(files map[fileKey]*editedFile) map[string][]byte {
	content := map[string][]byte{}
	if flags := d.sourceOf("").Fallback; flags != nil {
		for _, name := range flags.ValueFiles {
			if target, _ := filepath.EvalSymlinks(name); files[fileKey{path: target}] != nil {
				content[name] = files[fileKey{path: target}].after
			}
		}
	}
	return content
}

// contentIn returns the edited files that lie in one tree, by their names there.
func (d *draft) contentIn(ref string, files map[fileKey]*editedFile) map[string][]byte {
	p, source := d.trees[ref], d.sourceOf(ref)
	content := map[string][]byte{}
	for _, file := range files {
		if p.local != nil && file.repo == nil {
			if name, err := filepath.Rel(p.local.Root, file.path); err == nil && filepath.IsLocal(name) {
				content[filepath.ToSlash(name)] = file.after
			}
		} else if p.repo != nil && file.repository == git.Identity(source.RepoURL) && follows(source, p.revision, file) {
			content[file.path] = file.after
		}
	}
	return content
}

// follows reports whether a source would get an edit once it is merged. Two revision names may mean the same
// branch, as HEAD and main often do.
func follows(source Source, revision string, file *editedFile) bool {
	remoteRef := remoteRefOf(source).target.Revision
	return remoteRef == remoteRefOf(file.source).target.Revision || revision == file.revision && !plumbing.IsHash(remoteRef)
}

// mayRead reports whether any edited file is within the source's reach.
func (d *draft) mayRead() bool {
	for ref := range d.trees {
		if len(d.contentIn(ref, d.files)) > 0 {
			return true
		}
	}
	return len(d.localValues(d.files)) > 0
}

// overlayNode shows a tree with other content in some files. Symlinks are followed on top of it, so a link to
// an edited file shows the edit too.
type overlayNode struct {
	tree.Node
	path    string
	content map[string][]byte
}

func (n overlayNode) Child(name string) (tree.Node, error) {
	child, err := n.Node.Child(name)
	if err != nil {
		return nil, err
	}
	return overlayNode{child, path.Join(n.path, name), n.content}, nil
}

func (n overlayNode) Read() ([]byte, error) {
	if content, edited := n.content[n.path]; edited {
		return bytes.Clone(content), nil
	}
	return n.Node.Read()
}
