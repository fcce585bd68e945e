package child

import (
	"os/exec"
	"syscall"
)

// startTied starts cmd in its own process group, so that ctrl+c reaches only its owner.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return func() {}, cmd.Start()
}
