// Package own says which files of a repository are an app's own, and finds the commits that have changed them.
//
// It must not render or fetch. It judges earlier commits by what a later render has read.
package own

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/render/directory"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Files reports whether a path in a repository is one of an app's own files.
type Files func(name string) bool

// Any has the files of all the sets.
func Any(sets ...Files) Files {
	return func(name string) bool { return slices.ContainsFunc(sets, func(has Files) bool { return has(name) }) }
}

// Under has a file, or all that is in a folder.
func Under(top string) Files {
	return func(name string) bool { return tree.Within(top, name) }
}

// In moves a set into a folder of the repository.
func In(dir string, has Files) Files {
	if dir == "." {
		return has
	}
	prefix := dir + "/"
	return func(name string) bool {
		inner, inside := strings.CutPrefix(name, prefix)
		return inside && has(inner)
	}
}

// manifestTypes are the extensions of the files that a render picks from a folder.
var manifestTypes = []string{".yaml", ".yml", ".json", ".jsonnet", ".tpl"}

// Read has what a render of the folder dir has read from now, and the files that it would read if they were still there.
func Read(paths *tree.Paths, now fs.FS, source spec.Source, dir string) Files {
	options := spec.Directory{}
	if source.Directory != nil {
		options = *source.Directory
	}
	flags := source.Fallback
	recurses := len(paths.Listed) > 1 || options.Recurse || flags != nil && (flags.Recurse || flags.Flux)
	isGone := func(name string) bool {
		_, err := fs.Stat(now, name)
		return errors.Is(err, fs.ErrNotExist)
	}
	return func(name string) bool {
		holds := func(folder string) bool { return tree.Within(folder, name) }
		if paths.Used[name] || slices.ContainsFunc(paths.Absent, holds) {
			return true
		}
		if !slices.ContainsFunc(paths.Listed, holds) ||
			!slices.Contains(manifestTypes, strings.ToLower(path.Ext(name))) ||
			!isGone(name) || !directory.Selects(options, strings.TrimPrefix(name, dir+"/")) {
			return false
		}
		// A folder that is still there, and was not listed, is one that the render does not enter.
		parent := path.Dir(name)
		for recurses && parent != "." && isGone(parent) {
			parent = path.Dir(parent)
		}
		return slices.Contains(paths.Listed, parent)
	}
}
