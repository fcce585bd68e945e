package git

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

// The sizes of the in-memory caches. Blobs are cached because many apps share a few small bases.
const (
	keptFolders = 8192
	keptCommits = 8192
	keptSteps   = 4096
	keptBlobs   = 256
	smallBlob   = 16 << 10
)

// objects reads a repository's objects. go-git's storage is not safe for
// concurrent use, so only plain values leave the lock.
type objects struct {
	dir string

	mu      sync.Mutex
	storage *filesystem.Storage
	packs   []string // as they were when storage was opened

	folders memo[[]object.TreeEntry]
	commits memo[*commit]
	blobs   memo[[]byte]
	changed memo[[]File]
	merged  memo[[]Step]
}

// commit is the part of a commit object that is needed.
type commit struct {
	Commit
	hash, tree plumbing.Hash
	parents    []plumbing.Hash
}

func openStorage(dir string) *filesystem.Storage {
	options := filesystem.Options{MaxOpenDescriptors: 4, LargeObjectThreshold: 1 << 20}
	return filesystem.NewStorageWithOptions(osfs.New(dir), gitcache.NewObjectLRU(8*gitcache.MiByte), options)
}

// use runs read under the lock. After a failure it looks at the folder afresh,
// since another process may have added or replaced packs.
func (o *objects) use(read func(*filesystem.Storage) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.storage != nil {
		err := guarded(o.storage, read)
		if err == nil || errors.Is(err, tree.ErrTooLarge) || errors.Is(err, plumbing.ErrObjectNotFound) && slices.Equal(o.packs, o.listPacks()) {
			return err
		}
		_ = o.storage.Close()
	}
	o.packs, o.storage = o.listPacks(), openStorage(o.dir)
	return guarded(o.storage, read)
}

func (o *objects) listPacks() []string {
	names, _ := fs.Glob(os.DirFS(o.dir), "objects/pack/*")
	return names
}

// guarded turns go-git's panics on damaged packs into errors.
func guarded(storage *filesystem.Storage, read func(*filesystem.Storage) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged object: %v", cause)
		}
	}()
	return read(storage)
}

func (o *objects) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.storage != nil {
		_ = o.storage.Close()
		o.storage = nil
	}
}

// read returns an object whose content has been checked against its hash.
func (o *objects) read(hash plumbing.Hash) (kind plumbing.ObjectType, content []byte, err error) {
	err = o.use(func(storage *filesystem.Storage) error {
		stored, err := storage.EncodedObject(plumbing.AnyObject, hash)
		if err != nil {
			return err
		}
		if stored.Size() > tree.MaxFileSize {
			return tree.ErrTooLarge
		}
		reader, err := stored.Reader()
		if err != nil {
			return err
		}
		defer reader.Close()
		kind, content = stored.Type(), make([]byte, stored.Size())
		if _, err = io.ReadFull(reader, content); err == nil && plumbing.ComputeHash(kind, content) != hash {
			err = fmt.Errorf("object %s is damaged", hash)
		}
		return err
	})
	return kind, content, err
}

func (o *objects) decode(hash plumbing.Hash) (object.Object, error) {
	kind, content, err := o.read(hash)
	if err != nil {
		return nil, err
	}
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(kind)
	_, _ = encoded.Write(content)
	return object.DecodeObject(nil, encoded)
}

// blob returns a file's content, in a slice that the caller owns.
func (o *objects) blob(hash plumbing.Hash) ([]byte, error) {
	if content, found := o.blobs.get(hash, keptBlobs); found {
		return slices.Clone(content), nil
	}
	_, content, err := o.read(hash)
	if err == nil && len(content) <= smallBlob {
		o.blobs.put(hash, keptBlobs, slices.Clone(content))
	}
	return content, err
}

func (o *objects) size(hash plumbing.Hash) (size int64) {
	if content, found := o.blobs.get(hash, keptBlobs); found {
		return int64(len(content))
	}
	_ = o.use(func(storage *filesystem.Storage) (err error) {
		size, err = storage.EncodedObjectSize(hash)
		return err
	})
	return size
}

// has checks the disk, and ignores the in-memory caches.
func (o *objects) has(hash plumbing.Hash) bool {
	_, _, err := o.read(hash)
	return err == nil
}

// folder returns a tree's entries, sorted by name.
func (o *objects) folder(hash plumbing.Hash) ([]object.TreeEntry, error) {
	return o.folders.load(hash, keptFolders, func() ([]object.TreeEntry, error) {
		decoded, err := o.decode(hash)
		if err != nil {
			return nil, err
		}
		folder, ok := decoded.(*object.Tree)
		if !ok {
			return nil, fmt.Errorf("object %s is not a tree", hash)
		}
		entries := slices.DeleteFunc(folder.Entries, func(entry object.TreeEntry) bool {
			return entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/")
		})
		slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
		return entries, nil
	})
}

var errNotCommit = errors.New("not a commit")

// commit returns the commit that a hash names, through annotated tags.
func (o *objects) commit(hash plumbing.Hash) (*commit, error) {
	return o.commits.load(hash, keptCommits, func() (*commit, error) {
		decoded, err := o.decode(hash)
		if err != nil {
			return nil, err
		}
		switch found := decoded.(type) {
		case *object.Tag:
			return o.commit(found.Target)
		case *object.Commit:
			subject, _, _ := strings.Cut(strings.TrimSpace(found.Message), "\n")
			summary := Commit{Hash: hash.String(), Author: found.Author.Name, Subject: strings.Clone(strings.TrimSpace(subject)), Time: found.Committer.When}
			return &commit{Commit: summary, hash: hash, tree: found.TreeHash, parents: found.ParentHashes}, nil
		}
		return nil, errNotCommit
	})
}

func findEntry(entries []object.TreeEntry, name string) (object.TreeEntry, bool) {
	i, found := slices.BinarySearchFunc(entries, name, func(entry object.TreeEntry, name string) int { return strings.Compare(entry.Name, name) })
	if !found {
		return object.TreeEntry{}, false
	}
	return entries[i], true
}
