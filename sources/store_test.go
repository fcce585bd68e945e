package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
	"github.com/reconsole/reconsole/sources/internal/cache"
)

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"https://deploy:TOKEN@git.example/shop.git":        "https://git.example/shop.git",
		"https://TOKEN@git.example/shop//prod?ref=v1":      "https://git.example/shop//prod?ref=v1",
		"https://git.example/a.yaml?private_token=TOKEN":   "https://git.example/a.yaml",
		"https://deploy:TO/K@EN@git.example:8443/shop":     "https://git.example:8443/shop",
		"ssh://git:TOKEN@git.example/shop":                 "ssh://git@git.example/shop",
		"deploy:TOKEN@registry.example/charts":             "registry.example/charts",
		"s3://KEY:TOKEN@manifests/shop?region=eu-west-1":   "s3://manifests/shop?region=eu-west-1",
		"s3://b?endpoint=https://KEY:TOKEN@store.example":  "s3://b?endpoint=https://store.example",
		"git@git.example:team/shop.git":                    "",
		"oci://registry.example:5000/shop@sha256:0123abcd": "",
		"/home/a:b@c/what?":                                "",
		"file:///srv/git@home/shop":                        "",
	} {
		if want == "" {
			want = url
		}
		if got := Redact(url); got != want {
			t.Errorf("Redact(%q) = %q", url, got)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, junk := range []string{"", "/", "@", "?#", "a/b@c:d", "%zz"} {
		f.Add(junk)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		// user:x@host/path@more is a valid URL of its own.
		if strings.Contains(junk, "@") && strings.ContainsAny(junk, "/?") {
			t.Skip()
		}
		if got := Redact("https://deploy:x" + junk + token + "@git.example/shop"); got != "https://git.example/shop" {
			t.Errorf("got %q", got)
		}
	})
}

func TestSeveralSources(t *testing.T) {
	t.Run("of duplicates the last wins, with a warning", func(t *testing.T) {
		first, second := repoWith(t, "first"), repoWith(t, "second")
		first.Write("app/other.yaml", configMap("other", "kept"))
		hash := first.Commit("Add another")
		got := wantValues(t, newStore(t, Options{}), request(Source{RepoURL: first.URL, Path: "app"}, Source{RepoURL: second.URL, Path: "app"}), "kept second")
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "ConfigMap/settings") || got.Objects[1].Source != 1 || got.Commit.Hash != hash {
			t.Errorf("got %+v", got)
		}
	})
	charts := servers.NewCharts(t)
	charts.Add("shop", "1.0.0", map[string]string{"templates/a.yaml": configMap("a", "{{ .Values.value }}")})
	for name, url := range map[string]func(*testenv.Repo) string{
		"Git":      func(repo *testenv.Repo) string { return repo.URL },
		"a folder": func(repo *testenv.Repo) string { return repo.Dir },
	} {
		t.Run("a ref to "+name+" renders nothing, and feeds and wakes the chart", func(t *testing.T) {
			repo, s := repoWith(t, "unused"), newStore(t, Options{Interval: 20 * time.Millisecond})
			repo.Write("values.yaml", "value: one\n")
			repo.Commit("Add values")
			r := request(Source{RepoURL: charts.URL, Chart: "shop", Helm: &Helm{ValueFiles: []string{"$config/values.yaml"}}}, Source{RepoURL: url(repo), Ref: "config"})
			f := follow(t, s, r)
			wantValues(t, s, r, "one")
			repo.Write("values.yaml", "value: two\n")
			repo.Commit("Change values")
			f.sees("two")
		})
	}
	t.Run("one that fails leaves no partial result", func(t *testing.T) {
		repo := repoWith(t, "one")
		wantFault(t, newStore(t, Options{}), request(Source{RepoURL: repo.URL, Path: "app"}, Source{RepoURL: repo.URL, Path: "gone"}), fault.NotFound, "gone")
	})
}

func TestRemoteBases(t *testing.T) {
	base := repoWith(t, "one")
	base.Write("app/kustomization.yaml", "resources: [settings.yaml]\n")
	base.Commit("Make it a base")
	server := servers.NewGit(t, base.Dir)
	t.Run("they are polled, and their outage makes the app stale", func(t *testing.T) {
		dir, s := t.TempDir(), newStore(t, Options{Interval: 20 * time.Millisecond})
		write(t, dir+"/kustomization.yaml", "resources:\n- "+server.URL+"//app?ref=main\n")
		f := follow(t, s, bare(dir))
		wantValues(t, s, bare(dir), "one")
		commitValue(base, "two")
		f.sees("two")
		server.Fail(502)
		f.until("the outage", func(r *Rendered, err error) bool { return err == nil && r.Stale != nil })
		server.Recover()
		f.sees("two")
	})
	t.Run("an untrusted definition cannot name a local one", func(t *testing.T) {
		base.Write("overlay/kustomization.yaml", "resources:\n- "+base.URL+"//app\n")
		base.Commit("Add an overlay")
		s, r := newStore(t, Options{}), request(Source{RepoURL: server.URL, Path: "overlay"})
		get(t, s, r)
		r.Untrusted = true
		wantFault(t, s, r, fault.Render, "--allow-local-sources")
	})
}

func TestTheAffectedAppIsToldFirst(t *testing.T) {
	repo, requests := fleet(t, 5)
	s, told := newStore(t, Options{}), make(chan string, len(requests))
	for _, r := range requests {
		t.Cleanup(s.Watch(r, func() { told <- r.App }))
		get(t, s, r)
	}
	repo.Write("apps/3/kustomization.yaml", "resources: [../../base]\n")
	repo.Commit("Change one")
	postSigned(s.Webhook(token), gitHubPush(repo.URL, "refs/heads/main"))
	order := make([]string, len(requests))
	for i := range order {
		order[i] = <-told
	}
	if order[0] != "3" {
		t.Errorf("told in the order %v", order)
	}
}

// A cached render must never differ from a fresh one, whatever happened to the files.
func TestTheCacheNeverHidesAChange(t *testing.T) {
	cached := newStore(t, Options{})
	names := []string{"a.yaml", "b.yml", "sub/a.yaml", "sub/kustomization.yaml", "kustomization.yaml", "link.yaml", "sub"}
	contents := []string{configMap("a", "one"), configMap("a", "two"), configMap("b", "one"), "resources: [a.yaml]\n", "resources: [sub]\n", "{"}
	outcome := func(s *Store, r Request) string {
		rendered, err := try(t, s, r)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(rendered.Revisions, rendered.Skipped)
	}
	rapid.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		for range 12 {
			name := filepath.Join(dir, rapid.SampledFrom(names).Draw(rt, "name"))
			_, _ = os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o755)
			switch rapid.IntRange(0, 4).Draw(rt, "action") {
			case 0:
			case 1:
				_ = os.Symlink(rapid.SampledFrom(names).Draw(rt, "target"), name)
			default:
				_ = os.WriteFile(name, []byte(rapid.SampledFrom(contents).Draw(rt, "content")), 0o600)
			}
			fresh := bare(dir)
			fresh.App = "fresh"
			cached.Refresh(fresh)
			if got, want := outcome(cached, bare(dir)), outcome(cached, fresh); got != want {
				rt.Fatalf("cached: %s\nfresh:  %s", got, want)
			}
		}
	})
}

func TestStoredLastGoodRevisionStaysReadable(t *testing.T) {
	dir := t.TempDir()
	disk := cache.New(dir, 1<<20)
	must(t, disk.Remember("key", "", ""))
	sample, err := os.ReadFile("testdata/last-good-v1.json")
	must(t, err)
	eachFile(t, dir, func(name string) { write(t, name, string(sample)) })
	if good, found := disk.Recall("key"); !found || good.Revision != "1.2.0" || !strings.HasPrefix(good.ID, "sha256:9f86") {
		t.Errorf("got %+v", good)
	}
	eachFile(t, dir, func(name string) { write(t, name, strings.Replace(string(sample), `"format":1`, `"format":2`, 1)) })
	if _, found := disk.Recall("key"); found {
		t.Error("a newer format was read")
	}
}

func TestRealManifestsRenderAlikeFromAFolderAndFromGit(t *testing.T) {
	dir, repo, s := testenv.Corpus(t, "kube-prometheus/manifests"), testenv.NewRepo(t), newStore(t, Options{})
	repo.Copy(dir, ".")
	repo.Commit("Import")
	local, cloned := get(t, s, bare(dir)), get(t, s, bare(servers.NewGit(t, repo.Dir).URL))
	if len(local.Objects) < 100 || digestOf(cloned.Objects) != local.Revisions[0] {
		t.Errorf("the folder has %d objects and Git %d, or they differ", len(local.Objects), len(cloned.Objects))
	}
}
