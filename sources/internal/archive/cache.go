package archive

import (
	"maps"
	"weak"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Shelf keeps a Remote's downloads: on disk by their digest, and in memory while they are in use.
type Shelf struct {
	cache  *cache.Cache
	loaded map[string]weak.Pointer[node]
}

// NewShelf returns a Shelf for one Remote, which embeds it.
func NewShelf(disk *cache.Cache) *Shelf {
	return &Shelf{cache: disk, loaded: map[string]weak.Pointer[node]{}}
}

// Obtain returns the files that key stands for, and downloads them only if they
// are not at hand. The key must change whenever the files may have. The
// Version's Revision is left as the digest of the files.
func (s *Shelf) Obtain(key string, download func() (Files, error)) (*remote.Version, error) {
	key = "download\n" + key
	if known, found := s.cache.Recall(key); found {
		if version, err := s.Pinned(known.ID); err == nil {
			return version, nil
		}
	}
	files, err := download()
	if err != nil {
		return nil, err
	}
	root, err := files.tree()
	if err != nil {
		return nil, err
	}
	packed, err := files.pack()
	if err != nil {
		return nil, err
	}
	id, err := s.cache.Put(packed)
	if err == nil {
		err = s.cache.Remember(key, id, id)
	}
	if err != nil {
		return nil, err
	}
	s.keep(id, root)
	return &remote.Version{Revision: id, ID: id, Root: root}, nil
}

// Pinned returns an earlier download by its digest.
func (s *Shelf) Pinned(id string) (*remote.Version, error) {
	s.cache.Keep(id)
	root := s.loaded[id].Value()
	if root == nil {
		packed, found := s.cache.Get(id)
		if !found {
			return nil, remote.Absent("This kind of source keeps no history: publish the old content again, or drop the revision.",
				"revision %s is not in the cache", remote.Scrub(id))
		}
		files, err := Unpack(packed)
		if err == nil {
			root, err = files.tree()
		}
		if err != nil {
			return nil, err
		}
		s.keep(id, root)
	}
	return &remote.Version{Revision: id, ID: id, Root: root}, nil
}

func (s *Shelf) keep(id string, root *node) {
	maps.DeleteFunc(s.loaded, func(_ string, held weak.Pointer[node]) bool { return held.Value() == nil })
	s.loaded[id] = weak.Make(root)
}

// Cached implements remote.Remote.
func (s *Shelf) Cached(id string) (tree.Node, error) {
	version, err := s.Pinned(id)
	if err != nil {
		return nil, err
	}
	return version.Root, nil
}

// Close implements remote.Remote.
func (s *Shelf) Close() { clear(s.loaded) }
