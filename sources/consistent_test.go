package sources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

var applying = Options{RefuseUnfinished: true}

// onWait returns a request that calls finish when it first waits for these words, and fails the test if it never does.
func onWait(t *testing.T, r Request, words string, finish func()) Request {
	waited := false
	t.Cleanup(func() {
		if !waited {
			t.Errorf("it never waited for %q", words)
		}
	})
	r.Progress = func(line string) {
		if strings.Contains(line, words) && !waited {
			waited = true
			finish()
		}
	}
	return r
}

// rest makes it look as if Git had last written long ago.
func rest(t *testing.T, names ...string) {
	for _, name := range names {
		must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))
	}
}

// stop runs a Git command that must fail at a conflict.
func stop(t *testing.T, dir string, args ...string) {
	t.Helper()
	git := func(args ...string) *exec.Cmd {
		return exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	}
	if output, err := git(args...).CombinedOutput(); err == nil {
		t.Fatalf("git %v did not stop: %s", args, output)
	}
	gitDir, err := git("rev-parse", "--absolute-git-dir").Output()
	must(t, err)
	rest(t, strings.TrimSpace(string(gitDir))+"/index")
}

// diverged has the branches main and other, which conflict in README. Only other has app/more.yaml.
func diverged(t *testing.T) *testenv.Repo {
	repo := testenv.NewRepo(t)
	repo.Write("README", "start")
	commitValue(repo, "one")
	repo.Git("checkout", "-qb", "other")
	repo.Write("README", "theirs")
	repo.Write("app/more.yaml", configMap("more", "more"))
	repo.Commit("Theirs")
	repo.Git("checkout", "-q", "main")
	repo.Write("README", "ours")
	repo.Commit("Ours")
	return repo
}

func TestGitStoppedHalfway(t *testing.T) {
	for words, command := range map[string][]string{
		"the rebase in":           {"rebase", "other"},
		"the rebase or git am in": {"rebase", "--apply", "other"},
		"the merge in":            {"merge", "other"},
		"the cherry-pick in":      {"cherry-pick", "other"},
		"README to be resolved":   {"merge", "--squash", "other"},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			repo := diverged(t)
			stop(t, repo.Dir, command...)
			wantFault(t, newStore(t, applying), bare(repo.Dir+"/app"), fault.Unfinished, words)
			if got := wantValues(t, newStore(t, Options{}), bare(repo.Dir+"/app"), "more one").Warnings; !strings.Contains(fmt.Sprint(got), words) {
				t.Errorf("one who only looks is warned of %q", got)
			}
		})
	}
	t.Run("a stash that does not apply", func(t *testing.T) {
		t.Parallel()
		repo := diverged(t)
		repo.Write("README", "stashed")
		repo.Git("stash")
		repo.Git("checkout", "-q", "other")
		stop(t, repo.Dir, "stash", "pop")
		wantFault(t, newStore(t, applying), bare(repo.Dir+"/app"), fault.Unfinished, "README to be resolved")
	})
	t.Run("its end is noticed although no file of the app changes", func(t *testing.T) {
		t.Parallel()
		repo, s := diverged(t), newStore(t, applying)
		stop(t, repo.Dir, "merge", "other")
		f := follow(t, s, bare(repo.Dir+"/app"))
		wantFault(t, s, f.request, fault.Unfinished, "git merge --abort")
		repo.Commit("Merge")
		f.sees("more one")
	})
	t.Run("an app whose files it has not touched goes on", func(t *testing.T) {
		t.Parallel()
		repo, s := diverged(t), newStore(t, applying)
		wantValues(t, s, bare(repo.Dir+"/app/settings.yaml"), "one")
		stop(t, repo.Dir, "merge", "other")
		wantValues(t, s, bare(repo.Dir+"/app/settings.yaml"), "one")
	})
	t.Run("a linked work tree has a state of its own", func(t *testing.T) {
		t.Parallel()
		repo, s := diverged(t), newStore(t, applying)
		repo.Git("worktree", "add", "-q", "linked", "other")
		stop(t, repo.Dir+"/linked", "rebase", "main")
		wantFault(t, s, bare(repo.Dir+"/linked/app"), fault.Unfinished, "the rebase in "+repo.Dir+"/linked")
		wantValues(t, s, bare(repo.Dir+"/app"), "one")
		repo.Git("-C", "linked", "rebase", "--abort")
		stop(t, repo.Dir, "merge", "other")
		wantValues(t, s, bare(repo.Dir+"/linked/app"), "more one")
	})
	t.Run("a submodule and its superproject wait for each other", func(t *testing.T) {
		t.Parallel()
		inner, outer := diverged(t), testenv.NewRepo(t)
		outer.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.URL, "vendor")
		outer.Write("dev/kustomization.yaml", "resources: [../vendor/app/settings.yaml]\n")
		outer.Commit("Add")
		stop(t, outer.Dir+"/vendor", "merge", "origin/other")
		wantFault(t, newStore(t, applying), bare(outer.Dir+"/dev"), fault.Unfinished, "the merge in "+outer.Dir+"/vendor")
		outer.Git("-C", "vendor", "merge", "--abort")
		outer.Write(".git/index.lock", "")
		rest(t, outer.Dir+"/.git/index.lock")
		wantFault(t, newStore(t, applying), bare(outer.Dir+"/vendor/app"), fault.Unfinished, "remove "+outer.Dir+"/.git/index.lock")

		outer.Remove(".git/index.lock")
		outer.Git("submodule", "deinit", "--force", "vendor")
		if got := get(t, newStore(t, applying), bare(outer.Dir+"/vendor")).Warnings; !strings.Contains(fmt.Sprint(got), "vendor is not checked out") {
			t.Errorf("an empty submodule gives the warnings %q", got)
		}
	})
	t.Run("Git's hooks are not kept waiting for Git", func(t *testing.T) {
		repo := diverged(t)
		stop(t, repo.Dir, "merge", "other")
		mergeHead := repo.Read(".git/MERGE_HEAD")
		repo.Commit("Merge")
		repo.Write(".git/MERGE_HEAD", mergeHead) // as during post-merge
		repo.Write(".git/index.lock", "")        // as during pre-commit
		t.Setenv("GIT_INDEX_FILE", repo.Dir+"/.git/index.lock")
		wantValues(t, newStore(t, applying), bare(repo.Dir+"/app"), "more one")
	})
}

func TestRenderWaitsForGit(t *testing.T) {
	t.Parallel()
	repo := repoWith(t, "one")
	repo.Write(".git/index.lock", "")
	repo.Write("app/more.yaml", configMap("more", "two"))
	wantValues(t, newStore(t, applying), onWait(t, bare(repo.Dir+"/app"), "waiting for Git to finish in "+repo.Dir, func() {
		repo.Write("app/settings.yaml", configMap("settings", "two"))
		repo.Remove(".git/index.lock")
	}), "two two")
}

func TestCheckoutsNeverRenderAMix(t *testing.T) {
	t.Parallel()
	repo, s := testenv.NewRepo(t), newStore(t, applying)
	for _, branch := range []string{"one", "two"} {
		repo.Git("checkout", "-qb", branch)
		repo.Write("a/kustomization.yaml", "resources: [a.yaml, ../z/z.yaml]\n")
		repo.Write("a/a.yaml", configMap("a", branch))
		repo.Write("z/z.yaml", configMap("z", branch))
		for i := range 100 {
			repo.Write(fmt.Sprint("docs/", i), branch) // Git writes these between the two.
		}
		repo.Commit(branch)
	}
	ctx, done := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done()
	reader.Go(func() {
		for ctx.Err() == nil {
			if rendered, err := try(t, s, bare(repo.Dir+"/a")); err != nil {
				t.Error(err)
			} else if got := values(rendered); got != "one one" && got != "two two" {
				t.Errorf("rendered %q", got)
			}
		}
	})
	for range 5 {
		repo.Git("checkout", "-q", "one")
		repo.Git("checkout", "-q", "two")
	}
}

// changingCluster lets a test act in the middle of a chart's render.
type changingCluster struct{ change func() }

func (changingCluster) Capabilities(context.Context) (string, []string, error) {
	return "v1.34.0", nil, nil
}

func (c changingCluster) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	c.change()
	return nil, nil
}

func TestFilesThatChangeDuringARender(t *testing.T) {
	newChart := func(t *testing.T, change func(dir string)) Request {
		t.Parallel()
		dir := t.TempDir()
		write(t, dir+"/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
		write(t, dir+"/values.yaml", "v: one")
		write(t, dir+"/log.txt", "start")
		write(t, dir+"/templates/a.yaml", `{{ $_ := lookup "v1" "Secret" "shop" "a" }}`+configMap("a", "{{ .Values.v }}"))
		r := bare(dir)
		r.Cluster = changingCluster{func() { change(dir) }}
		return r
	}
	t.Run("are read again", func(t *testing.T) {
		r := newChart(t, func(dir string) { _ = os.WriteFile(dir+"/values.yaml", []byte("v: two"), 0o600) })
		wantValues(t, newStore(t, applying), r, "two")
	})
	t.Run("hold nothing up if they change no object", func(t *testing.T) {
		r := newChart(t, func(dir string) { _ = os.WriteFile(dir+"/log.txt", []byte(time.Now().String()), 0o600) })
		wantValues(t, newStore(t, applying), r, "one")
	})
}

func TestAMissingInputIsWaitedFor(t *testing.T) {
	watched := func(t *testing.T, r Request, want string) *Store {
		t.Parallel()
		s := newStore(t, applying)
		follow(t, s, r)
		wantValues(t, s, r, want)
		return s
	}
	t.Run("a kustomization that an editor has moved aside", func(t *testing.T) {
		_, dev := overlay(t)
		write(t, dev+"/patch.yaml", configMap("settings", "only a patch"))
		s, file := watched(t, bare(dev), "one"), dev+"/kustomization.yaml"
		must(t, os.Rename(file, file+"~"))
		s.Refresh(bare(dev))
		wantValues(t, s, onWait(t, bare(dev), "kustomization.yaml, which has just vanished", func() { must(t, os.Rename(file+"~", file)) }), "one")
	})
	t.Run("a file of --values that the shell has emptied", func(t *testing.T) {
		dir, file := t.TempDir(), t.TempDir()+"/prod.yaml"
		write(t, dir+"/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
		write(t, dir+"/templates/a.yaml", configMap("a", "{{ .Values.v | default `default` }}"))
		write(t, file, "v: one")
		r := request(Source{RepoURL: dir, Fallback: &Fallback{ValueFiles: []string{file}}})
		s := watched(t, r, "one")
		write(t, file, "")
		wantValues(t, s, onWait(t, r, "prod.yaml, which has just become empty", func() { write(t, file, "v: two") }), "two")
	})
	t.Run("a file that is read and not rendered", func(t *testing.T) {
		t.Parallel()
		dir, s := t.TempDir(), newStore(t, applying)
		r := request(Source{RepoURL: dir})
		read := func(r Request) (content []byte) {
			_, err := s.Read(t.Context(), r, func(view *View) error {
				files, _, err := view.Files(t.Context(), r)
				if err == nil {
					content, err = fs.ReadFile(files, "deep/config.json")
				}
				return err
			})
			must(t, err)
			return content
		}
		write(t, dir+"/deep/config.json", "1")
		f := follow(t, s, r)
		read(r)
		write(t, dir+"/deep/config.json", "")
		select {
		case <-f.changed:
		case <-time.After(testenv.Patience):
			t.Fatal("the watch does not cover the file")
		}
		if got := read(onWait(t, r, "config.json", func() { write(t, dir+"/deep/config.json", "2") })); string(got) != "2" {
			t.Errorf("read %q", got)
		}
	})
	t.Run("until the caller gives up", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir+"/a.yaml", configMap("a", "one"))
		s := watched(t, bare(dir), "one")
		write(t, dir+"/a.yaml", "")
		ctx, cancel := context.WithCancel(t.Context())
		fetched, err := s.Fetch(ctx, onWait(t, bare(dir), "a.yaml", cancel))
		must(t, err)
		_, err = s.Render(ctx, fetched)
		if problem, _ := errors.AsType[*fault.Error](err); problem == nil || problem.Cause != fault.Unfinished {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnOrdinarySaveWaitsForNothing(t *testing.T) {
	t.Parallel()
	repo, s := repoWith(t, "one"), newStore(t, applying)
	rest(t, repo.Dir+"/.git/index")
	r := bare(repo.Dir + "/app")
	r.Progress = func(line string) { t.Error(line) }
	f := follow(t, s, r)
	wantValues(t, s, r, "one")
	repo.Write("app/settings.yaml", configMap("settings", "two"))
	f.sees("two")
}
