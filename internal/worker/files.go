package worker

import (
	"context"
	"errors"
	"io/fs"
)

// Root names a file system that a parent shares with its worker.
type Root int

type fileName struct {
	Root Root
	Name string
}

const (
	statFile    Question[fileName, fileStat]              = "stat"
	readFile    Question[fileName, []byte]                = "read"
	listFolder  Question[fileName, []fileStat]            = "list"
	resolveLink Question[fileName, string]                = "resolve"
	readFiles   Question[fileNames, map[string]wholeFile] = "read many"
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
		answerFrom(f, statFile, statIn),
		readFiles.AnswerWith(f.readMany),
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
		files, err := f.root(file.Root)
		if err != nil {
			return value, err
		}
		value, err = read(files, file.Name)
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			// The worker puts the path back.
			err = inner.Err
		}
		return value, err
	})
}

// fileStat describes a file. In a listing it has only the name and the type.
type fileStat struct {
	Name string
	Mode fs.FileMode
	Size int64
}

type fileNames struct {
	Root  Root
	Names []string
}

type wholeFile struct {
	Stat    fileStat
	Content []byte
}

// readMany leaves out the files that fail or do not fit. The task asks for those one by one.
func (f *Files) readMany(_ context.Context, asked fileNames) (map[string]wholeFile, error) {
	files, err := f.root(asked.Root)
	if err != nil {
		return nil, err
	}
	read, room := map[string]wholeFile{}, int64(16<<20)
	for _, name := range asked.Names {
		if stat, err := statIn(files, name); err == nil && stat.Mode.IsRegular() && stat.Size <= room {
			if content, err := fs.ReadFile(files, name); err == nil {
				read[name], room = wholeFile{stat, content}, room-stat.Size
			}
		}
	}
	return read, nil
}

func statIn(files fs.FS, name string) (fileStat, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return fileStat{}, err
	}
	return fileStat{info.Name(), info.Mode(), info.Size()}, nil
}

func (f *Files) root(root Root) (fs.FS, error) {
	if root < 0 || int(root) >= len(f.roots) {
		return nil, fs.ErrInvalid
	}
	return f.roots[root], nil
}
