package toolkit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// The limits on one render.
const (
	// MaxDepth bounds the nesting of folders, of Kustomize bases and of subcharts.
	MaxDepth     = 40
	maxObjects   = 50_000
	maxBytesRead = 512 << 20
)

// Run is one render of one source. All the tools that take part share it, and so share its limits.
// It is not safe for concurrent use.
type Run struct {
	Input
	// Dir is the folder to render.
	Dir Path
	// Output collects warnings, and what the result depends on, while the tools work.
	Output *Output
	// CanMove says that this process has workers. See NeedWorker.
	CanMove bool
	// OpenLocal, in a worker, has the parent read the files outside the trees.
	OpenLocal func(dir string) fs.FS
	Seals     Seals
	// Contents, unless it is nil, collects the files that are read, by the names that are shown.
	Contents map[string][]byte

	ctx context.Context
	// bytesRead counts towards maxBytesRead.
	bytesRead int
	runaway   *RunawayError
	movesFor  *Path
}

// NewRun starts a render of the folder or file that in.Tree.Path names.
func NewRun(ctx context.Context, in Input) *Run {
	root := &Root{FS: in.Tree.FS, Packaged: in.Tree.Packing.Chart}
	if in.Tree.LocalRoot == "/" {
		root.Label = "/"
	}
	return &Run{Input: in, Dir: root.Path(path.Clean(in.Tree.Path)), Output: &Output{}, ctx: ctx}
}

// Context ends when the render is cancelled.
func (r *Run) Context() context.Context { return r.ctx }

// Warn adds a warning to the output, unless the output has it already.
func (r *Run) Warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Output.Warnings, text) {
		r.Output.Warnings = append(r.Output.Warnings, text)
	}
}

// Read returns a file's bytes, and counts them towards the limits of the render.
func (r *Run) Read(file Path) ([]byte, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, fault.From(err, fault.Diff)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, file.Unreadable(err)
	case !info.Mode().IsRegular():
		return nil, file.Unreadable(errors.New("it is not a regular file"))
	case info.Size() > manifest.MaxFileSize:
		return nil, Failure("Split the file.", "the file is over the limit of %d MiB", manifest.MaxFileSize>>20).At(file.String(), 0)
	}
	data, err := fs.ReadFile(file.Root.FS, file.Name)
	if err != nil {
		return nil, file.Unreadable(err)
	}
	if r.bytesRead += len(data); r.bytesRead > maxBytesRead {
		return nil, Failure("Split the app, or exclude files.", "the source is over the limit of %d MiB", maxBytesRead>>20).At(file.String(), 0)
	}
	if r.Contents != nil {
		r.Contents[file.String()] = data
	}
	return data, nil
}

// ReadUnencrypted is like Read, but refuses a file that is encrypted with SOPS.
func (r *Run) ReadUnencrypted(file Path) ([]byte, error) {
	data, err := r.Read(file)
	if err == nil && sealed.In(data) {
		return nil, Failure("Move the secret values to a manifest, a values file or a file of a secretGenerator.", "the content is encrypted with SOPS, which is not supported for such a file").At(file.String(), 0)
	}
	return data, err
}

// ReadDocument reads a YAML or JSON file that may hold at most one document.
func (r *Run) ReadDocument(file Path) (manifest.Document, error) {
	data, err := r.ReadUnencrypted(file)
	if err != nil {
		return manifest.Document{}, err
	}
	documents, err := manifest.Parse(file.String(), data)
	if err != nil || len(documents) == 0 {
		return manifest.Document{}, err
	}
	if len(documents) > 1 {
		return manifest.Document{}, Failure("Remove the --- above it.", "this file may hold only one document").At(file.String(), documents[1].Line)
	}
	return documents[0], nil
}

// FetchSource gets a further source, and returns the file or folder that it names.
func (r *Run) FetchSource(source spec.Source) (Path, error) {
	shown := withoutCredentials(source.RepoURL)
	if r.Untrusted && (strings.HasPrefix(strings.ToLower(source.RepoURL), "file:") || path.IsAbs(source.RepoURL)) {
		return Path{}, LocalRefused(shown)
	}
	if r.Fetch == nil {
		return Path{}, Failure("Copy it into the source.", "%s cannot be fetched here", shown)
	}
	r.Output.Volatile = true
	fetched, err := r.Fetch(r.ctx, source)
	if err != nil {
		return Path{}, fault.From(err, fault.Read)
	}
	label := strings.TrimSuffix(strings.TrimSuffix(shown, "/")+"/"+source.Chart, "/") + "//"
	return Path{&Root{fetched.FS, label, fetched.Packing.Chart}, fetched.Path}, nil
}

func withoutCredentials(address string) string {
	address, _, _ = strings.Cut(address, "?")
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && parsed.User == nil {
		return address
	}
	return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
}
