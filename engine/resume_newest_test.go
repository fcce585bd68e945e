package engine

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// unpolled starts a process that does not poll within a test, so that it learns of a commit only by asking.
func (b *bench) unpolled(mode Mode, target string) *process {
	options := b.options(mode, target)
	options.Interval, options.AllowLocalSources = time.Hour, true
	return startEngine(b.t, options)
}

func anyHas(lines []string, words string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, words) })
}

func writtenBy(preview *Preview) string {
	var writes []string
	for _, resource := range preview.Resources {
		writes = append(writes, string(resource.Action)+" "+resource.ID.Name)
	}
	slices.Sort(writes)
	return strings.Join(writes, ", ")
}

// resumeSeesTheNewest starts with a running app whose folder has the ConfigMap a, with k: one.
func resumeSeesTheNewest(b *bench, p *process, name, folder string) {
	t, id := b.t, b.id(name)
	p.do(Pause{App: id})
	harmless := p.preview(Resume{App: id})
	b.commit(folder+"/a.yaml", "", folder+"/b.yaml", configMap("b", "k: bad"))
	if _, err := p.Commit(p.context(), harmless, true); !errors.Is(err, ErrPreviewStale) {
		t.Fatalf("after a push, committing the old preview gave %v", err)
	}
	b.commit(folder+"/c.yaml", configMap("c", "k: bad"))
	if got := writtenBy(p.preview(Resume{App: id})); got != "create b, create c, prune a" {
		t.Errorf("after a push the resume writes %q", got)
	}
	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hotfix}")
	b.commit(folder+"/a.yaml", configMap("a", "k: hotfix"), folder+"/b.yaml", "", folder+"/c.yaml", "")
	testenv.Eventually(t, "a preview that reverts no merged fix", func() bool {
		preview := p.preview(Resume{App: id})
		return len(preview.Confirmations) == 0 && !strings.Contains(writtenBy(preview), "update")
	})
}

func resumeWithTheSourceDown(b *bench, p *process, name string, server *servers.Git) {
	t, id := b.t, b.id(name)
	p.do(Pause{App: id})
	server.Fail(http.StatusBadGateway)
	if preview := p.preview(Resume{App: id}); !anyHas(preview.Warnings, "what will be written is not known") {
		t.Errorf("the warnings are %q", preview.Warnings)
	}
	if _, err := p.try(Resume{App: id}, false); err == nil || !strings.Contains(err.Error(), "without knowing") {
		t.Errorf("without a yes, the resume gave %v", err)
	}
	if preview := p.preview(Sync{App: id}); !anyHas(preview.Warnings, "The source is down") {
		t.Errorf("the sync's warnings are %q", preview.Warnings)
	}
	p.do(Resume{App: id})
	server.Recover()
}

// pauseOutlastsAPush pushes while the app is paused, and then lets the pause run out.
func pauseOutlastsAPush(b *bench, p *process, name, folder string) {
	id := b.id(name)
	p.do(Pause{App: id})
	b.commit(folder+"/a.yaml", configMap("a", "k: bad"))
	p.do(Pause{App: id, For: 200 * time.Millisecond})
	p.await(name, "an overdue pause", func(app *App) bool { return app.Pause != nil && app.Pause.Overdue })
	p.throughout(2*testInterval, "it is paused", func() bool { return p.named(name).Pause != nil })
}

func TestAResumeAsksTheSource(t *testing.T) {
	for name, test := range map[string]func(*bench, *process, *servers.Git){
		"its preview and its commit": func(b *bench, p *process, _ *servers.Git) { resumeSeesTheNewest(b, p, "shop", "shop") },
		"a source that is down":      func(b *bench, p *process, server *servers.Git) { resumeWithTheSourceDown(b, p, "shop", server) },
		"the end of a timed pause":   func(b *bench, p *process, _ *servers.Git) { pauseOutlastsAPush(b, p, "shop", "shop") },
		"a holder that has not polled the fix": func(b *bench, p *process, _ *servers.Git) {
			p.do(Pause{App: b.id("shop")})
			b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hotfix}")
			fix := b.commit("shop/a.yaml", configMap("a", "k: hotfix"))
			if _, err := b.start(Once, b.shop(automated)).try(Resume{App: b.id("shop")}, false); err != nil {
				b.t.Fatal(err)
			}
			p.await("shop", "the fix", func(app *App) bool {
				if b.text("configmap/a", "data", "k") != "hotfix" {
					b.t.Fatal("the holder has reverted the fix")
				}
				return app.Revision == fix && app.Settled && app.Pause == nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
			server := servers.NewGit(t, b.repo.Dir)
			b.repo.URL = server.URL
			p := b.unpolled(Headless, b.shop(automated))
			p.awaitSynced("shop", revision)
			test(b, p, server)
		})
	}
}

func (b *bench) argoAtRest(name string) (*process, *servers.Git) {
	revision := b.commit(name+"/a.yaml", configMap("a", "k: one"))
	server := servers.NewGit(b.t, b.repo.Dir)
	b.repo.URL = server.URL
	b.argoApp(name, automated)
	b.argoApplies(name, "a", `"k":"one"`)
	b.argoLists(name, revision, "a")
	return b.unpolled(Console, b.ns+"/"+name), server
}

func argoResumeAsksTheSource(b *bench) {
	p, server := b.argoAtRest("asking")
	resumeWithTheSourceDown(b, p, "asking", server)
	resumeSeesTheNewest(b, p, "asking", "asking")
}

func argoPauseOutlastsAPush(b *bench) {
	p, _ := b.argoAtRest("pushed")
	pauseOutlastsAPush(b, p, "pushed", "pushed")
}

func fluxResumeAsksTheSource(b *bench) {
	t, id := b.t, b.id("asking")
	b.fluxFetches(b.commit("shop/a.yaml", configMap("a", "k: one")))
	b.Apply(t, "installer", b.ns, b.kustomization("asking", "postBuild: {substitute: {tier: gold}}"))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("asking", configMap("a", "k: one")))
	b.Patch(t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/asking",
		"status: {inventory: {entries: [{id: "+b.ns+"_a__ConfigMap, v: v1}]}}", "status")
	p := b.unpolled(Console, b.ns+"/asking")
	pauseOutlastsAPush(b, p, "asking", "shop")
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	resumeSeesTheNewest(b, p, "asking", "shop")

	unset := b.commit("shop/a.yaml", configMap("a", `k: "x${unset}"`))
	if preview := p.preview(Resume{App: id}); !anyHas(preview.Warnings, "Unset variables") {
		t.Errorf("the resume's warnings are %q", preview.Warnings)
	}
	b.fluxFetches(unset)
	p.await("asking", "the commit", func(app *App) bool { return app.Settled && app.Revision == unset })
	p.do(Resume{App: id})
	if preview := p.preview(Sync{App: id}); !anyHas(preview.Warnings, "Unset variables") {
		t.Errorf("the sync's warnings are %q", preview.Warnings)
	}
}

func patchNamesItsThreat(b *bench) {
	b.commit("threatened/web.yaml", deployment("web", "web:1"))
	b.argoApp("threatened", automated)
	b.Apply(b.t, "argocd-controller", b.ns, deployment("web", "web:1"))
	p := b.attach("threatened")
	patch := Patch{App: b.id("threatened"), Object: ObjectID{Group: "apps", Kind: "Deployment", Namespace: b.ns, Name: "web"}}
	if patch.Edit = (SetImage{Image: "web:hotfix"}); !anyHas(p.preview(patch).Warnings, "self-heal reverts this within seconds") {
		b.t.Errorf("an image that the source sets gives %q", p.preview(patch).Warnings)
	}
	if patch.Edit = (Scale{Replicas: 3}); !anyHas(p.preview(patch).Warnings, "may revert") {
		b.t.Errorf("replicas that the source does not set give %q", p.preview(patch).Warnings)
	}
}
