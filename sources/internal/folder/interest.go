package folder

import (
	"os"
	"path/filepath"
)

// Depth says which changes to a path are reported.
type Depth uint8

// The depths; each includes those before it.
const (
	Itself   Depth = iota // the file, or the folder's existence
	Listing               // the names in a folder
	Contents              // the files in a folder
)

// Interest lists the paths to watch, and how deeply. The paths are absolute, and their folders hold no
// symlinks.
type Interest map[string]Depth

// Add widens the interest.
func (i Interest) Add(name string, depth Depth) { i[name] = max(i[name], depth) }

// AddPath adds a path as a user gave it: every symlink on the way, and what it leads to.
func (i Interest) AddPath(name string, depth Depth) {
	i.Add(i.resolve(name, new(int)), depth)
}

func (i Interest) resolve(name string, links *int) string {
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	name = filepath.Join(i.resolve(parent, links), filepath.Base(name))
	target, err := os.Readlink(name)
	if err != nil || *links > 40 {
		return name
	}
	*links++
	i.Add(name, Itself)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(name), target)
	}
	return i.resolve(filepath.Clean(target), links)
}
