package tui

import (
	"fmt"
	"image/color"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv/golden"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestMainScreens(t *testing.T) {
	for name, keys := range map[string]string{
		"broken":          "4",
		"drift":           "j j enter",
		"conflict":        "j 3",
		"in-sync":         "G",
		"side-by-side":    "j j 2 z v",
		"sync-preview":    "j j s",
		"pause-form":      "j p",
		"palette":         ": s y",
		"help":            "?",
		"outage":          "",
		"outage-findings": "a",
	} {
		scene := fixture.Incident
		if strings.HasPrefix(name, "outage") {
			scene = fixture.Outage
		}
		for _, size := range []terminal.Options{{Width: 80, Height: 24}, {Width: 160, Height: 48}} {
			name := fmt.Sprintf("%s-%dx%d", name, size.Width, size.Height)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				d := drive(t, scene(), size.Width, size.Height)
				d.press(strings.Fields(keys)...)
				want := regexp.MustCompile(" +\n").ReplaceAllString(ansi.Strip(d.View())+"\n", "\n")
				golden.Check(t, "testdata/screens/"+name+".txt", want)

				c := setup{scene: scene(), terminal: size}.start(t)
				c.Wait("live", " apps")
				c.WaitGone("checking")
				c.Press(strings.Fields(keys)...)
				c.WaitFor("this screen:\n"+want, func() bool { return strings.TrimRight(c.Screen(), " \n") == strings.TrimRight(want, "\n") })
			})
		}
	}
}

func awkwardApp() *engine.App {
	const escape = "\x1b]0;owned\a\x1b[2J\r"
	a := fixture.App("数据库-🚀", fixture.Object("ConfigMap", "表"+escape,
		fixture.Field("data 键"+escape, "值 👩‍👩‍👧 "+escape, strings.Repeat("漢字", 90), engine.FateRevert, fixture.UpdatedBy("人"+escape, 0))))
	a.Warnings = []string{"event: " + escape}
	a.Phases.Apply.Problem = fault.New(fault.Apply, fault.Admission, escape, "denied\n%s", escape)
	return a
}

func TestAwkwardTextStaysTextAndColumnsAlign(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.NewEngine(awkwardApp(), fixture.Drifted("plain")))
	c.Wait("数据库", `\x1b]0;owned\x07`, "base/configmap.yaml:")
	c.WaitFor("aligned columns", func() bool {
		rows := strings.Split(c.Box("Applications"), "\n")
		before := func(row string) int { return ansi.StringWidth(strings.Split(row, "OutOfSync")[0]) }
		return len(rows) > 2 && before(rows[1]) == before(rows[2]) && strings.HasSuffix(rows[1], "│")
	})
	if strings.Contains(c.Output(), "\x1b]0;") {
		t.Error("a control sequence from the cluster reached the terminal")
	}
}

func TestEveryFrameFitsWhateverTheKeysAndTheSize(t *testing.T) {
	t.Parallel()
	keys := []string{"enter", "enter", "esc", "j", "j", "é", "界"}
	for _, binding := range keymap.Default().Bindings() {
		if len(binding.Keys) > 0 {
			keys = append(keys, binding.Keys[0])
		}
	}
	random := rand.New(rand.NewPCG(7, 30))
	s := fixture.Incident()
	awkward := awkwardApp()
	s.Show(append(s.Snapshot().Apps, awkward)...)
	finding := fixture.Finding(engine.ReasonCrashLoop, engine.HarmDown, awkward, s.Snapshot().Apps[0])
	finding.Evidence, finding.Suspects[0].By = awkward.Warnings, awkward.Warnings[0]
	s.Find(finding, engine.Finding{Reason: engine.ReasonNode, Message: "A finding of no app."})
	d := drive(t, s, 80, 24)
	for step := range 3000 {
		if step%10 == 0 {
			limit := []int{12, 70, 300}[random.IntN(3)]
			d.send(tea.WindowSizeMsg{Width: 1 + random.IntN(limit), Height: 1 + random.IntN(limit/4)})
		}
		key := keys[random.IntN(len(keys))]
		d.press(key)
		rows := strings.Split(d.View(), "\n")
		for _, row := range rows {
			if len(rows) != d.height || ansi.StringWidth(row) != d.width || strings.ContainsFunc(ansi.Strip(row), unicode.IsControl) {
				t.Fatalf("step %d at %dx%d:\n%s", step, d.width, d.height, ansi.Strip(d.View()))
			}
		}
	}
}

func TestShrinkingToThreeRowsAndBack(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.Resize(40, 3)
	c.WaitFor("one small pane", func() bool { return strings.Count(c.Box("Applications"), "\n") == 2 })
	c.Resize(250, 50)
	c.Wait("Applications", "Diff", "Owners", "Phases", "? help")
}

func brightness(c color.Color) uint32 {
	if c == nil {
		return 0x8000
	}
	r, g, b, _ := c.RGBA()
	return (299*r + 587*g + 114*b) / 1000
}

func TestColorsSuitTheBackground(t *testing.T) {
	t.Parallel()
	for name, light := range map[string]bool{"dark text on white": true, "light text on black": false} {
		t.Run(name, func(t *testing.T) {
			c := setup{scene: fixture.Incident(), terminal: terminal.Options{Light: light}}.start(t)
			c.WaitFor(name, func() bool {
				level := brightness(c.Color(c.Find("OutOfSync")))
				return light && level < 0x6800 || !light && level > 0xa000
			})
			c.WaitSelected("Applications", "billing") // the terminal's answer was not taken for keys
		})
	}
}

func TestWithoutColorOrUnicode(t *testing.T) {
	t.Parallel()
	c := setup{scene: fixture.Incident(), noColor: true, config: "ascii: true"}.start(t)
	c.Wait("|>> x billing", "live")
	c.Press("G")
	c.Wait("|>> + shop")
	if found := regexp.MustCompile(`[^\x00-\x7f]|\x1b\[[0-9;]*[349][0-9][0-9;]*m`).FindString(c.Output()); found != "" {
		t.Errorf("wrote %q", found)
	}
}

func TestEachStateOfTheConnectionIsSaid(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine()
	s.Publish(&engine.Snapshot{Loading: true})
	c := setup{scene: s, options: Options{Welcome: []string{"Try this:", "  kubectl get pods"}}}.start(t)
	c.WaitIn("Welcome", "kubectl get pods")
	c.Press("enter")
	c.WaitGone("Welcome")
	c.Wait("connecting", "Looking for apps")
	s.Show()
	c.Wait("live", "No apps in this cluster yet", "reconsole demo")

	expired := fault.New(fault.Observe, fault.Credentials, "Log in again.", "the token has expired")
	s.Publish(&engine.Snapshot{Apps: fixture.Incident().Snapshot().Apps, Clusters: []engine.Cluster{{Context: "prod-eu", Problem: expired, StaleSince: fixture.Ago(125e9)}}})
	c.Wait("stale 2m", "the token has expired", "L log in")
	c.Press("L")
	c.WaitFor("a new engine", func() bool { return len(s.Opened()) == 2 })
	c.Press("?", "W", "c", "1")
	c.waitForClipboard("kubectl get pods")
}
