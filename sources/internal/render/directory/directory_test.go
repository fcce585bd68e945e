package directory_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func TestDirectoryReadsManifestsAndListsStrays(t *testing.T) {
	out := rendertest.MustRender(t, rendertest.Input(".", rendertest.Files{
		"A.YAML":        "\ufeff--- # first\r\n" + strings.ReplaceAll(rendertest.ConfigMap("a"), "\n", "\r\n") + "---\r\n---\r\n" + rendertest.ConfigMap("b"),
		"hook.yml":      "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: x-}\n---\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: x-}\n",
		"list.json":     "{\"apiVersion\": \"v1\", \"kind\": \"ServiceList\", \"items\": [\n{\"metadata\": {\"name\": \"c\"}}]}",
		"ci.yaml":       "job: !reference\njob: 2\n",
		"lint.json":     `{"rules": []}`,
		"off.yaml":      "# +argocd:skip-file-rendering\n{{ nonsense",
		"old.yaml.bak":  rendertest.ConfigMap("old"),
		"tsconfig.json": "{\n// strict\n\"a\": 1 2}",
		"values.yaml":   "kind: Deployment\nreplicas: 2\n",
		"sub/d.yaml":    rendertest.ConfigMap("d"),
	}))
	rendertest.WantPlaces(t, out, "ConfigMap/a A.YAML:2", "ConfigMap/b A.YAML:8", "Job/ hook.yml:1", "Job/ hook.yml:5", "Service/c list.json:2")
	if want := []string{"ci.yaml", "lint.json", "off.yaml", "old.yaml.bak", "tsconfig.json", "values.yaml"}; !slices.Equal(out.Skipped, want) {
		t.Errorf("skipped %v, want %v", out.Skipped, want)
	}
}

func TestDirectoryRefusesHalfAManifest(t *testing.T) {
	for name, test := range map[string]struct{ content, want string }{
		"no kind":            {"apiVersion: v1\nmetadata: {name: a}", "x.yaml:1: the document has no kind"},
		"cut short":          {"apiVersion: v1\nkind: Secret\n", "x.yaml:1: the Secret has no metadata.name"},
		"stray separator":    {rendertest.ConfigMap("a") + "---\ndata: {a: b}\n", "x.yaml:6: the document has no kind"},
		"missing separator":  {rendertest.ConfigMap("a") + rendertest.ConfigMap("b"), "x.yaml:7: duplicate key"},
		"numeric name":       {rendertest.ConfigMap("123"), "x.yaml:4: metadata.name is not text"},
		"unquoted secret":    {rendertest.Secret + "  pin: 1234\n", "x.yaml:7: Secret/login: stringData.pin is not text"},
		"declared elsewhere": {"\n" + rendertest.ConfigMap("good"), "x.yaml:2: ConfigMap/good: also declared at good.yaml:1"},
		"syntax":             {rendertest.Secret + " oops: " + rendertest.Password, "x.yaml:7: invalid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			rendertest.WantFailure(t, rendertest.Input(".", rendertest.Files{"good.yaml": rendertest.ConfigMap("good"), "x.yaml": test.content}), test.want)
		})
	}
}

func TestDirectoryOptions(t *testing.T) {
	content := rendertest.Files{"app/a.yaml": rendertest.ConfigMap("a"), "app/x/b.yaml": rendertest.ConfigMap("b"), "app/x/y/c.yaml": rendertest.ConfigMap("c"), "app/d.yml": rendertest.ConfigMap("d")}
	t.Run("exclude beats include, and a star crosses folders", func(t *testing.T) {
		in := rendertest.Input("app", content)
		in.Source.Directory = &spec.Directory{Recurse: true, Include: "{*.yaml,none}", Exclude: "x/b*"}
		rendertest.WantPlaces(t, rendertest.MustRender(t, in), "ConfigMap/a app/a.yaml:1", "ConfigMap/c app/x/y/c.yaml:1")
	})
	t.Run("a path may name one file", func(t *testing.T) {
		rendertest.WantPlaces(t, rendertest.MustRender(t, rendertest.Input("app/d.yml", content)), "ConfigMap/d app/d.yml:1")
	})
	t.Run("a missing path is no empty render", func(t *testing.T) {
		rendertest.WantFailure(t, rendertest.Input("gone", content), "the source has no gone")
	})
	t.Run("a bare folder builds the kustomizations in it", func(t *testing.T) {
		in := rendertest.Input(".", rendertest.Files{"k/kustomization.yaml": "{namespace: shop, resources: [a.yaml]}", "k/a.yaml": rendertest.ConfigMap("a")})
		in.Source.Fallback = &spec.Fallback{Recurse: true, Set: []string{"a=b"}}
		out := rendertest.MustRender(t, in)
		rendertest.WantPlaces(t, out, "ConfigMap/shop/a k/a.yaml:1")
		if len(out.Warnings) != 1 {
			t.Errorf("warnings %q, want one about --set", out.Warnings)
		}
	})
}

func TestDirectoryFollowsLinkedFolders(t *testing.T) {
	dir := t.TempDir()
	for _, err := range []error{
		os.Mkdir(filepath.Join(dir, "app"), 0o755),
		os.Mkdir(filepath.Join(dir, "common"), 0o755),
		os.WriteFile(filepath.Join(dir, "common/a.yaml"), []byte(rendertest.ConfigMap("a")), 0o644),
		os.Symlink("../common", filepath.Join(dir, "app/linked")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	in := render.Input{Tree: &tree.Tree{FS: os.DirFS(dir), Path: "app"}, Source: spec.Source{Directory: &spec.Directory{Recurse: true}}}
	rendertest.WantPlaces(t, rendertest.MustRender(t, in), "ConfigMap/a app/linked/a.yaml:1")
	if err := os.RemoveAll(filepath.Join(dir, "common")); err != nil {
		t.Fatal(err)
	}
	rendertest.WantFailure(t, in, "cannot read app/linked")
}
