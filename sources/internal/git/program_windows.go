package git

import (
	"os/exec"
	"syscall"
)

const createNoWindow = 0x08000000

// detach takes the console from git, so that ssh cannot prompt over ours.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: createNoWindow}
}
