package toolkit

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
)

// Root is a tree of files that a render may read. In messages, its Label goes before the names of its files.
// The Label is empty for the source's own tree, unless that tree is the whole disk.
type Root struct {
	FS    fs.FS
	Label string
	// Packaged says that the root is a chart as `helm package` has made it.
	Packaged bool
}

// Path returns the file or folder with the given name in the root.
func (r *Root) Path(name string) Path { return Path{r, name} }

// Path is a file or folder in a Root.
type Path struct {
	Root *Root
	// Name is relative to the root, with forward slashes.
	Name string
}

// String is the name to show to the user.
func (p Path) String() string { return p.Root.Label + p.Name }

// Child returns an entry of the folder. Use Resolve for a name that a user wrote.
func (p Path) Child(name string) Path { return Path{p.Root, path.Join(p.Name, name)} }

// Parent returns the folder that holds p.
func (p Path) Parent() Path { return Path{p.Root, path.Dir(p.Name)} }

// Resolve follows a relative path that a user wrote. It refuses a path that leaves the root.
func (p Path) Resolve(name string) (Path, error) {
	target := p.Child(name)
	if path.IsAbs(name) || !fs.ValidPath(target.Name) {
		return Path{}, Failure("Keep every file that the source needs under its root.", "%q leaves the source's root", name)
	}
	return target, nil
}

// ResolveFromRoot is like Resolve, but a leading slash means the root, as it does in Argo CD.
func (p Path) ResolveFromRoot(name string) (Path, error) {
	if path.IsAbs(name) {
		return Path{p.Root, "."}.Resolve(strings.TrimLeft(name, "/"))
	}
	return p.Resolve(name)
}

// FollowLinks returns the path with its symlinks followed. Kustomize resolves ".." from there.
func (p Path) FollowLinks() Path {
	if linked, ok := p.Root.FS.(interface{ Resolve(string) (string, error) }); ok {
		if target, err := linked.Resolve(p.Name); err == nil {
			p.Name = target
		}
	}
	return p
}

// Stat describes the file or folder, following symlinks.
func (p Path) Stat() (fs.FileInfo, error) { return fs.Stat(p.Root.FS, p.Name) }

// Exists is false only if the file is known to be absent. After any other failure it is true, so that the
// caller goes on to read the file and reports that failure.
func (p Path) Exists() bool {
	_, err := p.Stat()
	return !errors.Is(err, fs.ErrNotExist)
}

// Unreadable turns a failure to read p into an error for the user.
func (p Path) Unreadable(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return Failure("Check the path, its permissions, and that links stay inside the source.", "cannot read %s: %v", p, err)
}

// Walk calls visit for each file under dir, in order of name. It follows symlinks. It calls enter for each
// folder, and reads the folder only if enter says so. Both also get the path from dir, after prefix.
func Walk(dir Path, prefix string, enter func(Path, string) (bool, error), visit func(Path, string) error) error {
	if strings.Count(prefix, "/") >= MaxDepth {
		return Failure("Look for a link to a parent folder.", "folders nest over the limit of %d levels", MaxDepth).At(dir.String(), 0)
	}
	entries, err := fs.ReadDir(dir.Root.FS, dir.Name)
	if err != nil {
		return dir.Unreadable(err)
	}
	for _, entry := range entries {
		if isDebris(entry.Name()) {
			continue
		}
		child, relative, isDir := dir.Child(entry.Name()), path.Join(prefix, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			// A broken link with no extension may have led to a folder. Treat it as one, so that reading it
			// fails and its objects are not pruned.
			info, err := child.Stat()
			isDir = err == nil && info.IsDir() || err != nil && path.Ext(entry.Name()) == ""
		}
		if !isDir {
			err = visit(child, relative)
		} else if isDir, err = enter(child, relative); isDir && err == nil {
			err = Walk(child, relative, enter, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isDebris reports whether a name is never part of a source: Git's own folder, the inner copies of a mounted
// volume, Emacs's lock files and macOS's resource forks.
func isDebris(name string) bool {
	return name == ".git" || strings.HasPrefix(name, "..") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}

// Ext returns the file's extension in lower case, with its dot.
func (p Path) Ext() string { return strings.ToLower(path.Ext(p.Name)) }
