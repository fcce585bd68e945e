package figures

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

var (
	soakFor  = flag.Duration("soak", 0, "run the soak for this long")
	soakApps = flag.Int("soak.apps", fleetSize, "the soak's number of apps")
	soakSeed = flag.Uint64("soak.seed", 1, "the seed of the soak's events")
)

const (
	soakReplicas = 3
	soakPatience = 5 * time.Minute
	soakTick     = 250 * time.Millisecond
	// takeoverLimit is how soon the apps of a dead or frozen replica must have new holders.
	takeoverLimit = 20 * time.Second

	gadgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
`
)

var soakContexts = [2]string{"first", "second"}

// soak is replicas of `reconsole run` that drive the fleet on two clusters.
type soak struct {
	t           *testing.T
	random      *rand.Rand
	clusters    [2]*testenv.Cluster
	repo        *testenv.Repo
	git         *servers.Git
	definitions string
	// overflow is the file that defines overflowApp.
	overflow string
	apps     []*soakApp
	// The first replica is never killed, so that its memory tells of the whole run.
	replicas [soakReplicas]*replica

	// lasting has the faults that are in force.
	lasting map[string]lastingFault
	events  map[string]int
	diary   *os.File
	spoiled atomic.Int64
	noisy   atomic.Bool
}

// soakApp is an app of the fleet. Each commit changes its settings, and replaces one more ConfigMap with another.
type soakApp struct {
	name    string
	cluster *testenv.Cluster
	gadget  bool
	version int
	// retired says when each of those ConfigMaps left the source.
	retired map[string]time.Time
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 || runtime.GOOS != "linux" {
		t.Skip("give -soak a duration, on Linux")
	}
	binary = filepath.Join(t.TempDir(), "reconsole")
	timed(t, exec.Command("go", "build", "-o", binary, "../.."))
	s := newSoak(t)
	for i := range s.replicas {
		s.replicas[i] = s.newReplica(i)
	}
	t.Logf("%d apps in sync and shared out after %s", len(s.apps), s.converge())
	identities := s.identities()

	frozen, killed := s.replicas[1], s.replicas[2]
	s.timeTakeover("SIGSTOP", frozen, func() { frozen.signal(syscall.SIGSTOP) }, func() { frozen.signal(syscall.SIGCONT) })
	s.timeTakeover("SIGKILL", killed, func() { killed.end(syscall.SIGKILL) }, killed.start)

	s.storm()
	t.Logf("in sync %s after the last fault", s.converge())
	if err := command(s.replicas[0].kubeconfig, t.TempDir(), "status", s.definitions).Run(); err != nil {
		t.Errorf("a fresh `reconsole status` disagrees: %v", err)
	}
	if now := s.identities(); !maps.Equal(now, identities) {
		maps.DeleteFunc(identities, func(name, uid string) bool { return now[name] == uid })
		t.Errorf("deleted or made anew: %v", slices.Sorted(maps.Keys(identities)))
	}
	for _, r := range s.replicas {
		r.end(syscall.SIGTERM)
	}
	s.checkAudit()
	s.checkOverflow()
}

func newSoak(t *testing.T) *soak {
	s := &soak{
		t: t, random: rand.New(rand.NewPCG(*soakSeed, 0)), clusters: [2]*testenv.Cluster{testenv.Fresh(t), testenv.Fresh(t)},
		repo: testenv.NewRepo(t), definitions: filepath.Join(t.TempDir(), "apps.yaml"), lasting: map[string]lastingFault{}, events: map[string]int{},
	}
	s.diary = s.artifact("events.log")
	s.git = servers.NewGit(t, s.repo.Dir)
	s.repo.Write("base/objects.yaml", strings.Join(baseObjects(), "---\n"))
	s.repo.Write("base/kustomization.yaml", "resources: [objects.yaml]\n")
	for _, c := range s.clusters {
		c.Apply(t, "operator", "", gadgetCRD)
	}
	var definitions strings.Builder
	for i := range *soakApps {
		a := &soakApp{name: fmt.Sprintf("app-%04d", i), cluster: s.clusters[i%2], gadget: i%5 == 0, retired: map[string]time.Time{}}
		s.apps = append(s.apps, a)
		s.write(a)
		// The bystander carries the app's mark, as a copy of one of its objects would.
		a.cluster.Apply(t, "someone", a.name, fmt.Sprintf(`apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: bystander, annotations: {reconsole.dev/record: %[1]s/reconsole.%[1]s}}
`, a.name))
		fmt.Fprintf(&definitions, `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  source: {repoURL: %[2]q, targetRevision: main, path: apps/%[1]s}
  destination: {name: %[3]s, namespace: %[1]s}
  syncPolicy: {automated: {prune: true, selfHeal: true}}
`, a.name, s.git.URL, soakContexts[i%2])
	}
	s.repo.Commit("Add the fleet")
	must(t, os.WriteFile(s.definitions, []byte(definitions.String()), 0o600))
	s.addOverflow()
	return s
}

// artifact makes a file that -artifacts keeps.
func (s *soak) artifact(name string) *os.File {
	file, err := os.Create(filepath.Join(s.t.ArtifactDir(), name))
	must(s.t, err)
	s.t.Cleanup(func() { file.Close() })
	return file
}

func (a *soakApp) mode() string { return fmt.Sprint("v", a.version) }
func (a *soakApp) only() string { return "only-" + a.mode() }

func (s *soak) write(a *soakApp) {
	own := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + a.only() + "}\n"
	if a.gadget {
		own += "---\napiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: web}\nsize: 1\n"
	}
	s.repo.Write("apps/"+a.name+"/own.yaml", own)
	s.repo.Write("apps/"+a.name+"/kustomization.yaml", fmt.Sprintf(`namespace: %s
resources: [../../base, own.yaml]
patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: %s}}'}]
`, a.name, a.mode()))
}

// timeTakeover times how long the other replicas take to hold every app once one is lost.
func (s *soak) timeTakeover(how string, lost *replica, lose, restore func()) {
	count, began := lost.scrape().held, time.Now()
	lose()
	took := s.await(soakTick, func() string {
		held := 0
		for _, r := range s.replicas {
			if r != lost {
				held += r.scrape().held
			}
		}
		if held < len(s.apps) {
			return fmt.Sprintf("after %s, only %d apps have a holder", how, held)
		}
		return ""
	}, began)
	s.t.Logf("after %s, its %d apps had new holders in %s", how, count, took)
	if took > takeoverLimit {
		s.t.Errorf("that is longer than %s", takeoverLimit)
	}
	restore()
	s.converge()
}

// storm brings on the events, and ends every fault when the time is up.
func (s *soak) storm() {
	s.noisy.Store(true)
	var samples []usage
	began, ticks := time.Now(), time.Tick(soakTick)
	for sampled := began; time.Since(began) < *soakFor && !s.t.Failed(); <-ticks {
		s.endFaults(time.Now())
		s.disturb()
		if time.Since(sampled) > 2*time.Second && !s.replicas[0].frozen {
			if now := s.replicas[0].scrape().usage; now.resident > 0 {
				samples, sampled = append(samples, now), time.Now()
			}
		}
	}
	s.noisy.Store(false)
	s.endFaults(time.Now().Add(soakPatience))
	for _, name := range slices.Sorted(maps.Keys(s.events)) {
		s.t.Logf("%6d %s", s.events[name], name)
	}
	s.t.Logf("%6d spoiled requests", s.spoiled.Load())
	s.checkMemory(samples)
}

// converge waits until the replicas and the clusters agree that every app is in sync.
func (s *soak) converge() time.Duration { return s.await(time.Second, s.lagging, time.Now()) }

// await waits until whyNot has no answer, and returns the time since began.
func (s *soak) await(every time.Duration, whyNot func() string, began time.Time) time.Duration {
	for ticks, told := time.Tick(every), began; ; <-ticks {
		reason := whyNot()
		if reason == "" {
			return time.Since(began).Round(100 * time.Millisecond)
		}
		if time.Since(began) > soakPatience {
			s.t.Fatalf("waited %s, and %s", soakPatience, reason)
		}
		if time.Since(told) > 20*time.Second {
			told = time.Now()
			s.t.Logf("after %s, %s", told.Sub(began).Round(time.Second), reason)
		}
	}
}
