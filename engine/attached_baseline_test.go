package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

func (p *process) wantBaseline(name string, want Baseline, partial bool) *App {
	p.t.Helper()
	return p.await(name, fmt.Sprint("the baseline ", want, ", partial ", partial), func(app *App) bool {
		return app.Settled && app.Baseline == want && app.Partial() == partial
	})
}

func lastAppliedStandsIn(b *bench) {
	b.argoApp("shop", automated)
	b.argoWrites("shop", "spec: {source: {plugin: {name: vault}}}")
	b.argoApplies("shop", "a", `"k":"v","dropped":"v"`)
	b.argoLists("shop", "3f2a", "a")
	p := b.attach("shop")
	if app := p.wantBaseline("shop", BaselineApplied, false); app.Sync != Synced || app.Verdict() != "Argo CD says Synced" || len(app.Resources[0].Fields) > 0 {
		b.t.Errorf("untouched, it is %+v", app)
	}

	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", "data: {k: hot, added: x, dropped: null}")
	app := p.awaitFates("shop", "ConfigMap/a .data.k revert", "ConfigMap/a .data.added stay", "ConfigMap/a .data.dropped revert")
	if field := app.Resources[0].Fields[2]; app.Sync != OutOfSync || app.Verdict() != "" || field.Desired != "v" || field.Owners[0].Manager != "kubectl-edit" {
		b.t.Errorf("after an edit, it is %+v with %+v", app, field)
	}
	p.wantRefusal(Keep{App: app.ID}, "plugin")

	// The edit has been kept in Git, so Argo CD has nothing to apply.
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", "data: {dropped: v}")
	b.argoWrites("shop", fmt.Sprintf("status: {reconciledAt: %q}", time.Now().Add(time.Minute).UTC().Format(time.RFC3339)))
	if app := p.awaitFates("shop", "ConfigMap/a .data.k stay", "ConfigMap/a .data.added stay"); app.Sync != Synced {
		b.t.Errorf("once Argo CD has seen the edit, it is %s", app.Sync)
	}

	// Going back to the applied value is now drift, which only Argo CD can tell.
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", "data: {k: v}")
	p.awaitFates("shop", "ConfigMap/a .data.added stay")
	b.argoWrites("shop", fmt.Sprintf("status: {resources: [{version: v1, kind: ConfigMap, namespace: %s, name: a, status: OutOfSync}]}", b.ns))
	p.awaitFates("shop", "ConfigMap/a .data.k unknown", "ConfigMap/a .data.dropped unknown", "ConfigMap/a .data.added stay")

	b.Apply(b.t, "argocd-controller", b.ns, annotated(configMap("b", "k: v"), b.trackingID("shop", "/ConfigMap", "b")))
	b.argoLists("shop", "3f2a", "a", "b")
	p.wantBaseline("shop", BaselineApplied, true)
}

func handEditsWithoutABaseline(b *bench) {
	b.Apply(b.t, "installer", b.ns, b.kustomization("shop", ""))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("shop", configMap("a", "k: v, left: v")))
	b.Patch(b.t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/shop",
		fmt.Sprintf("status: {%s, inventory: {entries: [{id: %s_a__ConfigMap, v: v1}]}}", ready("True", "ReconciliationSucceeded", "done"), b.ns), "status")
	b.Patch(b.t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hot}")
	b.Patch(b.t, "operator", b.ns, "configmap/a", "metadata: {annotations: {seen: 'yes'}}")
	app := b.attach("shop").awaitFates("shop", "ConfigMap/a unknown", "ConfigMap/a .data.k unknown")
	if field := app.Resources[0].Fields[0]; app.Baseline != BaselineNone || field.Live != "hot" || field.Owners[0].Manager != "kubectl-patch" || field.Owners[0].Time.IsZero() {
		b.t.Errorf("the baseline is %s, and the edit %+v", app.Baseline, field)
	}
}

// artifactServer stands in for source-controller's storage, behind a Service of the test's namespace.
type artifactServer struct {
	*bench
	dir, host string
	downloads atomic.Int32
}

func (b *bench) artifactServer() *artifactServer {
	s := &artifactServer{bench: b, dir: b.t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.downloads.Add(1)
		http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
	}))
	b.t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	s.host = b.Expose(b.t, b.ns, "storage", address.Port())
	return s
}

// offer packs the repository's newest commit as the artifact of a source. A digest replaces the true one.
func (s *artifactServer) offer(ref, digest string) {
	commit := s.repo.Git("rev-parse", "HEAD")
	file := filepath.Join(s.dir, commit+".tgz")
	s.repo.Git("archive", "-o", file, "HEAD")
	packed, err := os.ReadFile(file)
	if err != nil {
		s.t.Fatal(err)
	}
	if digest == "" {
		digest = fmt.Sprintf("%x", sha256.Sum256(packed))
	}
	s.Patch(s.t, "source-controller", s.ns, ref, fmt.Sprintf(
		`status: {artifact: {revision: "main@sha1:%[1]s", path: p, url: "http://%[2]s/%[1]s.tgz", digest: "sha256:%[3]s", lastUpdateTime: "2020-01-01T00:00:00Z"}}`,
		commit, s.host, digest), "status")
}

func artifactStandsIn(b *bench) {
	const ref = "gitrepositories.source.toolkit.fluxcd.io/repo"
	closed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	b.t.Cleanup(closed.Close)
	storage := b.artifactServer()
	b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.Apply(b.t, "installer", b.ns, fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {interval: 1m, url: %q}}`, closed.URL))
	storage.offer(ref, "")
	b.Apply(b.t, "installer", b.ns, b.kustomization("shop", "")+"---\n"+b.kustomization("twin", "nameSuffix: -twin"))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("shop", configMap("a", "k: one")))
	b.Patch(b.t, "kubectl-edit", b.ns, "configmap/a", "data: {k: hot}")
	options := b.options(Console, b.ns+"/shop", b.ns+"/twin")
	options.ReadOnly = true
	p := startEngine(b.t, options)
	p.awaitFates("twin", "ConfigMap/a-twin create")
	app := p.awaitFates("shop", "ConfigMap/a .data.k revert")
	if app.Baseline != BaselineSource || app.Revision != b.repo.Git("rev-parse", "HEAD") || storage.downloads.Load() != 1 {
		b.t.Errorf("after %d downloads it is %+v", storage.downloads.Load(), app)
	}
	writer := b.attach("shop")
	writer.wantRefusal(Keep{App: app.ID}, "artifact")
	storage.fetchesFirst(writer)

	b.commit("shop/a.yaml", configMap("a", "k: forged"))
	storage.offer(ref, strings.Repeat("0", 64))
	p.await("twin", "that a wrong digest is refused", func(app *App) bool {
		return app.Baseline == BaselineNone && app.NotCompared != nil && strings.Contains(app.NotCompared.Message, "does not have the digest")
	})
	b.commit("shop/a.yaml", configMap("b", "k: two"))
	storage.offer(ref, "")
	p.awaitFates("twin", "ConfigMap/b-twin create")
}

// answers plays source-controller: it waits for a new request to a source, does the work, and reports that.
func (b *bench) answers(ref string, work func()) {
	var asked string
	testenv.Eventually(b.t, "a request to fetch", func() bool {
		asked = b.text(ref, "metadata", "annotations", fluxRequest)
		return asked != b.text(ref, "status", "lastHandledReconcileAt")
	})
	work()
	b.Patch(b.t, "source-controller", b.ns, ref, fmt.Sprintf("status: {lastHandledReconcileAt: %q}", asked), "status")
}

// fetchesFirst starts with the app shop, whose ConfigMap a has been set to k: hot by hand.
func (s *artifactServer) fetchesFirst(p *process) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	t, id := s.t, s.id("shop")
	// fetches pushes a value, and gives it to Flux once that is asked. Until then the app must be as it was.
	fetches := func(value string) {
		before := s.shown(ref, "spec") + s.shown(ref, "metadata", "annotations", fluxRequest)
		s.commit("shop/a.yaml", configMap("a", "k: "+value))
		s.answers(gitRepository, func() {
			if now := s.shown(ref, "spec") + s.shown(ref, "metadata", "annotations", fluxRequest); now != before {
				t.Errorf("before the fetch, the Kustomization went from %s to %s", before, now)
			}
			s.offer(gitRepository, "")
		})
	}
	try := func(action Action, value string, want error) {
		t.Helper()
		result := p.begin(action, true)
		fetches(value)
		if err := <-result; !errors.Is(err, want) {
			t.Fatalf("%T with k: %s in the source gave %v, want %v", action, value, err, want)
		}
	}
	try(Sync{App: id}, "other", ErrPreviewStale)
	s.wantShown("<nil>", ref, "metadata", "annotations", fluxRequest)
	try(Sync{App: id}, "hot", nil)
	s.wantShown(fluxRequest, ref, "metadata", "annotations")

	p.do(Pause{App: id, For: time.Millisecond})
	fetches("bad")
	p.awaitFates("shop", "ConfigMap/a .data.k revert")
	try(Resume{App: id}, "worse", ErrPreviewStale)
	s.wantShown("true", ref, "spec", "suspend")
	p.do(Pause{App: id})
	result := p.begin(Resume{App: id}, true)
	if s.answers(gitRepository, func() {}); <-result != nil {
		t.Fatal("a resume has failed although the fetch has found nothing")
	}
	s.wantShown("<nil>", ref, "spec", "suspend")

	try(Sync{App: id}, "hot", nil)
	p.do(Pause{App: id, For: time.Millisecond})
	s.answers(gitRepository, func() { s.wantShown("true", ref, "spec", "suspend") })
	p.await("shop", "the end of the pause", func(app *App) bool { return app.Pause == nil })
}

func externalArtifact(b *bench) {
	storage := b.artifactServer()
	// An artifact is taken whole, whatever Flux's patterns would leave out of a repository.
	b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/.sourceignore", "a.yaml")
	b.Apply(b.t, "installer", b.ns, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: repo}, spec: {}}`)
	storage.offer("externalartifacts.source.toolkit.fluxcd.io/repo", "")
	b.Apply(b.t, "installer", b.ns, strings.Replace(b.kustomization("shop", "buildMetadata: [originAnnotations]"), "GitRepository", "ExternalArtifact", 1))
	p := b.attach("shop")
	app := p.awaitFates("shop", "ConfigMap/a create")
	if manifest, err := p.Manifest(b.t.Context(), app.ID, app.Resources[0].ID, false); err != nil || !strings.Contains(manifest, "path: a.yaml") {
		b.t.Errorf("buildMetadata gives %s, %v", manifest, err)
	}
	if _, err := p.History(b.t.Context(), app.ID); err != nil {
		b.t.Error(err)
	}
}
