package figures

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
)

const (
	fleetSize = 100
	healCount = 41
	// idleSpan is one life of a watch, so that their renewals are counted.
	idleSpan = 2 * time.Minute
)

func TestMain(m *testing.M) { testenv.Main(m) }

// table gathers the figures, and what later ones are held against.
type table struct {
	rows                  []string
	floor, bigFloor, cold time.Duration
	peak                  float64
}

func (t *table) add(figure, goal, format string, args ...any) {
	t.rows = append(t.rows, fmt.Sprintf("| %s | %s | %s |", figure, fmt.Sprintf(format, args...), goal))
}

// against words a time and its ratio to another, if that was measured in this run.
func against(took, base time.Duration, name string) string {
	if base == 0 {
		return fmt.Sprintf("%.2f s", took.Seconds())
	}
	return fmt.Sprintf("%.2f s, %.2f × %s (%.2f s)", took.Seconds(), took.Seconds()/base.Seconds(), name, base.Seconds())
}

func BenchmarkFigures(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("memory is read from /proc")
	}
	binary = filepath.Join(b.TempDir(), "reconsole")
	timed(b, exec.Command("go", "build", "-o", binary, "../.."))
	t := &table{}
	b.Run("floor", func(b *testing.B) { t.floor = newFleet(b, fleetSize).floor(b) })
	b.Run("fleet", t.fleet)
	b.Run("distant", t.distant)
	b.Run("crowded", t.crowded)
	b.Run("prometheus", t.prometheus)
	b.Run("tenfoldFloor", func(b *testing.B) { t.bigFloor = newFleet(b, 10*fleetSize).floor(b) })
	b.Run("tenfold", t.tenfold)
	b.Run("idle", t.idle)
	fmt.Printf("\n| Figure | Measured | Goal |\n|---|---|---|\n%s\n\n", strings.Join(t.rows, "\n"))
}

func (t *table) fleet(b *testing.B) {
	f := newFleet(b, fleetSize)
	r := run(b, f, f.user.Kubeconfig)
	t.cold = r.untilCreated(b, fleetSize*objectsPerApp)
	t.add("Empty cluster to every object created", "2.5 ×", "%s", against(t.cold, t.floor, "the floor"))
	t.add("API requests until settled", "1,500", "%d", len(f.settled(b)))
	t.peak = r.peakMiB(b)
	t.add("Peak memory", "120 MiB", "%.0f MiB", t.peak)
	t.add("Hand edit to healed, median", "25 ms", "%d ms", f.heal(b, f.apps[:healCount]).Milliseconds())
	t.add("Webhook to applied commit, median", "300 ms", "%d ms", median(5, func(i int) time.Duration {
		app := f.apps[len(f.apps)-1-i]
		f.repo.Write(overlay(app, `patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: pushed}}'}]`))
		f.repo.Commit("Change one overlay")
		return f.untilSetting(b, app, "pushed", func() { r.push(b, f.repo.URL) })
	}).Milliseconds())
	r.stop()

	cache := b.TempDir()
	diff := func(flags ...string) time.Duration {
		return timed(b, command(f.user.Kubeconfig, cache, append([]string{"diff", f.definitions}, flags...)...))
	}
	diff()
	var local []time.Duration
	server := median(21, func(int) time.Duration { local = append(local, diff("--local-diff")); return diff() })
	t.add("Server-side diff of the fleet, warm", "1.05 ×", "%s", against(server, median(len(local), func(i int) time.Duration { return local[i] }), "the local method"))

	began := time.Now()
	console := terminal.Exec(b, terminal.Options{}, command(f.user.Kubeconfig, cache, f.definitions))
	console.Wait("Applications")
	first := time.Since(began)
	// The worst app sorts first, so one without a verdict would be in sight.
	console.WaitFor("every verdict", func() bool {
		screen := console.Screen()
		return strings.Contains(screen, fmt.Sprint(fleetSize, " apps")) && strings.Contains(screen, "Synced") && !strings.Contains(screen, "Unknown")
	})
	t.add("Console: first frame", "200 ms", "%d ms", first.Milliseconds())
	t.add("Console: every verdict", "2 s", "%.2f s", time.Since(began).Seconds())
}

func (t *table) idle(b *testing.B) {
	f := newFleet(b, fleetSize)
	run(b, f, f.user.Kubeconfig).untilCreated(b, fleetSize*objectsPerApp)
	before := len(f.settled(b))
	<-time.After(idleSpan)
	watches, others := 0.0, 0.0
	for _, request := range f.Requests(b, f.user)[before:] {
		if request.Verb == "watch" {
			watches++
		} else {
			others++
		}
	}
	t.add("Requests a minute when idle", "15", "%.1f, and %.1f renewed watches", others/idleSpan.Minutes(), watches/idleSpan.Minutes())
}

func (t *table) distant(b *testing.B) {
	f := newFleet(b, fleetSize)
	proxy := f.Proxy(b, f.user)
	proxy.Intercept(func(testenv.Request) testenv.Fault { return testenv.Fault{Delay: 50 * time.Millisecond} })
	took := run(b, f, proxy.Kubeconfig).untilCreated(b, fleetSize*objectsPerApp)
	t.add("The fleet with 50 ms added to each request", "2 ×", "%s", against(took, t.cold, "loopback"))
}

func (t *table) crowded(b *testing.B) {
	f := newFleet(b, fleetSize)
	f.crowd(b, 20_000)
	r := run(b, f, f.user.Kubeconfig)
	r.untilCreated(b, fleetSize*objectsPerApp)
	f.settled(b)
	peak := r.peakMiB(b)
	t.add("Peak memory among 20,000 other objects", "+10%", "%.0f MiB, %+.0f%%", peak, 100*(peak/t.peak-1))
}

func (t *table) tenfold(b *testing.B) {
	f := newFleet(b, 10*fleetSize)
	r := run(b, f, f.user.Kubeconfig)
	r.untilCreated(b, len(f.apps)*objectsPerApp/3)
	testenv.Eventually(b, "apps to heal", func() bool { return len(r.finished(f.apps)) >= healCount })
	// Bulk work gives way to a heal, so the sync must be back at full speed before each edit.
	finished := r.finished(f.apps)
	busy := median(healCount, func(i int) time.Duration {
		r.untilCreated(b, r.count()+10*objectsPerApp)
		return f.heal(b, finished[i:i+1])
	})
	t.add("1,000 apps: every object created", "3 ×", "%s", against(r.untilCreated(b, len(f.apps)*objectsPerApp), t.bigFloor, "the floor"))
	f.settled(b)
	t.add("1,000 apps: peak memory", "400 MiB", "%.0f MiB", r.peakMiB(b))
	t.add("1,000 apps: heal, median", "25 ms", "%d ms", f.heal(b, f.apps[len(f.apps)-healCount:]).Milliseconds())
	t.add("1,000 apps: heal during the first sync, median", "25 ms", "%d ms", busy.Milliseconds())
}

func (t *table) prometheus(b *testing.B) {
	manifests := testenv.Corpus(b, "kube-prometheus/manifests")
	if _, err := exec.LookPath("kubectl"); err != nil {
		b.Skip("kubectl is not on PATH")
	}
	kubeconfig := testenv.Inert(b).Kubeconfig
	timed(b, command(kubeconfig, b.TempDir(), "sync", manifests))
	var cache string
	cold := median(3, func(int) time.Duration {
		cache = b.TempDir()
		return timed(b, command(kubeconfig, cache, "diff", manifests))
	})
	warm := median(3, func(int) time.Duration { return timed(b, command(kubeconfig, cache, "diff", manifests)) })
	kubectl := median(3, func(int) time.Duration {
		cmd, began := exec.Command("kubectl", "diff", "--server-side", "--force-conflicts", "-R", "-f", manifests), time.Now()
		cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
		// It exits with 1 for a difference, which its own manager's claims may be.
		if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() > 1 {
			b.Fatalf("kubectl: %v\n%.2000s", err, output)
		}
		return time.Since(began)
	})
	t.add("Diff of kube-prometheus, empty caches", "0.5 ×", "%s", against(cold, kubectl, "kubectl"))
	t.add("Diff of kube-prometheus, the next time", "0.2 ×", "%s", against(warm, kubectl, "kubectl"))
}
