package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/testenv"
)

// whyWatch keeps all that WatchWhy has shown.
type whyWatch struct {
	t     *testing.T
	mu    sync.Mutex
	shown []*Findings
}

func (p *process) watchWhy() *whyWatch {
	w, done := &whyWatch{t: p.t}, make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	p.t.Cleanup(func() { cancel(); <-done })
	go func() {
		defer close(done)
		p.WatchWhy(ctx, func(found *Findings, _ error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.shown = append(w.shown, found)
		})
	}()
	return w
}

func (w *whyWatch) all() []*Findings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.shown)
}

// pathsIn has a sorted line for each finding: its reason, its apps and its path.
func pathsIn(found *Findings) (lines []string) {
	for _, f := range found.Findings {
		line := string(f.Reason)
		for _, app := range f.Apps {
			line += " " + app.Name
		}
		for _, key := range f.Path {
			line += " " + api.KindAndName(key)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// await waits for exactly these findings, with a text somewhere in their evidence.
func (w *whyWatch) await(evidence string, want ...string) (last *Findings) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("the last findings: %+v", last)
		}
	}()
	testenv.Eventually(w.t, fmt.Sprint(want), func() bool {
		shown := w.all()
		if len(shown) == 0 {
			return false
		}
		last = shown[len(shown)-1]
		return slices.Equal(pathsIn(last), want) && strings.Contains(fmt.Sprint(last.Findings), evidence)
	})
	return last
}

// exposed is a Deployment with a Service and an Ingress.
func exposed(name, image string) string {
	return deployment(name, image) + fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %[1]s}, spec: {defaultBackend: {service: {name: %[1]s, port: {number: 80}}}}}
`, name)
}

func TestFindingsComeAndGoLive(t *testing.T) {
	b := newBench(t)
	node := b.Node(t)
	needsSecret := func(name string) string {
		return deployment(name, "web:1") + "        envFrom: [{secretRef: {name: db}}]\n"
	}
	onNode := func(name string) string { return deployment(name, "web:1") + "      nodeName: " + node + "\n" }
	b.commit("shop/web.yaml", exposed("web", "web:1"), "shop/api.yaml", exposed("api", "api:crash"), "shop/a.yaml", needsSecret("a"), "shop/x.yaml", onNode("x"),
		"mail/b.yaml", needsSecret("b"), "mail/z.yaml", onNode("z"))
	p := b.start(Headless, b.file(b.application("shop", "shop", "automated: {}"), b.application("mail", "mail", "automated: {}")))
	podWatches := func() int {
		return len(slices.DeleteFunc(b.Requests(t, b.user), func(r testenv.Request) bool { return r.Resource != "pods" || r.Subresource != "" }))
	}
	if n := podWatches(); n > 0 {
		t.Errorf("%d requests for Pods before anyone has asked why", n)
	}
	w := p.watchWhy()
	const crash = "crash-loop shop Ingress/api Service/api Deployment/api"
	w.await("fatal: api:crash failed to start", crash, "missing-reference shop mail Deployment/a Secret/db")

	b.Apply(t, "test", b.ns, "{apiVersion: v1, kind: Secret, metadata: {name: db}}")
	b.Patch(t, "kubectl-edit", b.ns, "service/web", "spec: {selector: {app: wbe}}")
	b.SetNodeDown(t, node, true)
	found := w.await("nearest:  app=web", crash, "no-endpoints shop Ingress/web Service/web", "node shop mail Deployment/x Node/"+node)

	b.SetNodeDown(t, node, false)
	p.do(found.Findings[slices.IndexFunc(found.Findings, func(f Finding) bool { return f.Reason == ReasonNoEndpoints })].Offers[0].Action)
	w.await("", crash)
	if once, err := p.Why(p.context(), b.id("mail")); err != nil || len(once.Findings)+len(once.Unchecked) > 0 {
		t.Errorf("mail has %+v, %v", once, err)
	}

	logs := 0
	for _, r := range b.Requests(t, b.user) {
		if r.Subresource == "log" {
			logs++
		}
	}
	pods, err := p.Tree(p.context(), b.id("shop"), resourceNamed(p.named("shop"), "Deployment/api").ID)
	if err != nil || logs > pods.Pods()[0].Restarts() {
		t.Errorf("%d reads of the log, which is more than one for each run: %v", logs, err)
	}
}

func TestHealthyRealAppsHaveNoFindings(t *testing.T) {
	if testing.Short() {
		t.Skip("large CRDs take minutes under the race detector")
	}
	t.Parallel()
	folders := []string{
		"example-apps/guestbook", "example-apps/helm-guestbook", "example-apps/kustomize-guestbook", "example-apps/sock-shop", "example-apps/sync-waves",
		"example-apps/helm-hooks", "example-apps/pre-post-sync", "podinfo/charts/podinfo", "podinfo/kustomize",
		"podinfo/deploy/overlays/dev", "podinfo/deploy/overlays/staging", "podinfo/deploy/overlays/production", "kube-prometheus/manifests",
	}
	testenv.Corpus(t, folders[0])
	// An APIService without a backend would trouble the other tests.
	c := testenv.Fresh(t)
	for _, folder := range folders {
		t.Run(folder, func(t *testing.T) {
			b := benchOn(t, c)
			options := b.options(Console, testenv.Corpus(t, folder))
			options.Bare.Name = "shop"
			p := startEngine(t, options)
			w := p.watchWhy()
			p.do(Sync{App: b.id("shop")})
			p.await("shop", "workloads that are healthy", func(app *App) bool {
				return !slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.ID.Group == "apps" && r.Health != Healthy })
			})
			found, err := p.Why(p.context())
			if err != nil || len(found.Findings)+len(found.Unchecked) > 0 {
				t.Errorf("found %+v, %v", found, err)
			}
			for _, shown := range w.all() {
				if len(shown.Findings) > 0 {
					t.Errorf("while it was rolled out: %+v", shown.Findings)
				}
			}
		})
	}
}

func TestACrashedRunsLogHidesSealedValues(t *testing.T) {
	b, dir := newBench(t), filepath.Join(t.TempDir(), "shop")
	writeFile(t, filepath.Join(dir, "db.yaml"), sealedSecret(t, "password: "+sealedPassword))
	writeFile(t, filepath.Join(dir, "web.yaml"), strings.Replace(deployment("web", "web:crash"), "metadata: {labels:",
		"metadata: {annotations: {sandbox.reconsole.dev/log: no login with "+sealedPassword+"}, labels:", 1))
	p := b.decrypting(Once, dir)
	p.do(Sync{App: b.id("shop")})
	found := p.watchWhy().await("no login with", "crash-loop shop Deployment/web")
	wantNoPassword(t, "the finding", found.Findings[0].Message, found.Findings[0].Evidence)
}

// fluxLeftover has an object that Flux has pruned and dropped from its inventory before the console opens.
func fluxLeftover(b *bench) {
	t := b.t
	revision := b.commit("shop/a.yaml", configMap("a", "k: one"))
	b.fluxFetches(revision)
	b.Apply(t, "installer", b.ns, b.kustomization("built", ""))
	b.Apply(t, "kustomize-controller", b.ns, b.fluxLabelled("built", configMap("a", "k: one"))+"---\n"+b.fluxLabelled("built", configMap("ledger", "k: one")))
	b.Patch(t, "archiver", b.ns, "configmap/ledger", "metadata: {finalizers: [example.com/archive]}")
	b.Delete(t, b.ns, "configmap/ledger")
	b.Patch(t, "kustomize-controller", b.ns, "kustomizations.kustomize.toolkit.fluxcd.io/built", fmt.Sprintf(
		`status: {%s, lastAppliedRevision: "main@sha1:%s", inventory: {entries: [{id: %s_a__ConfigMap, v: v1}]}}`, ready("True", "ReconciliationSucceeded", "applied"), revision, b.ns), "status")
	w := b.attach("built").watchWhy()
	w.await("example.com/archive: set by the controller archiver", "finalizer built ConfigMap/ledger")
	b.Patch(t, "archiver", b.ns, "configmap/ledger", "metadata: {finalizers: null}")
	w.await("")
}
