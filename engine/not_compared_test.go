package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestAnAppIsComparedByNameWhereItsTargetWasNamed(t *testing.T) {
	b, dir, private := newBench(t), filepath.Join(t.TempDir(), "shop"), t.TempDir()
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: v"))
	writeFile(t, filepath.Join(private, "b.yaml"), configMap("private", "k: v"))
	b.start(Once, dir).do(Sync{App: b.id("shop")})

	state := t.TempDir()
	here := func(mode Mode, target string) Options {
		options := b.options(mode, target)
		options.StateDir = state
		return options
	}
	withheld := func(app *App) bool {
		return app.Settled && app.NotCompared != nil && app.NotCompared.Cause == fault.Withheld && len(app.Resources) == 1
	}
	// A target that the record does not have is not remembered.
	other := here(Once, private)
	other.Bare.Name = "shop"
	startEngine(t, other)
	console := startEngine(t, here(Console, b.ns+"/shop"))
	app := console.await("shop", "that it is withheld", withheld)
	if app.Loop != Running || app.Sync != SyncUnknown || app.Health != Healthy || app.Phases.Read.Problem != nil || !strings.Contains(app.Warnings[0], "--allow-local-sources") {
		t.Errorf("another machine's app is %+v", app)
	}
	console.awaitMetrics(`app_not_compared{.*} 1`)
	if rules, err := console.try(AddRules{App: app.ID, Rules: []Rule{{Kind: "ConfigMap", Pointers: []string{"/data/x"}}}}, false); err != nil || rules == nil {
		t.Errorf("it cannot be steered: %v", err)
	}

	// Naming the record's own target is enough, and takes no sync.
	startEngine(t, here(Once, dir))
	console.await("shop", "its comparison", func(app *App) bool { return app.NotCompared == nil && app.Sync == Synced })
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: edited"))
	console.awaitFates("shop", "ConfigMap/a .data.k change")
	if apps, err := Render(t.Context(), here(Once, b.ns+"/shop")); err != nil || len(apps[0].Objects) != 1 {
		t.Errorf("rendering it by name gives %v, %v", apps, err)
	}

	edited := b.storedRecord("shop")
	edited.Definition.Sources[0].RepoURL = private
	b.plantRecord("shop", edited)
	if app := console.await("shop", "that the edited record is not followed", withheld); resourceNamed(app, "ConfigMap/private").ID.Name != "" {
		t.Error("a folder that the user never named was read")
	}
	if _, err := Render(t.Context(), here(Once, b.ns+"/shop")); err == nil || fault.From(err, "").Cause != fault.Withheld {
		t.Errorf("rendering the edited record gives %v", err)
	}

	edited.Definition.Sources[0].Fallback.ValueFiles = []string{filepath.Join(private, "b.yaml")}
	b.plantRecord("shop", edited)
	options := here(Once, b.ns+"/shop")
	options.LocalSource, options.ReadOnly = dir, true
	if app := startEngine(t, options).named("shop"); !withheld(app) {
		t.Errorf("a working copy lets the record name a values file: %+v", app)
	}
}

func TestARemovedAppIsForgotten(t *testing.T) {
	b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
	writeFile(t, filepath.Join(dir, "a.yaml"), configMap("a", "k: v"))
	options := b.options(Once, dir)
	p := startEngine(t, options)
	for _, c := range []struct {
		action Action
		files  int
	}{{Sync{App: b.id("shop")}, 1}, {Remove{App: b.id("shop")}, 0}} {
		p.do(c.action)
		if files, _ := filepath.Glob(filepath.Join(options.StateDir, "targets", "*", b.ns, "*")); len(files) != c.files {
			t.Errorf("after %T this machine keeps %q", c.action, files)
		}
	}
}

func TestAWorkingCopyStandsOnlyForItsOwnRepository(t *testing.T) {
	b := newBench(t)
	elsewhere := *b
	elsewhere.repo = testenv.NewRepo(t)
	elsewhere.commit("shop/a.yaml", configMap("theirs", ""))
	b.commit("root/ours.yaml", b.application("ours", "shop", ""), "root/theirs.yaml", elsewhere.application("theirs", "shop", ""), "shop/a.yaml", configMap("pushed", ""))
	b.repo.Write("shop/a.yaml", configMap("edited", ""))
	for dir, ours := range map[string]string{b.repo.Dir: "edited", filepath.Join(b.repo.Dir, "root"): "pushed"} {
		options := b.options(Once, b.file(b.application("root", "root", "")))
		options.LocalSource, options.ReadOnly = dir, true
		p := startEngine(t, options)
		for app, object := range map[string]string{"ours": ours, "theirs": "theirs"} {
			if resources := p.named(app).Resources; len(resources) != 1 || resources[0].ID.Name != object {
				t.Errorf("with %s, %s lacks %s:\n%s", dir, app, object, describeSnapshot(p.Snapshot()))
			}
		}
	}
}

func TestAChildOfACheckoutSaysThatItIsReadElsewhere(t *testing.T) {
	b := newBench(t)
	b.commit("root/shop.yaml", b.application("shop", "shop", ""), "root/a.yaml", configMap("root", ""), "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Once, filepath.Join(b.repo.Dir, "root"))
	if warnings := p.named("shop").Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "not from the files on this machine") {
		t.Errorf("the child warns %q", warnings)
	}
}

// verdictOnly covers the apps of Argo CD that cannot be compared.
func verdictOnly(b *bench) {
	revision := b.commit("broken/a.yaml", "kind: ConfigMap\n")
	for name, patch := range map[string]string{
		"broken": "{}", "gone": "spec: {source: {repoURL: '" + b.repo.URL + "/absent'}}", "spoke": "spec: {destination: {server: 'https://spoke.example'}}",
	} {
		b.argoApp(name, automated)
		b.argoWrites(name, patch)
		b.argoApplies(name, name, `"k":"v"`)
		b.argoLists(name, revision, name)
	}
	p := b.attach("broken", "gone", "spoke")
	for name, verdict := range map[string]string{"broken": "Argo CD says Synced", "gone": "Argo CD says Synced", "spoke": "Argo CD says Synced and Healthy"} {
		app := *p.named(name)
		if app.Pause = (&Hold{}); app.NotCompared == nil || app.Verdict() != verdict || app.SafeToResume() {
			b.t.Errorf("%s is %+v", name, app)
		}
		p.wantRefusal(Keep{App: app.ID}, app.NotCompared.Message)
	}
	if root, err := p.Tree(b.t.Context(), b.id("spoke"), ObjectID{}); err != nil || root.Problem == nil {
		b.t.Errorf("the spoke's tree passes for empty: %+v, %v", root, err)
	}
}

func TestKeepDoesNotCallAnUncomparedObjectUnchanged(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"))
	b.start(Once, b.shop("")).do(Sync{App: b.id("shop")})
	b.commit("shop/a.yaml", configMap("a", "k: v")+"misspelt: true\n")
	p := b.start(Once, b.shop(""))
	p.wantRefusal(Keep{App: b.id("shop")}, "misspelt")
	p.wantRefusal(Keep{App: b.id("shop"), Paths: []string{".data.k"}}, "misspelt")
}
