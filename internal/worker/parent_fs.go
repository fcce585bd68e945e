package worker

import (
	"bytes"
	"io/fs"
	"path"
	"sync"
	"time"
)

// FS returns a file system that the parent has shared. Like a source's, it also has the method Resolve.
func (p *Parent) FS(root Root) fs.FS {
	return &parentFS{
		parent: p, root: root, stats: memo[fileStat]{}, listings: memo[[]fileStat]{}, links: memo[string]{},
		regular: map[string]bool{}, ahead: map[string][]byte{},
	}
}

// parentFS asks as little as it can, since each question wakes two processes and tools look at one file many times.
type parentFS struct {
	parent *Parent
	root   Root

	mu       sync.Mutex
	stats    memo[fileStat]
	listings memo[[]fileStat]
	links    memo[string]
	// regular has the files that a listing has shown to be regular.
	regular map[string]bool
	// ahead has the contents that ReadAhead has got, until they are read.
	ahead map[string][]byte
}

func (f *parentFS) Stat(name string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.regular[name] {
		return fileInfo{f, name, 0}, nil
	}
	stat, err := f.stats.ask(f, statFile, name)
	if err != nil {
		return nil, err
	}
	return fileInfo{f, name, stat.Mode.Type()}, nil
}

// ReadAhead gets many files at once. A failure shows when the file is read.
func (f *parentFS) ReadAhead(names []string) {
	read, _ := readFiles.Ask(f.parent, fileNames{f.root, names})
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, file := range read {
		f.stats[name], f.ahead[name] = outcome[fileStat]{value: file.Stat}, file.Content
	}
}

func (f *parentFS) ReadFile(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if content, ok := f.ahead[name]; ok {
		delete(f.ahead, name)
		return content, nil
	}
	return askAbout(f, readFile, name)
}

func (f *parentFS) Resolve(name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.links.ask(f, resolveLink, name)
}

func (f *parentFS) ReadDir(name string) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	listing, err := f.listings.ask(f, listFolder, name)
	entries := make([]fs.DirEntry, len(listing))
	for i, stat := range listing {
		child := path.Join(name, stat.Name)
		entries[i], f.regular[child] = dirEntry{fileInfo{f, child, stat.Mode}}, stat.Mode.IsRegular()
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

// memo has the answers to one question, by the file's name.
type memo[A any] map[string]outcome[A]

func (m memo[A]) ask(f *parentFS, q Question[fileName, A], name string) (A, error) {
	known, ok := m[name]
	if !ok {
		known.value, known.err = askAbout(f, q, name)
		m[name] = known
	}
	return known.value, known.err
}

type fileInfo struct {
	files *parentFS
	name  string
	kind  fs.FileMode
}

func (i fileInfo) Name() string       { return path.Base(i.name) }
func (i fileInfo) Mode() fs.FileMode  { return i.kind | 0o444 }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.kind.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// Size is zero if the file has gone since it was listed. Reading it then fails.
func (i fileInfo) Size() int64 {
	i.files.mu.Lock()
	defer i.files.mu.Unlock()
	stat, _ := i.files.stats.ask(i.files, statFile, i.name)
	return stat.Size
}

type dirEntry struct{ fileInfo }

func (e dirEntry) Type() fs.FileMode          { return e.kind }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.files.Stat(e.name) }

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }
