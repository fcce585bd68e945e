//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal from git, so that ssh cannot prompt over the
// console, and makes a cancellation reach git's children.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
