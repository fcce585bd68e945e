package tui

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// childVariable makes the test binary a console of its own, for what only a whole process shows.
const childVariable = "RECONSOLE_TEST_CONSOLE"

func runChild(mode string) error {
	s, h := fixture.Incident(), processHost()
	h.newEngine, h.clipboard = s.Open, nil
	switch mode {
	case "panic":
		s.OnPreview = func(*engine.Preview) { panic("a fault in a preview") }
	case "panic in the engine":
		s.OnPreview = func(*engine.Preview) {
			var workers crash.Group
			workers.Go(func() { panic("a fault in a worker") })
			select {}
		}
	case "noise":
		s.OnPreview = func(*engine.Preview) { log.Print("a library's remark") }
	case "beside a client":
		klog.SetLoggerWithOptions(logr.Discard(), klog.ContextualLogger(true))
		go klog.Background()
		fallthrough
	case "real engine":
		return Run(context.Background(), withKubeconfig(os.Getenv("KUBECONFIG")))
	case "never connects":
		h.newEngine = func(engine.Options) session.Engine { select {} }
	}
	return run(context.Background(), Options{}, h)
}

// child starts a console in a process of its own. A race report from it fails the test, however the process ends.
func child(t testing.TB, mode string, options terminal.Options, env ...string) *terminal.Terminal {
	reports := filepath.Join(t.TempDir(), "race")
	t.Cleanup(func() { // this runs after the terminal's cleanup has ended the process
		files, _ := filepath.Glob(reports + "*")
		for _, file := range files {
			report, _ := os.ReadFile(file)
			t.Errorf("the child had a data race:\n%s", report)
		}
	})
	command := exec.Command(os.Args[0])
	command.Env = append(append(os.Environ(), childVariable+"="+mode, "GORACE="+os.Getenv("GORACE")+" log_path="+reports), env...)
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
	panics := func(cause string) func(*terminal.Terminal) {
		return func(c *terminal.Terminal) {
			c.Press("s")
			c.WaitFor("the panic, after the console", func() bool {
				_, after, _ := strings.Cut(c.Output(), ansi.ResetModeAltScreenSaveCursor)
				return strings.Contains(after, cause)
			})
		}
	}
	for name, end := range map[string]func(*terminal.Terminal){
		"ctrl+c":              func(c *terminal.Terminal) { c.Press("p", "ctrl+c") },
		"SIGTERM":             func(c *terminal.Terminal) { c.Signal(syscall.SIGTERM) },
		"SIGHUP":              func(c *terminal.Terminal) { c.Signal(syscall.SIGHUP) },
		"panic":               panics("a fault in a preview"),
		"panic in the engine": panics("a fault in a worker"),
	} {
		t.Run("after "+name, func(t *testing.T) {
			c := child(t, name, terminal.Options{})
			c.Wait("live")
			end(c)
			if err := c.Exited(); (err != nil) != strings.HasPrefix(name, "panic") {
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

func TestTheStandardLogStaysOffTheScreen(t *testing.T) {
	t.Parallel()
	c := child(t, "noise", terminal.Options{})
	c.Wait("live")
	c.Press("s")
	c.Wait("enter apply")
	if strings.Contains(c.Output(), "remark") {
		t.Errorf("the log reached the terminal:\n%s", c.Screen())
	}
}

// The demo's node uses client-go before the console starts. The race detector fails the child.
func TestASilencedKlogIsNotSetAgain(t *testing.T) {
	t.Parallel()
	c := child(t, "beside a client", terminal.Options{})
	c.Wait("Applications")
	c.Press("q")
	if err := c.Exited(); err != nil {
		t.Error(err)
	}
}

func TestACredentialPluginsComplaintBecomesAMessage(t *testing.T) {
	t.Parallel()
	cluster, kubeconfig := testenv.Shared(t), filepath.Join(t.TempDir(), "kubeconfig")
	writeFile(t, kubeconfig, fmt.Sprintf(`
current-context: sso
contexts: [{name: sso, context: {cluster: sso, user: sso}}]
clusters: [{name: sso, cluster: {server: %q}}]
users:
- name: sso
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      interactiveMode: Never
      command: sh
      args: [-c, 'printf "\033]0;title\007Your session has expired" >&2; exit 1']
`, cluster.User(t, cluster.Namespace(t)).Config.Host))
	c := child(t, "real engine", terminal.Options{}, "KUBECONFIG="+kubeconfig)
	c.Wait("Applications")
	c.WaitFor("the plugin's words among the messages", func() bool {
		if c.Box("Messages") != "" && !strings.Contains(c.Box("Messages"), "Your session has expired") {
			c.Press("q")
			c.WaitGone("─ Messages")
		}
		if c.Box("Messages") == "" {
			c.Press("M")
			c.Wait("─ Messages")
		}
		return strings.Contains(c.Box("Messages"), "Your session has expired")
	})
	if strings.Contains(c.Output(), "\x1b]0;title") {
		t.Error("the plugin wrote to the terminal")
	}
}

func TestWithoutATerminalItNamesTheCommandToUse(t *testing.T) {
	output, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	if err := needTerminal(output); err == nil || !strings.Contains(describe.Error(err), "reconsole status") {
		t.Errorf("got %v", err)
	}
}
