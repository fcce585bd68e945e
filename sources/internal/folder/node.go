package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

// node is a file on disk.
type node struct {
	path string
	kind fs.FileMode
	size int64
}

func (n node) Type() fs.FileMode { return n.kind }
func (n node) Size() int64       { return n.size }

func (n node) Child(name string) (tree.Node, error) {
	child := filepath.Join(n.path, name)
	stat, err := os.Lstat(child)
	// Tools try inline patches and URLs as file names. A name that cannot exist counts as absent.
	unnameable := errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) || !filepath.IsLocal(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), unnameable, hidden(name):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, failure(child, err)
	}
	return node{path: child, kind: stat.Mode().Type(), size: stat.Size()}, nil
}

// hidden leaves out Git's own data, which may hold credentials, and Emacs's locks, which are dangling symlinks.
func hidden(name string) bool {
	return strings.EqualFold(name, ".git") || strings.HasPrefix(name, ".#")
}

func (n node) List() ([]tree.Entry, error) {
	found, err := os.ReadDir(n.path)
	if err != nil {
		return nil, failure(n.path, err)
	}
	entries := make([]tree.Entry, 0, len(found))
	for _, entry := range found {
		if !hidden(entry.Name()) {
			entries = append(entries, tree.Entry{Name: entry.Name(), Type: entry.Type()})
		}
	}
	return entries, nil
}

func (n node) Read() ([]byte, error) {
	if n.kind&fs.ModeSymlink != 0 {
		return n.target()
	}
	if n.size > tree.MaxFileSize {
		return nil, tree.ErrTooLarge
	}
	file, err := os.Open(n.path)
	if err != nil {
		return nil, failure(n.path, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, tree.MaxFileSize+1))
	if err != nil {
		return nil, failure(n.path, err)
	}
	if len(content) > tree.MaxFileSize {
		return nil, tree.ErrTooLarge
	}
	return content, nil
}

// target reads a symlink, making an absolute target relative so that one inside the root can be followed.
func (n node) target() ([]byte, error) {
	target, err := os.Readlink(n.path)
	if err != nil {
		return nil, failure(n.path, err)
	}
	if filepath.IsAbs(target) {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(target)); err == nil {
			target = filepath.Join(dir, filepath.Base(target))
		}
		target = relative(filepath.Dir(n.path), target)
	}
	return []byte(filepath.ToSlash(target)), nil
}
