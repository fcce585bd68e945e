package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

type entry struct {
	path string
	size int64
	used time.Time
}

// Trim removes the entries used longest ago until the cache fits its limit,
// sparing those used since the given time. It does nothing unless the cache grew.
func (c *Cache) Trim(spareSince time.Time) {
	if !c.grown.Swap(false) {
		return
	}
	entries, total := c.entries()
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, oldest := range entries {
		if total <= c.limit || oldest.used.After(spareSince) {
			return
		}
		if c.evict(oldest.path) {
			total -= oldest.size
		}
	}
}

func (c *Cache) entries() (entries []entry, total int64) {
	for _, area := range []string{clones, blobs, lastGood} {
		listing, _ := os.ReadDir(filepath.Join(c.dir, area))
		for _, item := range listing {
			if stat, err := item.Info(); err == nil {
				path := filepath.Join(c.dir, area, item.Name())
				entries = append(entries, entry{path: path, size: sizeOf(path), used: stat.ModTime()})
				total += entries[len(entries)-1].size
			}
		}
	}
	return entries, total
}

func sizeOf(root string) (size int64) {
	_ = filepath.WalkDir(root, func(_ string, item fs.DirEntry, err error) error {
		if err == nil {
			if stat, err := item.Info(); err == nil {
				size += stat.Size()
			}
		}
		return nil
	})
	return size
}

func (c *Cache) evict(path string) bool {
	if filepath.Base(filepath.Dir(path)) == clones {
		lock := c.lockOf(path)
		if held, _ := lock.TryLock(); !held {
			return false
		}
		defer func() { _ = lock.Unlock() }()
	}
	return os.RemoveAll(path) == nil
}
