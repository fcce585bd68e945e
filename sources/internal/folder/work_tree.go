package folder

// WorkTree returns the root of the Git work tree around the folder, and the path from there to the root of FS.
func (f *Folder) WorkTree() (root, inner string, found bool) {
	around, found := workTreeAround(f.Root)
	return around.root, relative(around.root, f.Root), found
}
