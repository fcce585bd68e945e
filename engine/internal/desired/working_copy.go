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
	if repository := RepositoryAt(request.Sources, dir); repository != "" {
		return replace(request, dir, func(_ int, source sources.Source) bool { return source.RepoURL == repository }, false)
	}
	chosen := firstWithPath(request.Sources)
	return replace(request, dir, func(i int, _ sources.Source) bool { return i == chosen }, true)
}

// ChildFromWorkingCopy is FromWorkingCopy for a child app. It replaces only the sources in the repository whose root dir is.
func ChildFromWorkingCopy(request sources.Request, repository, dir string) sources.Request {
	inRepository := func(source sources.Source) bool {
		return repository != "" && source.Chart == "" && definition.SameRepository(source.RepoURL, repository)
	}
	if !slices.ContainsFunc(request.Sources, inRepository) {
		return request
	}
	return replace(request, dir, func(_ int, source sources.Source) bool { return inRepository(source) }, false)
}

// RepositoryAt is the repository of an app that dir is the root of. It is "" if dir can only be the app's own folder.
func RepositoryAt(all []sources.Source, dir string) string {
	source := all[firstWithPath(all)]
	inner := filepath.FromSlash(source.Path)
	if _, err := os.Stat(filepath.Join(dir, inner)); err != nil || !filepath.IsLocal(inner) {
		return ""
	}
	return source.RepoURL
}

func firstWithPath(all []sources.Source) int {
	return max(0, slices.IndexFunc(all, func(source sources.Source) bool { return source.Path != "" }))
}

// replace has dir stand for the chosen sources: for their repository, or with withPath for their folder in it.
func replace(request sources.Request, dir string, chosen func(int, sources.Source) bool, withPath bool) sources.Request {
	original := request
	request.Sources, request.Pins = slices.Clone(request.Sources), nil
	for i := range request.Sources {
		source := &request.Sources[i]
		switch {
		case request.Untrusted && source.Fallback != nil && len(source.Fallback.ValueFiles) > 0:
			// These are absolute paths, which the folder does not stand for.
			return original
		case chosen(i, *source) && withPath:
			source.Fallback = sparseUnder(source.Fallback, source.Path)
			source.RepoURL, source.Path, source.Chart, source.TargetRevision = dir, "", "", ""
		case chosen(i, *source):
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
