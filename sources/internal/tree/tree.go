// Package tree is what fetching hands to rendering: the files of one revision. It also records which of them a
// render reads.
//
// It must not let a path or a symlink leave the source, or report a file as absent when it could not be read.
package tree

import (
	"context"
	"io/fs"

	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Tree is a fetched source.
type Tree struct {
	// FS holds the files from the source's root: the repository, artifact or
	// bucket prefix, or the unpacked chart. It follows symlinks that stay inside
	// the root and refuses all others. It implements fs.ReadFileFS, fs.ReadDirFS
	// and fs.StatFS, and is safe for concurrent use.
	FS fs.FS
	// Path is the folder or file inside FS to render, "." for the root.
	Path string
	// Revision is a full commit hash, a chart version or a digest. It is empty
	// for a local folder, whose revision is the digest of what it renders.
	Revision string
	// LocalRoot is FS's folder on disk when it is the user's own and may change.
	LocalRoot string
	Packing   Packing
}

// Packing is what an archive or a bucket says of its files, besides their paths and content.
type Packing struct {
	// Chart says that the root is a chart as `helm package` has made it.
	Chart bool
	// Artifact says that a controller has packed the files, and so has left out those that it ignores.
	Artifact bool
	// Backslashed lists, for a folder, the files that only a backslash in their names has put into its subfolders.
	Backslashed map[string][]string
}

// Fetcher gets the further sources that a render needs: remote Kustomize bases
// and chart dependencies.
type Fetcher func(ctx context.Context, source spec.Source) (*Tree, error)
