//go:build unix

package child

import (
	"os/exec"
	"syscall"
)

// Supported says whether programs can be tied to this process on this system.
const Supported = true

// StartDetached starts cmd so that it outlives this process and its terminal.
func StartDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}
