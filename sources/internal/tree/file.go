package tree

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"time"
)

// Open implements fs.FS.
func (f *FS) Open(name string) (fs.File, error) {
	stat, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	if stat.IsDir() {
		return &openFolder{fs: f, name: name, stat: stat}, nil
	}
	content, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return &openFile{Reader: bytes.NewReader(content), stat: stat}, nil
}

type openFile struct {
	*bytes.Reader
	stat fs.FileInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.stat, nil }
func (f *openFile) Close() error               { return nil }

type openFolder struct {
	fs     *FS
	name   string
	stat   fs.FileInfo
	listed bool
	rest   []fs.DirEntry
}

func (f *openFolder) Stat() (fs.FileInfo, error) { return f.stat, nil }
func (f *openFolder) Close() error               { return nil }

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.name, Err: fs.ErrInvalid}
}

func (f *openFolder) ReadDir(count int) (entries []fs.DirEntry, err error) {
	if !f.listed {
		if f.rest, err = f.fs.ReadDir(f.name); err != nil {
			return nil, err
		}
		f.listed = true
	}
	if count > 0 && len(f.rest) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.rest) {
		count = len(f.rest)
	}
	entries, f.rest = f.rest[:count], f.rest[count:]
	return entries, nil
}

type info struct {
	name string
	node Node
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.node.Size() }
func (i info) Mode() fs.FileMode  { return i.node.Type() | 0o444 }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.node.Type().IsDir() }
func (i info) Sys() any           { return nil }

type dirEntry struct {
	fs    *FS
	dir   string
	entry Entry
}

func (e dirEntry) Name() string               { return e.entry.Name }
func (e dirEntry) IsDir() bool                { return e.entry.Type.IsDir() }
func (e dirEntry) Type() fs.FileMode          { return e.entry.Type }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.fs.Stat(path.Join(e.dir, e.entry.Name)) }
