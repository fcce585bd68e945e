package kustomize

import (
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// MountPrefix starts every path that Kustomize sees. It must never appear in a message to the user.
const MountPrefix = "/@root"

// buildFS is the file system that Kustomize sees. A build calls only the methods below.
type buildFS struct {
	filesys.FileSystem
	build *build
}

func (b *build) mounted(name string) (toolkit.Path, bool) {
	rest, found := strings.CutPrefix(path.Clean(filepath.ToSlash(name)), MountPrefix)
	number, inner, _ := strings.Cut(rest, "/")
	index, err := strconv.Atoi(number)
	if !found || err != nil || index < 0 || index >= len(b.mounts) {
		return toolkit.Path{}, false
	}
	return b.mounts[index].Path(path.Clean(inner)), true
}

// CleanedAbs accepts only the folders that were loaded as layers.
func (f buildFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(filepath.ToSlash(name))
	for _, l := range f.build.layers {
		if f.build.served(l.dir) == name {
			return filesys.ConfirmedDir(name), "", nil
		}
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}

// ReadFile serves prepared files, and reads generators' inputs and the like on demand.
func (f buildFS) ReadFile(name string) ([]byte, error) {
	b := f.build
	if data, ok := b.prepared[path.Clean(filepath.ToSlash(name))]; ok {
		return data, nil
	}
	file, ok := b.mounted(name)
	if _, base, _ := f.CleanedAbs(name); !ok || base == "" || IsKustomization(base) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	data, err := b.ReadUnencrypted(file)
	if err != nil && b.failed == nil {
		b.failed = toolkit.At(err, b.top.file.String(), 0)
	}
	return data, err
}
