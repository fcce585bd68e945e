package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
)

// MaxFileSize is the most that is read of one file.
const MaxFileSize = 64 << 20

const maxLinks = 40

// ErrTooLarge is what a Node answers in place of more than MaxFileSize bytes.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxFileSize>>20)

// Node is a file, folder or symlink in some storage. It does not follow symlinks. It returns fs.ErrNotExist
// only when it knows that there is no such file, because objects that are missing from a source get pruned.
type Node interface {
	Type() fs.FileMode
	Size() int64
	Child(name string) (Node, error)
	// List returns a folder's entries, sorted by name.
	List() ([]Entry, error)
	// Read returns a file's content or a symlink's target, in a slice that the caller owns.
	Read() ([]byte, error)
}

// Entry is a name in a folder.
type Entry struct {
	Name string
	Type fs.FileMode
}

// FS presents Nodes as a file system that no path or symlink can leave.
type FS struct {
	Root Node
	// Fence, when set, is a folder that its own symlinks must stay in. A symlink
	// elsewhere must stay in the nearest folder that holds both it and Fence.
	Fence string

	reads *Reads
}

// place is a Node with its path free of symlinks.
type place struct {
	Node
	path   string
	parent *place
}

// walk is the state of one path's resolution.
type walk struct {
	*FS
	links int
}

func (f *FS) find(name string) (*place, error) {
	if !fs.ValidPath(name) {
		return nil, refusal("the path leaves the source's root")
	}
	w := walk{FS: f}
	at := &place{Node: f.Root, path: "."}
	passed := make([]string, 0, 8)
	end := -1
	for part := range strings.SplitSeq(name, "/") {
		passed, end = append(passed, at.path), end+1+len(part)
		links := w.links
		next, err := w.step(at, part)
		if err == nil && w.links > links && slices.Contains(passed, next.path) {
			err = refusal("the symlink %s leads back to a folder above it", part)
		}
		if refused, ok := errors.AsType[*fault.Error](err); ok && w.links > links && end < len(name) {
			// The link may not be followed, so we cannot say whether its target exists. Fail the whole render.
			return nil, f.reads.failed(refused.At(name[:end], 0))
		}
		if err != nil {
			return nil, err
		}
		at = next
	}
	return at, nil
}

var errOutside = errors.New("outside the root")

func (w *walk) step(at *place, name string) (*place, error) {
	switch {
	case name == "" || name == ".":
		return at, nil
	case name == ".." && at.parent == nil:
		return nil, errOutside
	case name == "..":
		return at.parent, nil
	case !at.Type().IsDir():
		return nil, fs.ErrNotExist
	}
	next := &place{path: name, parent: at}
	if at.parent != nil {
		next.path = at.path + "/" + name
	}
	w.reads.touch(next.path, false)
	var err error
	if next.Node, err = at.Child(name); err != nil {
		return nil, w.reads.failed(err)
	}
	if next.Type()&fs.ModeSymlink != 0 {
		return w.follow(next)
	}
	return next, nil
}

func (w *walk) follow(link *place) (*place, error) {
	name := path.Base(link.path)
	if w.links++; w.links > maxLinks {
		return nil, refusal("the symlink %s is part of a loop", name)
	}
	content, err := link.Read()
	if err != nil {
		return nil, w.reads.failed(err)
	}
	at, target := link.parent, string(content)
	if path.IsAbs(target) {
		err = errOutside
	}
	for part := range strings.SplitSeq(target, "/") {
		if err == nil {
			at, err = w.step(at, part)
		}
	}
	switch {
	case errors.Is(err, errOutside), err == nil && !w.withinFence(link, at):
		return nil, refusal("the symlink %s points outside the source", name)
	case errors.Is(err, fs.ErrNotExist):
		return nil, refusal("the symlink %s points to nothing", name)
	}
	return at, err
}

func (f *FS) withinFence(link, target *place) bool {
	if f.Fence == "" {
		return true
	}
	bound := link.parent
	for !Within(bound.path, f.Fence) {
		bound = bound.parent
	}
	if Within(f.Fence, bound.path) {
		return Within(f.Fence, target.path)
	}
	return Within(bound.path, target.path)
}

// Within reports whether the slash path name is dir or lies under it.
func Within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func refusal(format string, args ...any) error {
	return fault.New(fault.Read, fault.Other, "Put the real file or folder inside the source, or remove the reference to it.", format, args...)
}

// Resolve returns name with every symlink followed.
func (f *FS) Resolve(name string) (string, error) {
	at, err := f.find(name)
	f.reads.note(opResolve, name, sumOfPath(at, err))
	if err != nil {
		return "", pathError("open", name, err)
	}
	return at.path, nil
}

// Stat implements fs.StatFS.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	at, err := f.find(name)
	f.reads.note(opStat, name, sumOfType(at, err))
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	return info{name: path.Base(name), node: at.Node}, nil
}

// ReadFile implements fs.ReadFileFS.
func (f *FS) ReadFile(name string) ([]byte, error) {
	at, err := f.find(name)
	var content []byte
	if err == nil {
		content, err = f.read(at)
	}
	if f.reads != nil {
		f.reads.note(opRead, name, sumOfFile(at, content, err))
		if len(content) > 0 {
			f.reads.fill(name)
		}
	}
	return content, pathError("read", name, err)
}

func (f *FS) read(at *place) ([]byte, error) {
	if !at.Type().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	content, err := at.Read()
	return content, f.reads.failed(err)
}

// ReadDir implements fs.ReadDirFS. A symlink has its target's type, unless it cannot be followed.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := f.list(name)
	f.reads.note(opList, name, sumOfListing(entries, err))
	if err != nil {
		return nil, pathError("readdir", name, err)
	}
	listing := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		listing[i] = dirEntry{fs: f, dir: name, entry: entry}
	}
	return listing, nil
}

func (f *FS) list(name string) ([]Entry, error) {
	at, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if !at.Type().IsDir() {
		return nil, errors.New("not a folder")
	}
	f.reads.touch(at.path, true)
	entries, err := at.List()
	if err != nil {
		return nil, f.reads.failed(err)
	}
	for i, entry := range entries {
		if entry.Type&fs.ModeSymlink == 0 {
			continue
		}
		if target, err := f.find(path.Join(name, entry.Name)); err == nil {
			entries[i].Type = target.Type()
		}
	}
	return entries, nil
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*fault.Error](err); ok && known.File == "" {
		err = known.At(name, 0)
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
