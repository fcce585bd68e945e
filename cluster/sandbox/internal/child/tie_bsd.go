//go:build unix && !linux

package child

import "os/exec"

func startTied(cmd *exec.Cmd) (release func(), err error) { return startWatched(cmd) }
