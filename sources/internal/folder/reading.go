package folder

import (
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Reading is what one render read from one folder. It is never changed.
type Reading struct {
	// EmptySubmodules are those that the render looked into, and that are not checked out.
	EmptySubmodules []string

	folder    *Folder
	footprint tree.Footprint
	// filled are the files that had content: absolute paths, sorted.
	filled    []string
	workTrees []workTree
}

// editorsFile matches the swap and backup files that come and go with each save. A chart reads them too.
var editorsFile = regexp.MustCompile(`^\..*\.sw[a-p]$|~$|^#.*#$`)

// Reading sums up the reads of FS.
func (f *Folder) Reading(reads *tree.Reads) *Reading {
	r := &Reading{folder: f, footprint: reads.Footprint()}
	for _, name := range reads.Filled() {
		if !editorsFile.MatchString(path.Base(name)) {
			r.filled = append(r.filled, f.OnDisk(name))
		}
	}
	slices.Sort(r.filled)

	for w, found := workTreeAround(f.Root); found; w, found = superproject(w.root) {
		r.workTrees = append(r.workTrees, w)
	}
	touched, entered := reads.Touched(), map[string]bool{}
	for name := range touched {
		entered[path.Dir(name)] = true
	}
	for name, listed := range touched {
		if name == "." || !listed && !entered[name] {
			continue
		}
		dir := f.OnDisk(name)
		if w, found := workTreeAt(dir); found {
			r.workTrees = append(r.workTrees, w)
		} else if listed && isEmptySubmodule(dir) {
			r.EmptySubmodules = append(r.EmptySubmodules, f.DisplayName(name))
		}
	}
	slices.Sort(r.EmptySubmodules)
	return r
}

func isEmptySubmodule(dir string) bool {
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return false
	}
	_, found := superproject(dir)
	return found
}

// Outdated reports whether reading the folder again would give other answers.
func (r *Reading) Outdated() bool { return r.folder.Moved() || !r.footprint.Holds(r.folder.FS) }

func (r *Reading) hasContentOf(file string) bool {
	_, found := slices.BinarySearch(r.filled, file)
	return found
}
