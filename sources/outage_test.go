package sources

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
	"github.com/reconsole/reconsole/sources/internal/cache"
)

// publisher is one kind of source on its server.
type publisher struct {
	server  *servers.HTTP
	request Request
	publish func(value string)
}

func chartOf(value string) map[string]string {
	return map[string]string{"templates/settings.yaml": configMap("settings", value)}
}

func newBucket(t *testing.T) *servers.S3 {
	bucket := servers.NewS3(t)
	for name, value := range bucket.Env() {
		t.Setenv(name, value)
	}
	return bucket
}

var publishers = map[string]func(*testing.T) publisher{
	"Git": func(t *testing.T) publisher {
		repo := testenv.NewRepo(t)
		server := servers.NewGit(t, repo.Dir)
		return publisher{server.HTTP, at(server.URL, "main"), func(value string) { commitValue(repo, value) }}
	},
	"a Helm repository": func(t *testing.T) publisher {
		charts, minor := servers.NewCharts(t), 0
		return publisher{charts.HTTP, request(Source{RepoURL: charts.URL, Chart: "shop", TargetRevision: "1.x"}), func(value string) {
			minor++
			charts.Add("shop", fmt.Sprintf("1.%d.0", minor), chartOf(value))
		}}
	},
	"an OCI artifact": func(t *testing.T) publisher {
		registry := servers.NewRegistry(t)
		return publisher{registry.HTTP, at(registry.URL+"/shop", ""), func(value string) {
			registry.PushArtifact("shop", "latest", map[string]string{"app/settings.yaml": configMap("settings", value)})
		}}
	},
	"S3": func(t *testing.T) publisher {
		bucket := newBucket(t)
		return publisher{bucket.HTTP, at(bucket.URL+"/shop", ""), func(value string) { bucket.Put("shop/app/settings.yaml", configMap("settings", value)) }}
	},
	"a file on a web server": func(t *testing.T) publisher {
		dir := t.TempDir()
		server := servers.Serve(t, http.FileServer(http.Dir(dir)))
		return publisher{server, request(Source{RepoURL: server.Base + "/install.yaml"}), func(value string) {
			write(t, dir+"/next", configMap("settings", value))
			must(t, os.Rename(dir+"/next", dir+"/install.yaml"))
		}}
	},
}

func eachKind(t *testing.T, test func(*testing.T, publisher)) {
	for name, start := range publishers {
		t.Run(name, func(t *testing.T) {
			p := start(t)
			p.publish("one")
			test(t, p)
		})
	}
}

func TestWatchReportsChangesAndOutages(t *testing.T) {
	eachKind(t, func(t *testing.T, p publisher) {
		s := newStore(t, Options{Interval: 20 * time.Millisecond})
		f := follow(t, s, p.request)
		wantValues(t, s, p.request, "one")
		p.publish("two")
		f.sees("two")
		p.server.Fail(http.StatusServiceUnavailable)
		f.until("the outage", func(r *Rendered, err error) bool { return err == nil && r.Stale != nil && values(r) == "two" })
		p.server.Recover()
		f.sees("two")
	})
}

func TestLastGoodRevisionOutlivesARestart(t *testing.T) {
	eachKind(t, func(t *testing.T, p publisher) {
		cache := t.TempDir()
		wantValues(t, newStore(t, Options{CacheDir: cache}), p.request, "one")
		p.server.Fail(http.StatusTooManyRequests)
		wantStale(t, newStore(t, Options{CacheDir: cache}), p.request, "one", fault.RateLimit)
		wantFault(t, newStore(t, Options{}), p.request, fault.RateLimit, "--interval")
	})
}

func TestAnEarlierRevisionCanBePinned(t *testing.T) {
	eachKind(t, func(t *testing.T, p publisher) {
		s := newStore(t, Options{})
		pinned := p.request
		pinned.Pins = wantValues(t, s, p.request, "one").Revisions
		p.publish("two")
		s.Refresh(p.request)
		wantValues(t, s, p.request, "two")
		wantValues(t, s, pinned, "one")
	})
}

func TestASilentServerTimesOut(t *testing.T) {
	impatient := Options{Timeout: 100 * time.Millisecond}
	eachKind(t, func(t *testing.T, p publisher) {
		p.server.Hang()
		wantFault(t, newStore(t, impatient), p.request, fault.Network, "did not answer in time")
	})
	t.Run("SSH", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		withoutGit(t)
		wantFault(t, newStore(t, impatient), at("ssh://git@"+listener.Addr().String()+"/shop", ""), fault.Network, "did not answer in time")
	})
	t.Run("a poll that hangs holds up neither Fetch nor Close", func(t *testing.T) {
		p, s := publishers["Git"](t), newStore(t, Options{Interval: 10 * time.Millisecond, Timeout: time.Hour})
		p.publish("one")
		follow(t, s, p.request)
		wantValues(t, s, p.request, "one")
		hanging := servers.Serve(t, nil)
		hanging.Hang()
		p.server.Override(redirectTo(hanging.Base))
		testenv.Eventually(t, "a poll to hang", func() bool { return len(hanging.Requests("")) > 0 })
		wantValues(t, s, p.request, "one")
		s.Close()
	})
}

var damages = map[string]func([]byte) []byte{
	"emptied":   func([]byte) []byte { return nil },
	"cut short": func(content []byte) []byte { return content[:len(content)*2/3] },
	"garbled": func(content []byte) []byte {
		return append(content[:len(content)*2/3], bytes.Repeat([]byte{0xa5}, len(content)-len(content)*2/3)...)
	},
}

func damage(t *testing.T, cache, suffix string, harm func([]byte) []byte) {
	eachFile(t, cache, func(name string) {
		if content, err := os.ReadFile(name); err == nil && strings.HasSuffix(name, suffix) {
			must(t, os.Chmod(name, 0o600))
			must(t, os.WriteFile(name, harm(content), 0o600))
		}
	})
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	test := func(t *testing.T, p publisher) {
		cache := t.TempDir()
		wantValues(t, newStore(t, Options{CacheDir: cache}), p.request, "one")
		for _, harm := range damages {
			for _, suffix := range []string{"", ".pack"} {
				damage(t, cache, suffix, harm)
				wantValues(t, newStore(t, Options{CacheDir: cache}), p.request, "one")
			}
		}
	}
	eachKind(t, test)
	t.Run("Git on disk", func(t *testing.T) { test(t, publisher{request: at(repoWith(t, "one").URL, "")}) })
	t.Run("while the server is down it is an error, never fewer objects", func(t *testing.T) {
		eachKind(t, func(t *testing.T, p publisher) {
			cache := t.TempDir()
			wantValues(t, newStore(t, Options{CacheDir: cache}), p.request, "one")
			damage(t, cache+"/sources-v1", ".pack", damages["garbled"])
			if _, err := os.Stat(cache + "/sources-v1/blobs"); err == nil {
				damage(t, cache+"/sources-v1/blobs", "", damages["cut short"])
			}
			p.server.Fail(http.StatusBadGateway)
			wantFault(t, newStore(t, Options{CacheDir: cache}), p.request, fault.Network, "502")
		})
	})
	t.Run("a clone deleted between Fetch and Render is fetched again", func(t *testing.T) {
		repo, cache := repoWith(t, "one"), t.TempDir()
		s := newStore(t, Options{CacheDir: cache})
		fetched, err := s.Fetch(t.Context(), at(repo.URL, ""))
		must(t, err)
		must(t, os.RemoveAll(cache))
		if rendered, err := s.Render(t.Context(), fetched); err != nil || values(rendered) != "one" {
			t.Fatalf("got %+v, %v", rendered, err)
		}
	})
}

func TestCacheFolder(t *testing.T) {
	t.Run("stores that share it follow the same repository at once", func(t *testing.T) {
		p, cache := publishers["Git"](t), t.TempDir()
		stores := []*Store{newStore(t, Options{CacheDir: cache}), newStore(t, Options{CacheDir: cache}), newStore(t, Options{CacheDir: cache})}
		for _, value := range []string{"one", "two", "three"} {
			p.publish(value)
			var all sync.WaitGroup
			for _, s := range stores {
				all.Go(func() {
					s.Refresh(p.request)
					if rendered, err := try(t, s, p.request); err != nil || values(rendered) != value {
						t.Errorf("got %+v, %v", rendered, err)
					}
				})
			}
			all.Wait()
		}
		if downloads := len(p.server.Requests("POST")); downloads != 3 {
			t.Errorf("three commits took %d downloads", downloads)
		}
	})
	t.Run("past its size, what was used longest ago goes", func(t *testing.T) {
		p, cache := publishers["an OCI artifact"](t), t.TempDir()
		for _, value := range []string{"one", "two", "three"} {
			p.publish(value)
			s := newStore(t, Options{CacheDir: cache, CacheSize: 3000})
			wantValues(t, s, p.request, value)
			s.Close()
			eachFile(t, cache, func(name string) { must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour))) })
		}
		if blobs, _ := filepath.Glob(cache + "/*/blobs/*"); len(blobs) != 1 {
			t.Errorf("it holds %v", blobs)
		}
		p.server.Fail(http.StatusBadGateway)
		wantStale(t, newStore(t, Options{CacheDir: cache}), p.request, "three", fault.Network)
	})
	t.Run("a clone of many packs is compacted, and keeps its other branches", func(t *testing.T) {
		repo, cache := repoWith(t, "one"), t.TempDir()
		server, s := servers.NewGit(t, repo.Dir), newStore(t, Options{CacheDir: cache})
		repo.Git("checkout", "--quiet", "-b", "side")
		commitValue(repo, "side")
		wantValues(t, s, at(server.URL, "side"), "side")
		packs, _ := filepath.Glob(cache + "/*/git/*/objects/pack")
		for i := range 400 {
			write(t, fmt.Sprint(packs[0], "/filler", i), "")
		}
		repo.Git("checkout", "--quiet", "main")
		commitValue(repo, "two")
		wantValues(t, s, at(server.URL, "main"), "two")
		if left, _ := os.ReadDir(packs[0]); len(left) != 2 {
			t.Errorf("%d files are left", len(left))
		}
		server.Fail(http.StatusBadGateway)
		wantStale(t, newStore(t, Options{CacheDir: cache}), at(server.URL, "side"), "side", fault.Network)
	})
	t.Run("a full disk says so, and the last revision stays in use", func(t *testing.T) {
		if _, err := os.Stat("/dev/full"); err != nil {
			t.Skip("this system has no /dev/full")
		}
		repo, cache := repoWith(t, "one"), t.TempDir()
		s, r := newStore(t, Options{CacheDir: cache}), at(repo.URL, "")
		wantValues(t, s, r, "one")
		heads, _ := filepath.Glob(cache + "/*/git/*/HEAD")
		must(t, os.Remove(heads[0]))
		must(t, os.Symlink("/dev/full", heads[0]))
		commitValue(repo, "two")
		s.Refresh(r)
		if got := get(t, s, r); values(got) != "one" || got.Stale == nil || !strings.Contains(got.Stale.Message, "the disk is full") {
			t.Fatalf("got %s, stale: %v", values(got), got.Stale)
		}
		must(t, os.Remove(heads[0]))
		s.Refresh(r)
		wantValues(t, s, r, "two")
	})
	t.Run("a process frozen in its fetch holds up others only for a while", func(t *testing.T) {
		repo, dir := repoWith(t, "one"), t.TempDir()
		s, r, frozen := newStore(t, Options{CacheDir: dir, Timeout: time.Millisecond}), at(repo.URL, ""), cache.New(dir, 1)
		wantValues(t, s, r, "one")
		unlock, err := frozen.Lock(t.Context(), frozen.Clone(repo.URL))
		must(t, err)
		defer unlock()
		s.Refresh(r)
		wantValues(t, s, r, "one")
		commitValue(repo, "two")
		s.Refresh(r)
		wantStale(t, s, r, "one", fault.Other)
	})
	t.Run("one that cannot be made is named", func(t *testing.T) {
		file := t.TempDir() + "/file"
		write(t, file, "")
		wantFault(t, newStore(t, Options{CacheDir: file}), at(repoWith(t, "one").URL, ""), fault.Other, "XDG_CACHE_HOME")
	})
}

func TestALongFetchShowsProgress(t *testing.T) {
	p, lines := publishers["Git"](t), make(chan string, 1)
	p.server.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	p.request.Sources[0].RepoURL = withLogin(p.request.Sources[0].RepoURL, token)
	p.request.Progress = func(line string) {
		lines <- line
		cancel()
	}
	if _, err := newStore(t, Options{}).Fetch(ctx, p.request); err == nil || len(lines) == 0 {
		t.Fatalf("got %v after %d lines", err, len(lines))
	}
	if line := <-lines; !strings.HasPrefix(line, "fetching "+p.server.Base) {
		t.Errorf("the line is %q", line)
	}
}
