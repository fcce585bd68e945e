package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/slot"
)

const (
	askNote     Question[string, string] = "note"
	askDownload Question[string, string] = "download"
)

var hoard [][]byte

// recurse needs far more stack than a worker has.
func recurse(depth int) int {
	if depth == maxStack {
		return 0
	}
	return recurse(depth+1) + 1
}

// obey does what its input says, and returns the worker's process ID.
var obey = NewTask("obey", func(parent *Parent, order string) (string, error) {
	switch order {
	case "recurse":
		return fmt.Sprint(recurse(0)), nil
	case "hoard":
		// Memory that is never written to costs the machine nothing.
		hoard = append(hoard, make([]byte, maxMemory))
		select {}
	case "hang":
		_, _ = askNote.Ask(parent, fmt.Sprint(os.Getpid()))
		select {}
	case "ask":
		if _, err := askNote.Ask(parent, ""); err != nil {
			return "", err
		}
	case "download":
		return askDownload.Ask(parent, "chart")
	case "dawdle":
		<-time.After(10 * testPatience)
	case "panic":
		panic("hunter2")
	case "print":
		fmt.Println("noise")
		fmt.Fprintln(os.Stderr, "noise")
	case "fail":
		return "", fault.New(fault.Diff, fault.Render, "Mend it.", "no good").At("a.yaml", 3)
	}
	return fmt.Sprint(os.Getpid()), nil
})

func TestMain(m *testing.M) {
	Main()
	if os.Getenv("WORKER_TEST_PARENT") != "" {
		_, _ = obey.Run(context.Background(), "hang", call(func(_ context.Context, pid string) (string, error) {
			fmt.Println(pid)
			return "", nil
		}))
	}
	os.Exit(m.Run())
}

const testPatience = 50 * time.Millisecond

// testPool has two places in the quick lane, and one in the slow lane.
func testPool(t *testing.T, patience time.Duration) *pool {
	t.Parallel()
	p := newPool(workers.Load().program)
	p.quick, p.slow, p.patience = make(lane, 2), make(lane, 1), patience
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, w := range p.idle {
			w.kill()
		}
	})
	return p
}

func call(note func(context.Context, string) (string, error)) Call {
	if note == nil {
		note = func(context.Context, string) (string, error) { return "", nil }
	}
	return Call{
		Answers: []Answer{askNote.AnswerWith(note)},
		Fail:    func(remedy, cause string) error { return fault.New(fault.Diff, fault.Render, remedy, "it %s", cause) },
	}
}

func mustObey(t *testing.T, p *pool, order string, c Call) string {
	t.Helper()
	pid, err := obey.runIn(t.Context(), p, order, c)
	if err != nil {
		t.Error(err)
	}
	return pid
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline, ticks := time.After(time.Minute), time.Tick(5*time.Millisecond); !holds(); {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		case <-ticks:
		}
	}
}

// running is false of a zombie too, since nobody may be there to reap an orphan.
func running(t *testing.T, pid string) bool {
	if runtime.GOOS != "linux" {
		t.Skip("this needs /proc")
	}
	status, err := os.ReadFile("/proc/" + pid + "/status")
	return err == nil && !strings.Contains(string(status), "State:\tZ")
}

func TestEachLimitIsNamedAndThePoolGoesOn(t *testing.T) {
	p := testPool(t, time.Minute)
	for _, test := range []struct {
		order   string
		time    time.Duration
		want    string
		isLimit bool
	}{
		{"recurse", 0, "it went over the limit of 64 MiB of stack", true},
		{"hoard", 0, "it went over the limit of 1024 MiB of memory", true},
		{"hang", 100 * time.Millisecond, "it went over the limit of 100ms", true},
		{"panic", 0, "it crashed its worker process (exit status 2)", false},
		{"fail", 0, "a.yaml:3: no good", false},
	} {
		c := call(nil)
		c.Time = test.time
		_, err := obey.runIn(t.Context(), p, test.order, c)
		limit, _ := errors.AsType[*LimitError](err)
		known, _ := errors.AsType[*fault.Error](err)
		if known == nil || known.Error() != test.want || known.Remedy == "" || (limit != nil) != test.isLimit {
			t.Errorf("%s: got %#v, want %s", test.order, err, test.want)
		}
	}
	mustObey(t, p, "print", call(nil))
}

func TestWaitingForAnAnswerIsNotHeldAgainstTheProgram(t *testing.T) {
	p := testPool(t, time.Minute)
	c := call(func(ctx context.Context, _ string) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	c.Time = 500 * time.Millisecond
	_, err := obey.runIn(t.Context(), p, "ask", c)
	if _, isLimit := errors.AsType[*LimitError](err); err == nil || isLimit || !strings.Contains(err.Error(), "mostly waiting") {
		t.Errorf("got %v", err)
	}
}

func TestAWorkerIsUsedAgainAndEndsWhenIdle(t *testing.T) {
	p := testPool(t, time.Minute)
	first := mustObey(t, p, "", call(nil))
	if second := mustObey(t, p, "", call(nil)); second != first || first == fmt.Sprint(os.Getpid()) {
		t.Errorf("the tasks ran in the processes %s and %s", first, second)
	}
	p.idle[0].kill()
	p.idleLife = time.Millisecond
	third := mustObey(t, p, "", call(nil))
	eventually(t, "the idle worker to end", func() bool { return !running(t, third) })
}

func TestCancellingKillsTheWorker(t *testing.T) {
	p := testPool(t, time.Minute)
	ctx, cancel := context.WithCancel(t.Context())
	var pid string
	_, err := obey.runIn(ctx, p, "hang", call(func(_ context.Context, noted string) (string, error) {
		pid = noted
		cancel()
		return "", nil
	}))
	if err == nil || err.Error() != context.Canceled.Error() || running(t, pid) {
		t.Errorf("got %v, and the worker runs: %v", err, running(t, pid))
	}
}

func TestABusyWorkerEndsWithItsParent(t *testing.T) {
	t.Parallel()
	parent := exec.CommandContext(t.Context(), workers.Load().program.path)
	parent.Env = append(os.Environ(), "WORKER_TEST_PARENT=1")
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	pid := strings.TrimSpace(line)
	if err != nil || !running(t, pid) {
		t.Fatalf("got the worker %q, %v", pid, err)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	eventually(t, "the orphan to end", func() bool { return !running(t, pid) })
}

func TestEndlessCallsLeaveRoomForOthers(t *testing.T) {
	p := testPool(t, testPatience)
	ctx, cancel := context.WithCancel(t.Context())
	var endless sync.WaitGroup
	var begun, delayed atomic.Int32
	const count = 4
	for i := range count {
		c := call(func(context.Context, string) (string, error) { begun.Add(1); return "", nil })
		c.Program = fmt.Sprint("chart ", i)
		endless.Go(func() {
			_, _ = obey.runIn(slot.OnDelay(ctx, sync.OnceFunc(func() { delayed.Add(1) })), p, "hang", c)
		})
	}
	eventually(t, "each to be overdue", func() bool { return delayed.Load() == count && len(p.slow) == 1 && len(p.quick) == 0 })
	// However busy the machine is, this one must not count as slow.
	c := call(nil)
	c.Program = "good"
	g := p.join(c.Program)
	g.usual = time.Minute
	mustObey(t, p, "", c)
	cancel()
	endless.Wait()
	if p.leave(c.Program, g); begun.Load() > count || len(p.quick)+len(p.slow)+len(p.groups) > 0 {
		t.Errorf("%d began, and %d places and %d groups are left", begun.Load(), len(p.quick)+len(p.slow), len(p.groups))
	}
}

func TestCallsOfOneEndlessProgramShareItsFailure(t *testing.T) {
	p := testPool(t, testPatience)
	c := call(nil)
	c.Program, c.Time = "chart", 10*testPatience
	g := p.join(c.Program)
	failures := make(chan error)
	const count = 4
	for range count {
		go func() {
			_, err := obey.runIn(t.Context(), p, "hang", c)
			failures <- err
		}()
	}
	got := map[string]int{}
	for range count {
		err := <-failures
		if _, isLimit := errors.AsType[*LimitError](err); !isLimit {
			t.Fatalf("got %v", err)
		}
		got[err.Error()]++
	}
	if got["it went over the limit of 500ms"] != 1 || got["it is slow, and with the same files for another app it went over the limit of 500ms"] != count-1 {
		t.Errorf("got %v", got)
	}
	// With other values the same program may be fine.
	g.usual, c.Time = time.Minute, 0
	mustObey(t, p, "", c)
}

func TestSlowCallsAllFinish(t *testing.T) {
	p := testPool(t, testPatience)
	var calls sync.WaitGroup
	for _, program := range []string{"a", "a", "b"} {
		c := call(nil)
		c.Program = program
		calls.Go(func() { mustObey(t, p, "dawdle", c) })
	}
	calls.Wait()
}

func TestALongDownloadKeepsNoWorkerAndIsMadeOnce(t *testing.T) {
	p := testPool(t, testPatience)
	downloads := 0
	c := call(nil)
	c.Answers = append(c.Answers, AnswerByFetching(askDownload, func(ctx context.Context, what string) (string, error) {
		downloads++
		if len(p.slow) == 0 {
			eventually(t, "its place to be free", func() bool { return len(p.quick) == 0 })
		}
		return what + ".tgz", ctx.Err()
	}))
	if got := mustObey(t, p, "download", c); got != "chart.tgz" || downloads != 1 {
		t.Errorf("got %q after %d downloads", got, downloads)
	}
}

var explore = NewTask("explore", func(parent *Parent, root Root) (seen []string, err error) {
	files := parent.FS(root)
	files.(*parentFS).ReadAhead([]string{"a/b.yaml", "a", "absent", "refused"})
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		content, _ := io.ReadAll(file)
		info, err := entry.Info()
		seen = append(seen, fmt.Sprint(name, " ", info.Size(), " ", string(content)))
		return err
	})
	_, absent := fs.Stat(files, "absent")
	_, refused := fs.ReadFile(files, "refused")
	_, unshared := fs.Stat(parent.FS(root+1), ".")
	return append(seen, fmt.Sprint(errors.Is(absent, fs.ErrNotExist), " ", errors.Is(refused, fs.ErrNotExist), " ", fault.From(refused, "").Remedy, " ", unshared)), err
})

type refusingFS struct{ fstest.MapFS }

func (f refusingFS) ReadFile(name string) ([]byte, error) {
	if name == "refused" {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fault.New(fault.Read, fault.Other, "Stay inside.", "it points outside")}
	}
	return f.MapFS.ReadFile(name)
}

func TestATaskReadsTheParentsFiles(t *testing.T) {
	p := testPool(t, time.Minute)
	files := &Files{}
	root := files.Share(refusingFS{fstest.MapFS{"a/b.yaml": {Data: []byte("one")}, "a/c.yaml": {Data: []byte("two")}, "empty": {}}})
	c := call(nil)
	c.Answers = files.Answers()
	got, err := explore.runIn(t.Context(), p, root, c)
	if want := "a/b.yaml 3 one|a/c.yaml 3 two|empty 0 |true false Stay inside. stat .: invalid argument"; err != nil || strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, err)
	}
}
