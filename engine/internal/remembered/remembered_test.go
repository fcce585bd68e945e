package remembered

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	server = "https://prod.example"
	folder = "/home/ana/charts/shop"
	sample = "testdata/format-1.json"
)

var shop = api.AppID{Context: "prod", Namespace: "store", Name: "shop"}

func bare(location string, flags sources.Fallback) *definition.App {
	flags.Recurse = true
	return &definition.App{Name: "shop", Bare: true, Sources: []sources.Source{{RepoURL: location, Fallback: &flags}}, Destination: definition.Destination{Namespace: "store"}}
}

func withFlags() *definition.App {
	return bare(folder, sources.Fallback{ValueFiles: []string{"/home/ana/prod.yaml"}, Set: []string{`db.password=hunter2\,x=hunter3`, "hunter4"}})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheStoredFormat(t *testing.T) {
	want, err := os.ReadFile(sample)
	must(t, err)
	store := Store{Dir: t.TempDir()}
	must(t, store.Remember(server, shop, TargetOf(withFlags(), "")))
	path, _ := store.path(server, shop)
	if got, _ := os.ReadFile(path); string(got) != string(want) {
		t.Errorf("stored\n%s", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	if !decode(want).Covers(withFlags().Stored()) {
		t.Error("the sample does not cover its own app")
	}
	for _, content := range []string{"", "{", `{"format":1}`, strings.Replace(string(want), `"format": 1`, `"format": 2`, 1)} {
		if decode([]byte(content)) != nil {
			t.Errorf("%q was taken", content)
		}
	}
}

func TestATargetIsRememberedForOneAppOfOneCluster(t *testing.T) {
	store, renamed, elsewhere := Store{Dir: t.TempDir()}, shop, shop
	renamed.Context, elsewhere.Namespace = "production", "other"
	must(t, store.Remember(server, shop, TargetOf(withFlags(), "")))
	if store.Recall(server+"/", renamed) == nil || store.Recall("https://test.example", shop) != nil || store.Recall(server, elsewhere) != nil {
		t.Error("want it under any context of its server, and nowhere else")
	}
	must(t, store.Remember(server, shop, TargetOf(bare("https://git.example/shop.git", sources.Fallback{}), "")))
	if store.Recall(server, shop) != nil {
		t.Error("the folder is still remembered after the app has moved to Git")
	}
	if err := (Store{Dir: filepath.Join(sample, "state")}).Remember(server, shop, TargetOf(withFlags(), "")); err == nil {
		t.Error("a folder that cannot be made gives no error")
	}
}

func TestALoginIsNotRemembered(t *testing.T) {
	stored, _ := json.Marshal(TargetOf(bare("https://ana:hunter2@git.example/shop.git", sources.Fallback{}), ""))
	if strings.Contains(string(stored), "hunter2") || !strings.Contains(string(stored), "git.example") {
		t.Errorf("stored %s", stored)
	}
}

func TestARecordCannotAddToWhatTheUserNamed(t *testing.T) {
	named := TargetOf(bare(folder, sources.Fallback{}), "")
	for name, c := range map[string]struct {
		edit    func(*definition.App)
		covered bool
	}{
		"the same":           {func(*definition.App) {}, true},
		"another policy":     {func(a *definition.App) { a.AutoSync = true }, true},
		"another folder":     {func(a *definition.App) { a.Sources[0].RepoURL = "/home/ana/.kube" }, false},
		"a path inside it":   {func(a *definition.App) { a.Sources[0].Path = "private" }, false},
		"a second source":    {func(a *definition.App) { a.Sources = append(a.Sources, sources.Source{RepoURL: "/etc"}) }, false},
		"a file of --values": {func(a *definition.App) { a.Sources[0].Fallback.ValueFiles = []string{"/etc/passwd"} }, false},
		"a file of Helm's":   {func(a *definition.App) { a.Sources[0].Helm = &sources.Helm{ValueFiles: []string{"../x"}} }, false},
		"a value":            {func(a *definition.App) { a.Sources[0].Fallback.Set = []string{"file=x"} }, false},
		"another name":       {func(a *definition.App) { a.Name = "../x" }, false},
		"another namespace":  {func(a *definition.App) { a.Destination.Namespace = "../x" }, false},
		"another project":    {func(a *definition.App) { a.Project = "../x" }, false},
	} {
		def := bare(folder, sources.Fallback{})
		if c.edit(def); named.Covers(def) != c.covered {
			t.Errorf("%s: covered is %t", name, !c.covered)
		}
	}
	whole := withFlags().Stored()
	if whole.Incomplete = false; TargetOf(withFlags(), "").Covers(whole) {
		t.Error("a record that denies its --set is rendered without it")
	}
}

func TestWithheld(t *testing.T) {
	const remote = "https://git.example/shop.git"
	inline := &definition.App{Name: "shop", Sources: []sources.Source{{RepoURL: remote, Helm: &sources.Helm{Values: "a: b"}}}}
	planted := func(location string) *definition.App { return bare(location, sources.Fallback{Set: []string{"a=b"}}) }
	for name, c := range map[string]struct {
		def        *definition.App
		remembered *Target
		parent     *api.AppID
		trusted    bool
		want       string
	}{
		"Git":                   {def: bare(remote, sources.Fallback{})},
		"a folder that is ours": {def: bare(folder, sources.Fallback{}), trusted: true},
		"a teammate's folder":   {def: bare(folder, sources.Fallback{}), want: "`reconsole diff store/shop --allow-local-sources --context prod`"},
		"its target":            {def: bare(folder, sources.Fallback{}), want: "`reconsole diff " + folder + " --name shop -n store --context prod`, which also"},
		"a local repository":    {def: bare(" FILE:///repo", sources.Fallback{}), want: "--allow-local-sources"},
		"a teammate's values":   {def: bare(remote, sources.Fallback{ValueFiles: []string{"/v.yaml"}}), want: "--allow-local-sources"},
		"our --set": {def: withFlags(), remembered: TargetOf(withFlags(), ""), trusted: true,
			want: "`reconsole diff " + folder + " --name shop -n store --values /home/ana/prod.yaml --set 'db.password=…' --context prod`"},
		"a teammate's --set":       {def: withFlags(), want: "--values /home/ana/prod.yaml --context prod`, with the --set values"},
		"our Application":          {def: inline, remembered: TargetOf(inline, "/my apps/shop.yaml"), want: "`reconsole diff '/my apps/shop.yaml' -n store --context prod`"},
		"a teammate's Application": {def: inline, want: "where FILE has its Application"},
		"a child":                  {def: inline, parent: &api.AppID{Context: "prod", Namespace: "ops", Name: "root"}, want: "`reconsole diff ops/root --context prod`"},
		"a path stays one word":    {def: planted("/a'; reboot"), want: `diff '/a'\''; reboot' --name`},
		"and is no flag":           {def: planted("--token=x"), want: "diff ./--token=x --name"},
	} {
		stored := c.def.Stored()
		problem := Recorded{shop, stored, c.parent, c.remembered}.Withheld(sources.Request{Sources: stored.Sources, Untrusted: !c.trusted})
		if (problem == nil) != (c.want == "") || problem != nil && (problem.Cause != fault.Withheld || !strings.Contains(problem.Remedy, c.want)) {
			t.Errorf("%s: got %#v, want %q", name, problem, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	content, err := os.ReadFile(sample)
	must(f, err)
	f.Add(content)
	f.Add([]byte(`{"format":1,"definition":{"incomplete":true,"bare":true},"file":"-x"}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		known := decode(content)
		if known == nil {
			return
		}
		if !known.Covers(known.Definition) {
			t.Error("it does not cover itself")
		}
		problem := Recorded{shop, known.Definition, nil, known}.Withheld(sources.Request{Sources: known.Definition.Sources, Untrusted: true})
		if problem != nil && !strings.Contains(problem.Remedy, "`reconsole diff ") {
			t.Errorf("the remedy has no command: %q", problem.Remedy)
		}
	})
}
