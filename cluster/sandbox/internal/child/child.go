// Package child runs programs that end when this process ends. It must not signal a process that it did not
// start.
package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Process is a running program.
type Process struct {
	name    string
	log     string
	process *os.Process
	exited  chan struct{}
	outcome error // set before exited is closed
}

// Start runs program in dir, with its output in dir/<program>.log.
func Start(dir, program string, env []string, args ...string) (*Process, error) {
	name := filepath.Base(program)
	p := &Process{name: name, log: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	// Never nil: inherited ETCD_* or proxy variables would reconfigure the program.
	cmd.Env = append([]string{}, env...)

	started := make(chan error)
	go p.supervise(cmd, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	return p, nil
}

func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends, so that thread must outlast the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	release, err := startTied(cmd)
	p.process = cmd.Process
	started <- err
	if err != nil {
		return
	}
	p.outcome = cmd.Wait()
	release()
	close(p.exited)
}

// Kill ends the program and waits for it. A sandbox holds nothing worth a slow, graceful stop.
func (p *Process) Kill() {
	_ = p.process.Kill() // fails only when it has ended already
	<-p.exited
}

// Err is nil while the program runs; afterwards it says how it ended, with its last output.
func (p *Process) Err() error {
	select {
	case <-p.exited:
	default:
		return nil
	}
	if p.outcome == nil {
		return fmt.Errorf("%s ended:\n%s", p.name, p.LastOutput())
	}
	return fmt.Errorf("%s ended (%w):\n%s", p.name, p.outcome, p.LastOutput())
}

// LastOutput returns the last few lines that the program wrote.
func (p *Process) LastOutput() string { return Tail(p.log) }

// Tail returns the last few lines of a log.
func Tail(log string) string {
	output, err := os.ReadFile(log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}
