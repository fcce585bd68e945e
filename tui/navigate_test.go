package tui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

var appRow = regexp.MustCompile(`(?m)^│.[▸▾◆] . (\S+)`)

func (c console) waitForApps(want ...string) {
	c.t.Helper()
	c.WaitFor(fmt.Sprint("the apps ", want), func() bool {
		var shown []string
		for _, row := range appRow.FindAllStringSubmatch(c.Box("Applications"), -1) {
			shown = append(shown, row[1])
		}
		return slices.Equal(shown, want)
	})
}

func TestFiltersAndSorting(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.waitForApps("billing", "payments", "metrics", "shop")
	for filter, want := range map[string]string{
		"PAY":                       "payments",
		"storegateway":              "metrics",
		"status:outofsync":          "payments metrics",
		"status:paused":             "metrics",
		"status:conflict":           "payments",
		"status:problem !billing":   "payments metrics",
		"label:team=money":          "payments",
		"manager:kubectl-patch":     "metrics",
		"ns:shop !status:outofsync": "billing shop",
		"cluster:staging":           "",
	} {
		c.Type("/" + filter + "\r")
		c.WaitIn("Applications", "/"+filter[:3])
		c.waitForApps(strings.Fields(want)...)
		c.Press("esc")
		c.WaitGone("· /")
	}
	c.Press("o")
	c.waitForApps("billing", "metrics", "payments", "shop")
}

func TestAFilterSelectsTheAppOfThatName(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.NewEngine(fixture.Drifted("storegateway"), fixture.App("gateway")))
	c.WaitSelected("Applications", "storegateway")
	c.Type("/gateway\r")
	c.WaitSelected("Applications", " gateway")
}

func TestNextProblemPassesOverWhatIsFine(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.NewEngine(fixture.Drifted("a"), fixture.App("b"), fixture.Drifted("c")))
	c.Press("o", "!")
	c.WaitSelected("Applications", " c ")
	c.Press("!")
	c.WaitSelected("Applications", " a ")
}

func TestPaletteHelpAndRefusals(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.Press("G", "i")
	c.Wait("Cannot ignore: put the cursor on a field")
	c.Type(":dsrd\r")
	c.WaitIn("Desired Deployment/shop/cart", "live: false")
	c.Press("y")
	c.WaitIn("Live Deployment/shop/cart", "live: true")
	c.Type("q:cancel")
	c.WaitRow("Commands", "cancel sync", "no sync of shop is running")
	c.Press("esc")
	c.WaitGone("Commands")
	c.Type("?/roll back")
	c.WaitRow("Help", "H", "Show the history")
	c.WaitGone("Zoom the pane")
	c.Press("enter", "enter")
	c.WaitIn("History of shop", "No sync is on record")
}

func TestPastedTextPressesNoKeys(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine(fixture.Drifted("cart"))
	c := watch(t, s)
	c.Paste("s\r")
	c.Press("/")
	c.Paste("car")
	c.WaitIn("Applications", "/car")
	wantCommits(t, s)
}

func TestMouse(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.Click("● metrics")
	c.WaitSelected("Applications", "metrics")
	c.Click("● metrics")
	c.WaitIn("Applications", "Service/storegateway")
	c.WheelDown("Service/storegateway")
	c.WaitSelected("Applications", "StatefulSet/storegateway")
	c.Click("stays: not in the source")
	c.Wait("[2] Diff")
	c.WaitSelected("Owners", "env[TRACE]")
}

func TestDiffSearchesFoldsAndZooms(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.pick("metrics")
	c.WaitRow("Diff", "limits.memory", "will be reverted on resume")
	c.WaitRow("Diff", "- live   4Gi", "kubectl-patch, 3m ago")
	c.WaitRow("Diff", "+ source 2Gi", "base/statefulset.yaml:")
	c.WaitIn("Diff", "3f2a91c platform-team, 2d ago · Lower the memory limit", "5 unchanged lines", "+   level: warn")
	c.Press("u")
	c.WaitIn("Diff", "port: 8080")
	c.Type("2/LEVEL\r")
	c.WaitSelected("Diff", "level: info")
	c.Press("n")
	c.WaitSelected("Diff", "level: warn")
	c.Press("esc", "left")
	c.WaitGone("level: warn")
	c.Press("z")
	c.WaitGone("Applications")
}

func TestOwnersFoldsAndFiltersByManager(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.pick("metrics")
	c.WaitRow("Owners", "▌", "memory: 4Gi", "kubectl-patch (Update) 3m ago")
	c.WaitRow("Owners", "metadata.name", "unowned")
	c.Press("3", "F")
	c.WaitRow("Owners", "▸ spec", "reconsole · kubectl-patch · kubectl-edit")
	c.Press("F", "m")
	c.WaitIn("Show the fields of", "3 kubectl-edit")
	c.Press("3")
	c.WaitIn("Owners", "only kubectl-edit", "env[TRACE]")
	c.WaitGone("memory: 4Gi")
}

func TestCopy(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Incident())
	c.pick("payments")
	for _, item := range []struct{ key, want string }{
		{"1", ".spec.replicas"},
		{"2", "8"},
		{"4", "=== Deployment/shop/payments (update)\n@@ .spec.replicas: conflict · kube-controller-manager, 40s ago\n- 8\n+ 3\n"},
		{"6", "reconsole sync shop/payments --context prod-eu"},
	} {
		c.Press("c", item.key)
		c.waitForClipboard(item.want)
	}
}

func TestFateFollowsTheAppsState(t *testing.T) {
	t.Parallel()
	s := fixture.NewEngine()
	c := watch(t, s)
	for want, change := range map[string]func(*engine.App){
		"self-heal reverts it":        func(*engine.App) {},
		"will be reverted on resume":  func(a *engine.App) { a.Resources[0].Pause = &engine.Hold{} },
		"kept while self-heal is off": func(a *engine.App) { a.SelfHeal, a.SelfHealOff = false, &engine.Hold{} },
		"a sync reverts it":           func(a *engine.App) { a.Loop, a.Pause = engine.Stopped, &engine.Hold{} },
		"auto-sync sets it":           func(a *engine.App) { a.Resources[0].Fields[0].Fate = engine.FateChange },
		"a sync sets it":              func(a *engine.App) { a.Resources[0].Fields[0].Fate, a.AutoSync = engine.FateChange, false },
		"self-heal retries in 40s": func(a *engine.App) {
			a.Resources[0].Fight = &engine.Fight{Path: ".spec.replicas", Opponent: "tuner", NextHeal: fixture.Ago(-40e9)}
		},
	} {
		a := fixture.Drifted("cart")
		change(a)
		s.Show(a)
		c.WaitRow("Diff", "spec.replicas", want)
	}
}

func TestActionsAreFoundByTheirCommandsNames(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{"rollback": "Show the history", "settle": "settle a field", "selfheal": "Switch self-heal", "resume": "Pause or resume"} {
		for _, opening := range []string{":", "?/"} {
			d := drive(t, fixture.Incident(), 80, 24)
			d.press("j", opening+typed)
			d.shows(t, want)
		}
	}
}

func TestKeysThatAControllersAppLacksSaySoBeforeAsking(t *testing.T) {
	t.Parallel()
	foreign := fixture.Drifted("cart")
	foreign.Driver = engine.DriverArgoCD
	d := drive(t, fixture.NewEngine(foreign), 160, 48)
	d.press("O")
	d.shows(t, "Cannot pause object: Argo CD and Flux pause only a whole app")
	d.press("ctrl+d")
	d.shows(t, "Cannot remove: delete the resource of an Argo CD or Flux app where it is defined")
}
