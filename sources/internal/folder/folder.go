// Package folder reads and watches sources on the local disk, and knows when one is between two states. It
// must not write to them, or show Git's own data.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Folder is a local source.
type Folder struct {
	FS *tree.FS
	// Root is FS's folder on disk, free of symlinks.
	Root string
	// Base is the folder or file that was named, inside FS.
	Base string

	name string // as it was given
}

// Open finds the root for the folder or file at name. That is the Git work tree around it, if there is one.
// Otherwise a confined source is its own root, and any other has the whole volume, so that ../base works.
// Symlinks may still not lead out of the source.
func Open(name string, confined bool) (*Folder, error) {
	folder, err := OpenExactly(name)
	if err != nil {
		return nil, err
	}
	around, inGit := workTreeAround(folder.Root)
	if !inGit && confined {
		return folder, nil
	}
	wider := at(name, around.root, folder.OnDisk(folder.Base))
	if !inGit {
		wider.FS.Fence = relative(around.root, folder.Root)
	}
	return wider, nil
}

// OpenExactly takes the folder at name, or a file's folder, as the root.
func OpenExactly(name string) (*Folder, error) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil, failure(name, err)
	}
	stat, err := os.Stat(target)
	switch {
	case err != nil:
		return nil, failure(name, err)
	case stat.IsDir():
		return at(name, target, target), nil
	}
	return at(name, filepath.Dir(target), target), nil
}

func at(name, root, target string) *Folder {
	return &Folder{name: name, Root: root, Base: relative(root, target), FS: &tree.FS{Root: node{path: root, kind: fs.ModeDir}}}
}

// Moved reports whether the name that was opened now leads elsewhere.
func (f *Folder) Moved() bool {
	target, err := filepath.EvalSymlinks(f.name)
	return err != nil || target != f.OnDisk(f.Base)
}

// InWorkTree returns the Git work tree that holds a file of FS, and the file's own name there.
func (f *Folder) InWorkTree(name string) (root, inner string, found bool) {
	file, err := filepath.EvalSymlinks(f.OnDisk(name))
	if err != nil {
		return "", "", false
	}
	around, found := workTreeAround(filepath.Dir(file))
	return around.root, relative(around.root, file), found
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func relative(root, name string) string {
	rel, err := filepath.Rel(root, name)
	if err != nil {
		return filepath.ToSlash(name)
	}
	return filepath.ToSlash(rel)
}

// OnDisk turns a name in FS into an absolute path.
func (f *Folder) OnDisk(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Root, filepath.FromSlash(name))
}

// AddTouched adds what a render touched in FS to an interest, except the folders above Base.
func (f *Folder) AddTouched(interest Interest, touched map[string]bool) {
	for name, listed := range touched {
		if listed {
			interest.Add(f.OnDisk(name), Listing)
		} else if name == f.Base || !tree.Within(name, f.Base) {
			interest.Add(f.OnDisk(name), Itself)
		}
	}
}

// DisplayName turns a name in FS into one that the user can open from the working directory.
func (f *Folder) DisplayName(name string) string {
	if name == "" {
		return ""
	}
	name = f.OnDisk(name)
	if cwd, err := os.Getwd(); err == nil {
		if rel := filepath.FromSlash(relative(cwd, name)); filepath.IsLocal(rel) && filepath.Dir(cwd) != cwd {
			return rel
		}
	}
	return name
}

// FixPaths adds the leading slash to the paths in a message, when FS is the whole volume.
func (f *Folder) FixPaths(text string) string {
	top, _, nested := strings.Cut(f.Base, "/")
	if filepath.Dir(f.Root) != f.Root || !nested {
		return text
	}
	name := regexp.MustCompile(`(^|[\s"'(])(` + regexp.QuoteMeta(top) + `/)`)
	return name.ReplaceAllString(text, "${1}"+filepath.ToSlash(f.Root)+"${2}")
}

// FromDisplayName reverses DisplayName.
func (f *Folder) FromDisplayName(name string) string {
	abs, err := filepath.Abs(name)
	if err != nil || name == "" {
		return name
	}
	return relative(f.Root, abs)
}

func failure(name string, err error) *fault.Error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return fault.New(fault.Read, fault.NotFound, "Check the path, or create it.", "there is no folder or file %s", name)
	case errors.Is(err, fs.ErrPermission):
		return fault.New(fault.Read, fault.Credentials, "Give this user the right to read it.", "cannot read %s: %v", name, err)
	}
	return fault.New(fault.Read, fault.Other, "Check the path and its disk.", "cannot read %s: %v", name, err)
}
