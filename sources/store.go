package sources

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/sources/internal/artifact"
	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/sops"
)

const (
	// idleLife is how long the store remembers what nobody watches or asks for.
	idleLife = 10 * time.Minute
	// inUse is how recently a cache entry must have been used to be safe from eviction.
	inUse = time.Minute
	// recheckedPerPoll is how many apps each poll checks for local changes whose events were lost. It limits
	// the work of an idle store.
	recheckedPerPoll = 100
)

// Store fetches, renders and watches sources. It is safe for concurrent use, and
// one serves any number of apps.
type Store struct {
	env      remote.Env
	interval time.Duration
	stop     context.CancelFunc
	stopped  chan struct{}
	// slots bounds the renders that run at once.
	slots            chan struct{}
	artifacts        *artifact.Cache
	folders          folder.Watcher
	guard            folder.Guard
	refuseUnfinished bool
	// decrypt is nil unless the user has allowed it.
	decrypt toolkit.Decrypter
	// runTime, when set, replaces the limit on one evaluation of a chart or a Jsonnet file.
	runTime time.Duration

	mu       sync.Mutex
	trackers map[trackerKey]*trackerEntry
	apps     map[appKey]*app
	// workTrees has the repositories of local folders, by their roots.
	workTrees map[string]*git.WorkTree
}

// NewStore returns a Store, which touches neither disk nor network until it is used.
func NewStore(options Options) *Store {
	lifetime, stop := context.WithCancel(context.Background())
	timeout := positiveOr(options.Timeout, 30*time.Second)
	s := &Store{
		env: remote.Env{
			Lifetime: lifetime,
			Cache:    cache.New(cmp.Or(options.CacheDir, userCache()), positiveOr(options.CacheSize, 4<<30)),
			HTTP:     remote.NewClient(timeout),
			Timeout:  timeout,
		},
		interval: positiveOr(options.Interval, 30*time.Second),
		stop:     stop,
		stopped:  make(chan struct{}),
		slots:    make(chan struct{}, runtime.GOMAXPROCS(0)),
		trackers: map[trackerKey]*trackerEntry{},
		apps:     map[appKey]*app{},

		workTrees:        map[string]*git.WorkTree{},
		refuseUnfinished: options.RefuseUnfinished,
	}
	s.artifacts = artifact.NewCache(s.env)
	if options.SOPS {
		s.decrypt = sops.Decrypt
	}
	go s.run()
	return s
}

func positiveOr[T ~int64](value, fallback T) T {
	if value > 0 {
		return value
	}
	return fallback
}

func userCache() string {
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "reconsole")
	}
	return filepath.Join(os.TempDir(), "reconsole-"+strconv.Itoa(os.Getuid()))
}

// Close stops all polling, watching and fetching.
func (s *Store) Close() {
	s.stop()
	<-s.stopped
}

func (s *Store) run() {
	defer crash.Guard()
	defer close(s.stopped)
	ticker := time.NewTicker(s.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.poll()
		case <-s.env.Lifetime.Done():
			s.release()
			return
		}
	}
}

func (s *Store) poll() {
	idleSince := time.Now().Add(-idleLife)
	var watched []*app
	s.mu.Lock()
	for key, t := range s.trackers {
		if t.Poll(idleSince) == 0 && t.used.Before(idleSince) {
			delete(s.trackers, key)
			go t.Close()
		}
	}
	for key, a := range s.apps {
		if a.watchCount > 0 {
			watched = append(watched, a)
		} else if a.used.Before(idleSince) {
			delete(s.apps, key)
		}
	}
	s.mu.Unlock()
	slices.SortFunc(watched, func(a, b *app) int { return a.checked.Compare(b.checked) })
	for i, a := range watched {
		if a.retry(); i < recheckedPerPoll {
			a.checked = time.Now()
			a.recheck()
		}
	}
	s.env.Cache.Trim(time.Now().Add(-inUse))
}

func (s *Store) release() {
	s.folders.Close()
	s.mu.Lock()
	trackers := s.trackers
	s.trackers = map[trackerKey]*trackerEntry{}
	for _, w := range s.workTrees {
		w.Close()
	}
	s.mu.Unlock()
	for _, t := range trackers {
		t.Close()
	}
	s.env.HTTP.CloseIdleConnections()
	s.env.Cache.Trim(time.Now().Add(-inUse))
}

// Redact strips the credentials from a URL.
func Redact(url string) string { return remote.Redact(url) }

// IsLocal reports whether a source is a folder or file on disk, which is read as it is and watched.
func IsLocal(source Source) bool { return filepath.IsAbs(source.RepoURL) }
