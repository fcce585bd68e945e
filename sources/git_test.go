package sources

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func at(url, revision string) Request {
	return request(Source{RepoURL: url, Path: "app", TargetRevision: revision})
}

func withoutGit(t *testing.T) { t.Setenv("PATH", t.TempDir()) }

// releases makes a repository with tags, a second branch and a commit on no branch.
func releases(t *testing.T) (repo *testenv.Repo, first string) {
	repo = testenv.NewRepo(t)
	first = commitValue(repo, "first")
	for _, tag := range []string{"v1.2.0", "v1.10.0", "v2.0.0-rc.1"} {
		commitValue(repo, tag)
		repo.Git("tag", "--annotate", "--message", tag, tag)
	}
	repo.Git("checkout", "--quiet", "-b", "release/next")
	commitValue(repo, "next")
	repo.Git("update-ref", "refs/pull/7/head", commitValue(repo, "pull"))
	repo.Git("reset", "--quiet", "--hard", "HEAD^")
	repo.Git("checkout", "--quiet", "main")
	commitValue(repo, "main")
	return repo, first
}

func testRevisions(t *testing.T, url, first string) {
	t.Helper()
	shared := newStore(t, Options{})
	for revision, want := range map[string]string{
		"": "main", "HEAD": "main", "main": "main", "release/next": "next", "refs/pull/7/head": "pull",
		"v1.2.0": "v1.2.0", "1.*": "v1.10.0", ">=1.0.0": "v1.10.0", ">=2.0.0-0": "v2.0.0-rc.1",
	} {
		wantValues(t, shared, at(url, revision), want)
	}
	for _, revision := range []string{first, first[:7]} {
		if got := wantValues(t, newStore(t, Options{}), at(url, revision), "first"); got.Revisions[0] != first || got.Commit.Subject != "Set first" {
			t.Errorf("%s is %v, %+v", revision, got.Revisions, got.Commit)
		}
	}
	wantFault(t, shared, at(url, "v1.2"), fault.NotFound, "v1.2")
	wantFault(t, shared, at(url, "mian"), fault.NotFound, "main, release/next")
	wantFault(t, shared, at(url, strings.Repeat("a", 40)), fault.NotFound, "no branch, tag or commit")
	wantFault(t, shared, request(Source{RepoURL: url, Path: "gone"}), fault.NotFound, `no path "gone"`)
}

func TestGitOnDisk(t *testing.T) {
	t.Run("every kind of revision resolves, with no git installed", func(t *testing.T) {
		repo, first := releases(t)
		copies := t.TempDir()
		repo.Git("clone", "--quiet", "--mirror", "--no-local", ".", copies+"/packed.git")
		repo.Git("clone", "--quiet", "--shared", ".", copies+"/borrowing")
		repo.Git("clone", "--quiet", "--depth=1", repo.URL, copies+"/shallow")
		repo.Git("worktree", "add", "--quiet", copies+"/linked", "release/next")
		withoutGit(t)
		testRevisions(t, repo.URL, first)
		testRevisions(t, "file://"+copies+"/packed.git", first)
		for name, want := range map[string]string{"borrowing": "main", "shallow": "main", "linked": "next"} {
			s := newStore(t, Options{})
			wantValues(t, s, at("file://"+copies+"/"+name, ""), want)
			if log, err := s.Log(t.Context(), at("file://"+copies+"/"+name, ""), 0); err != nil || len(log) == 0 {
				t.Errorf("the log of %s is %v, %v", name, log, err)
			}
		}
	})
	t.Run("what is not a repository, or is empty, says so", func(t *testing.T) {
		s := newStore(t, Options{})
		wantFault(t, s, at("file://"+t.TempDir(), ""), fault.NotFound, "no Git repository")
		wantFault(t, s, at(testenv.NewRepo(t).URL, ""), fault.NotFound, "is empty")
		for _, url := range []string{"", "relative/path", "ext::sh -c true", "--upload-pack=true", "ftp://127.0.0.1/x"} {
			wantFault(t, s, at(url, ""), fault.Other, "https://")
		}
	})
	t.Run("a commit is seen after a poll or a Refresh, not before", func(t *testing.T) {
		repo := repoWith(t, "one")
		still, polling, r := newStore(t, Options{}), newStore(t, Options{Interval: 10 * time.Millisecond}), at(repo.URL, "")
		f := follow(t, polling, r)
		wantValues(t, still, r, "one")
		wantValues(t, polling, r, "one")
		commitValue(repo, "two")
		f.sees("two")
		wantValues(t, still, r, "one")
		still.Refresh(r)
		wantValues(t, still, r, "two")
	})
	t.Run("a deleted branch is an error, not an outage", func(t *testing.T) {
		repo, s := repoWith(t, "one"), newStore(t, Options{})
		repo.Git("branch", "topic")
		wantValues(t, s, at(repo.URL, "topic"), "one")
		repo.Git("branch", "-D", "topic")
		s.Refresh(at(repo.URL, "topic"))
		wantFault(t, s, at(repo.URL, "topic"), fault.NotFound, "topic")
	})
}

func eachFile(t *testing.T, root string, visit func(name string)) {
	must(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(name)
		}
		return err
	}))
}

func TestRenderCache(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	root, _ := overlay(t)
	repo.Copy(root, ".")
	repo.Commit("Start")
	r := request(Source{RepoURL: repo.URL, Path: "overlays/dev"})
	pushed := func() *Rendered {
		hash := repo.Commit("Change")
		s.Refresh(Request{App: "another", Sources: r.Sources})
		rendered := get(t, s, r)
		if rendered.Revisions[0] != hash || rendered.Commit.Hash != hash {
			t.Fatalf("rendered %v, want %s", rendered.Revisions, hash)
		}
		return rendered
	}
	first := get(t, s, r).Objects[0]

	repo.Write("overlays/prod/kustomization.yaml", "resources: [../../base]\n")
	if pushed().Objects[0] != first {
		t.Error("a commit to another overlay rendered this one again")
	}
	s.Refresh(r)
	if get(t, s, r).Objects[0] == first {
		t.Error("Refresh kept the render")
	}
	repo.Write("base/settings.yaml", configMap("settings", "two"))
	if got := values(pushed()); got != "two" {
		t.Errorf("after a change of the base it renders %q", got)
	}
	repo.Write("overlays/dev/.argocd-source.yaml", "kustomize:\n  nameSuffix: -b\n")
	if name := pushed().Objects[0].Name; name != "dev-settings-b" {
		t.Errorf("after a file appeared that the last render had looked for, the name is %s", name)
	}
}

type clusterOfVersion string

func (c clusterOfVersion) Capabilities(context.Context) (string, []string, error) {
	return string(c), nil, nil
}

func (clusterOfVersion) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return nil, nil
}

func TestARenderServesOnlyTheClusterVersionThatItSaw(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	repo.Write("app/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	repo.Write("app/templates/a.yaml", configMap("a", "{{ .Capabilities.KubeVersion.Version }}"))
	repo.Commit("Start")
	r := at(repo.URL, "")
	r.Cluster = clusterOfVersion("v1.33.4-eks-abc")
	if first := wantValues(t, s, r, "v1.33.4"); get(t, s, r).Objects[0] != first.Objects[0] {
		t.Error("it was rendered again for the same version")
	}
	r.Cluster = clusterOfVersion("v1.34.0")
	wantValues(t, s, r, "v1.34.0")
}

func TestARepositoryAmongSeveralGivesNothingWithoutAPath(t *testing.T) {
	repo := testenv.NewRepo(t)
	repo.Write("stray.yaml", configMap("stray", "root"))
	commitValue(repo, "app")
	rendered := wantValues(t, newStore(t, Options{}), request(Source{RepoURL: repo.URL, Path: "app"}, Source{RepoURL: repo.URL}), "app")
	if len(rendered.Warnings) != 1 || !strings.Contains(rendered.Warnings[0], "source 2 has no path") {
		t.Errorf("the warnings are %q", rendered.Warnings)
	}
}

func TestAKustomizationBehindALinkFindsItsOwnBase(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	for _, region := range []string{".", "eu", "us"} {
		repo.Write(region+"/base/kustomization.yaml", "resources: [a.yaml]")
		repo.Write(region+"/base/a.yaml", configMap("a", "of-"+region))
	}
	repo.Write("eu/prod/kustomization.yaml", "resources: [../base]")
	repo.Write("us/prod/kustomization.yaml", "resources: [../base]")
	repo.Write("above/kustomization.yaml", "resources: [../app]")
	for _, region := range []string{"eu", "us"} {
		link := filepath.Join(repo.Dir, "app")
		if err := errors.Join(os.RemoveAll(link), os.Symlink(region+"/prod", link)); err != nil {
			t.Fatal(err)
		}
		repo.Commit("Link to " + region)
		s.Refresh(Request{App: "another", Sources: at(repo.URL, "").Sources})
		wantValues(t, s, at(repo.URL, ""), "of-"+region)
		wantValues(t, s, request(Source{RepoURL: repo.URL, Path: "above"}), "of-"+region)
	}
}

func TestUntrusted(t *testing.T) {
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	wantValues(t, s, at(repo.URL, ""), "one")
	for _, url := range []string{repo.Dir, repo.URL, " " + repo.URL, "FILE://" + repo.Dir, "file://localhost" + repo.Dir} {
		r := at(url, "")
		r.Untrusted = true
		wantFault(t, s, r, fault.Credentials, "--allow-local-sources")
		_, _, filesErr := s.Files(t.Context(), r)
		_, logErr := s.Log(t.Context(), r, 1)
		if filesErr == nil || logErr == nil && url != repo.Dir {
			t.Errorf("%s: Files gave %v and Log %v", url, filesErr, logErr)
		}
	}
}

func TestHistory(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	first := commitValue(repo, "one")
	second := commitValue(repo, "two")
	repo.Git("checkout", "--quiet", "-b", "side")
	side := commitValue(repo, "side")
	repo.Git("checkout", "--quiet", "main")
	repo.Write("app/settings.yaml", "# Settings\n# of the shop\n"+configMap("settings", "two"))
	third := repo.Commit("Explain")
	wantValues(t, s, at(repo.URL, "side"), "side")
	r := at(repo.URL, "main")
	r.Pins = []string{first}

	t.Run("a pin is rendered, and the log still follows the tracked revision", func(t *testing.T) {
		wantValues(t, s, r, "one")
		log, err := s.Log(t.Context(), r, 2)
		if err != nil || len(log) != 2 || log[0].Hash != third || log[1].Hash != second || log[1].Author != "Test Author" {
			t.Fatalf("got %+v, %v", log, err)
		}
	})
	t.Run("only ancestors are in the history", func(t *testing.T) {
		if hash, err := s.InHistory(t.Context(), r, 0, second[:8]); hash != second || err != nil {
			t.Errorf("got %s, %v", hash, err)
		}
		for _, revision := range []string{side, side[:8], "side", ""} {
			if hash, err := s.InHistory(t.Context(), r, 0, revision); err == nil {
				t.Errorf("%q was accepted as %s", revision, hash)
			}
		}
	})
	origin := func(t *testing.T, url string, path ...Step) Origin {
		fetched, err := s.Fetch(t.Context(), at(url, ""))
		must(t, err)
		found, err := s.Origin(t.Context(), fetched, get(t, s, at(url, "")).Objects[0], path)
		must(t, err)
		return found
	}
	value, name := []Step{{Field: "data"}, {Field: "value"}}, []Step{{Field: "metadata"}, {Field: "name"}}
	t.Run("a field's origin is the commit that last changed its line", func(t *testing.T) {
		for _, url := range []string{repo.URL, repo.Dir} {
			if got := origin(t, url, value...); !strings.HasSuffix(got.File, "app/settings.yaml") || got.Line != 8 || got.Commit.Hash != second {
				t.Errorf("the value comes from %+v, %+v", got, got.Commit)
			}
			if got := origin(t, url, name...); got.Line != 6 || got.Commit.Hash != first {
				t.Errorf("the name comes from %+v, %+v", got, got.Commit)
			}
		}
	})
	t.Run("an uncommitted line has a file to open and no commit", func(t *testing.T) {
		repo.Write("app/settings.yaml", configMap("settings", "edited"))
		got := origin(t, repo.Dir, value...)
		if _, err := os.Stat(got.LocalPath); err != nil || got.Line != 6 || got.Commit != nil {
			t.Errorf("got %+v, %v", got, err)
		}
		if got := origin(t, repo.Dir, name...); got.Commit == nil || got.Commit.Hash != first {
			t.Errorf("its neighbour comes from %+v", got.Commit)
		}
	})
}
