// Package userdir finds reconsole's folder for what must outlive the cache. It must not create or read it.
package userdir

import (
	"os"
	"path/filepath"
)

// State is $XDG_STATE_HOME/reconsole, or else ~/.local/state/reconsole.
func State() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "reconsole"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "reconsole"), err
}
