//go:build unix

package child

import (
	"os/exec"
	"testing"
)

func TestTheWatchdogKillsItsProgramWhenTheLifelineCloses(t *testing.T) {
	program := exec.Command("sleep", "60")
	release, err := startWatched(program)
	if err != nil {
		t.Fatal(err)
	}
	release()
	if err := program.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the program ended with %v", err)
	}
}
