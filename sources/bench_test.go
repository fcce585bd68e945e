package sources

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func overlayOf(app, version int) string {
	return fmt.Sprintf("resources: [../../base]\nnamePrefix: app%d-v%d-\n", app, version)
}

// fleet makes a repository of overlays on one base of ten objects.
func fleet(t testing.TB, size int) (*testenv.Repo, []Request) {
	repo, base := testenv.NewRepo(t), "resources:\n"
	for i := range 10 {
		repo.Write(fmt.Sprintf("base/%d.yaml", i), configMap(fmt.Sprint("settings", i), "one"))
		base += fmt.Sprintf("- %d.yaml\n", i)
	}
	repo.Write("base/kustomization.yaml", base)
	requests := make([]Request, size)
	for i := range requests {
		repo.Write(fmt.Sprintf("apps/%d/kustomization.yaml", i), overlayOf(i, 0))
		requests[i] = Request{App: fmt.Sprint(i), Sources: []Source{{RepoURL: repo.URL, Path: fmt.Sprint("apps/", i)}}}
	}
	repo.Commit("Start")
	return repo, requests
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkFleet(b *testing.B) {
	repo, requests := fleet(b, 1000)
	at := func(url string) {
		for _, r := range requests {
			r.Sources[0].RepoURL = url
		}
	}
	renderAll := func(b *testing.B, s *Store) {
		for _, r := range requests {
			get(b, s, r)
		}
	}
	version := 0
	for _, where := range [][2]string{{"file", repo.URL}, {"http", servers.NewGit(b, repo.Dir).URL}} {
		at(where[1])
		b.Run(where[0]+"/first fetch", func(b *testing.B) {
			for b.Loop() {
				_, err := newStore(b, Options{}).Fetch(b.Context(), requests[0])
				must(b, err)
			}
		})
		b.Run(where[0]+"/first render of all", func(b *testing.B) {
			for b.Loop() {
				before, s := heap(), newStore(b, Options{})
				renderAll(b, s)
				b.ReportMetric(heap()-before, "MiB-kept")
			}
		})
		b.Run(where[0]+"/webhook to the changed app's render", func(b *testing.B) {
			s, told := newStore(b, Options{}), make(chan Request, len(requests))
			for _, r := range requests {
				b.Cleanup(s.Watch(r, func() { told <- r }))
			}
			renderAll(b, s)
			var changed, all time.Duration
			for b.Loop() {
				version++
				repo.Write("apps/500/kustomization.yaml", overlayOf(500, version))
				repo.Commit("Change one")
				start := time.Now()
				postSigned(s.Webhook(token), gitHubPush(where[1], "refs/heads/main"))
				for range requests {
					r := <-told
					if get(b, s, r); r.App == "500" {
						changed += time.Since(start)
					}
				}
				all += time.Since(start)
			}
			b.ReportMetric(changed.Seconds()*1000/float64(b.N), "ms-changed")
			b.ReportMetric(all.Seconds()*1000/float64(b.N), "ms-all")
		})
	}
	at(repo.Dir)
	b.Run("folder/idle poll", func(b *testing.B) {
		s := newStore(b, Options{})
		for _, r := range requests {
			b.Cleanup(s.Watch(r, func() {}))
		}
		renderAll(b, s)
		for b.Loop() {
			s.poll()
		}
	})
}

func BenchmarkSaveToRender(b *testing.B) {
	save := func(b *testing.B, file, dir string) {
		s := newStore(b, Options{})
		f := follow(b, s, bare(dir))
		get(b, s, bare(dir))
		for i := 0; b.Loop(); i++ {
			write(b, file, configMap("settings", fmt.Sprint(i)))
			f.sees(fmt.Sprint(i))
		}
	}
	b.Run("folder", func(b *testing.B) {
		root, dev := overlay(b)
		save(b, root+"/base/settings.yaml", dev)
	})
	b.Run("work tree", func(b *testing.B) {
		root, _ := overlay(b)
		repo := testenv.NewRepo(b)
		repo.Copy(root, ".")
		repo.Commit("Start")
		save(b, repo.Dir+"/base/settings.yaml", repo.Dir+"/overlays/dev")
	})
}
