package archive

import (
	"maps"
	"weak"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Cache keeps a Remote's downloads: on disk by their digest, and in memory while they are in use.
type Cache struct {
	disk   *cache.Cache
	loaded map[string]weak.Pointer[node]
}

// NewCache returns a Cache for one Remote, which embeds it.
func NewCache(disk *cache.Cache) *Cache {
	return &Cache{disk: disk, loaded: map[string]weak.Pointer[node]{}}
}

// Obtain returns the files cached under key, and calls download only if there are none. The key must change
// whenever the files may have changed. The Version's Revision is the digest of the files.
func (c *Cache) Obtain(key string, download func() (Files, error)) (*remote.Version, error) {
	key = "download\n" + key
	if known, found := c.disk.Recall(key); found {
		if version, err := c.Pinned(known.ID); err == nil {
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
	id, err := c.disk.Put(packed)
	if err == nil {
		err = c.disk.Remember(key, id, id)
	}
	if err != nil {
		return nil, err
	}
	c.keep(id, root)
	return &remote.Version{Revision: id, ID: id, Root: root}, nil
}

// Pinned returns an earlier download by its digest.
func (c *Cache) Pinned(id string) (*remote.Version, error) {
	c.disk.Keep(id)
	root := c.loaded[id].Value()
	if root == nil {
		packed, found := c.disk.Get(id)
		if !found {
			return nil, remote.NotFound("This kind of source keeps no history: publish the old content again, or drop the revision.",
				"revision %s is not in the cache", remote.Scrub(id))
		}
		files, err := Unpack(packed)
		if err == nil {
			root, err = files.tree()
		}
		if err != nil {
			return nil, err
		}
		c.keep(id, root)
	}
	return &remote.Version{Revision: id, ID: id, Root: root}, nil
}

func (c *Cache) keep(id string, root *node) {
	maps.DeleteFunc(c.loaded, func(_ string, held weak.Pointer[node]) bool { return held.Value() == nil })
	c.loaded[id] = weak.Make(root)
}

// Cached implements remote.Remote.
func (c *Cache) Cached(id string) (tree.Node, error) {
	version, err := c.Pinned(id)
	if err != nil {
		return nil, err
	}
	return version.Root, nil
}

// Close implements remote.Remote.
func (c *Cache) Close() { clear(c.loaded) }
