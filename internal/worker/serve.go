package worker

import (
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A worker's exit statuses. The Go runtime exits with 2.
const (
	exitBroken = 3
	exitMemory = 4
)

const (
	memoryCheckEvery = 10 * time.Millisecond
	heartbeatEvery   = 250 * time.Millisecond
	// heartbeat is written to standard error. That fails once the parent has gone, on every system.
	heartbeat = "\x00"
)

// serve is a worker's main function. It runs one task after another, until its standard input ends.
func serve() (status int) {
	c, stderr := newConn(os.Stdin, os.Stdout, maxMemory), os.Stderr
	// Helm and Kustomize print warnings, which may quote values. Writes to a nil file fail quietly.
	os.Stdout, os.Stderr = nil, nil
	log.SetOutput(io.Discard)
	// Ctrl+C reaches the whole process group, and the parent may choose to go on.
	signal.Ignore(os.Interrupt)
	applyLimits()

	if send(c, header{Kind: ready}, true) != nil {
		return exitBroken
	}
	for {
		h, err := c.receive()
		task := tasks[h.Name]
		if err != nil || h.Kind != start || task == nil {
			return exitBroken
		}
		done := make(chan struct{})
		go watch(stderr, done)
		err = task(&Parent{conn: c})
		close(done)
		if err != nil {
			return exitBroken
		}
	}
}

func applyLimits() {
	debug.SetMaxStack(maxStack)
	// Garbage may pile up, for speed, but is collected well before it would count as going over the limit.
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	// The watch needs a thread beside the task's.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	if runtime.GOOS == "linux" {
		// If the machine runs out of memory first, the kernel should kill a worker and not its parent.
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	}
}

// watch ends the worker if its task takes too much memory, or its parent has gone. The runtime counts memory when
// it is allocated, so one huge allocation is seen before much of it has been filled.
func watch(stderr *os.File, done <-chan struct{}) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	checks, beats := time.Tick(memoryCheckEvery), time.Tick(heartbeatEvery)
	for {
		select {
		case <-done:
			return
		case <-checks:
			if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > maxMemory {
				os.Exit(exitMemory)
			}
		case <-beats:
			if _, err := stderr.WriteString(heartbeat); err != nil {
				os.Exit(exitBroken)
			}
		}
	}
}
