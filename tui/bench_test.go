package tui

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

// fleet has 1,000 apps of 10 objects, a tenth of the apps drifted.
func fleet() []*engine.App {
	apps := make([]*engine.App, 1000)
	for i := range apps {
		apps[i] = fleetApp(i, i%10 == 0)
	}
	return apps
}

func fleetApp(i int, drift bool) *engine.App {
	name := fmt.Sprintf("service-%04d", i)
	resources := []*engine.Resource{fixture.Object("Deployment", name)}
	if drift {
		resources = fixture.Drifted(name).Resources
	}
	for j := range 9 {
		resources = append(resources, fixture.Object("ConfigMap", fmt.Sprint(name, "-", j)))
	}
	return fixture.App(name, resources...)
}

func reportLatency(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(samples[len(samples)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkKeyToFrame takes the worst case: each key waits behind a snapshot,
// with the updates that arrive in one snapshotGap at 500 a second, and behind 100 new findings, and their frame.
func BenchmarkKeyToFrame(b *testing.B) {
	for name, prepare := range map[string][]string{"folded": nil, "unfolded": {"F"}, "findings": {"a"}} {
		b.Run(name, func(b *testing.B) {
			apps := fleet()
			s := fixture.NewEngine(apps...)
			var findings engine.Findings
			for three := range slices.Chunk(apps[:300], 3) {
				findings.Findings = append(findings.Findings, fixture.Finding(engine.ReasonCrashLoop, engine.HarmReduced, three...))
			}
			d := drive(b, s, 160, 48)
			d.press(prepare...)
			var samples []time.Duration
			for next := 0; b.Loop(); {
				apps = slices.Clone(apps)
				for range 500 * snapshotGap / time.Second {
					next++
					apps[next*37%1000] = fleetApp(next*37%1000, next%7 == 0)
				}
				s.Show(apps...)
				diagnosis := describe.Diagnose(findings)
				start := time.Now()
				d.diagnose(diagnosis)
				d.take(s.Snapshot())
				d.View()
				d.Update(fixture.Key("j"))
				d.View()
				samples = append(samples, time.Since(start))
			}
			reportLatency(b, samples)
		})
	}
}

func BenchmarkScrollALongDiff(b *testing.B) {
	var live, desired strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&live, "rule-%d: allow from 10.0.%d.0/24 to service port 8080\n", i, i%256)
		fmt.Fprintf(&desired, "rule-%d: allow from 10.1.%d.0/24 to service port 8443\n", i, i%256)
	}
	long := fixture.App("rules", fixture.Object("ConfigMap", "rules", fixture.Field("data rules.yaml", live.String(), desired.String(), engine.FateChange)))
	for name, prepare := range map[string][]string{"unified": {"2", "z"}, "side by side": {"2", "z", "v"}} {
		b.Run(name, func(b *testing.B) {
			start := time.Now()
			d := drive(b, fixture.NewEngine(long), 160, 48)
			opening := time.Since(start)
			d.press(prepare...)
			var samples []time.Duration
			for i := 0; b.Loop(); i++ {
				start := time.Now()
				d.Update(fixture.Key([]string{"pgdown", "pgup"}[i/200%2]))
				d.View()
				samples = append(samples, time.Since(start))
			}
			reportLatency(b, samples)
			b.ReportMetric(opening.Seconds()*1000, "open-ms")
		})
	}
}

// BenchmarkKeyToTerminal runs the whole program, from a key's byte to the frame's bytes on a pseudo-terminal.
func BenchmarkKeyToTerminal(b *testing.B) {
	apps := fleet()
	s := fixture.NewEngine(apps...)
	c := watch(b, s)
	go func() {
		ticker := time.NewTicker(time.Second / 500)
		defer ticker.Stop()
		for next := 0; b.Context().Err() == nil; next++ {
			<-ticker.C
			apps = slices.Clone(apps)
			apps[next%1000] = fleetApp(next%1000, next%10 == 0)
			s.Show(apps...)
		}
	}()
	var samples []time.Duration
	for i := 0; b.Loop(); i++ {
		time.Sleep(time.Duration(i%17) * time.Millisecond) // keys come at any point between two snapshots
		samples = append(samples, c.Latency([]string{"2", "1"}[i%2], []string{"[2]", "[1]"}[i%2]))
	}
	reportLatency(b, samples)
}

func BenchmarkIdle(b *testing.B) {
	watch(b, fixture.NewEngine(fleet()...))
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	time.Sleep(time.Second) // the start's garbage is collected
	before := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*float64(used()-before)/float64(b.Elapsed()), "%-of-a-core")
}
