//go:build unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
)

// runningDemo is the program's demo, started in an empty folder with its own TMPDIR.
type runningDemo struct {
	*terminal.Terminal
	t    *testing.T
	temp string
}

func startDemo(t *testing.T, env ...string) runningDemo {
	testenv.Shared(t) // installs the sandbox's programs, which takes longer than a terminal waits
	d := runningDemo{t: t, temp: t.TempDir()}
	command := exec.Command("reconsole", "demo")
	command.Dir, command.Env = t.TempDir(), append(append(os.Environ(), "TMPDIR="+d.temp), env...)
	d.Terminal = terminal.Exec(t, terminal.Options{}, command)
	return d
}

// leavesNothing waits until no folder and no process of the demo remains.
func (d runningDemo) leavesNothing() {
	d.t.Helper()
	testenv.Eventually(d.t, "the demo's folder and processes to go", func() bool {
		if left, err := os.ReadDir(d.temp); err != nil || len(left) > 0 {
			return false
		}
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range processes {
			if arguments, _ := os.ReadFile(file); strings.Contains(string(arguments), d.temp) {
				return false
			}
		}
		return true
	})
}

func TestTheDemoShowsItsIncidentsAndExitsCleanly(t *testing.T) {
	t.Parallel()
	d := startDemo(t)
	d.WaitIn("Welcome", "KUBECONFIG=", "repository")
	d.Press("enter")
	for app, state := range map[string]string{
		"payment-service": "heal off", "storefront": "conflict", "gateway": "conflict", "orders-db": "schema",
		"billing": "not-found", "notifications": "missing-crd", "catalog": "render", "search": "immutable", "cart": "Healthy",
	} {
		d.WaitRow("Applications", app, state)
	}
	d.Press("q")
	if err := d.Exited(); err != nil {
		t.Errorf("ended with %v", err)
	}
	d.WaitRestored()
	d.leavesNothing()
}

func TestADemoThatEndsEarlyLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, after string
		signal      syscall.Signal
	}{
		{"interrupted as it starts", "Starting the sandbox", syscall.SIGINT},
		{"killed", "Deploying the demo's apps", syscall.SIGKILL},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := startDemo(t)
			d.WaitFor(c.after, func() bool { return strings.Contains(d.Output(), c.after) })
			d.Signal(c.signal)
			_ = d.Exited() // how it ends depends on how far it has come
			d.leavesNothing()
		})
	}
}

func TestTheDemoNeedsATerminal(t *testing.T) {
	offline(t).run(2, "demo").says("needs a terminal", "sandbox up")
}

func TestAMisspeltCommandOpensNoConsole(t *testing.T) {
	sh := online(t)
	open := func(word string) *terminal.Terminal {
		command := exec.Command("reconsole", word)
		command.Dir, command.Env = sh.Dir, append(os.Environ(), sh.env...)
		return terminal.Exec(t, terminal.Options{Width: 160, Height: 48}, command)
	}
	for word, want := range map[string]string{"stauts": "`reconsole status`", "version": "`reconsole --version`"} {
		c := open(word)
		c.WaitFor(want, func() bool { return strings.Contains(c.Output(), "Did you mean "+want) })
		if c.Exited() == nil {
			t.Errorf("%s succeeded", word)
		}
	}
	sh.Write("src/a.yaml", configMap("a", "k: v"))
	sh.run(0, "sync", "src", "--name", "demos")
	open("demos").WaitIn("Applications", "demos")
}
