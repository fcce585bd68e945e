package engine

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

func repositorySecrets(b *bench) {
	t := b.t
	revision := b.commit("private/a.yaml", configMap("a", "k: new"))
	open, _ := url.Parse(b.served())
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: open.Scheme, Host: open.Host})
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(guarded.Close)
	b.repo.URL = guarded.URL + open.Path
	b.Apply(t, "installer", b.ns, fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: logins, labels: {argocd.argoproj.io/secret-type: repo-creds}}
stringData: {url: %q, username: argo, password: sesame}`, guarded.URL))
	b.argoApp("private", "")
	b.argoApplies("private", "a", `"k":"old"`)
	b.argoLists("private", revision, "a")
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {added: x}")

	options := b.options(Once, b.ns+"/private")
	startEngine(t, options).awaitFates("private", "ConfigMap/a .data.added stay")
	for _, request := range b.Requests(t, b.user) {
		if request.Resource == "secrets" {
			t.Errorf("unasked: %s", request)
		}
	}
	options.RepositorySecrets = true
	app := startEngine(t, options).awaitFates("private", "ConfigMap/a .data.k change", "ConfigMap/a .data.added stay")
	if shown := fmt.Sprintf("%+v", app); strings.Contains(shown, "sesame") {
		t.Errorf("the password shows: %s", shown)
	}
}

func TestAnObjectOfAnotherClustersArgoCDIsTakenOnlyOnAYes(t *testing.T) {
	b := newBench(t)
	b.commit("shop/a.yaml", configMap("a", "k: ours"))
	b.argoApplies("on-the-hub", "a", `"k":"theirs"`)
	p := b.start(Once, b.shop(""))
	if _, err := p.try(Sync{App: b.id("shop")}, false); err == nil || b.text("configmap/a", "data", "k") != "theirs" {
		b.t.Errorf("without a yes the sync gave %v, and left %s", err, b.text("configmap/a", "data", "k"))
	}
	p.do(Sync{App: b.id("shop")})
	b.wantShown("ours", "configmap/a", "data")
}

func emergencyPatch(b *bench) {
	b.argoApp("hotfix", "automated: {}")
	b.Apply(b.t, "argocd-controller", b.ns, deployment("web", "web:1"))
	p := b.attach("hotfix")
	patch := Patch{App: b.id("hotfix"), Object: ObjectID{Group: "apps", Kind: "Deployment", Namespace: b.ns, Name: "web"}, Edit: Scale{Replicas: 0}}
	preview := p.preview(patch)
	if len(preview.Confirmations) != 1 || len(preview.Offers) != 1 {
		b.t.Fatalf("self-heal off passes for protection: %+v", preview)
	}
	if outcome := p.do(preview.Offers[0].Action); !strings.HasPrefix(outcome.Summary, "the app is paused") {
		b.t.Errorf("the outcome is %q", outcome.Summary)
	}
	b.wantShown("false", "applications.argoproj.io/hotfix", "spec", "syncPolicy", "automated", "enabled")
	b.wantShown("0", "deployment/web", "spec", "replicas")
}

func takenDuringASync(b *bench) {
	t := b.t
	last := annotated(configMap("old", "k: ours"), argoPrefix+"sync-options: PruneLast=true")
	first := b.commit("shop/old.yaml", last, "shop/web.yaml", deployment("web", "web:1"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	second := b.commit("shop/old.yaml", "", "shop/web.yaml", deployment("web", "web:bad"))
	p.await("shop", "the wait before the prune", func(app *App) bool { return strings.Contains(app.Activity, "Deployment/") })

	b.argoApp("heir", "")
	b.argoLists("heir", second, "old")
	testenv.Eventually(t, "the engine has seen the heir", func() bool {
		_, listed := p.loop.Clusters.All()[0].Controllers.OwnerOf(t.Context(), kinds.ConfigMap.Key(b.ns, "old"), nil)
		return listed
	})
	b.Patch(t, "kubectl-set", b.ns, "deployment/web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]`)
	p.await("shop", "the sync's end", func(app *App) bool {
		return strings.Contains(resourceNamed(app, "ConfigMap/old").Note, "heir") && app.Operation != nil && !app.Phases.Apply.Running
	})
	if deleted := b.deletions(); len(deleted) > 0 {
		t.Errorf("deleted %v", deleted)
	}
}
