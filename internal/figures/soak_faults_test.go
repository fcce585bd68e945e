package figures

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/testenv"
)

type lastingFault struct {
	until time.Time
	end   func()
}

// spoil spoils one request in a hundred.
func (s *soak) spoil(testenv.Request) testenv.Fault {
	faults := []testenv.Fault{
		{Status: http.StatusTooManyRequests, RetryAfter: 1}, {Status: http.StatusInternalServerError},
		{Delay: 2 * time.Second}, {DropBefore: true}, {DropAfter: true},
	}
	if n := rand.IntN(100 * len(faults)); n < len(faults) && s.noisy.Load() {
		s.spoiled.Add(1)
		return faults[n]
	}
	return testenv.Fault{}
}

// disturb gives each kind of event its chance.
func (s *soak) disturb() {
	a, r, side := s.apps[s.random.IntN(len(s.apps))], s.replicas[s.random.IntN(soakReplicas)], s.random.IntN(len(s.clusters))
	mortal, c, proxy := s.replicas[1+s.random.IntN(soakReplicas-1)], s.clusters[side], r.proxies[side]
	for _, event := range []struct {
		name string
		// every is the mean time between two, in seconds.
		every float64
		// An event that lasts has its subject to itself, and returns what ends it.
		subject string
		begin   func() (end func())
	}{
		{"commits", 2, "", passing(func() { s.commit(a) })},
		{"hand edits", 1, "", passing(func() { a.cluster.Patch(s.t, "kubectl-patch", a.name, "configmap/settings", "data: {mode: edited}") })},
		{"deletions by hand", 5, "", passing(func() { s.deleteByHand(a) })},
		{"watches stalled", 20, "", passing(func() { proxy.StallWatches("configmaps") })},
		{"watches expired", 20, "", passing(func() { proxy.ExpireWatches() })},
		{"events lost", 20, "", passing(func() { proxy.LoseEvents(1, "configmaps") })},
		{"informers lagging", 20, fmt.Sprint(r.name, " watches ", side), func() func() { return proxy.StallWatches() }},
		{"caches corrupted", 60, "", passing(r.corruptCache)},
		{"API server restarts", 120, "", passing(func() { c.RestartAPIServer(s.t) })},
		{"hangs of the Git server", 90, "git", func() func() { s.git.Hang(); return s.git.Recover }},
		{"CRDs deleted", 90, fmt.Sprint("CRD ", side), func() func() { return s.deleteCRD(c) }},
		{"rights revoked", 60, fmt.Sprint(r.name, " rights ", side), func() func() { r.revoke[side](); return func() { r.grant(side) } }},
		{"tokens rotated", 60, fmt.Sprint(r.name, " token ", side), func() func() {
			token := proxy.RotateToken()
			return func() { r.setToken(side, token) }
		}},
		{"full disks", 60, r.name, func() func() { r.limitFiles("0"); return func() { r.limitFiles("unlimited") } }},
		{"SIGSTOPs", 60, r.name, func() func() { r.signal(syscall.SIGSTOP); return func() { r.signal(syscall.SIGCONT) } }},
		{"SIGKILLs", 30, mortal.name, func() func() { mortal.end(syscall.SIGKILL); return mortal.start }},
		{"SIGTERMs", 90, mortal.name, func() func() { mortal.end(syscall.SIGTERM); return mortal.start }},
	} {
		// Some faults end within a Lease's time, and some outlast it.
		due, lasts := s.random.Float64()*event.every < soakTick.Seconds(), time.Duration(1+s.random.IntN(25))*time.Second
		if _, busy := s.lasting[event.subject]; busy || !due {
			continue
		}
		s.events[event.name]++
		fmt.Fprintf(s.diary, "%s %s: app=%s replica=%s cluster=%s subject=%q lasts=%s\n", time.Now().Format(time.RFC3339Nano), event.name, a.name, r.name, soakContexts[side], event.subject, lasts)
		if end := event.begin(); end != nil {
			s.lasting[event.subject] = lastingFault{time.Now().Add(lasts), end}
		}
	}
}

func passing(event func()) func() func() {
	return func() func() { event(); return nil }
}

// endFaults ends those that are due by then.
func (s *soak) endFaults(then time.Time) {
	for subject, fault := range s.lasting {
		if fault.until.Before(then) {
			fault.end()
			delete(s.lasting, subject)
		}
	}
}

func (s *soak) commit(a *soakApp) {
	a.retired[a.only()] = time.Now()
	a.version++
	s.write(a)
	s.repo.Commit("Change " + a.name)
}

func (s *soak) deleteByHand(a *soakApp) {
	if err := a.cluster.Client.CoreV1().ConfigMaps(a.name).Delete(s.t.Context(), "routes", metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		must(s.t, err)
	}
}

func (s *soak) deleteCRD(c *testenv.Cluster) (restore func()) {
	const ref = "customresourcedefinition/gadgets.example.com"
	c.Delete(s.t, "", ref)
	return func() {
		testenv.Eventually(s.t, "the CRD to go", func() bool { return c.Get(s.t, "", ref) == nil })
		c.Apply(s.t, "operator", "", gadgetCRD)
	}
}

// corruptCache garbles each file in place. One that the replica removes meanwhile is skipped.
func (r *replica) corruptCache() {
	_ = filepath.WalkDir(r.cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && os.Chmod(path, 0o600) == nil {
			_ = os.WriteFile(path, []byte(strings.Repeat("garbage", 40)), 0o600)
		}
		return nil
	})
}
