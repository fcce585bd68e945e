package sources

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// View gives files to a caller that reads them itself, and records which local ones it reads.
type View struct {
	store *Store
	mu    sync.Mutex
	reads map[*folder.Folder]*tree.Reads
}

// Read gives files that are not rendered, such as Applications, the care that Render takes with a folder. It
// calls read until the local files that it used are one state that the user had, and returns the last error.
// The warning is the one that Render would give. request names the reader, and a Watch of it covers those files.
func (s *Store) Read(ctx context.Context, request Request, read func(*View) error) (warning string, err error) {
	return s.consistently(ctx, request, func() attempt {
		view := &View{store: s, reads: map[*folder.Folder]*tree.Reads{}}
		err := read(view)
		used := &cachedRender{disk: folder.Interest{}}
		for local, reads := range view.reads {
			used.addLocal(local, reads)
		}
		got := attempt{readings: used.readings, err: err}
		if len(used.readings) == 0 {
			used = nil
		}
		if len(request.Sources) > 0 {
			s.app(request).remember(0, used)
		}
		return got
	})
}

func (v *View) record(local *folder.Folder) *tree.FS {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.reads[local] = tree.NewReads()
	return local.FS.Recording(v.reads[local])
}

// Files is Store.Files.
func (v *View) Files(ctx context.Context, request Request) (files fs.FS, stale bool, err error) {
	root, err := v.store.openRoot(ctx, request)
	switch {
	case err != nil:
		return nil, false, err
	case root.local != nil:
		return v.record(root.local), false, nil
	}
	return root.fs, root.stale != nil, nil
}

// Include records a file, or the YAML and JSON files under a folder, that the caller is about to read from the
// disk. What cannot be read is left to the caller to report.
func (v *View) Include(name string) {
	local, err := folder.Open(name, false)
	if err != nil {
		return
	}
	files := v.record(local)
	_ = fs.WalkDir(files, local.Base, func(name string, entry fs.DirEntry, err error) error {
		isTop := name == local.Base
		switch {
		case err != nil:
		case !isTop && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && (isTop || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))):
			_, _ = files.ReadFile(name)
		}
		return nil
	})
}
