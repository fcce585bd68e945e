package tui

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/editor"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestTheConfigurationIsReloadedOnSave(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.NewEngine(fixture.Drifted("cart")))
	c.Wait("s sync")
	writeFile(t, c.configPath, "keys:\n  sync: f5\n")
	c.Wait("f5 sync")
	writeFile(t, c.configPath, "keys:\n  sync: p\n")
	c.Wait(`config.yaml:2: "p" is bound to both pause and sync`)
	c.Press("f5")
	c.WaitIn("Sync cart", "enter apply")
}

func TestABrokenConfigurationStopsTheStart(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, path, "contexts:\n  prod:\n    readonly: true\n")
	if err := run(context.Background(), Options{}, &host{configPath: path}); err == nil || !strings.Contains(err.Error(), "config.yaml:3") {
		t.Errorf("got %v", err)
	}
}

func TestCustomCommandsGetValuesAsArguments(t *testing.T) {
	t.Parallel()
	marker := filepath.Join(t.TempDir(), "ran")
	name := "x; touch " + marker
	s := fixture.NewEngine(fixture.App("cart", fixture.Object("ConfigMap", name)))
	c := setup{scene: s, config: `commands:
  - {name: show, key: K, output: true, run: [printf, '<%s>\n', '${name}', '--context=${context}']}
  - {name: page, key: ctrl+g, run: [head, -n, "1"]}`}.start(t)
	c.Wait("live")
	c.Press("K")
	c.WaitIn("show", "<"+name+">", "<--context=prod-eu>")
	if _, err := os.Stat(marker); err == nil {
		t.Error("a value went through a shell")
	}

	c.Press("q", "ctrl+g")
	c.WaitRestored()
	c.Type("typed into the program\n")
	c.Wait("Applications")

	s.Show(fixture.App("other", fixture.Object("ConfigMap", "--delete")))
	c.WaitIn("Applications", "other")
	c.Press("K")
	c.Wait(`"--delete" would be taken for an option`)
}

func TestSwitchingContextLeavesTargetsAndCredentialsBehind(t *testing.T) {
	t.Parallel()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	writeFile(t, kubeconfig, "current-context: test\ncontexts: [{name: test, context: {}}, {name: prod, context: {}}]")
	options := withKubeconfig(kubeconfig, "./overlay")
	options.Engine.Bare.Auto, options.Engine.Overrides = true, &clientcmd.ConfigOverrides{}
	options.Engine.Overrides.AuthInfo.Token = "for-test"
	s := fixture.NewEngine()
	c := setup{scene: s, options: options, config: "contexts: {prod: {readOnly: true}}"}.start(t)
	next := func(n int, typed string) engine.Options {
		c.Wait("live")
		c.Type("C" + typed + "\r")
		c.WaitFor("a new engine", func() bool { return len(s.Opened()) > n })
		c.WaitGone("Contexts")
		return s.Opened()[n]
	}
	prod := next(1, "switch to prod")
	if prod.Overrides.CurrentContext != "prod" || prod.Targets != nil || prod.Bare.Auto || prod.Overrides.AuthInfo.Token != "" ||
		!slices.Equal(prod.ReadOnlyContexts, []string{"prod"}) {
		t.Errorf("switched with %+v and %+v", prod, prod.Overrides)
	}
	if both := next(2, "also show test"); !slices.Equal(both.Contexts, []string{"test"}) {
		t.Errorf("shows %q", both.Contexts)
	}
	if back := next(3, "switch to test"); len(back.Targets) != 1 || back.Overrides.CurrentContext != "test" {
		t.Errorf("came back with %+v", back)
	}
}

func TestEditorsAreToldTheLineInTheirOwnWay(t *testing.T) {
	for setting, want := range map[string]string{
		"":                       "vi|+7|/a b.yaml",
		"code --wait":            "code|--wait|--goto|/a b.yaml:7",
		`"/opt/my editor/hx" -v`: "/opt/my editor/hx|-v|/a b.yaml:7",
	} {
		command, err := editor.Command(func(string) string { return setting }, "/a b.yaml", 7)
		if err != nil || strings.Join(command.Args, "|") != want {
			t.Errorf("%q gave %v, %v", setting, command, err)
		}
	}
	absent, _ := editor.Command(func(string) string { return "no-such-editor" }, "/a.yaml", 1)
	if err := absent.Run(); err == nil || !strings.Contains(err.Error(), "$EDITOR") {
		t.Errorf("an editor that is absent gives %v", err)
	}
}

func TestEveryCommandHasABinding(t *testing.T) {
	for action := range drive(t, fixture.NewEngine(), 80, 24).commands {
		if keymap.Default().Binding(action).Help == "" {
			t.Errorf("%s is not in the keymap", action)
		}
	}
}
