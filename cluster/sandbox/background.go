package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/reconsole/reconsole/cluster/sandbox/internal/child"
	"github.com/reconsole/reconsole/cluster/sandbox/internal/programs"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	pollInterval = 100 * time.Millisecond
	stopTimeout  = time.Minute
)

// Up starts a sandbox that outlives this process, unless one runs in the folder already, and returns its
// kubeconfig's path. It runs the current program again with serveArgs, which must lead to Serve with the same Dir.
func Up(ctx context.Context, options Options, serveArgs ...string) (kubeconfig string, err error) {
	home, err := lastingFolder(options.Dir)
	if err != nil {
		return "", err
	}
	// Installing here shows the progress to the user rather than to a log.
	if _, err := programs.Ensure(ctx, options.progress()); err != nil {
		return "", err
	}
	control, err := takeControl(ctx, home)
	if err != nil {
		return "", err
	}
	defer control.Close()
	running, err := home.sweep()
	switch {
	case err != nil:
	case running:
		err = awaitRunning(ctx, home)
	default:
		fmt.Fprintln(options.progress(), "Starting the sandbox's control plane")
		err = spawn(ctx, home, serveArgs)
	}
	if err != nil {
		return "", err
	}
	return home.kubeconfig(), nil
}

// Serve runs a sandbox until ctx ends, Down is called or its folder is deleted.
// It fails if one of the sandbox's programs ends.
func Serve(ctx context.Context, options Options) (err error) {
	home, err := lastingFolder(options.Dir)
	if err != nil {
		return err
	}
	s := &Sandbox{}
	defer func() { err = errors.Join(err, s.Stop()) }()
	if _, err := s.occupy(string(home)); err != nil {
		return err
	}
	// Down removes this file. A signal would need a process ID, which may be another program's by then.
	if err := os.WriteFile(home.serving(), nil, 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_ = poll(ctx, func() (bool, error) { return !exists(home.serving()), nil }) // fails only when ctx has ended
	}()

	if err = s.start(ctx, home, options); err == nil {
		err = poll(ctx, func() (bool, error) { return false, s.plane.Err() })
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Down stops the sandbox that Up or Serve started and deletes its state. It reports whether one was running.
func Down(ctx context.Context, options Options) (wasRunning bool, err error) {
	home, err := lastingFolder(options.Dir)
	if err != nil || !exists(home.lockFile()) {
		return false, err
	}
	control, err := takeControl(ctx, home)
	if err != nil {
		return false, err
	}
	defer control.Close()
	if running, err := home.sweep(); !running {
		return false, err
	}
	if err := os.Remove(home.serving()); errors.Is(err, os.ErrNotExist) {
		return true, fault.New(fault.Observe, fault.Other, "Quit the program that started it.", "the sandbox in %s does not run in the background", home)
	} else if err != nil {
		return true, err
	}
	patience, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	err = poll(patience, func() (bool, error) {
		running, err := home.sweep()
		return !running, err
	})
	if ctx.Err() == nil && wait.Interrupted(err) {
		err = fault.New(fault.Observe, fault.Other, "Kill the process that holds "+home.lockFile()+".", "the sandbox has not stopped after %s", stopTimeout)
	}
	return true, err
}

func lastingFolder(dir string) (folder, error) {
	if err := supported(); err != nil {
		return "", err
	}
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fault.New(fault.Observe, fault.Other, "Set HOME.", "no cache folder for the sandbox: %v", err)
		}
		dir = filepath.Join(cache, "reconsole", "sandbox")
	}
	dir, err := filepath.Abs(dir)
	return folder(dir), err
}

// takeControl makes calls of Up and Down on one folder take turns.
func takeControl(ctx context.Context, home folder) (*flock.Flock, error) {
	if err := home.prepare(); err != nil {
		return nil, err
	}
	control := flock.New(home.controlLock())
	_, err := control.TryLockContext(ctx, pollInterval)
	return control, err
}

func awaitRunning(ctx context.Context, home folder) error {
	return poll(ctx, func() (bool, error) {
		running, err := home.sweep()
		if err == nil && !running {
			err = fault.New(fault.Observe, fault.Other, "Try again.", "the sandbox in %s stopped while it was starting", home)
		}
		return exists(home.kubeconfig()), err
	})
}

func spawn(ctx context.Context, home folder, serveArgs []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(home.serveLog())
	if err != nil {
		return err
	}
	defer log.Close()
	server := exec.Command(self, serveArgs...)
	server.Stdout, server.Stderr = log, log
	if err := child.StartDetached(server); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // its log says more than its status
		close(ended)
	}()
	err = poll(ctx, func() (bool, error) {
		select {
		case <-ended:
			return false, fault.New(fault.Observe, fault.Other, "Its whole output is in "+home.serveLog()+".",
				"the sandbox's process ended:\n%s", child.Tail(home.serveLog()))
		default:
			return exists(home.kubeconfig()), nil
		}
	})
	if err != nil {
		_ = server.Process.Kill() // fails only when it has ended already
		<-ended
		_, _ = home.sweep() // the next Up or Down sweeps again
	}
	return err
}

func poll(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { return done() })
}
