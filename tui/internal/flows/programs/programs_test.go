package programs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

func TestCustomCommands(t *testing.T) {
	for name, c := range map[string]struct {
		object   string
		run      []string
		readOnly bool
		want     string
	}{
		"values become arguments":       {"a; b", []string{"printf", "<%s>", "${name}", "${namespace}/${app}@${context}", "${group}"}, false, "<a; b><shop/cart@prod-eu><>"},
		"a value is missing":            {"a", []string{"echo", "${path}"}, false, "the selection has no path"},
		"a value would be an option":    {"--all", []string{"echo", "${name}"}, false, `"--all" would be taken for an option`},
		"no option comes after --":      {"--all", []string{"printf", "--", "<%s>", "${name}"}, false, "<--all>"},
		"a failure is shown":            {"a", []string{"false"}, false, "mine failed: exit status 1"},
		"a write where it is read-only": {"a", []string{"true"}, true, "read-only in prod-eu"},
	} {
		t.Run(name, func(t *testing.T) {
			app, custom := fixture.App("cart", fixture.Object("ConfigMap", c.object)), config.Command{Name: "mine", Run: c.run, Output: true, Writes: true}
			console := flowtest.New(t, fixture.NewEngine(app), Commands(t.Context(), []config.Command{custom}))
			console.Current.Launch.ReadOnly = c.readOnly
			console.Do(custom.Binding().Action, flowtest.On(app))
			fixture.WantText(t, console.Screen(), c.want)
		})
	}
}

func TestWhichLineIsEdited(t *testing.T) {
	tree := t.TempDir()
	broken, base := filepath.Join(tree, "broken.yaml"), filepath.Join(tree, "base", "deployment.yaml")
	if err := errors.Join(os.Mkdir(filepath.Dir(base), 0o755), os.WriteFile(base, nil, 0o600), os.WriteFile(broken, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	unread, unrendered := fault.New(fault.Read, fault.NotFound, "", "no such path"), fault.New(fault.Diff, fault.Render, "", "bad")
	for name, c := range map[string]struct {
		source  string
		problem *engine.Problem
		onField bool
		want    string
	}{
		"the object's file in a work tree": {"file://" + tree + "//base?ref=main", nil, false, base + ":1"},
		"the error comes first":            {"file://" + tree, unrendered.At("broken.yaml", 7), false, broken + ":7"},
		"unless a field is selected":       {"file://" + tree, unrendered.At("broken.yaml", 7), true, base + ":15"},
		"a folder's file":                  {tree, unrendered.At(broken, 2), false, broken + ":2"},
		"an unread source's definition":    {"https://git.example.com/x", unread, false, "app.yaml:3"},
		"a remote file":                    {"https://git.example.com/x", nil, false, "not a folder on this machine"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fixture.Drifted("cart")
			app.Source, app.Phases.Read.Problem, app.Definition = c.source, c.problem, engine.Origin{LocalPath: "app.yaml", Line: 3}
			at := flowtest.On(app)
			if !c.onField {
				at.Path = ""
			}
			origin, err := locate(t.Context(), fixture.NewEngine(app), at)
			fixture.WantText(t, fmt.Sprintf("%s:%d %v", origin.LocalPath, origin.Line, err), c.want)
		})
	}
}
