package tree

// Paths is a Footprint by name, with symlinks followed.
type Paths struct {
	// Used has the files that were read, the symlinks and folders on the way to them, and the names that were looked for in vain.
	Used map[string]bool
	// Listed are the folders whose entries were listed. Absent were asked for and not found, so they may have been folders.
	Listed, Absent []string
}

// Paths finds in f what was asked for. It reads no file.
func (p Footprint) Paths(f *FS) *Paths {
	reads := NewReads()
	view, paths := f.Recording(reads), &Paths{Used: map[string]bool{}}
	isRead := map[string]bool{}
	for _, seen := range p.observed {
		switch at, err := view.find(seen.name); {
		case err != nil:
			paths.Absent = append(paths.Absent, seen.name)
		case at.Type().IsRegular():
			isRead[at.path] = isRead[at.path] || seen.op == opRead
		case seen.op == opList:
			paths.Listed = append(paths.Listed, at.path)
		}
	}
	for name := range reads.touched {
		// A file that was only looked at, such as one that .helmignore leaves out, gives the render nothing.
		if read, isFile := isRead[name]; read || !isFile {
			paths.Used[name] = true
		}
	}
	return paths
}
