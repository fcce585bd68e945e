package tree

import (
	"io/fs"
	"slices"
	"strings"
)

// Sparse hides every file whose path starts with none of the prefixes. That is how Flux's sparse checkout
// works: "apps" keeps apps-old/ too, and no file at the root is kept for being there.
func Sparse(root Node, prefixes []string) Node {
	if len(prefixes) == 0 {
		return root
	}
	return sparse{Node: root, prefixes: prefixes}
}

// sparse is a folder of which only a part is shown. Its path is "" or ends with a slash.
type sparse struct {
	Node
	path     string
	prefixes []string
}

// shows reports whether all of an entry is shown, or something inside it.
func (s sparse) shows(entry Entry) (whole, part bool) {
	name := s.path + entry.Name
	if entry.Type.IsDir() {
		name += "/"
	}
	whole = slices.ContainsFunc(s.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	part = entry.Type.IsDir() && slices.ContainsFunc(s.prefixes, func(prefix string) bool { return strings.HasPrefix(prefix, name) })
	return whole, part
}

func (s sparse) Child(name string) (Node, error) {
	child, err := s.Node.Child(name)
	if err != nil {
		return nil, err
	}
	switch whole, part := s.shows(Entry{name, child.Type()}); {
	case whole:
		return child, nil
	case part:
		return sparse{child, s.path + name + "/", s.prefixes}, nil
	}
	return nil, fs.ErrNotExist
}

func (s sparse) List() ([]Entry, error) {
	entries, err := s.Node.List()
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		whole, part := s.shows(entry)
		return !whole && !part
	}), err
}
