package engine

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

// twoConfigMaps runs the loop on shop, with a and b in sync.
func (b *bench) twoConfigMaps() *process {
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", revision)
	return p
}

func (b *bench) hotfix(p *process, name string) {
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/"+name, "data: {k: hotfix}")
	p.await("shop", "the hotfix", func(app *App) bool { return resourceNamed(app, "ConfigMap/"+name).Sync == OutOfSync })
}

func (b *bench) awaitKey(name, want string) {
	b.t.Helper()
	testenv.Eventually(b.t, name+" to hold "+want, func() bool { return b.text("configmap/"+name, "data", "k") == want })
}

// teammate starts a process of another user.
func (b *bench) teammate(mode Mode) (*process, *testenv.User) {
	other := *b
	other.user = b.User(b.t, b.ns)
	return other.start(mode, b.shop(automated)), other.user
}

func TestAPauseIsSharedOutlivesARestartAndPreviewsItsEnd(t *testing.T) {
	b := newBench(t)
	loop := b.twoConfigMaps()
	person, user := b.teammate(Once)
	person.do(Pause{App: b.id("shop"), Reason: "checkout is down", For: time.Hour})
	// Once the pause has returned, its holder knows of it.
	hold := loop.named("shop").Pause
	if hold == nil || hold.By != user.Name || hold.Reason != "checkout is down" || hold.Until.Sub(hold.Since).Round(time.Minute) != time.Hour || hold.Overdue {
		t.Fatalf("the holder sees %+v", hold)
	}
	b.hotfix(loop, "a")
	loop.stop()
	revision := b.commit("shop/b.yaml", configMap("b", "k: two"))
	loop = b.start(Headless, b.shop(automated))
	loop.await("shop", "the same pause", func(app *App) bool { return app.Revision == revision && app.Pause != nil && *app.Pause == *hold })

	resume := Resume{App: b.id("shop")}
	if preview := loop.preview(resume); len(preview.Resources) != 2 || !slices.Equal(preview.Confirmations, []string{"Revert the changes made by hand to 1 object"}) {
		t.Errorf("resuming lists %d objects and asks %q", len(preview.Resources), preview.Confirmations)
	}
	if _, err := loop.try(resume, false); err == nil {
		t.Error("it resumed without a yes")
	}
	loop.do(Sync{App: b.id("shop"), Objects: []ObjectID{kinds.ConfigMap.Key(b.ns, "b")}})
	if a, b := b.text("configmap/a", "data", "k"), b.text("configmap/b", "data", "k"); a != "hotfix" || b != "two" || loop.named("shop").Pause == nil {
		t.Errorf("after a one-off sync of b, a holds %q and b %q, and the pause is %v", a, b, loop.named("shop").Pause)
	}
	loop.do(resume)
	b.awaitKey("a", "one")
}

func TestAnExpiredHoldEndsOnlyIfThatWritesNothing(t *testing.T) {
	t.Parallel()
	for name, pause := range map[string]func(*bench) Pause{
		"a pause":           func(*bench) Pause { return Pause{} },
		"self-heal off":     func(*bench) Pause { return Pause{SelfHealOnly: true} },
		"an object's pause": func(b *bench) Pause { a := kinds.ConfigMap.Key(b.ns, "a"); return Pause{Object: &a} },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			p, action := b.twoConfigMaps(), pause(b)
			holdOf := func(app *App) *Hold {
				return cmp.Or(app.Pause, app.SelfHealOff, resourceNamed(app, "ConfigMap/a").Pause)
			}
			action.App, action.Reason = b.id("shop"), "looking"
			p.do(action)
			b.hotfix(p, "a")
			action.For = time.Second
			p.do(action)
			p.await("shop", "overdue", func(app *App) bool { return holdOf(app) != nil && holdOf(app).Overdue })
			if got := b.text("configmap/a", "data", "k"); got != "hotfix" {
				t.Fatalf("the hotfix became %q", got)
			}
			b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: one}")
			p.await("shop", "the hold's end", func(app *App) bool { return holdOf(app) == nil })
			p.awaitMoments(b.id("shop"), "expired")
		})
	}
}

func TestAPausedObjectIsLeftAloneWhileTheRestIsHealedAndSynced(t *testing.T) {
	b := newBench(t)
	p, a := b.twoConfigMaps(), kinds.ConfigMap.Key(b.ns, "a")
	p.do(Pause{App: b.id("shop"), Object: &a, Reason: "tuning"})
	b.hotfix(p, "a")
	b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", configMap("b", "k: two"))
	b.awaitKey("b", "two")
	b.Patch(t, "kubectl-edit", b.ns, "configmap/b", "data: {k: edited}")
	b.awaitKey("b", "two")
	if got := b.text("configmap/a", "data", "k"); got != "hotfix" {
		t.Errorf("the paused object became %q", got)
	}
	resume := Resume{App: b.id("shop"), Object: &a}
	if preview := p.preview(resume); len(preview.Resources) != 1 || !strings.Contains(preview.Notes[0], "tuning") {
		t.Errorf("resuming lists %d objects and says %q", len(preview.Resources), preview.Notes)
	}
	p.do(resume)
	b.awaitKey("a", "two")
}

func TestSelfHealOffKeepsAHotfixThroughACommitAndARestart(t *testing.T) {
	b := newBench(t)
	p := b.twoConfigMaps()
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true, Reason: "more memory"})
	b.hotfix(p, "a")
	p.stop()
	revision := b.commit("shop/a.yaml", configMap("a", "k: one, added: new"))
	p = b.start(Headless, b.shop(automated))
	p.await("shop", "the commit", func(app *App) bool { return app.LastAppliedRevision == revision && !app.SelfHeal })
	if k, added := b.text("configmap/a", "data", "k"), b.text("configmap/a", "data", "added"); k != "hotfix" || added != "new" {
		t.Errorf("k is %q and added is %q", k, added)
	}
	if moments, err := p.Timeline(t.Context(), b.id("shop")); err != nil || strings.Contains(fmt.Sprint(moments), "reverted") {
		t.Errorf("the timeline tells of a heal: %v, %v", moments, err)
	}
	p.do(Resume{App: b.id("shop"), SelfHealOnly: true})
	b.awaitKey("a", "one")
}

func TestAHotfixOutlivesItsAppsRenaming(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	definitions := b.shop(automated)
	p := b.start(Headless, definitions)
	p.awaitSynced("shop", revision)
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true, Reason: "more memory"})
	b.hotfix(p, "a")

	writeFile(t, definitions, b.application("store", "shop", automated))
	p.await("store", "the old app's hold", func(app *App) bool {
		problem := resourceNamed(app, "ConfigMap/a").Problem
		return problem != nil && strings.Contains(problem.Message, "more memory")
	})
	if k := b.text("configmap/a", "data", "k"); k != "hotfix" {
		t.Fatalf("k is %q", k)
	}
	p.do(Resume{App: b.id("shop"), SelfHealOnly: true})
	b.awaitKey("a", "one")
}

func TestSelfHealOffAlsoBindsReplaceAndForceConflicts(t *testing.T) {
	b := newBench(t)
	source := func(value string) string {
		return b.commit("shop/a.yaml", annotated(configMap("a", "k: one, shared: "+value), argoPrefix+"sync-options: Replace=true"))
	}
	first := source("one")
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.do(Pause{App: b.id("shop"), SelfHealOnly: true, Reason: "hotfix"})
	b.Apply(t, "tuner", b.ns, configMap("a", "k: hotfix, added: hotfix, shared: one"))
	b.judged(p, "ConfigMap/a")
	b.awaitRetired(p, source("two"))
	b.wantLive(t, "configmap/a", `{"added":"hotfix","k":"hotfix","shared":"two"}`)
}

func TestAnIgnoredValueOutlivesItsAppsRenaming(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	definitions, rules := b.shop(automated), []Rule{{Kind: "ConfigMap", Pointers: lines("/data/k")}}
	p := b.start(Headless, definitions)
	p.awaitSynced("shop", revision)
	p.do(AddRules{App: b.id("shop"), Rules: rules})
	b.Patch(t, "tuner", b.ns, "configmap/a", "data: {k: tuned}")
	b.judged(p, "ConfigMap/a")

	writeFile(t, definitions, b.application("store", "shop", automated))
	app := p.await("store", "a verdict", func(app *App) bool {
		problem := resourceNamed(app, "ConfigMap/a").Problem
		return app.Sync == Synced || problem != nil && strings.Contains(problem.Message, "/data/k")
	})
	if app.Sync == Synced {
		t.Fatalf("k is %q", b.text("configmap/a", "data", "k"))
	}
	p.do(AddRules{App: b.id("store"), Rules: rules})
	p.awaitSynced("store", revision)
	b.wantLive(t, "configmap/a", "tuned", "reconsole.store")
}

func TestAPauseThatFailsClaimsNothing(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: v"))
	proxy, options := b.Proxy(t, b.user), b.options(Once, b.shop(""))
	options.Rules.ExplicitPath = proxy.Kubeconfig
	p := startEngine(t, options)
	p.do(Sync{App: b.id("shop")})
	proxy.Intercept(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && r.Resource == "configmaps" {
			return testenv.Fault{Status: http.StatusForbidden}
		}
		return testenv.Fault{}
	})
	if outcome, err := p.try(Pause{App: b.id("shop"), Reason: "hotfix"}, true); err == nil || outcome != nil {
		t.Errorf("got %+v and %v", outcome, err)
	}
}

func TestSelfHealStaysOffOverAHotfixThatIsRefusedForNow(t *testing.T) {
	b := newBench(t)
	store := func(size string) string { return strings.ReplaceAll(statefulSet(size, "db:1"), "NAME", "db") }
	first := b.commit("shop/db.yaml", store("1Gi"))
	p, id := b.start(Headless, b.shop(automated)), b.id("shop")
	p.awaitSynced("shop", first)
	p.do(Pause{App: id, SelfHealOnly: true, Reason: "hotfix"})
	b.Patch(t, "kubectl-set", b.ns, "statefulset/db", containerPatch("image: 'db:hotfix'"))
	b.commit("shop/db.yaml", store("2Gi"))
	p.await("shop", "the refusal", func(app *App) bool { return resourceNamed(app, "StatefulSet/db").Problem != nil })
	b.judged(p, "StatefulSet/db")

	_, err := p.try(Resume{App: id, SelfHealOnly: true}, false)
	wantRefusal(t, err, "for want of a yes")
	set := ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: b.ns, Name: "db"}
	_, err = p.try(Settle{App: id, Object: set, Path: `.spec.template.spec.containers[name="main"].image`, Way: Take}, true)
	wantRefusal(t, err, "updates to statefulset spec")
}
