package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderThatLosesItsKustomizationWaits(t *testing.T) {
	for name, inner := range map[string]string{"the app's own folder": "", "a subfolder": "web"} {
		t.Run(name, func(t *testing.T) {
			b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
			file := filepath.Join(dir, inner, "kustomization.yaml")
			writeFile(t, file, "namePrefix: real-\nresources: [a.yaml]\n")
			writeFile(t, filepath.Join(dir, inner, "a.yaml"), configMap("a", "k: v"))
			move := func(from, to string) {
				if err := os.Rename(from, to); err != nil {
					t.Fatal(err)
				}
			}
			options := b.options(Headless, dir)
			options.Bare = Bare{Auto: true, Prune: true}
			synced := func(app *App) bool {
				return app.Sync == Synced && app.Waiting == "" && app.LastAppliedRevision == app.Revision && !app.Phases.Apply.Running
			}
			awaitWait := func(p *process) {
				p.await("shop", "the wait", func(app *App) bool {
					return app.Sync == OutOfSync && strings.Contains(app.Waiting, filepath.Dir(file)+" has lost its kustomization")
				})
				p.throughout(2*testInterval, "nothing is written", func() bool { return b.Get(t, b.ns, "configmap/a") == nil && len(b.deletions()) == 0 })
			}

			p := startEngine(t, options)
			p.await("shop", "the first sync", synced)
			move(file, file+"~")
			awaitWait(p)
			move(file+"~", file)
			p.await("shop", "that it recovers", synced)
			p.stop()

			move(file, file+"~")
			p = startEngine(t, options)
			awaitWait(p)
			if warnings := p.preview(Sync{App: b.id("shop")}).Warnings; !strings.Contains(strings.Join(warnings, ""), "has lost its kustomization") {
				t.Errorf("the preview warns %q", warnings)
			}
			p.do(Sync{App: b.id("shop")})
			writeFile(t, filepath.Join(dir, inner, "a.yaml"), configMap("a", "k: plain"))
			b.awaitValue("a", "plain")
		})
	}
}

func TestChildrenWaitWithAParentThatLosesItsKustomization(t *testing.T) {
	b, dir := newBench(t), t.TempDir()
	revision := b.commit("real/a.yaml", configMap("a", "k: real"), "raw/a.yaml", configMap("a", "k: raw"))
	file := filepath.Join(dir, "kustomization.yaml")
	writeFile(t, file, `{resources: [shop.yaml, b.yaml], patches: [{target: {kind: Application}, patch: '[{"op": "replace", "path": "/spec/source/path", "value": "real"}]'}]}`)
	writeFile(t, filepath.Join(dir, "shop.yaml"), b.application("shop", "raw", automated))
	writeFile(t, filepath.Join(dir, "b.yaml"), configMap("b", ""))
	options := b.options(Headless, dir)
	options.Bare = Bare{Name: "root", Auto: true}
	p := startEngine(t, options)
	p.awaitSynced("shop", revision)
	p.await("root", "the first sync", func(app *App) bool { return app.LastAppliedRevision != "" })
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	p.await("root", "the wait", func(app *App) bool { return strings.Contains(app.Waiting, "has lost its kustomization") })
	p.throughout(2*testInterval, "the child keeps its definition", func() bool { return b.text("configmap/a", "data", "k") == "real" })
	p.do(Sync{App: b.id("root")})
	b.awaitValue("a", "raw")
}

func TestACommitMayDropTheKustomization(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/kustomization.yaml", "namePrefix: real-\nresources: [a.yaml]\n", "shop/a.yaml", configMap("a", "k: v"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.awaitSynced("shop", b.commit("shop/kustomization.yaml", ""))
	b.awaitValue("a", "v")
}
