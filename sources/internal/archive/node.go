package archive

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

type node struct {
	File
	children map[string]*node
	// packing is set in the root.
	packing tree.Packing
}

// PackingOf says how the files under a root were packed. It is the zero value for a root that is no archive's.
func PackingOf(root tree.Node) tree.Packing {
	if n, isArchive := root.(*node); isArchive {
		return n.packing
	}
	return tree.Packing{}
}

func (f Files) tree() (*node, error) {
	folder := func() *node { return &node{File: File{Type: fs.ModeDir}, children: map[string]*node{}} }
	root := folder()
	root.packing = tree.Packing{Chart: f[chartFile].packaged, Backslashed: map[string][]string{}}
	// A name sorts before all that lie under it.
	for _, name := range slices.Sorted(maps.Keys(f)) {
		at := root
		for part := range strings.SplitSeq(name, "/") {
			// Some programs mark a folder with an empty file of its name.
			if at.isEmpty() {
				at.File = File{Type: fs.ModeDir}
			}
			if !at.File.Type.IsDir() {
				return nil, unusable("the entry %q lies under a file or symlink", name)
			}
			if at.children[part] == nil {
				at.children[part] = folder()
			}
			at = at.children[part]
		}
		if at.File = f[name]; at.backslashed != "" {
			if dir := Clean(path.Dir(at.backslashed)); dir != path.Dir(name) {
				root.packing.Backslashed[dir] = append(root.packing.Backslashed[dir], name)
			}
		}
	}
	return root, nil
}

func (n *node) Type() fs.FileMode     { return n.File.Type }
func (n *node) Size() int64           { return int64(len(n.Content)) }
func (n *node) Read() ([]byte, error) { return bytes.Clone(n.Content), nil }

func (n *node) Child(name string) (tree.Node, error) {
	if child := n.children[name]; child != nil {
		return child, nil
	}
	return nil, fs.ErrNotExist
}

func (n *node) List() (entries []tree.Entry, _ error) {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		entries = append(entries, tree.Entry{Name: name, Type: n.children[name].Type()})
	}
	return entries, nil
}
