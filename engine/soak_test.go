package engine

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

var (
	soakFor  = flag.Duration("soak", 0, "run the soak for this long")
	soakApps = flag.Int("soak.apps", 100, "the soak's number of apps")
)

const (
	soakReplicas = 3
	soakPatience = 5 * time.Minute
	// soakBase and an overlay's two ConfigMaps make ten objects an app.
	soakBase = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: routes}, data: {k: one}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {greeting: aGVsbG8=}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {matchLabels: {app: web}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
---
`
)

// soak is replicas that drive apps on two clusters. Each replica is an engine with a fault proxy for each cluster.
type soak struct {
	t        *testing.T
	random   *rand.Rand
	clusters [2]*bench
	apps     []*soakApp
	target   string
	replicas [soakReplicas]*replica

	retired           sync.Map
	injected, deleted atomic.Int64
	events            map[string]int
}

type soakApp struct {
	*bench
	name    string
	version int
}

type replica struct {
	*Engine
	proxies [2]*testenv.Proxy
	dead    atomic.Bool
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("give -soak a duration")
	}
	s, began := newSoak(t), time.Now()
	t.Cleanup(func() {
		for _, r := range s.replicas {
			r.Close()
		}
	})
	for i := range s.replicas {
		s.startReplica(i)
	}
	s.converge()
	before := heapInUse()
	t.Logf("%d apps in sync after %s, with a heap of %d MiB", len(s.apps), time.Since(began).Round(time.Second), before>>20)

	for end := time.Now().Add(*soakFor); time.Now().Before(end) && !t.Failed(); time.Sleep(250 * time.Millisecond) {
		s.events[s.disturb()]++
	}
	calm := time.Now()
	s.converge()
	after := heapInUse()
	t.Logf("%v, %d faulty replies, %d deletions; in sync %s later, with a heap of %d MiB",
		s.events, s.injected.Load(), s.deleted.Load(), time.Since(calm).Round(time.Second), after>>20)
	if after > before+before/4 {
		t.Errorf("the heap grew from %d to %d MiB", before>>20, after>>20)
	}
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func newSoak(t *testing.T) *soak {
	s := &soak{t: t, random: rand.New(rand.NewPCG(*modelSeed, 0)), events: map[string]int{}}
	s.clusters = [2]*bench{benchOn(t, testenv.Shared(t)), benchOn(t, testenv.Fresh(t))}
	repo := s.clusters[0].repo
	repo.Write("base/objects.yaml", soakBase+deployment("web", "web:1"))
	repo.Write("base/kustomization.yaml", "resources: [objects.yaml]\n")
	var applications []string
	for i := range *soakApps {
		b := *s.clusters[i%2]
		b.ns, b.repo = b.Namespace(t), repo
		a := &soakApp{bench: &b, name: fmt.Sprint("app", i)}
		a.write()
		application := b.application(a.name, a.name, automated)
		if i%2 == 1 {
			application = inContext(application, "second")
		}
		s.apps, applications = append(s.apps, a), append(applications, application)
	}
	repo.Commit("Add the fleet")
	s.target = s.clusters[0].file(applications...)
	return s
}

// write gives the app's present version a value to change and an object of its own, which the next version prunes.
func (a *soakApp) write() {
	a.repo.Write(a.name+"/kustomization.yaml", "resources: [../base, own.yaml]\n")
	a.repo.Write(a.name+"/own.yaml", configMap("settings", fmt.Sprint("k: v", a.version))+"---\n"+configMap(a.only(a.version), "k: one"))
}

func (a *soakApp) only(version int) string { return fmt.Sprint("only", version) }

func (s *soak) startReplica(index int) {
	r := &replica{}
	for i, b := range s.clusters {
		r.proxies[i] = b.Proxy(s.t, b.user)
		r.proxies[i].Intercept(func(request testenv.Request) testenv.Fault { return s.meddle(r, request) })
	}
	addContext(s.t, r.proxies[0].Kubeconfig, "second", r.proxies[1], s.clusters[1].ns)
	options := s.clusters[0].options(Headless, s.target)
	options.Rules.ExplicitPath, options.Interval = r.proxies[0].Kubeconfig, 5*time.Second
	options.Logger = slog.New(slog.DiscardHandler)
	r.Engine, s.replicas[index] = New(options), r
	r.Start(s.t.Context())
}

// meddle spoils one request in a hundred, and checks each deletion.
func (s *soak) meddle(r *replica, request testenv.Request) testenv.Fault {
	if r.dead.Load() {
		return testenv.Fault{Status: http.StatusServiceUnavailable}
	}
	if request.IsWrite() && request.Verb == "delete" && request.Resource != "leases" {
		s.deleted.Add(1)
		if _, retired := s.retired.Load(request.Namespace + "/" + request.Name); !retired {
			s.t.Errorf("wrongly deleted: %s", request)
		}
	}
	faults := []testenv.Fault{
		{Status: http.StatusTooManyRequests, RetryAfter: 1}, {Status: http.StatusInternalServerError},
		{Delay: 2 * time.Second}, {DropBefore: true}, {DropAfter: true},
	}
	if n := rand.IntN(100 * len(faults)); n < len(faults) {
		s.injected.Add(1)
		return faults[n]
	}
	return testenv.Fault{}
}

func (s *soak) disturb() string {
	a, index := s.apps[s.random.IntN(len(s.apps))], s.random.IntN(soakReplicas)
	proxy := s.replicas[index].proxies[s.random.IntN(2)]
	switch n := s.random.IntN(1000); {
	case n < 300:
		s.retired.Store(a.ns+"/"+a.only(a.version), true)
		a.version++
		a.write()
		a.repo.Commit("Change " + a.name)
		return "commits"
	case n < 940:
		a.editByHand("settings", "edited")
		return "hand edits"
	case n < 960:
		proxy.StallWatches("configmaps")
		return "stalls"
	case n < 980:
		proxy.ExpireWatches()
		return "expiries"
	case n < 998:
		s.replicas[index].dead.Store(true)
		s.replicas[index].Close()
		// The proxies last as long as the test, and their hooks would keep the engine in memory.
		s.replicas[index].Engine = nil
		s.startReplica(index)
		return "kills"
	}
	a.RestartAPIServer(s.t)
	return "API server restarts"
}

// converge waits until every replica finds every app in sync, and the clusters agree.
func (s *soak) converge() {
	deadline := time.Now().Add(soakPatience)
	for lagging := s.lagging(); lagging != ""; lagging = s.lagging() {
		if time.Now().After(deadline) {
			s.t.Fatalf("not in sync after %s: %s", soakPatience, lagging)
		}
		time.Sleep(time.Second)
	}
}

func (s *soak) lagging() string {
	head := strings.TrimSpace(s.clusters[0].repo.Git("rev-parse", "HEAD"))
	for _, r := range s.replicas {
		apps := r.Snapshot().Apps
		if i := slices.IndexFunc(apps, func(app *App) bool { return app.Sync != Synced || app.Revision != head }); i >= 0 {
			return describeSnapshot(&Snapshot{Apps: apps[i : i+1]})
		} else if len(apps) < len(s.apps) {
			return "the apps are being loaded"
		}
	}
	for _, a := range s.apps {
		if a.text("configmap/settings", "data", "k") != fmt.Sprint("v", a.version) || a.Get(s.t, a.ns, "configmap/"+a.only(a.version)) == nil {
			return a.name + " is not at its version"
		}
		for version := range a.version {
			if a.Get(s.t, a.ns, "configmap/"+a.only(version)) != nil {
				return a.name + " keeps " + a.only(version)
			}
		}
	}
	return ""
}
