package tui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muesli/termenv"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestMain(m *testing.M) {
	if mode := os.Getenv(childVariable); mode != "" {
		if err := runChild(mode); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		return
	}
	testenv.Main(m)
}

// setup describes a console to test. Without a scene it runs the real engine.
type setup struct {
	scene    *fixture.Engine
	options  Options
	terminal terminal.Options
	config   string
	env      map[string]string
	noColor  bool
}

type console struct {
	*terminal.Terminal
	t          testing.TB
	configPath string
}

func (s setup) start(t testing.TB) console {
	t.Helper()
	h := &host{
		configPath: filepath.Join(t.TempDir(), "config.yaml"), profile: termenv.TrueColor,
		getenv: func(name string) string { return s.env[name] }, now: time.Now, newEngine: newEngine,
	}
	if s.noColor {
		h.profile = termenv.Ascii
	}
	if s.scene != nil {
		h.now, h.newEngine = func() time.Time { return fixture.Now }, s.scene.Open
	}
	if s.config != "" {
		writeFile(t, h.configPath, s.config)
	}
	c := console{t: t, configPath: h.configPath}
	c.Terminal = terminal.Start(t, s.terminal, func(ctx context.Context, tty *os.File) error {
		h.in, h.out = tty, tty
		return run(ctx, s.options, h)
	})
	c.Wait("Applications")
	return c
}

// watch opens a console on a scene and waits for its apps.
func watch(t testing.TB, s *fixture.Engine) console {
	t.Helper()
	c := setup{scene: s}.start(t)
	c.Wait("live")
	return c
}

// pick moves to a row of Applications, from the top.
func (c console) pick(text string) {
	c.t.Helper()
	c.WaitIn("Applications", text)
	c.Press("1", "g")
	c.Wait("[1] Applications")
	c.Press(slices.Repeat([]string{"j"}, rowOf(c.Box("Applications"), text))...)
	c.WaitSelected("Applications", text)
}

func (c console) waitForClipboard(want string) {
	c.t.Helper()
	c.WaitFor(fmt.Sprintf("%q on the clipboard", want), func() bool { return c.Clipboard() == want })
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func withKubeconfig(path string, targets ...string) Options {
	return Options{Engine: engine.Options{Mode: engine.Console, Targets: targets, Rules: &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}}}
}

func wantCommits(t *testing.T, s *fixture.Engine, want ...string) {
	t.Helper()
	if got := s.Commits(); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("committed %q, want %q", got, want)
	}
}

// rowOf counts from the first row inside a box.
func rowOf(box, text string) int {
	return slices.IndexFunc(strings.Split(box, "\n")[1:], func(row string) bool { return strings.Contains(row, text) })
}
