// Package cache keeps fetched sources on disk. The cache is private to the user, limited in size and shared
// between processes.
//
// It must not hold a credential, or the only copy of anything. An entry may vanish or be damaged at any time,
// so every reader checks what it gets.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/reconsole/reconsole/internal/fault"
)

// The cache's areas. Each holds entries named by a digest.
const (
	clones   = "git"
	blobs    = "blobs"
	lastGood = "last"
	locks    = "locks"
)

// Cache is a folder. It is made on first use.
type Cache struct {
	dir   string
	limit int64
	grown atomic.Bool
}

// New returns the cache under dir, which holds about limit bytes.
func New(dir string, limit int64) *Cache {
	return &Cache{dir: filepath.Join(dir, "sources-v1"), limit: limit}
}

// Limit is the cache's size in bytes.
func (c *Cache) Limit() int64 { return c.limit }

// Digest names content.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func (c *Cache) path(area, key string) string {
	return filepath.Join(c.dir, area, strings.TrimPrefix(Digest([]byte(key)), "sha256:")[:32])
}

// Clone returns the folder for a Git repository, which may not exist yet.
func (c *Cache) Clone(key string) string { return c.path(clones, key) }

// Lock gives the caller a clone's folder to write, to the exclusion of other processes.
func (c *Cache) Lock(ctx context.Context, clone string) (unlock func(), err error) {
	lock := c.lockOf(clone)
	if err := c.prepare(lock.Path()); err != nil {
		return nil, c.Explain(err)
	}
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil && err != nil {
		return nil, fault.New(fault.Read, fault.Other, "It is tried again at the next poll. If that process is stopped, resume or end it.",
			"another process is still fetching into %s", clone)
	} else if err != nil {
		return nil, c.Explain(err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (c *Cache) lockOf(entry string) *flock.Flock {
	return flock.New(filepath.Join(c.dir, locks, filepath.Base(entry)))
}

// prepare makes the folder for a file.
func (c *Cache) prepare(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.Chmod(c.dir, 0o700)
}

// Touch marks an entry as used, which keeps it from Trim.
func Touch(entry string) { _ = os.Chtimes(entry, time.Time{}, time.Now()) }

// Grew notes that a clone has grown.
func (c *Cache) Grew() { c.grown.Store(true) }

// Put stores content and returns its digest.
func (c *Cache) Put(content []byte) (string, error) {
	digest := Digest(content)
	c.Grew()
	return digest, c.write(c.path(blobs, digest), content)
}

// Keep marks content as used.
func (c *Cache) Keep(digest string) { Touch(c.path(blobs, digest)) }

// Get returns the content with a digest, if it is there and intact.
func (c *Cache) Get(digest string) ([]byte, bool) {
	content, err := os.ReadFile(c.path(blobs, digest))
	if err != nil || Digest(content) != digest {
		return nil, false
	}
	return content, true
}

func (c *Cache) write(file string, content []byte) error {
	if err := c.prepare(file); err != nil {
		return c.Explain(err)
	}
	return c.Explain(WriteFile(file, func(out *os.File) error {
		_, err := out.Write(content)
		return err
	}))
}

// WriteFile makes a file that appears whole or not at all.
func WriteFile(file string, fill func(*os.File) error) error {
	temp, err := os.CreateTemp(filepath.Dir(file), "tmp_")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(temp), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), file)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// Good is the last revision that was fetched for some target.
type Good struct {
	Format   int    `json:"format"`
	Revision string `json:"revision"`
	ID       string `json:"id"`
}

const goodFormat = 1

// Remember stores a target's last good revision.
func (c *Cache) Remember(key, revision, id string) error {
	good := Good{Format: goodFormat, Revision: revision, ID: id}
	if known, _ := c.Recall(key); known == good {
		return nil
	}
	content, err := json.Marshal(good)
	if err != nil {
		return err
	}
	return c.write(c.path(lastGood, key), content)
}

// Forget removes what Remember stored.
func (c *Cache) Forget(key string) { _ = os.Remove(c.path(lastGood, key)) }

// Recall returns what Remember stored.
func (c *Cache) Recall(key string) (good Good, found bool) {
	file := c.path(lastGood, key)
	content, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(content, &good) != nil || good.Format != goodFormat {
		return Good{}, false
	}
	Touch(file)
	return good, true
}

// Explain turns a failure to write the cache into a fault.
func (c *Cache) Explain(err error) error {
	if err == nil {
		return nil
	}
	if full := Full(err); full != nil {
		return full
	}
	return fault.New(fault.Read, fault.Other, "Make the folder writable, or point XDG_CACHE_HOME at another.", "cannot write the source cache in %s: %v", c.dir, err)
}

// Full returns the fault for a full disk, if that is what err means.
func Full(err error) *fault.Error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) && !errors.Is(err, syscall.EFBIG) {
		return nil
	}
	place := ""
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		place = " in " + filepath.Dir(failed.Path)
	}
	return fault.New(fault.Read, fault.Other, "Free some space, or point XDG_CACHE_HOME at another disk.", "the disk is full: cannot write the source cache%s", place)
}
