package sources

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func bare(name string) Request {
	return request(Source{RepoURL: name, Fallback: &Fallback{Recurse: true}})
}

// overlay makes a base and an overlay in a plain folder.
func overlay(t testing.TB) (root, dev string) {
	root = t.TempDir()
	write(t, root+"/base/kustomization.yaml", "resources: [settings.yaml]\n")
	write(t, root+"/base/settings.yaml", configMap("settings", "one"))
	write(t, root+"/overlays/dev/kustomization.yaml", "resources: [../../base]\nnamePrefix: dev-\n")
	return root, root + "/overlays/dev"
}

func TestFolder(t *testing.T) {
	t.Run("a single file is a source", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir+"/a.yaml", configMap("a", "one"))
		write(t, dir+"/b.yaml", configMap("b", "two"))
		wantValues(t, newStore(t, Options{}), bare(dir+"/a.yaml"), "one")
	})
	t.Run("the revision follows the objects, not the files", func(t *testing.T) {
		dir, s := t.TempDir(), newStore(t, Options{})
		write(t, dir+"/a.yaml", configMap("a", "one"))
		first := get(t, s, bare(dir)).Revisions[0]
		write(t, dir+"/a.yaml", "# a comment\n"+configMap("a", "one"))
		commented := get(t, s, bare(dir)).Revisions[0]
		write(t, dir+"/a.yaml", configMap("a", "two"))
		if changed := get(t, s, bare(dir)).Revisions[0]; first == "" || commented != first || changed == first {
			t.Fatalf("revisions %q, %q, %q", first, commented, changed)
		}
		pinned := bare(dir)
		pinned.Pins = []string{first}
		wantFault(t, s, pinned, fault.NotFound, "keeps no history")
	})
	t.Run("errors and objects name files that open from the working directory", func(t *testing.T) {
		root, dev := overlay(t)
		t.Chdir(root)
		s := newStore(t, Options{})
		if file := wantValues(t, s, bare(dev), "one").Objects[0].File; file != "base/settings.yaml" {
			t.Errorf("the object is in %q", file)
		}
		t.Chdir(dev)
		write(t, root+"/base/settings.yaml", "apiVersion: v1\nkind: [\n")
		if failure := wantFault(t, s, bare(dev), fault.Render, ""); failure.File != root+"/base/settings.yaml" {
			t.Errorf("the error is in %q", failure.File)
		}
	})
	t.Run("a missing folder or path is an error, never an empty set", func(t *testing.T) {
		dir, s := t.TempDir(), newStore(t, Options{})
		wantFault(t, s, bare(dir+"/gone"), fault.NotFound, dir+"/gone")
		wantFault(t, s, request(Source{RepoURL: dir, Path: "gone"}), fault.NotFound, dir+"/gone")
		wantFault(t, s, request(Source{RepoURL: dir, Path: "../up"}), fault.Other, "leaves")
	})
	t.Run("a file over the limit is refused unread", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir+"/huge.yaml", "")
		must(t, os.Truncate(dir+"/huge.yaml", tree.MaxFileSize+1))
		wantFault(t, newStore(t, Options{}), bare(dir), fault.Render, "MiB")
	})
	t.Run("Files is a correct file system from the repoURL down", func(t *testing.T) {
		root, _ := overlay(t)
		repo := repoWith(t, "one")
		s := newStore(t, Options{})
		for url, file := range map[string]string{root: "base/settings.yaml", repo.URL: "app/settings.yaml", repo.Dir + "/app": "settings.yaml"} {
			files, _, err := s.Files(t.Context(), request(Source{RepoURL: url}))
			must(t, err)
			must(t, fstest.TestFS(files, file))
			if _, err := fs.Stat(files, ".git"); err == nil {
				t.Errorf("%s shows .git", url)
			}
		}
	})
}

func TestSymlinks(t *testing.T) {
	for name, c := range map[string]struct{ link, target, values, refusal string }{
		"a linked folder inside is rendered":      {link: "more", target: "..data", values: "inner one"},
		"an absolute link inside is followed":     {link: "more", target: "$/app/..data", values: "inner one"},
		"a file outside is refused by name":       {link: "leak.yaml", target: "../outside/secret.yaml", refusal: "leak.yaml points outside"},
		"a folder outside is refused by name":     {link: "leak", target: "$/outside", refusal: "leak points outside"},
		"a link to nothing is not taken as empty": {link: "more", target: "gone", refusal: "more points to nothing"},
		"a link to a parent does not recurse":     {link: "again", target: ".", refusal: "again leads back"},
		"a link to itself does not hang":          {link: "loop.yaml", target: "loop.yaml", refusal: "loop"},
	} {
		t.Run(name, func(t *testing.T) {
			root, s := t.TempDir(), newStore(t, Options{})
			write(t, root+"/app/a.yaml", configMap("a", "one"))
			write(t, root+"/app/..data/b.yaml", configMap("b", "inner"))
			write(t, root+"/outside/secret.yaml", configMap("c", token))
			must(t, os.Symlink(strings.Replace(c.target, "$", root, 1), filepath.Join(root, "app", c.link)))
			if c.refusal == "" {
				wantValues(t, s, bare(root+"/app"), c.values)
			} else {
				wantFault(t, s, bare(root+"/app"), fault.Other, c.refusal)
			}
		})
	}
	t.Run("in Git they are followed up to the root and no further", func(t *testing.T) {
		repo, s := repoWith(t, "one"), newStore(t, Options{})
		must(t, os.Symlink("app", repo.Dir+"/linked"))
		must(t, os.Symlink("../..", repo.Dir+"/up"))
		repo.Commit("Link")
		for _, url := range []string{repo.URL, repo.Dir} {
			wantValues(t, s, request(Source{RepoURL: url, Path: "linked"}), "one")
			wantFault(t, s, request(Source{RepoURL: url, Path: "up"}), fault.Other, "up points outside")
		}
	})
}

func TestWatchFolder(t *testing.T) {
	watched := func(t *testing.T, dir string) *follower {
		s := newStore(t, Options{})
		f := follow(t, s, bare(dir))
		wantValues(t, s, bare(dir), "one")
		return f
	}
	t.Run("a base outside the folder, saved in place and then by rename", func(t *testing.T) {
		root, dev := overlay(t)
		f := watched(t, dev)
		write(t, root+"/base/settings.yaml", configMap("settings", "two"))
		f.sees("two")
		for _, value := range []string{"three", "four"} {
			write(t, root+"/base/settings.yaml~", configMap("settings", value))
			must(t, os.Rename(root+"/base/settings.yaml~", root+"/base/settings.yaml"))
			f.sees(value)
		}
	})
	t.Run("a file that a failed render missed", func(t *testing.T) {
		root, dev := overlay(t)
		f := watched(t, dev)
		write(t, dev+"/kustomization.yaml", "resources: [../../later/deep]\n")
		f.seesFailure()
		write(t, root+"/later/deep/b.yaml", configMap("b", "two"))
		write(t, root+"/later/deep/kustomization.yaml", "resources: [b.yaml]\n")
		f.sees("two")
	})
	t.Run("new subfolders, and files in them", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir+"/a.yaml", configMap("a", "one"))
		f := watched(t, dir)
		write(t, dir+"/new/deep/b.yaml", configMap("b", "two"))
		f.sees("one two")
		write(t, dir+"/new/deep/b.yaml", configMap("b", "three"))
		f.sees("one three")
		must(t, os.RemoveAll(dir+"/new"))
		f.sees("one")
	})
	t.Run("a folder deleted with its parent and made again", func(t *testing.T) {
		parent := t.TempDir() + "/parent"
		write(t, parent+"/app/a.yaml", configMap("a", "one"))
		f := watched(t, parent+"/app")
		must(t, os.RemoveAll(parent))
		f.seesFailure()
		for _, value := range []string{"two", "three"} {
			write(t, parent+"/app/a.yaml", configMap("a", value))
			f.sees(value)
		}
	})
	t.Run("a folder replaced by another with the same content", func(t *testing.T) {
		root := t.TempDir()
		write(t, root+"/app/sub/a.yaml", configMap("a", "one"))
		write(t, root+"/next/sub/a.yaml", configMap("a", "one"))
		f := watched(t, root+"/app")
		must(t, os.Rename(root+"/app", root+"/old"))
		must(t, os.Rename(root+"/next", root+"/app"))
		f.sees("one")
		write(t, root+"/app/sub/a.yaml", configMap("a", "two"))
		f.sees("two")
	})
	t.Run("a symlink swapped above the folder or inside it", func(t *testing.T) {
		root := t.TempDir()
		swap := func(link, target string) {
			must(t, os.Symlink(target, link+".new"))
			must(t, os.Rename(link+".new", link))
		}
		write(t, root+"/v1/app/a.yaml", configMap("a", "one"))
		write(t, root+"/v2/app/..first/a.yaml", configMap("a", "two"))
		write(t, root+"/v2/app/..second/a.yaml", configMap("a", "three"))
		swap(root+"/v2/app/..data", "..first")
		swap(root+"/v2/app/a.yaml", "..data/a.yaml")
		swap(root+"/current", "v1")
		f := watched(t, root+"/current/app")
		swap(root+"/current", "v2")
		f.sees("two")
		swap(root+"/v2/app/..data", "..second")
		f.sees("three")
	})
	t.Run("a change between Render and Watch", func(t *testing.T) {
		root, dev := overlay(t)
		s := newStore(t, Options{})
		wantValues(t, s, bare(dev), "one")
		write(t, root+"/base/settings.yaml", configMap("settings", "two"))
		follow(t, s, bare(dev)).sees("two")
	})
	t.Run("a disk that sends no events is checked at each poll", func(t *testing.T) {
		root, dev := overlay(t)
		s := newStore(t, Options{Interval: 20 * time.Millisecond})
		f := follow(t, s, bare(dev))
		wantValues(t, s, bare(dev), "one")
		// A write through a hard link raises no event in the watched folder.
		elsewhere := t.TempDir() + "/settings.yaml"
		must(t, os.Link(root+"/base/settings.yaml", elsewhere))
		write(t, elsewhere, configMap("settings", "two"))
		f.sees("two")
	})
}
