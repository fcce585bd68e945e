package engine

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func TestASyncFromAnOldCacheUndoesNothing(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: old"))
	server := servers.NewGit(t, b.repo.Dir)
	target := b.file(strings.Replace(b.application("shop", "shop", ""), b.repo.URL, server.URL, 1))
	laptop, sync := b.options(Once, target), Sync{App: b.id("shop"), Prune: true}
	startEngine(t, laptop).do(sync)
	server.Fail(http.StatusUnauthorized)
	if _, err := startEngine(t, laptop).try(sync, true); err == nil || fault.From(err, fault.Apply).Cause != fault.Credentials {
		t.Errorf("a sync that could not ask its source gave %v", err)
	}

	server.Recover()
	b.commit("shop/a.yaml", configMap("a", "k: new"), "shop/b.yaml", configMap("b", "k: new"))
	b.start(Once, target).do(sync)
	server.Fail(http.StatusUnauthorized)
	_, err := startEngine(t, laptop).try(sync, true)
	if wantRefusal(t, err, "may be older"); b.text("configmap/a", "data", "k") != "new" || len(b.deletions()) > 0 {
		t.Errorf("it went back, and deleted %v", b.deletions())
	}
}

// childAt commits a parent whose child follows one of two folders, and returns the parent as a target.
func (b *bench) childAt(folder, parentURL string) (target, revision string) {
	revision = b.commit("root/shop.yaml", b.application("shop", folder, automated), "v1/a.yaml", configMap("a", "k: one"), "v2/a.yaml", configMap("a", "k: two"))
	return b.file(strings.Replace(b.application("root", "root", automated), b.repo.URL, parentURL, 1)), revision
}

func TestATakeoverDoesNotBringAnOlderDefinitionBack(t *testing.T) {
	b := newBench(t)
	server := servers.NewGit(t, b.repo.Dir)
	b.repo.URL = b.served()
	target, revision := b.childAt("v1", server.URL)
	first := b.start(Headless, target)
	first.awaitSynced("shop", revision)
	standby := b.colleague()
	// Another spelling of the target makes it a standby and no replica.
	options := standby.options(Headless, filepath.Dir(target))
	options.Interval = time.Hour
	second := startEngine(t, options)

	_, revision = b.childAt("v2", server.URL)
	first.awaitSynced("shop", revision)
	b.awaitKey("a", "two")
	first.stop()
	second.await("shop", "the takeover", func(app *App) bool {
		return second.allSites()[0].isOwn(b.storedRecord("shop").Holder) && app.Settled && app.Sync == Synced
	})
	if got := b.text("configmap/a", "data", "k"); got != "two" {
		t.Errorf("it went back to %q", got)
	}
}

func TestAChildWaitsWhileItsCachedDefinitionMayBeOld(t *testing.T) {
	b := newBench(t)
	server := servers.NewGit(t, b.repo.Dir)
	b.repo.URL = b.served()
	target, revision := b.childAt("v1", server.URL)
	cached := b.options(Headless, target)
	p := startEngine(t, cached)
	p.awaitSynced("shop", revision)
	p.stop()
	_, revision = b.childAt("v2", server.URL)
	p = b.start(Headless, target)
	p.awaitSynced("shop", revision)
	b.awaitKey("a", "two")
	p.stop()

	server.Fail(http.StatusUnauthorized)
	p = startEngine(t, cached)
	p.await("shop", "the wait", func(app *App) bool {
		return strings.Contains(app.Waiting, "another definition") && app.Sync == OutOfSync
	})
	p.wantRefusal(Sync{App: b.id("shop")}, "source that is down")
	server.Recover()
	p.await("shop", "the newer definition", func(app *App) bool { return app.Waiting == "" && app.Sync == Synced })
	if got := b.writesTo("configmaps"); len(got) != 2 || b.text("configmap/a", "data", "k") != "two" {
		t.Errorf("it wrote %v", got)
	}
}

func TestGeneratorsFollowAFolderAndATemplatedRevision(t *testing.T) {
	for name, repository := range map[string]func(*bench) string{
		"a folder":             func(b *bench) string { return fmt.Sprintf("repoURL: %q", b.repo.Dir) },
		"a templated revision": func(b *bench) string { return fmt.Sprintf("repoURL: %q, revision: '{{branch}}'", b.repo.URL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.commit("deep/apps/one/a.yaml", configMap("a", "k: v"))
			p := b.start(Console, b.file(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
spec:
  generators: [{matrix: {generators: [{list: {elements: [{branch: main}]}}, {git: {%s, directories: [{path: deep/apps/*}]}}]}}]
  template: {metadata: {name: "{{path.basename}}"}, spec: {source: {repoURL: %q, path: "{{path}}"}, destination: {name: in-cluster}}}
`, repository(b), b.repo.URL)))
			b.commit("deep/apps/two/b.yaml", configMap("b", "k: v"))
			p.await("two", "the new app", func(*App) bool { return true })
		})
	}
}
