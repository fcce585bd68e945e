package tree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// At finds a path under a root without following any symlink. It gives nil if there is none.
func At(root Node, name string) (Node, error) {
	if name == "." {
		return root, nil
	}
	at := root
	for part := range strings.SplitSeq(name, "/") {
		if at == nil || !at.Type().IsDir() {
			return nil, nil
		}
		var err error
		if at, err = at.Child(part); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// Graft shows the folder now with some paths as the folder then has them, or lacks them. then may be nil.
// As in Git, a folder that this leaves empty is gone.
func Graft(now, then Node, names []string) Node {
	g := graft{now: now, then: then, path: ".", taken: map[string]bool{}, above: map[string]bool{}}
	for _, name := range names {
		g.taken[name] = true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			g.above[dir] = true
		}
	}
	return g
}

// graft is a folder. Either side is nil if it has no folder at this path.
type graft struct {
	now, then    Node
	path         string
	taken, above map[string]bool
}

func (graft) Type() fs.FileMode     { return fs.ModeDir }
func (graft) Size() int64           { return 0 }
func (graft) Read() ([]byte, error) { return nil, fs.ErrInvalid }

func (g graft) Child(name string) (child Node, err error) {
	switch full := path.Join(g.path, name); {
	case g.above[full]:
		child, err = g.inner(name)
	case g.taken[full]:
		child, err = At(g.then, name)
	default:
		child, err = At(g.now, name)
	}
	if child == nil && err == nil {
		return nil, fs.ErrNotExist
	}
	return child, err
}

// inner is a folder on the way to a grafted path. Once that is empty, a file may take its place.
func (g graft) inner(name string) (Node, error) {
	now, nowErr := At(g.now, name)
	then, thenErr := At(g.then, name)
	if err := errors.Join(nowErr, thenErr); err != nil {
		return nil, err
	}
	inner := graft{folderOrNil(now), folderOrNil(then), path.Join(g.path, name), g.taken, g.above}
	switch entries, err := inner.List(); {
	case err != nil || len(entries) > 0:
		return inner, err
	case g.taken[inner.path] && inner.then == nil:
		return then, nil
	}
	return nil, nil
}

func folderOrNil(node Node) Node {
	if node != nil && node.Type().IsDir() {
		return node
	}
	return nil
}

func (g graft) List() (entries []Entry, err error) {
	isGrafted := func(entry Entry) bool {
		name := path.Join(g.path, entry.Name)
		return g.taken[name] || g.above[name]
	}
	var grafted []string
	for i, side := range []Node{g.now, g.then} {
		if side == nil {
			continue
		}
		listed, err := side.List()
		if err != nil {
			return nil, err
		}
		for _, entry := range listed {
			if isGrafted(entry) {
				grafted = append(grafted, entry.Name)
			} else if i == 0 {
				entries = append(entries, entry)
			}
		}
	}
	slices.Sort(grafted)
	for _, name := range slices.Compact(grafted) {
		if child, err := g.Child(name); err == nil {
			entries = append(entries, Entry{name, child.Type()})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}
