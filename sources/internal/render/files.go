package render

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// The limits on one render.
const (
	maxObjects   = 50_000
	maxBytesRead = 512 << 20
	maxFolders   = 40 // nested folders, bases or subcharts
)

// root is a tree of files. Its label goes before the names of its files, and is
// empty for the source's own, unless that is the whole disk.
type root struct {
	fs    fs.FS
	label string
}

// place is a file or folder in a root.
type place struct {
	root *root
	path string
}

func (p place) String() string { return p.root.label + p.path }

func (p place) child(name string) place { return place{p.root, path.Join(p.path, name)} }

func (p place) parent() place { return place{p.root, path.Dir(p.path)} }

// resolve follows a path that a user wrote, which must stay inside the root.
func (p place) resolve(name string) (place, error) {
	target := p.child(name)
	if path.IsAbs(name) || !fs.ValidPath(target.path) {
		return place{}, failure("Keep every file that the source needs under its root.", "%q leaves the source's root", name)
	}
	return target, nil
}

// resolveFromRoot is resolve, with Argo CD's meaning for a leading slash.
func (p place) resolveFromRoot(name string) (place, error) {
	if path.IsAbs(name) {
		return place{p.root, "."}.resolve(strings.TrimLeft(name, "/"))
	}
	return p.resolve(name)
}

// followed is a folder with its symlinks followed, since that is where Kustomize starts from for "..".
func (p place) followed() place {
	if linked, ok := p.root.fs.(interface{ Resolve(string) (string, error) }); ok {
		if target, err := linked.Resolve(p.path); err == nil {
			p.path = target
		}
	}
	return p
}

func (p place) stat() (fs.FileInfo, error) { return fs.Stat(p.root.fs, p.path) }

// exists is false only for a file that is surely absent, so that reading reports any other trouble.
func (p place) exists() bool {
	_, err := p.stat()
	return !errors.Is(err, fs.ErrNotExist)
}

func (p place) unreadable(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return failure("Check the path, its permissions, and that links stay inside the source.", "cannot read %s: %v", p, err)
}

func (r *run) read(file place) ([]byte, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, fault.From(err, fault.Diff)
	}
	info, err := file.stat()
	switch {
	case err != nil:
		return nil, file.unreadable(err)
	case !info.Mode().IsRegular():
		return nil, file.unreadable(errors.New("it is not a regular file"))
	case info.Size() > manifest.MaxFileSize:
		return nil, failure("Split the file.", "the file is over the limit of %d MiB", manifest.MaxFileSize>>20).At(file.String(), 0)
	}
	data, err := fs.ReadFile(file.root.fs, file.path)
	if err != nil {
		return nil, file.unreadable(err)
	}
	if r.bytesRead += len(data); r.bytesRead > maxBytesRead {
		return nil, failure("Split the app, or exclude files.", "the source is over the limit of %d MiB", maxBytesRead>>20).At(file.String(), 0)
	}
	return data, nil
}

// readClear is read for a file that must not be encrypted.
func (r *run) readClear(file place) ([]byte, error) {
	data, err := r.read(file)
	if err == nil && hasCiphertext(data) {
		return nil, encrypted().At(file.String(), 0)
	}
	return data, err
}

// walk visits the files under dir in order, through links. Each callback gets
// the path from dir, and enter decides whether a folder is read.
func walk(dir place, prefix string, enter func(place, string) (bool, error), visit func(place, string) error) error {
	if strings.Count(prefix, "/") >= maxFolders {
		return failure("Look for a link to a parent folder.", "folders nest over the limit of %d levels", maxFolders).At(dir.String(), 0)
	}
	entries, err := fs.ReadDir(dir.root.fs, dir.path)
	if err != nil {
		return dir.unreadable(err)
	}
	for _, entry := range entries {
		if isDebris(entry.Name()) {
			continue
		}
		child, relative, isDir := dir.child(entry.Name()), path.Join(prefix, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			// A broken link may have led to a folder, unless its name says otherwise.
			info, err := child.stat()
			isDir = err == nil && info.IsDir() || err != nil && path.Ext(entry.Name()) == ""
		}
		if !isDir {
			err = visit(child, relative)
		} else if isDir, err = enter(child, relative); isDir && err == nil {
			err = walk(child, relative, enter, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isDebris knows Git's own folder, a mounted volume's inner copies, Emacs's locks and macOS's forks.
func isDebris(name string) bool {
	return name == ".git" || strings.HasPrefix(name, "..") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}

// fetch gets a further source, and returns the file or folder that it names.
func (r *run) fetch(source spec.Source) (place, error) {
	shown := withoutCredentials(source.RepoURL)
	if r.Untrusted && (strings.HasPrefix(strings.ToLower(source.RepoURL), "file:") || path.IsAbs(source.RepoURL)) {
		return place{}, localRefused(shown)
	}
	if r.Fetch == nil {
		return place{}, failure("Copy it into the source.", "%s cannot be fetched here", shown)
	}
	r.out.Volatile = true
	fetched, err := r.Fetch(r.ctx, source)
	if err != nil {
		return place{}, fault.From(err, fault.Read)
	}
	label := strings.TrimSuffix(strings.TrimSuffix(shown, "/")+"/"+source.Chart, "/") + "//"
	return place{&root{fetched.FS, label}, fetched.Path}, nil
}

func localRefused(name string) *fault.Error {
	return failure("Pass --allow-local-sources if you trust this definition.", "a definition found in the cluster may not read the local path %s", name)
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

// at gives an error a place, unless it has one.
func at(err error, file string, line int) error {
	if err == nil {
		return nil
	}
	known := fault.From(err, fault.Diff)
	if known.File != "" {
		return known
	}
	return known.At(file, line)
}

// inOutput rewords an error whose line counts in generated text, not in its file.
func inOutput(err error) error {
	known := fault.From(err, fault.Diff)
	moved := known.At(known.File, 0)
	if known.Line > 0 {
		moved.Message = fmt.Sprintf("%s (line %d of its output)", known.Message, known.Line)
	}
	return moved
}

func relocate(err error, file string, line int) error {
	return fault.From(err, fault.Diff).At(file, line)
}
