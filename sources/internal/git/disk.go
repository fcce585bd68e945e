package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// diskPeer reads a file:// repository without a git program. Like git clone, it copies the object files.
type diskPeer struct{ address address }

// layout names the folder with a repository's HEAD, and the folder with everything else. The two differ in a
// linked work tree.
type layout struct{ own, common string }

func findLayout(dir string) (layout, bool) {
	candidates := []string{filepath.Join(dir, ".git"), dir, dir + ".git"}
	if linked, ok := pointer(dir, ".git", "gitdir:"); ok {
		candidates = []string{linked}
	}
	for _, own := range candidates {
		common, linked := pointer(own, "commondir", "")
		if !linked {
			common = own
		}
		if exists(filepath.Join(own, head)) && exists(filepath.Join(common, "objects")) {
			return layout{own: own, common: common}, true
		}
	}
	return layout{}, false
}

// pointer reads a file in dir that holds another folder's path.
func pointer(dir, name, prefix string) (string, bool) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	return under(dir, strings.TrimSpace(strings.TrimPrefix(string(content), prefix))), err == nil
}

func under(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// refs reads loose references before packed ones. In the other order, a concurrent git pack-refs could hide a
// reference.
func (l layout) refs() (refs, error) {
	all := refs{}
	root := os.DirFS(l.common)
	err := fs.WalkDir(root, "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".lock") {
			var content []byte
			content, err = fs.ReadFile(root, name)
			if text := strings.TrimSpace(string(content)); plumbing.IsHash(text) {
				all[name] = plumbing.NewHash(text)
			}
		}
		return ignoreMissing(err)
	})
	packed, packedErr := fs.ReadFile(root, "packed-refs")
	for name, hash := range parseRefs(string(packed)) {
		if _, loose := all[name]; !loose {
			all[name] = hash
		}
	}
	content, headErr := os.ReadFile(filepath.Join(l.own, head))
	current := strings.TrimSpace(strings.TrimPrefix(string(content), "ref:"))
	if hash, born := all[current]; born {
		all[head] = hash
	} else if plumbing.IsHash(current) {
		all[head] = plumbing.NewHash(current)
	}
	return all, errors.Join(err, ignoreMissing(packedErr), headErr)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (p diskPeer) layout() (layout, error) {
	found, ok := findLayout(p.address.Path)
	if !ok {
		return found, fault.New(fault.Read, fault.NotFound, "Check the path. To read a plain folder, give its path without file://.", "there is no Git repository at %s", p.address.Path)
	}
	return found, nil
}

func (p diskPeer) list(context.Context) (refs, error) {
	found, err := p.layout()
	if err != nil {
		return nil, err
	}
	all, err := found.refs()
	if config, _ := os.ReadFile(filepath.Join(found.common, "config")); all[head].IsZero() {
		if text := strings.ToLower(string(config)); strings.Contains(text, "refstorage = reftable") || strings.Contains(text, "objectformat = sha256") {
			return nil, remote.Unusable("Serve it over HTTP or SSH, or give the work tree's path without file://.", "%s uses reftable or SHA-256, which cannot be read from disk", p.address)
		}
	}
	return all, err
}

func (p diskPeer) fetch(ctx context.Context, into clone, wants []plumbing.Hash, _ func(string)) error {
	found, err := p.layout()
	if err != nil {
		return err
	}
	for _, dir := range objectFolders(filepath.Join(found.common, "objects"), nil) {
		if err := copyObjects(ctx, dir, into.path("objects")); err != nil {
			return err
		}
	}
	source := &objects{dir: found.common}
	defer source.close()
	if slices.ContainsFunc(wants, func(hash plumbing.Hash) bool { return !into.has(hash) && !source.has(hash) }) {
		return errRefused
	}
	return nil
}

// objectFolders adds dir and those that it borrows from to found.
func objectFolders(dir string, found []string) []string {
	if slices.Contains(found, dir) {
		return found
	}
	found = append(found, dir)
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			found = objectFolders(under(dir, line), found)
		}
	}
	return found
}

// copyObjects copies the packs after the loose objects. In the other order, a concurrent git gc could hide an
// object.
func copyObjects(ctx context.Context, from, to string) error {
	folders, err := os.ReadDir(from)
	for _, folder := range folders {
		if name := folder.Name(); err == nil && (len(name) == 2 || name == "pack") {
			err = errors.Join(copyNew(filepath.Join(from, name), filepath.Join(to, name)), ctx.Err())
		}
	}
	return err
}

// copyNew goes in order of name, which puts an index before its pack, as readers expect.
func copyNew(from, to string) error {
	wanted, err := os.ReadDir(from)
	if err != nil {
		return ignoreMissing(err)
	}
	present, err := os.ReadDir(to)
	if err != nil {
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
	}
	for _, file := range wanted {
		name := file.Name()
		_, held := slices.BinarySearchFunc(present, name, func(e os.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		if held || !isObjectFile(from, name) {
			continue
		}
		if err := ignoreMissing(copyFile(filepath.Join(from, name), filepath.Join(to, name))); err != nil {
			return err
		}
	}
	return nil
}

func isObjectFile(dir, name string) bool {
	if pack, ok := strings.CutSuffix(name, ".pack"); ok {
		return strings.HasPrefix(name, "pack-") && exists(filepath.Join(dir, pack+".idx"))
	}
	return strings.HasPrefix(name, "pack-") && strings.HasSuffix(name, ".idx") || plumbing.IsHash(filepath.Base(dir)+name)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return cache.WriteFile(to, func(out *os.File) error {
		_, err := io.Copy(out, source)
		return err
	})
}
