package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// offered finds the action on a field whose label starts with a word.
func (b *bench) offered(p *process, resource *Resource, path, word string) Action {
	b.t.Helper()
	offers := p.FieldOffers(b.id("shop"), resource.ID, path)
	for _, offer := range offers {
		if strings.HasPrefix(offer.Label, word) {
			return offer.Action
		}
	}
	b.t.Fatalf("%s %s: no offer to %s among %v", resource.ID, path, word, offers)
	return nil
}

func (b *bench) managersOf(p *process, id ObjectID, path string) string {
	b.t.Helper()
	ownership, err := p.Owners(p.context(), "", id)
	if err != nil {
		b.t.Fatal(err)
	}
	var managers []string
	for _, field := range ownership.Fields {
		for _, owner := range field.Owners {
			if field.Path == path {
				managers = append(managers, owner.Manager)
			}
		}
	}
	slices.Sort(managers)
	return strings.Join(managers, " ")
}

func wantProblem(t *testing.T, err error, cause fault.Cause, parts ...string) {
	t.Helper()
	var problem *Problem
	if !errors.As(err, &problem) || problem == nil || problem.Cause != cause {
		t.Errorf("got %v, want a problem with the cause %s", err, cause)
		return
	}
	for _, part := range parts {
		if !strings.Contains(problem.Error()+problem.Remedy, part) {
			t.Errorf("%q (%s) lacks %q", problem, problem.Remedy, part)
		}
	}
}

func TestEachWayOutOfAConflict(t *testing.T) {
	b := newBench(t)
	ways := []struct {
		offer, fate, value, managers string
	}{
		{"Take", "", "one", "reconsole"},
		{"Ignore", "ignored", "tuned", "tuner"},
		{"Share", "conflict", "tuned", "reconsole tuner"},
		{"Give", "ignored", "tuned", "tuner"},
		{"Clear", "", "one", "reconsole"},
	}
	commit := func(other string) (revision string) {
		var files []string
		for _, way := range ways {
			files = append(files, "shop/"+way.offer+".yaml", configMap(strings.ToLower(way.offer), "a: one, b: "+other))
		}
		return b.commit(files...)
	}
	commit("one")
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	for _, way := range ways {
		name := strings.ToLower(way.offer)
		b.Apply(t, "tuner", b.ns, configMap(name, "a: tuned"))
		resource := b.judged(p, "ConfigMap/"+name)
		_, err := p.try(Sync{App: b.id("shop"), Objects: []ObjectID{resource.ID}}, false)
		wantProblem(t, err, fault.Conflict, ".data.a", "tuner")

		preview := p.preview(b.offered(p, resource, ".data.a", way.offer))
		if len(preview.Resources) != 1 || b.Get(t, b.ns, "configmap/"+name).GetResourceVersion() != resource.ResourceVersion {
			t.Errorf("%s: the preview wrote, or does not show the object: %+v", way.offer, preview)
		}
		if _, err := p.Commit(p.context(), preview, false); err != nil {
			t.Errorf("%s: %v", way.offer, err)
		}
	}

	b.reread(p, commit("two"))
	b.syncLeavingConflicts(p)
	for _, way := range ways {
		name := strings.ToLower(way.offer)
		resource := b.judged(p, "ConfigMap/"+name)
		wantFates(t, resource, slices.DeleteFunc(lines(way.fate+" .data.a"), func(string) bool { return way.fate == "" })...)
		b.wantLive(t, "configmap/"+name, `{"a":"`+way.value+`","b":"two"}`)
		if got := b.managersOf(p, resource.ID, ".data.a"); got != way.managers {
			t.Errorf("after %s the field belongs to %q, want %q", way.offer, got, way.managers)
		}
	}
	p.do(Sync{App: b.id("shop"), ForceConflicts: true})
	b.wantLive(t, "configmap/share", `"a":"one"`)
	b.wantLive(t, "configmap/give", `"a":"tuned"`)
}

func TestScaledReplicas(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", workload("web", "replicas: 2", ""))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})

	b.Patch(t, "kubectl", b.ns, "deployment/web", "spec: {replicas: 3}", "scale")
	web := b.judged(p, "Deployment/web")
	scaled := Owner{Manager: "kubectl", Operation: "Update", Subresource: "scale", Writer: Writer{Kind: "person", Name: "kubectl scale"}}
	if wantFates(t, web, "revert .spec.replicas"); web.Fields[0].Owners[0] != scaled {
		t.Errorf("kubectl scale shows as %+v", web.Fields[0].Owners)
	}
	p.do(Sync{App: b.id("shop")})
	b.wantLive(t, "deployment/web", `"replicas":2`)

	b.Apply(t, "ops", b.ns, autoscalerFor("web", ""))
	b.Patch(t, "kube-controller-manager", b.ns, "deployment/web", "spec: {replicas: 7}", "scale")
	p.await("shop", "the autoscaler's name", func(app *App) bool {
		web = resourceNamed(app, "Deployment/web")
		return len(web.Fields) == 1 && web.Fields[0].Autoscaler == "web" && web.Fields[0].Fate == FateConflict
	})
	b.reread(p, b.commit("shop/web.yaml", workload("web", "replicas: 2", `image: "web:2"`)))
	_, err := p.try(Sync{App: b.id("shop"), ForceConflicts: true}, true)
	wantProblem(t, err, fault.Conflict, "autoscaler web")
	b.wantLive(t, "deployment/web", `"replicas":7`, "web:2")

	p.do(b.offered(p, web, ".spec.replicas", "Ignore"))
	p.await("shop", "the rule to settle it", func(app *App) bool { return app.Sync == Synced })
}

func TestAFightBacksOffAndNamesTheOpponent(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", revision)
	var resource *Resource
	testenv.Eventually(t, "a fight", func() bool {
		b.Patch(t, "rival", b.ns, "configmap/a", "data: {k: mine}")
		resource = resourceNamed(p.named("shop"), "ConfigMap/a")
		return resource.Fight != nil
	})
	if fight := resource.Fight; fight.Opponent != "rival" || fight.Path != ".data.k" || fight.Reverts < policy.FightHeals || fight.NextHeal.IsZero() {
		t.Errorf("the fight shows as %+v", fight)
	}
	p.do(p.IgnoreOffers(b.id("shop"), resource.ID, ".data.k")[0].Action)
	b.Patch(t, "rival", b.ns, "configmap/a", "data: {k: last}")
	p.awaitSynced("shop", b.commit("shop/a.yaml", configMap("a", "k: one, other: two")))
	b.wantLive(t, "configmap/a", `{"k":"last","other":"two"}`)
}

func TestTwoAppsThatRenderOneObjectAreBothNamed(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: shop"), "blog/a.yaml", configMap("a", "k: blog"))
	shop := b.start(Once, b.shop(""))
	shop.do(Sync{App: b.id("shop")})
	blog := b.start(Once, b.file(b.application("blog", "blog", "")))
	wantProblem(t, resourceNamed(blog.named("blog"), "ConfigMap/a").Problem, fault.Conflict, "/shop", "/blog", "blog/a.yaml")
	if _, err := blog.try(Sync{App: b.id("blog"), ForceConflicts: true}, false); err == nil {
		t.Error("a sync without a yes succeeded")
	}
	b.wantLive(t, "configmap/a", `"k":"shop"`)
}

func TestAFieldThatStaysCanBeRemoved(t *testing.T) {
	b := newBench(t)
	b.commit("shop/web.yaml", workload("web", "", "env: [{name: A, value: a}], securityContext: {}"))
	p := b.start(Once, b.shop(""))
	p.do(Sync{App: b.id("shop")})
	b.Patch(t, "kubectl-edit", b.ns, "deployment/web", `spec: {template: {spec: {serviceAccountName: admin, containers: [{name: main,
		env: [{name: TRACE, value: "1"}], securityContext: {privileged: true}, livenessProbe: {httpGet: {path: /alive, port: 80}}}]}}}`)
	for path, shown := range map[string]int{
		mainContainer + `.env[name="TRACE"].value`: 1, mainContainer + ".securityContext.privileged": 1,
		".spec.template.spec.serviceAccountName": 1, mainContainer + ".livenessProbe.httpGet.port": 2,
	} {
		drop := b.offered(p, b.judged(p, "Deployment/web"), path, "Remove")
		if preview := p.preview(drop); len(preview.Resources[0].Fields) != shown {
			t.Errorf("%s shows %+v, want %d fields", preview.Title, preview.Resources[0].Fields, shown)
		}
		p.do(drop)
	}
	wantFates(t, b.judged(p, "Deployment/web"))
	b.wantLive(t, "deployment/web", `"env":[{"name":"A","value":"a"}]`, "!admin", "!privileged", "!livenessProbe")
}

func TestAdoptingFromAServerSideDeployerSaysWhatFollows(t *testing.T) {
	b := newBench(t)
	b.Apply(t, "helm", b.ns, configMap("a", "k: one"))
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	p := b.start(Once, b.shop(""))
	if warnings := strings.Join(p.preview(Sync{App: b.id("shop")}).Warnings, "\n"); !strings.Contains(warnings, "helm") || !strings.Contains(warnings, "ForceConflicts=true") {
		t.Errorf("the adoption warns %q", warnings)
	}
	p.do(Sync{App: b.id("shop")})
	b.reread(p, b.commit("shop/a.yaml", configMap("a", "k: two")))
	_, err := p.try(Sync{App: b.id("shop")}, false)
	wantProblem(t, err, fault.Conflict, "helm no longer deploys it", "--force-conflicts")
	p.do(Sync{App: b.id("shop"), ForceConflicts: true})
	b.wantLive(t, "configmap/a", `"k":"two"`)
}
