package git

import (
	"bytes"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

const lfsPointer = "version https://git-lfs.github.com/spec/"

// Submodules fetches a commit of another repository.
type Submodules func(url, commit string) (tree.Node, error)

// checkout is one commit's files, read from the clone on demand.
type checkout struct {
	repo    *Repo
	commit  *commit
	modules func() (*config.Modules, error)
}

func (r *Repo) root(at *commit) tree.Node {
	c := &checkout{repo: r, commit: at}
	root := &node{checkout: c, hash: at.tree, kind: fs.ModeDir}
	c.modules = sync.OnceValues(func() (*config.Modules, error) {
		content, err := (&tree.FS{Root: root}).ReadFile(".gitmodules")
		if err != nil {
			return nil, err
		}
		modules := config.NewModules()
		return modules, modules.Unmarshal(content)
	})
	return root
}

type node struct {
	*checkout
	parent *node
	name   string
	hash   plumbing.Hash
	kind   fs.FileMode
}

func typeOf(mode filemode.FileMode) fs.FileMode {
	switch mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir
	case filemode.Symlink:
		return fs.ModeSymlink
	}
	return 0
}

func (n *node) Type() fs.FileMode { return n.kind }
func (n *node) Address() []byte   { return n.hash[:] }

func (n *node) Size() int64 {
	if n.kind.IsDir() {
		return 0
	}
	return n.repo.objects.size(n.hash)
}

func (n *node) path() string {
	if n.parent == nil {
		return "."
	}
	return path.Join(n.parent.path(), n.name)
}

func (n *node) entries() (entries []object.TreeEntry, err error) {
	err = n.repo.withRepair(n.commit.hash, func() error {
		entries, err = n.repo.objects.folder(n.hash)
		return err
	})
	return entries, err
}

func (n *node) Child(name string) (tree.Node, error) {
	entries, err := n.entries()
	if err != nil {
		return nil, err
	}
	entry, found := findEntry(entries, name)
	if !found {
		return nil, fs.ErrNotExist
	}
	child := &node{checkout: n.checkout, parent: n, name: name, hash: entry.Hash, kind: typeOf(entry.Mode)}
	if entry.Mode == filemode.Submodule {
		return submodule{child}, nil
	}
	return child, nil
}

func (n *node) List() ([]tree.Entry, error) {
	entries, err := n.entries()
	listing := make([]tree.Entry, len(entries))
	for i, entry := range entries {
		listing[i] = tree.Entry{Name: entry.Name, Type: typeOf(entry.Mode)}
	}
	return listing, err
}

func (n *node) Read() (content []byte, err error) {
	err = n.repo.withRepair(n.commit.hash, func() error {
		content, err = n.repo.objects.blob(n.hash)
		return err
	})
	// A pointer is valid YAML that holds no object, so the file's objects would be pruned.
	if extension := path.Ext(n.name); (extension == ".yaml" || extension == ".yml") && bytes.HasPrefix(content, []byte(lfsPointer)) {
		return nil, remote.Unusable("Commit the file itself, or leave it out of the app.", "%s is stored in Git LFS, which is not read", n.path())
	}
	return content, err
}

// submodule is fetched when something looks inside, so one that no app reads needs no access.
type submodule struct{ *node }

func (s submodule) Child(name string) (tree.Node, error) {
	root, err := s.open()
	if err != nil {
		return nil, err
	}
	return root.Child(name)
}

func (s submodule) List() ([]tree.Entry, error) {
	root, err := s.open()
	if err != nil {
		return nil, err
	}
	return root.List()
}

func (s submodule) open() (tree.Node, error) {
	at := s.path()
	address, err := s.url(at)
	var root tree.Node
	if err == nil {
		root, err = s.repo.submodules(address, s.hash.String())
	}
	if err != nil {
		failure := *fault.From(err, fault.Read)
		failure.Message = "submodule " + at + ": " + failure.Message
		return nil, &failure
	}
	return root, nil
}

func (s submodule) url(at string) (string, error) {
	modules, err := s.modules()
	if err != nil {
		return "", remote.Unusable("Commit a valid .gitmodules.", "cannot read .gitmodules: %s", remote.Scrub(err.Error()))
	}
	for _, module := range modules.Submodules {
		switch {
		case path.Clean(module.Path) != at:
		case strings.HasPrefix(module.URL, "./"), strings.HasPrefix(module.URL, "../"):
			return s.repo.address.relative(module.URL), nil
		case IsLocal(module.URL) && !s.repo.address.local():
			return "", remote.Unusable("Give the submodule a server's URL.", "a repository on a server may not name the local path %s", module.URL)
		default:
			return module.URL, nil
		}
	}
	return "", remote.Unusable("Add it to .gitmodules, or remove it.", ".gitmodules gives no URL for it")
}
