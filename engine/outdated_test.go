package engine

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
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

// lineage is a parent, on a Git server of its own, below which the app shop gives the ConfigMap a the value of a version.
type lineage struct {
	*bench
	server *servers.Git
	target string
	// parentFile is the one file of the parent at a version.
	parentFile func(version string) string
}

func eachLineage(t *testing.T, test func(lineage)) {
	for name, parentFile := range map[string]func(b *bench, version string) string{
		"a child's path":        func(b *bench, version string) string { return b.application("shop", version, automated) },
		"a grandchild's parent": func(b *bench, version string) string { return b.application("middle", "above-"+version, automated) },
		"a child's inline value": func(b *bench, version string) string {
			return strings.Replace(b.application("shop", "chart", automated), "path: chart", "path: chart, helm: {parameters: [{name: k, value: "+version+"}]}", 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			l := lineage{bench: b, server: servers.NewGit(t, b.repo.Dir), parentFile: func(version string) string { return parentFile(b, version) }}
			b.repo.URL = b.served()
			l.target = b.file(strings.Replace(b.application("root", "root", automated), b.repo.URL, l.server.URL, 1))
			for _, version := range []string{"one", "two"} {
				b.commit(version+"/a.yaml", configMap("a", "k: "+version), "above-"+version+"/shop.yaml", b.application("shop", version, automated))
			}
			b.commit("chart/Chart.yaml", chartManifest, "chart/templates/a.yaml", configMap("a", "k: {{ .Values.k }}"), "root/app.yaml", l.parentFile("one"))
			test(l)
		})
	}
}

// awaitVersion returns once a process has applied a version and recorded that.
func (l lineage) awaitVersion(p *process, version string) {
	p.await("shop", "version "+version, func(app *App) bool {
		return l.Get(l.t, l.ns, "configmap/a") != nil && l.text("configmap/a", "data", "k") == version && app.Sync == Synced && !app.Phases.Apply.Running
	})
}

func (l lineage) wantNoWayBack() {
	if got := l.writesTo("configmaps"); len(got) != 2 || l.text("configmap/a", "data", "k") != "two" {
		l.t.Errorf("it wrote %v, and a holds %s", got, l.text("configmap/a", "data", "k"))
	}
}

func TestATakeoverDoesNotBringAnOlderDefinitionBack(t *testing.T) {
	eachLineage(t, func(l lineage) {
		first := l.start(Headless, l.target)
		l.awaitVersion(first, "one")
		// Another spelling of the target makes it a standby and no replica.
		options := l.options(Headless, filepath.Dir(l.target))
		options.Interval = time.Hour
		second := startEngine(l.t, options)
		l.commit("root/app.yaml", l.parentFile("two"))
		l.awaitVersion(first, "two")
		first.stop()
		testenv.Eventually(l.t, "the takeover", func() bool {
			app := second.named("shop")
			return second.isHolder(l.id("shop")) && app.Settled && app.Sync == Synced
		})
		l.wantNoWayBack()
	})
}

func TestAChildWaitsWhileItsCachedDefinitionMayBeOld(t *testing.T) {
	eachLineage(t, func(l lineage) {
		cached := l.options(Headless, l.target)
		p := startEngine(l.t, cached)
		l.awaitVersion(p, "one")
		p.stop()
		l.commit("root/app.yaml", l.parentFile("two"))
		p = l.start(Headless, l.target)
		l.awaitVersion(p, "two")
		p.stop()

		l.server.Fail(http.StatusUnauthorized)
		p = startEngine(l.t, cached)
		p.await("shop", "the wait", func(app *App) bool {
			return strings.Contains(app.Waiting, "another definition") && app.Sync == OutOfSync
		})
		p.wantRefusal(Sync{App: l.id("shop")}, "source that is down")
		l.server.Recover()
		p.await("shop", "the newer definition", func(app *App) bool { return app.Waiting == "" && app.Sync == Synced })
		l.wantNoWayBack()
	})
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
