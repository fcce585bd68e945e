//go:build !unix

package child

import (
	"errors"
	"os/exec"
)

// Supported says whether programs can be tied to this process on this system.
const Supported = false

// StartDetached is not supported here.
func StartDetached(*exec.Cmd) error { return errors.ErrUnsupported }

func startTied(*exec.Cmd) (release func(), err error) { return nil, errors.ErrUnsupported }
