//go:build unix

package child

import (
	"os/exec"
	"syscall"
)

// startWatched pairs cmd with a watchdog, for systems without a parent-death signal.
func startWatched(cmd *exec.Cmd) (release func(), err error) {
	// The watchdog comes first and leads the group that cmd joins, so cmd is never unguarded.
	// It kills that group once its input closes, which the kernel does however this process ends.
	watchdog := exec.Command("/bin/sh", "-c", "read -r line; kill -s KILL 0")
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	release = func() {
		lifeline.Close()
		_ = watchdog.Wait() // it ends by its own signal
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
