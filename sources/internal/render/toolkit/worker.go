package toolkit

import (
	"io/fs"
	"os"
)

// NeedWorker is called before work that could hurt the process, such as running a user's program.
// If the run can move to a worker, it returns an error. The tool must give up, and the run starts again there.
func (r *Run) NeedWorker(file Path) error {
	if !r.CanMove {
		return nil
	}
	r.movesFor = &file
	return Failure("Report this.", "%s must be rendered in a worker", file)
}

// MovesFor returns the file for which NeedWorker stopped the run, or nil. Tools reword errors on the way up.
func (r *Run) MovesFor() *Path { return r.movesFor }

// LocalFolder returns a folder of this machine, outside the trees.
func (r *Run) LocalFolder(dir string) fs.FS {
	if r.OpenLocal != nil {
		return r.OpenLocal(dir)
	}
	return os.DirFS(dir)
}

// ReadAhead announces files of this root that are about to be read. A worker then gets them in one exchange with
// its parent.
func (r *Root) ReadAhead(files []Path) {
	remote, ok := r.FS.(interface{ ReadAhead(names []string) })
	if !ok {
		return
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	remote.ReadAhead(names)
}
