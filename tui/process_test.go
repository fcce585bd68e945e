package tui

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
)

// childVariable makes the test binary a console of its own, for what only a whole process shows.
const childVariable = "RECONSOLE_TEST_CONSOLE"

func runChild(mode string) error {
	s, h := incident(), processHost()
	h.newEngine, h.clipboard = s.open, nil
	switch mode {
	case "panic":
		s.preview = func(*engine.Preview) { panic("a fault in a preview") }
	case "never connects":
		h.newEngine = func(engine.Options) backend { select {} }
	}
	return run(context.Background(), Options{}, h)
}

func child(t testing.TB, mode string, options terminal.Options) *terminal.Terminal {
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), childVariable+"="+mode)
	return terminal.Exec(t, options, command)
}

func TestTheFirstFrameWaitsForNeitherTerminalNorCluster(t *testing.T) {
	t.Parallel()
	c := child(t, "never connects", terminal.Options{Silent: true})
	c.Wait("Applications", "connecting")
	if strings.Contains(c.Output(), "\x1b[6n") {
		t.Error("the start asked the terminal a question and waited for the answer")
	}
	c.Press("q")
	if err := c.Exited(); err != nil {
		t.Error(err)
	}
	c.WaitRestored()
	if strings.Contains(c.Output(), "\x1b[K") {
		t.Error("one of Bubble Tea's empty frames erased the header")
	}
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*terminal.Terminal){
		"ctrl+c":  func(c *terminal.Terminal) { c.Press("p", "ctrl+c") },
		"SIGTERM": func(c *terminal.Terminal) { c.Signal(syscall.SIGTERM) },
		"SIGHUP":  func(c *terminal.Terminal) { c.Signal(syscall.SIGHUP) },
		"panic":   func(c *terminal.Terminal) { c.Press("s") },
	} {
		t.Run("after "+name, func(t *testing.T) {
			c := child(t, name, terminal.Options{})
			c.Wait("live")
			end(c)
			if err := c.Exited(); (err != nil) != (name == "panic") {
				t.Errorf("ended with %v", err)
			}
			c.WaitRestored()
		})
	}
	t.Run("during a suspend", func(t *testing.T) {
		c := child(t, "suspend", terminal.Options{})
		c.Wait("live")
		c.Press("ctrl+z")
		c.WaitRestored()
		c.WaitFor("the console's return", func() bool {
			c.Signal(syscall.SIGCONT)
			return strings.Contains(c.Screen(), "Applications")
		})
		c.Press("j")
		c.WaitSelected("Applications", "payments")
	})
}

func TestWithoutATerminalItNamesTheCommandToUse(t *testing.T) {
	output, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	if err := needTerminal(output); err == nil || !strings.Contains(explain(err), "reconsole status") {
		t.Errorf("got %v", err)
	}
}
