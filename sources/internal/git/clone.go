package git

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// maxPacks is how many fetches a clone takes before it is compacted.
const maxPacks = 200

// clone is a bare repository in the cache, used under its lock. It stores no URL, and so no credential. Its
// references serve only to tell a server which objects it need not send.
type clone struct {
	*objects
	cache *cache.Cache
}

func (c clone) path(parts ...string) string {
	return filepath.Join(append([]string{c.dir}, parts...)...)
}

func (c clone) prepare() error {
	err := errors.Join(
		os.MkdirAll(c.path("objects", "pack"), 0o700),
		os.MkdirAll(c.path("refs"), 0o700),
		os.WriteFile(c.path(head), []byte("ref: refs/heads/main\n"), 0o600),
	)
	c.removeLeftovers()
	return c.cache.Explain(err)
}

func (c clone) removeLeftovers() {
	entries, _ := os.ReadDir(c.path("objects", "pack"))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "tmp_") {
			_ = os.Remove(c.path("objects", "pack", entry.Name()))
		}
	}
}

func (c clone) wipe() error {
	c.close()
	return c.cache.Explain(os.RemoveAll(c.dir))
}

func (c clone) fragmented() bool { return len(c.listPacks()) > 2*maxPacks }

// scratch returns an empty clone inside this one.
func (c clone) scratch() clone {
	fresh := clone{objects: &objects{dir: c.path("scratch")}, cache: c.cache}
	_ = fresh.wipe()
	return fresh
}

func (c clone) replaceWith(fresh clone) error {
	fresh.close()
	defer c.close()
	for _, name := range []string{"packed-refs", "objects"} {
		if err := errors.Join(os.RemoveAll(c.path(name)), os.Rename(fresh.path(name), c.path(name))); err != nil {
			return c.cache.Explain(err)
		}
	}
	return nil
}

func (o *objects) missing(wanted refs) (hashes []plumbing.Hash) {
	for _, hash := range wanted {
		hashes = append(hashes, hash)
	}
	plumbing.HashesSort(hashes)
	return slices.DeleteFunc(slices.Compact(hashes), o.has)
}

// tips returns the references fetched so far.
func (c clone) tips() refs {
	content, _ := os.ReadFile(c.path("packed-refs"))
	tips := parseRefs(string(content))
	if hash, ok := tips["refs/"+head]; ok {
		delete(tips, "refs/"+head)
		tips[head] = hash
	}
	return tips
}

// parseRefs reads lines of a hash and a name, as in packed-refs and git ls-remote.
func parseRefs(text string) refs {
	all := refs{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 2 && plumbing.IsHash(fields[0]) && !strings.HasSuffix(fields[1], "^{}") {
			all[fields[1]] = plumbing.NewHash(fields[0])
		}
	}
	return all
}

// haves returns the newest commits that the clone holds.
func (c clone) haves() (hashes []plumbing.Hash) {
	var held []*commit
	for _, hash := range c.tips() {
		if at, err := c.commit(hash); err == nil {
			held = append(held, at)
		}
	}
	slices.SortFunc(held, func(a, b *commit) int { return b.Time.Compare(a.Time) })
	for _, at := range held[:min(len(held), 128)] {
		if c.has(at.hash) {
			hashes = append(hashes, at.hash)
		}
	}
	return hashes
}

func (c clone) record(fetched refs) error {
	tips := c.tips()
	for name, hash := range fetched {
		tips[name] = hash
	}
	var lines strings.Builder
	for name, hash := range tips {
		if name == head {
			name = "refs/" + head
		}
		if plumbing.ReferenceName(name).Validate() == nil {
			lines.WriteString(hash.String() + " " + name + "\n")
		}
	}
	return c.cache.Explain(cache.WriteFile(c.path("packed-refs"), func(out *os.File) error {
		_, err := out.WriteString(lines.String())
		return err
	}))
}

// addPack indexes and stores a pack, which appears whole or not at all.
func (c clone) addPack(pack io.Reader) error {
	defer c.removeLeftovers()
	writer, err := dotgit.New(osfs.New(c.dir)).NewObjectPack()
	if err != nil {
		return c.cache.Explain(err)
	}
	size, copyErr := io.Copy(writer, io.LimitReader(pack, c.cache.Limit()))
	indexErr := writer.Close()
	switch {
	case copyErr != nil:
		return copyErr
	case size == c.cache.Limit():
		return remote.TooLarge("the repository", size)
	case indexErr != nil && cache.Full(indexErr) == nil:
		return errors.Join(errDamaged, indexErr)
	}
	return indexErr
}
