package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/reconsole/reconsole/internal/fault"
)

// folder is where one sandbox lives. Only the entries named here are ever written or removed.
type folder string

func (f folder) kubeconfig() string { return filepath.Join(string(f), "kubeconfig") }
func (f folder) state() string      { return filepath.Join(string(f), "control-plane") }
func (f folder) lockFile() string   { return filepath.Join(string(f), "sandbox.lock") }

// These belong to a sandbox that runs in the background.
func (f folder) controlLock() string { return filepath.Join(string(f), "control.lock") }
func (f folder) serveLog() string    { return filepath.Join(string(f), "sandbox.log") }
func (f folder) serving() string     { return filepath.Join(f.state(), "serving") }

// prepare makes the folder, and refuses one in which a sandbox would overwrite somebody's files.
func (f folder) prepare() error {
	const remedy = "Choose another folder for the sandbox."
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return fault.New(fault.Observe, fault.Other, remedy, "making the sandbox's folder: %v", err)
	}
	for _, path := range []string{f.kubeconfig(), f.state()} {
		if exists(path) && !exists(f.lockFile()) {
			return fault.New(fault.Observe, fault.Other, remedy, "%s exists and does not belong to a sandbox", path)
		}
	}
	return nil
}

// claim locks the folder until the lock is closed or this process ends, and empties it of any earlier sandbox.
func (f folder) claim() (*flock.Flock, error) {
	if err := f.prepare(); err != nil {
		return nil, err
	}
	lock := flock.New(f.lockFile())
	held, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, fault.New(fault.Observe, fault.Other, "Stop that one, or choose another folder.", "a sandbox is already running in %s", f)
	}
	if err := errors.Join(f.clear(), os.Mkdir(f.state(), 0o700)); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// sweep reports whether a sandbox runs in the folder, and if none does, clears away what a killed one left.
func (f folder) sweep() (running bool, err error) {
	lock := flock.New(f.lockFile())
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return err == nil, err
	}
	return false, f.clear()
}

func (f folder) clear() error {
	return errors.Join(os.RemoveAll(f.kubeconfig()), os.RemoveAll(f.state()))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
