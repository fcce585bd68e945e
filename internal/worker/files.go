package worker

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"
	"time"
)

// Root names a file system that a parent shares with its worker.
type Root int

type fileName struct {
	Root Root
	Name string
}

const (
	statFile    Question[fileName, fileStat]   = "stat"
	readFile    Question[fileName, []byte]     = "read"
	listFolder  Question[fileName, []fileStat] = "list"
	resolveLink Question[fileName, string]     = "resolve"
)

// Files are the file systems that one call's task may read. The parent does the reading, so a file system still
// confines and records what is read from it.
type Files struct{ roots []fs.FS }

// Share returns the name under which the task finds files, with Parent.FS.
func (f *Files) Share(files fs.FS) Root {
	f.roots = append(f.roots, files)
	return Root(len(f.roots) - 1)
}

// Answers must be among those of the call.
func (f *Files) Answers() []Answer {
	return []Answer{
		answerFrom(f, readFile, fs.ReadFile),
		answerFrom(f, statFile, func(files fs.FS, name string) (fileStat, error) {
			info, err := fs.Stat(files, name)
			if err != nil {
				return fileStat{}, err
			}
			return fileStat{info.Name(), info.Mode(), info.Size()}, nil
		}),
		answerFrom(f, listFolder, func(files fs.FS, name string) ([]fileStat, error) {
			entries, err := fs.ReadDir(files, name)
			listing := make([]fileStat, len(entries))
			for i, entry := range entries {
				listing[i] = fileStat{Name: entry.Name(), Mode: entry.Type()}
			}
			return listing, err
		}),
		answerFrom(f, resolveLink, func(files fs.FS, name string) (string, error) {
			if linked, ok := files.(interface{ Resolve(string) (string, error) }); ok {
				return linked.Resolve(name)
			}
			return name, nil
		}),
	}
}

func answerFrom[A any](f *Files, q Question[fileName, A], read func(fs.FS, string) (A, error)) Answer {
	return q.AnswerWith(func(_ context.Context, file fileName) (value A, err error) {
		if file.Root < 0 || int(file.Root) >= len(f.roots) {
			return value, fs.ErrInvalid
		}
		value, err = read(f.roots[file.Root], file.Name)
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			// The worker puts the path back.
			err = inner.Err
		}
		return value, err
	})
}

// FS returns a file system that the parent has shared. Like a source's, it also has the method Resolve.
func (p *Parent) FS(root Root) fs.FS { return &parentFS{parent: p, root: root} }

// parentFS asks each question once, except for a file's content. Tools look at one file many times.
type parentFS struct {
	parent *Parent
	root   Root

	stats    memo[fileStat]
	listings memo[[]fileStat]
	links    memo[string]
}

func (f *parentFS) Stat(name string) (fs.FileInfo, error) {
	stat, err := f.stats.ask(f, statFile, name)
	if err != nil {
		return nil, err
	}
	return fileInfo{stat}, nil
}

func (f *parentFS) ReadFile(name string) ([]byte, error) { return askAbout(f, readFile, name) }

func (f *parentFS) Resolve(name string) (string, error) { return f.links.ask(f, resolveLink, name) }

func (f *parentFS) ReadDir(name string) ([]fs.DirEntry, error) {
	listing, err := f.listings.ask(f, listFolder, name)
	entries := make([]fs.DirEntry, len(listing))
	for i, stat := range listing {
		entries[i] = dirEntry{fileInfo{stat}, f, name}
	}
	return entries, err
}

// Open opens regular files only. The functions of io/fs use the other methods for folders.
func (f *parentFS) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	content, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openFile{bytes.NewReader(content), info}, nil
}

func askAbout[A any](f *parentFS, q Question[fileName, A], name string) (A, error) {
	value, err := q.Ask(f.parent, fileName{f.root, name})
	if err != nil {
		err = &fs.PathError{Op: string(q), Path: name, Err: err}
	}
	return value, err
}

type memo[A any] struct {
	mu      sync.Mutex
	answers map[string]func() (A, error)
}

func (m *memo[A]) ask(f *parentFS, q Question[fileName, A], name string) (A, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[string]func() (A, error){}
	}
	if m.answers[name] == nil {
		m.answers[name] = sync.OnceValues(func() (A, error) { return askAbout(f, q, name) })
	}
	return m.answers[name]()
}

// fileStat describes a file. In a listing it has only the name and the type.
type fileStat struct {
	Name string
	Mode fs.FileMode
	Size int64
}

type fileInfo struct{ stat fileStat }

func (i fileInfo) Name() string       { return i.stat.Name }
func (i fileInfo) Size() int64        { return i.stat.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.stat.Mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.stat.Mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type dirEntry struct {
	fileInfo
	files  *parentFS
	folder string
}

func (e dirEntry) Type() fs.FileMode          { return e.stat.Mode.Type() }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.files.Stat(path.Join(e.folder, e.Name())) }

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }
