package render

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

func TestDirectoryReadsManifestsAndListsStrays(t *testing.T) {
	out := mustRender(t, input(".", files{
		"A.YAML":        "\ufeff--- # first\r\n" + strings.ReplaceAll(configMap("a"), "\n", "\r\n") + "---\r\n---\r\n" + configMap("b"),
		"hook.yml":      "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: x-}\n---\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: x-}\n",
		"list.json":     "{\"apiVersion\": \"v1\", \"kind\": \"ServiceList\", \"items\": [\n{\"metadata\": {\"name\": \"c\"}}]}",
		"ci.yaml":       "job: !reference\njob: 2\n",
		"lint.json":     `{"rules": []}`,
		"off.yaml":      "# +argocd:skip-file-rendering\n{{ nonsense",
		"old.yaml.bak":  configMap("old"),
		"tsconfig.json": "{\n// strict\n\"a\": 1 2}",
		"values.yaml":   "kind: Deployment\nreplicas: 2\n",
		"sub/d.yaml":    configMap("d"),
	}))
	wantPlaces(t, out, "ConfigMap/a A.YAML:2", "ConfigMap/b A.YAML:8", "Job/ hook.yml:1", "Job/ hook.yml:5", "Service/c list.json:2")
	if want := []string{"ci.yaml", "lint.json", "off.yaml", "old.yaml.bak", "tsconfig.json", "values.yaml"}; !slices.Equal(out.Skipped, want) {
		t.Errorf("skipped %v, want %v", out.Skipped, want)
	}
}

func TestDirectoryRefusesHalfAManifest(t *testing.T) {
	for name, test := range map[string]struct{ content, want string }{
		"no kind":            {"apiVersion: v1\nmetadata: {name: a}", "x.yaml:1: the document has no kind"},
		"cut short":          {"apiVersion: v1\nkind: Secret\n", "x.yaml:1: the Secret has no metadata.name"},
		"stray separator":    {configMap("a") + "---\ndata: {a: b}\n", "x.yaml:6: the document has no kind"},
		"missing separator":  {configMap("a") + configMap("b"), "x.yaml:7: duplicate key"},
		"numeric name":       {configMap("123"), "x.yaml:4: metadata.name is not text"},
		"unquoted secret":    {secret + "  pin: 1234\n", "x.yaml:7: Secret/login: stringData.pin is not text"},
		"encrypted":          {configMap("a") + "data:\n  a: " + sealed, "x.yaml:1: ConfigMap/a: the content is encrypted with SOPS"},
		"declared elsewhere": {"\n" + configMap("good"), "x.yaml:2: ConfigMap/good: also declared at good.yaml:1"},
		"syntax":             {secret + " oops: " + password, "x.yaml:7: invalid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, input(".", files{"good.yaml": configMap("good"), "x.yaml": test.content}), test.want)
		})
	}
}

func TestDirectoryOptions(t *testing.T) {
	content := files{"app/a.yaml": configMap("a"), "app/x/b.yaml": configMap("b"), "app/x/y/c.yaml": configMap("c"), "app/d.yml": configMap("d")}
	t.Run("exclude beats include, and a star crosses folders", func(t *testing.T) {
		in := input("app", content)
		in.Source.Directory = &spec.Directory{Recurse: true, Include: "{*.yaml,none}", Exclude: "x/b*"}
		wantPlaces(t, mustRender(t, in), "ConfigMap/a app/a.yaml:1", "ConfigMap/c app/x/y/c.yaml:1")
	})
	t.Run("a path may name one file", func(t *testing.T) {
		wantPlaces(t, mustRender(t, input("app/d.yml", content)), "ConfigMap/d app/d.yml:1")
	})
	t.Run("a missing path is no empty render", func(t *testing.T) {
		wantFailure(t, input("gone", content), "the source has no gone")
	})
	t.Run("a bare folder builds the kustomizations in it", func(t *testing.T) {
		in := input(".", files{"k/kustomization.yaml": "{namespace: shop, resources: [a.yaml]}", "k/a.yaml": configMap("a")})
		in.Source.Fallback = &spec.Fallback{Recurse: true, Set: []string{"a=b"}}
		out := mustRender(t, in)
		wantPlaces(t, out, "ConfigMap/shop/a k/a.yaml:1")
		if len(out.Warnings) != 1 {
			t.Errorf("warnings %q, want one about --set", out.Warnings)
		}
	})
	t.Run("the source's own files set options, the app's last", func(t *testing.T) {
		wantPlaces(t, mustRender(t, input(".", files{
			".argocd-source.yaml":      "kustomize: {namePrefix: x-, nameSuffix: -x}",
			".argocd-source-shop.yaml": "kustomize: {nameSuffix: -y}",
			"kustomization.yaml":       "resources: [a.yaml]", "a.yaml": configMap("a"),
		})), "ConfigMap/x-a-y a.yaml:1")
	})
	t.Run("empty options choose no tool", func(t *testing.T) {
		in := input(".", files{"kustomization.yaml": "{namePrefix: x-, resources: [a.yaml]}", "a.yaml": configMap("a")})
		in.Source.Directory, in.Source.Helm = &spec.Directory{Jsonnet: &spec.Jsonnet{Libs: []string{}}}, &spec.Helm{Parameters: []spec.Parameter{}}
		wantPlaces(t, mustRender(t, in), "ConfigMap/x-a a.yaml:1")
	})
	t.Run("a plugin is refused by name", func(t *testing.T) {
		in := input("app", content)
		in.Source.Plugin = &spec.Plugin{Name: "vault"}
		wantFailure(t, in, "the source needs", `"vault"`)
	})
	t.Run("options for two tools are refused", func(t *testing.T) {
		in := input("app", content)
		in.Source.Directory, in.Source.Helm = &spec.Directory{Recurse: true}, &spec.Helm{ReleaseName: "x"}
		wantFailure(t, in, "the source has options for both directory and helm")
	})
}

func TestDirectoryFollowsLinkedFolders(t *testing.T) {
	dir := t.TempDir()
	for _, err := range []error{
		os.Mkdir(filepath.Join(dir, "app"), 0o755),
		os.Mkdir(filepath.Join(dir, "common"), 0o755),
		os.WriteFile(filepath.Join(dir, "common/a.yaml"), []byte(configMap("a")), 0o644),
		os.Symlink("../common", filepath.Join(dir, "app/linked")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	in := Input{Tree: &tree.Tree{FS: os.DirFS(dir), Path: "app"}, Source: spec.Source{Directory: &spec.Directory{Recurse: true}}}
	wantPlaces(t, mustRender(t, in), "ConfigMap/a app/linked/a.yaml:1")
	if err := os.RemoveAll(filepath.Join(dir, "common")); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, in, "cannot read app/linked")
}

func TestJsonnet(t *testing.T) {
	render := func(program string) Input {
		in := input("app", files{"app/main.jsonnet": program, "old/lib.libsonnet": "error 'the last library wins'", "vendor/lib.libsonnet": "{ map(name): {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}} }"})
		in.Source.Directory = &spec.Directory{Jsonnet: &spec.Jsonnet{
			Libs: []string{"old", "vendor"}, ExtVars: []spec.JsonnetVar{{Name: "app", Value: "$ARGOCD_APP_NAME"}}, TLAs: []spec.JsonnetVar{{Name: "count", Value: "2", Code: true}},
		}}
		return in
	}
	wantPlaces(t, mustRender(t, render("function(count) [(import 'lib.libsonnet').map(std.extVar('app') + i) for i in std.range(1, count)]")),
		"ConfigMap/shop1 app/main.jsonnet:1", "ConfigMap/shop2 app/main.jsonnet:1")
	wantFailure(t, render("{\n a: '"+password+"' b }"), "app/main.jsonnet:2: ")
	wantFailure(t, render("{\n\n a: error 'no' }"), "app/main.jsonnet:3: no")
	wantFailure(t, render("importstr '../../outside'"), "app/main.jsonnet:1: ", "no such file inside the source")
}
