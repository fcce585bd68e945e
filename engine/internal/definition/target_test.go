package definition

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/reconsole/reconsole/sources"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"

func application(name, spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: " + name + "\nspec:\n" + spec
}

const remote = "  source: {repoURL: 'https://git.example/shop.git', path: base}\n"

func writeFolder(t testing.TB, name string, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), name)
	for file, content := range files {
		file = filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func load(t *testing.T, target string, bare Bare) *Target {
	t.Helper()
	loaded, err := Load(target, bare, "shop")
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func inUTF16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestFolderIsDefinitionsOnlyWhenItHoldsNothingElse(t *testing.T) {
	one, two := application("one", remote), application("two", remote)
	list := "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimSpace(one), "\n", "\n  ")
	for name, c := range map[string]struct {
		files map[string]string
		apps  string
	}{
		"Applications at any depth":    {map[string]string{"a.yaml": one, "team/b.YML": two, "values.yaml": "a: 1", ".git/x.yaml": configMap}, "one two"},
		"an exported list":             {map[string]string{"a.yaml": list}, "one"},
		"a file in UTF-16":             {map[string]string{"a.yaml": inUTF16(one)}, "one"},
		"plain manifests":              {map[string]string{"a.yaml": configMap}, "my-shop"},
		"a mixture":                    {map[string]string{"a.yaml": one + "---\n" + configMap}, "my-shop"},
		"a kustomization":              {map[string]string{"a.yaml": one, "kustomization.yaml": "resources: [a.yaml]"}, "my-shop"},
		"a chart":                      {map[string]string{"templates/a.yaml": one, "Chart.yaml": "name: x"}, "my-shop"},
		"a broken manifest":            {map[string]string{"a.yaml": "a: [", "b.yaml": configMap}, "my-shop"},
		"nothing but a broken one":     {map[string]string{"a.yaml": "a: ["}, "my-shop"},
		"another group's Applications": {map[string]string{"a.yaml": strings.Replace(one, "argoproj.io", "app.k8s.io", 1)}, "my-shop"},
	} {
		t.Run(name, func(t *testing.T) {
			target := load(t, writeFolder(t, "My_Shop", c.files), Bare{})
			var names []string
			for _, app := range target.Apps {
				names = append(names, app.Name)
			}
			if got := strings.Join(names, " "); got != c.apps || (target.Definitions == "") != target.Apps[0].Bare {
				t.Errorf("got %s with definitions %q, want %s", got, target.Definitions, c.apps)
			}
		})
	}
}

func TestBadDefinitionsNameFileAndLine(t *testing.T) {
	one := application("one", remote)
	for want, second := range map[string]string{
		"apps/b.yaml:4: metadata.name: Application one is also defined at apps/a.yaml:1": one,
		"apps/b.yaml:":                         application("two", "  source: ["),
		"apps/b.yaml:1: this definition lacks": "kind: Application\n",
		"apps/b.yaml:8: Application/two: spec.source.targetRevision: must be text, not a number": application("two", "  source:\n    repoURL: https://git.example/x\n    targetRevision: 1.10\n"),
		`apps/b.yaml:9: Application/two: spec.ignoreDifferences[1]: jsonPointers[0] "spec"`:      application("two", remote+"  ignoreDifferences:\n  - {kind: Pod, jsonPointers: [/a]}\n  - {kind: Pod, jsonPointers: [spec]}\n"),
	} {
		_, err := Load(writeFolder(t, "apps", map[string]string{"a.yaml": one, "b.yaml": second}), Bare{}, "")
		wantError(t, err, want)
	}
}

func TestAppProjectIsReportedAsNotEnforced(t *testing.T) {
	project := "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: team}\n---\n"
	target := load(t, writeFolder(t, "apps", map[string]string{"a.yaml": project + application("one", remote)}), Bare{})
	if got := strings.Join(target.Apps[0].Warnings, "\n"); !strings.Contains(got, "AppProject team is not enforced") {
		t.Errorf("warnings: %s", got)
	}
}

func TestRelativeRepoURLStartsFromItsFile(t *testing.T) {
	root := writeFolder(t, "repo", map[string]string{
		".git/HEAD": "",
		"apps/a.yaml": application("disk", "  source: {repoURL: .., path: web}\n") + "---\n" +
			application("git", "  source: {repoURL: .., path: web, targetRevision: v1}\n") + "---\n" +
			application("registry", "  source: {repoURL: registry.example/charts, chart: web, targetRevision: 1.0.0}\n"),
		"pinned.yaml": application("pinned", "  source: {repoURL: ./apps, targetRevision: v1}\n"),
	})
	apps := load(t, filepath.Join(root, "apps"), Bare{}).Apps
	for i, want := range []string{root, "file://" + root, "registry.example/charts"} {
		if got := apps[i].Sources[0].RepoURL; got != want {
			t.Errorf("%s: got %s, want %s", apps[i].Name, got, want)
		}
	}
	_, err := Load(filepath.Join(root, "pinned.yaml"), Bare{}, "")
	wantError(t, err, "is no Git repository")
}

func TestFlagsCompleteABareTarget(t *testing.T) {
	root := writeFolder(t, "x", map[string]string{"web/Chart.yaml": "name: web", "prod.yaml": "a: 1"})
	t.Chdir(root)
	app := load(t, "web", Bare{Auto: true, Values: []string{"prod.yaml"}, Set: []string{"a=2"}}).Apps[0]
	source := app.Sources[0]
	if app.Name != "web" || !app.AutoSync || !app.SelfHeal || app.Prune || app.Destination.Namespace != "shop" ||
		source.RepoURL != filepath.Join(root, "web") || !source.Fallback.Recurse || source.Fallback.ValueFiles[0] != filepath.Join(root, "prod.yaml") {
		t.Errorf("got %+v with %+v", app, source.Fallback)
	}
	if got := load(t, "web/Chart.yaml", Bare{Name: "other"}).Apps[0]; got.Name != "other" || !got.SameSource(app) {
		t.Errorf("a chart's own file gives %+v", got)
	}
	_, err := Load("web", Bare{Name: "Not Valid"}, "")
	wantError(t, err, "--name")
	_, err = Load("web", Bare{Values: []string{"absent.yaml"}}, "")
	wantError(t, err, "--values")
}

func TestAbsentTargetIsANameOrAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"web", "shop/web", "web.v2"} {
		if got := load(t, name, Bare{}); got.Known != name {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for _, path := range []string{"./web", "/no/web", "web/", "a/b/c", "web.yaml", "My Shop", ""} {
		_, err := Load(path, Bare{}, "")
		wantError(t, err, "no such file or folder")
	}
}

func TestURLTargets(t *testing.T) {
	for target, want := range map[string]struct {
		name   string
		source sources.Source
	}{
		"https://git.example/org/shop.git":                {"shop", sources.Source{RepoURL: "https://git.example/org/shop.git"}},
		"https://git.example/shop//overlays/dev?ref=v1+a": {"dev", sources.Source{RepoURL: "https://git.example/shop", Path: "overlays/dev", TargetRevision: "v1+a"}},
		"git@git.example:org/shop.git//web":               {"web", sources.Source{RepoURL: "git@git.example:org/shop.git", Path: "web"}},
		"file:///srv/shop//web":                           {"web", sources.Source{RepoURL: "file:///srv/shop", Path: "web"}},
		"https://charts.example?chart=web&ref=1.x":        {"web", sources.Source{RepoURL: "https://charts.example", Chart: "web", TargetRevision: "1.x"}},
		"oci://registry.example:5000/org/web:v2":          {"web", sources.Source{RepoURL: "oci://registry.example:5000/org/web", TargetRevision: "v2"}},
		"s3://bucket/Prod_EU?region=eu":                   {"prod-eu", sources.Source{RepoURL: "s3://bucket/Prod_EU?region=eu"}},
	} {
		app := load(t, target, Bare{}).Apps[0]
		got := app.Sources[0]
		if got.Fallback = nil; got != want.source || app.Name != want.name {
			t.Errorf("%s: got %s, %+v", target, app.Name, got)
		}
	}
	_, err := Load("https://me:hunter2@git.example/shop?rev=v1", Bare{}, "")
	wantError(t, err, `https://git.example/shop: cannot use the parameter "rev"`)
}

func TestDerivedNamesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"日本", "中国", "/", strings.Repeat("a", 80), strings.Repeat("a", 81), "--a--"} {
		safe := safeName(name)
		if !isAppName(safe) || len(safe) > maxDerivedName || seen[safe] {
			t.Errorf("%q gives %q", name, safe)
		}
		seen[safe] = true
	}
}

func BenchmarkLoadThousandApplications(b *testing.B) {
	files := map[string]string{}
	for i := range 1000 {
		files[fmt.Sprintf("%d.yaml", i)] = application(fmt.Sprintf("app-%d", i), remote+"  syncPolicy: {automated: {prune: true}}\n")
	}
	root := writeFolder(b, "apps", files)
	for b.Loop() {
		if target, err := Load(root, Bare{}, ""); err != nil || len(target.Apps) != len(files) {
			b.Fatal(err)
		}
	}
}
