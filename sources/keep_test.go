package sources

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func planValue(t *testing.T, s *Store, r Request, value string) *KeepPlan {
	t.Helper()
	return planFor(t, s, r, handEdit{"ConfigMap", "data.value", value})
}

func TestKeepInAFolder(t *testing.T) {
	t.Run("a linked file is edited where it is, with its mode", func(t *testing.T) {
		dir, s := t.TempDir(), newStore(t, Options{})
		write(t, dir+"/real.txt", configMap("a", "one"))
		must(t, os.Chmod(dir+"/real.txt", 0o640))
		must(t, os.Symlink("real.txt", dir+"/a.yaml"))
		_, err := s.Keep(t.Context(), planValue(t, s, bare(dir), "two"), KeepOptions{})
		must(t, err)
		wantValues(t, s, bare(dir), "two")
		entries, _ := os.ReadDir(dir)
		if info, _ := os.Stat(dir + "/real.txt"); info.Mode() != 0o640 || len(entries) != 2 || entries[0].Type() != os.ModeSymlink {
			t.Errorf("the file has mode %v, in a folder of %v", info.Mode(), entries)
		}
	})
	t.Run("a file that changed since the plan is left alone", func(t *testing.T) {
		dir, s := t.TempDir(), newStore(t, Options{})
		write(t, dir+"/a.yaml", configMap("a", "one"))
		kept := planValue(t, s, bare(dir), "two")
		write(t, dir+"/a.yaml", configMap("a", "theirs"))
		if _, err := s.Keep(t.Context(), kept, KeepOptions{}); err == nil || !strings.Contains(err.Error(), "has changed") {
			t.Errorf("got %v", err)
		}
		wantValues(t, s, bare(dir), "theirs")
	})
}

func TestKeepInGit(t *testing.T) {
	t.Run("without a push the commit outlives the cache, and its command pushes it", func(t *testing.T) {
		newHome(t)
		repo, cache := repoWith(t, "one"), t.TempDir()
		s := newStore(t, Options{CacheDir: cache})
		result, err := s.Keep(t.Context(), planValue(t, s, at(repo.URL, "main"), "two"), KeepOptions{Branch: "fix/it's", Author: "On Call <oncall@example.com>"})
		must(t, err)
		if branches := repo.Git("branch", "--format=%(refname:short)"); branches != "main" || result.Commits[0].Pushed {
			t.Fatalf("the repository has branches %q", branches)
		}
		must(t, os.RemoveAll(cache))
		if output, err := exec.Command("sh", "-c", result.Commits[0].PushCommand).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		want := result.Commits[0].Hash + " " + repo.Git("rev-parse", "main") + " On Call oncall@example.com Keep live changes to shop\n\napp/settings.yaml"
		if got := repo.Git("show", "--name-only", "--format=%H %P %an %ae %s", "fix/it's"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("a push to disk needs no git, and only makes new branches", func(t *testing.T) {
		newHome(t)
		repo, s := repoWith(t, "one"), newStore(t, Options{})
		t.Run("push", func(t *testing.T) {
			withoutGit(t)
			kept := planValue(t, s, at(repo.URL, "main"), "two")
			for _, branch := range []string{"main", "a..b", "--force"} {
				if _, err := s.Keep(t.Context(), kept, KeepOptions{Branch: branch, Push: true}); err == nil {
					t.Errorf("branch %s was accepted", branch)
				}
			}
			result, err := s.Keep(t.Context(), kept, KeepOptions{Push: true})
			must(t, err)
			wantValues(t, newStore(t, Options{}), at(repo.URL, result.Commits[0].Branch), "two")
			wantValues(t, newStore(t, Options{}), at(repo.URL, "main"), "one")
		})
		repo.Git("fsck", "--strict")
	})
	for name, prepare := range map[string]func(*testing.T){"with git": func(*testing.T) {}, "without git": withoutGit} {
		t.Run("a refused push loses nothing and can be repeated, "+name, func(t *testing.T) {
			home := newHome(t)
			repo, s := repoWith(t, "one"), newStore(t, Options{})
			server := serveForPushes(t, repo)
			prepare(t)
			kept, options := planValue(t, s, at(server, "main"), "two"), KeepOptions{Branch: "fix", Push: true}
			first, err := s.Keep(t.Context(), kept, options)
			if err == nil || len(first.Commits) != 1 || first.Commits[0].Pushed {
				t.Fatalf("got %+v, %v", first, err)
			}
			write(t, home+"/.git-credentials", strings.Replace(strings.TrimSuffix(server, "/.git"), "://", "://me:"+token+"@", 1)+"\n")
			second, err := s.Keep(t.Context(), kept, options)
			must(t, err)
			if !second.Commits[0].Pushed || second.Commits[0].Hash != first.Commits[0].Hash {
				t.Errorf("got %+v after %+v", second, first)
			}
			wantValues(t, newStore(t, Options{}), at(server, "fix"), "two")
		})
	}
	t.Run("the user's git pushes with the login in the URL, which is not saved", func(t *testing.T) {
		newHome(t)
		repo, s := repoWith(t, "one"), newStore(t, Options{})
		address := strings.Replace(serveForPushes(t, repo), "://", "://me:"+token+"@", 1)
		result, err := s.Keep(t.Context(), planValue(t, s, at(address, "main"), "two"), KeepOptions{Branch: "fix", Push: true})
		must(t, err)
		made := result.Commits[0]
		saved, err := os.ReadFile(filepath.Join(made.Dir, "config"))
		if err != nil || repo.Git("rev-parse", "fix") != made.Hash || strings.Contains(string(saved)+made.Repository+made.PushCommand, token) {
			t.Errorf("got %+v with config %s, %v", made, saved, err)
		}
	})
}

// serveForPushes serves a repository that anyone may read and only the token may write.
func serveForPushes(t *testing.T, repo *testenv.Repo) string {
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me", "PATH=" + os.Getenv("PATH")}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); strings.Contains(r.URL.String(), "receive-pack") && password != token {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.TransferEncoding = nil // CGI refuses chunks, and git reads to the end.
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func TestAffectsNamesOnlyAppsThatWouldChange(t *testing.T) {
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	repo.Write("app/kustomization.yaml", "resources: [settings.yaml]\n")
	repo.Write("user/kustomization.yaml", "resources: [../app]\n")
	repo.Write("overrider/kustomization.yaml", "resources: [../app]\nconfigMapGenerator: [{name: settings, behavior: merge, literals: [value=own]}]\n")
	repo.Write("other/a.yaml", configMap("a", "one"))
	commit := repo.Commit("Add more apps")
	for _, root := range []string{repo.URL, repo.Dir} {
		kept := planValue(t, s, at(root, "main"), "two")
		var affected []string
		others := []Source{{RepoURL: root, Path: "user"}, {RepoURL: root, Path: "overrider"}, {RepoURL: root, Path: "other"}, {RepoURL: repo.URL, Path: "app", TargetRevision: commit}}
		for _, source := range others {
			other, err := s.Fetch(t.Context(), request(source))
			must(t, err)
			differs, err := s.Affects(t.Context(), kept, other)
			if must(t, err); differs {
				affected = append(affected, source.Path)
			}
		}
		if !slices.Equal(affected, []string{"user"}) {
			t.Errorf("in %s it affects %v", root, affected)
		}
	}
}
