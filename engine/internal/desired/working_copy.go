package desired

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/sources"
)

// FromWorkingCopy makes a request read a folder on this machine in place of its repository.
// It replaces the first source that has a path. dir is either the repository's root or that path itself.
func FromWorkingCopy(request sources.Request, dir string) sources.Request {
	if dir == "" || len(request.Sources) == 0 {
		return request
	}
	chosen := max(0, slices.IndexFunc(request.Sources, func(source sources.Source) bool { return source.Path != "" }))
	repository := request.Sources[chosen].RepoURL
	inner := filepath.FromSlash(request.Sources[chosen].Path)
	_, err := os.Stat(filepath.Join(dir, inner))
	isRoot := err == nil && filepath.IsLocal(inner)

	original := request
	request.Sources, request.Pins = slices.Clone(request.Sources), nil
	for i := range request.Sources {
		source := &request.Sources[i]
		switch {
		case request.Untrusted && source.Fallback != nil && len(source.Fallback.ValueFiles) > 0:
			// These are absolute paths, which the folder does not stand for.
			return original
		case i == chosen && !isRoot:
			source.Fallback = sparseUnder(source.Fallback, source.Path)
			source.RepoURL, source.Path, source.Chart, source.TargetRevision = dir, "", "", ""
		case source.RepoURL == repository && isRoot:
			source.RepoURL, source.TargetRevision = dir, ""
		case request.Untrusted && definition.OnThisMachine(*source):
			// The person has allowed one folder, not whichever others the definition names.
			return request
		}
	}
	request.Untrusted = false
	return request
}

// sparseUnder gives options whose sparse checkout starts at a folder of the repository, and not at its root.
func sparseUnder(options *sources.Fallback, folder string) *sources.Fallback {
	if options == nil || len(options.Sparse) == 0 {
		return options
	}
	moved, above := *options, path.Clean(folder)+"/"
	moved.Sparse = nil
	for _, prefix := range options.Sparse {
		prefix = strings.TrimPrefix(prefix, "./")
		if inner, under := strings.CutPrefix(prefix, above); under {
			moved.Sparse = append(moved.Sparse, inner)
		} else if strings.HasPrefix(above, prefix) {
			// The empty prefix keeps all.
			moved.Sparse = append(moved.Sparse, "")
		}
	}
	return &moved
}
