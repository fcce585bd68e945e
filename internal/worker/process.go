package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// startTimeout bounds the wait for a new worker to say that it is ready.
const startTimeout = time.Minute

// program is the executable that this process runs.
type program struct {
	// name is the first argument. A program may choose what to do by it.
	name string
	path string
	file os.FileInfo
}

func thisProgram() (program, error) {
	path, err := os.Executable()
	if err != nil {
		return program{}, err
	}
	if runtime.GOOS == "linux" {
		// This path outlasts an upgrade or a removal of the file.
		path = "/proc/self/exe"
	}
	file, err := os.Stat(path)
	return program{os.Args[0], path, file}, err
}

// process is a running worker.
type process struct {
	cmd  *exec.Cmd
	conn *conn
	// exited is closed once cmd.ProcessState and lastWords may be read.
	exited    chan struct{}
	lastWords lastWords
	// retire ends the worker when it has been idle for long.
	retire *time.Timer
}

func (p program) start(ctx context.Context) (*process, error) {
	if now, err := os.Stat(p.path); err != nil || !os.SameFile(now, p.file) {
		return nil, errors.New("the program's file has been replaced or removed")
	}
	w := &process{cmd: exec.Command(p.path, argument), exited: make(chan struct{})}
	w.cmd.Args[0], w.cmd.Stderr = p.name, &w.lastWords
	// A stack overflow is expected here, and is worth no trace and no core dump.
	w.cmd.Env = append(os.Environ(), "GOTRACEBACK=none")
	to, err := w.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	from, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(w.exited)
		_ = w.cmd.Wait() // ProcessState tells how it ended.
	}()
	w.conn = newConn(from, to, maxResult)

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, w.kill)
	h, err := w.conn.receive()
	if err == nil {
		_, err = payload[bool](w.conn)
	}
	if !stop() || err != nil || h.Kind != ready {
		w.kill()
		return nil, fmt.Errorf("it did not answer (%s)", w.cmd.ProcessState)
	}
	return w, nil
}

// kill ends the worker and waits for that. It may have ended already.
func (w *process) kill() {
	_ = w.cmd.Process.Kill()
	<-w.exited
}

func (w *process) alive() bool {
	select {
	case <-w.exited:
		return false
	default:
		return true
	}
}

// explainEnd kills a worker whose connection failed with err, and says what became of the job.
func (w *process) explainEnd(j *job, err error) error {
	// A worker that closed its pipes is exiting, and its status is already set.
	w.kill()
	state, words := w.cmd.ProcessState, string(w.lastWords)
	switch {
	case errors.Is(err, errTooLarge):
		return j.overLimit("went over the limit of %d MiB of output", maxResult>>20)
	case strings.Contains(words, "fatal error: stack overflow"):
		return j.overLimit("went over the limit of %d MiB of stack", maxStack>>20)
	case state.ExitCode() == exitMemory:
		return j.overLimit("went over the limit of %d MiB of memory", maxMemory>>20)
	case strings.Contains(words, "out of memory"), strings.Contains(words, "cannot allocate memory"):
		return j.overLimit("ran out of memory, of which the limit is %d MiB", maxMemory>>20)
	case !state.Exited():
		return j.Fail("Check whether the machine or the container ran out of memory.", fmt.Sprintf("lost its worker process (%s)", state))
	}
	// A panic's text may quote a Secret, so it is left out.
	return j.Fail("Check the source with its own tool, and report this.", fmt.Sprintf("crashed its worker process (%s)", state))
}

// lastWords is the start of a worker's standard error. Only the Go runtime writes there, as the worker dies.
type lastWords []byte

func (l *lastWords) Write(data []byte) (int, error) {
	const enough = 16 << 10
	if len(*l) < enough {
		*l = append(*l, bytes.ReplaceAll(data, []byte(heartbeat), nil)...)
	}
	return len(data), nil
}
