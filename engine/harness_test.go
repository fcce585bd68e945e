package engine

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	// patience bounds a wait that should end in moments, on a machine that may be very busy.
	patience     = 90 * time.Second
	testInterval = 500 * time.Millisecond
	automated    = "automated: {prune: true, selfHeal: true}"
	argoPrefix   = "argocd.argoproj.io/"
	manager      = api.FieldManager
)

// bench is a namespace, a user and a Git repository of one test's own, on the shared sandbox.
type bench struct {
	t *testing.T
	*testenv.Cluster
	ns   string
	user *testenv.User
	repo *testenv.Repo
}

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	return benchOn(t, testenv.Shared(t))
}

func benchOn(t *testing.T, c *testenv.Cluster) *bench {
	ns := c.Namespace(t)
	return &bench{t: t, Cluster: c, ns: ns, user: c.User(t, ns), repo: testenv.NewRepo(t)}
}

// commit writes files, given as path and content in turn, and returns the commit's hash. Empty content removes a file.
func (b *bench) commit(files ...string) string {
	for i := 0; i < len(files); i += 2 {
		if files[i+1] == "" {
			b.repo.Remove(files[i])
		} else {
			b.repo.Write(files[i], files[i+1])
		}
	}
	return b.repo.Commit("Change " + files[0])
}

// application is the manifest of an app whose source is the repository's folder path.
func (b *bench) application(name, path, syncPolicy string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s}
spec:
  source: {repoURL: %q, targetRevision: HEAD, path: %s}
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
  syncPolicy: {%s}
`, name, b.repo.URL, path, b.ns, syncPolicy)
}

// file writes documents to a new file and returns its path.
func (b *bench) file(documents ...string) string {
	path := filepath.Join(b.t.TempDir(), "apps.yaml")
	writeFile(b.t, path, strings.Join(documents, "---\n"))
	return path
}

// shop is a target with one app, shop, whose source is the repository's folder shop.
func (b *bench) shop(syncPolicy string) string {
	return b.file(b.application("shop", "shop", syncPolicy))
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (b *bench) options(mode Mode, targets ...string) Options {
	return Options{
		Mode: mode, Targets: targets, Interval: testInterval, CacheDir: b.t.TempDir(), StateDir: b.t.TempDir(),
		Rules: &clientcmd.ClientConfigLoadingRules{ExplicitPath: b.user.Kubeconfig},
	}
}

// process is a running engine.
type process struct {
	*Engine
	t *testing.T
	// stop closes it before the test's end.
	stop func()
}

func (b *bench) start(mode Mode, targets ...string) *process {
	return startEngine(b.t, b.options(mode, targets...))
}

// startEngine returns once every app has a verdict.
func startEngine(t *testing.T, options Options) *process {
	t.Helper()
	if options.Logger == nil {
		options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	e := New(options)
	p := &process{Engine: e, t: t, stop: sync.OnceFunc(e.Close)}
	t.Cleanup(p.stop)
	e.Start(context.Background())
	if _, err := e.Settle(p.context()); err != nil {
		t.Fatalf("the engine did not settle:\n%s", describeSnapshot(e.Snapshot()))
	}
	return p
}

func (p *process) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p.t.Cleanup(cancel)
	return ctx
}

// named returns an app's present state, or nil.
func (p *process) named(name string) *App {
	for _, app := range p.Snapshot().Apps {
		if app.ID.Name == name {
			return app
		}
	}
	return nil
}

// await waits for an app's state to pass a test, and returns that state.
func (p *process) await(name, what string, holds func(*App) bool) *App {
	p.t.Helper()
	var app *App
	if p.loop.Changes.Until(p.context(), func() bool { app = p.named(name); return app != nil && holds(app) }) != nil {
		p.t.Fatalf("%s: never saw: %s\n%s", name, what, describeSnapshot(p.Snapshot()))
	}
	return app
}

// awaitSynced waits until a revision has been applied and nothing differs.
func (p *process) awaitSynced(name, revision string) *App {
	p.t.Helper()
	return p.await(name, "in sync at "+revision, func(app *App) bool {
		return app.Settled && app.Sync == Synced && app.LastAppliedRevision == revision && app.Revision == revision && !app.Phases.Apply.Running
	})
}

func (p *process) preview(action Action) *Preview {
	p.t.Helper()
	preview, err := p.Preview(p.context(), action)
	if err != nil {
		p.t.Fatalf("previewing %T: %v", action, err)
	}
	return preview
}

// try previews and commits an action.
func (p *process) try(action Action, confirmed bool) (*Outcome, error) {
	preview, err := p.Preview(p.context(), action)
	if err != nil {
		return nil, err
	}
	return p.Commit(p.context(), preview, confirmed)
}

// do is try with a yes, and must succeed.
func (p *process) do(action Action) *Outcome {
	p.t.Helper()
	outcome, err := p.try(action, true)
	if err != nil {
		p.t.Fatalf("%T: %v\n%s", action, err, describeSnapshot(p.Snapshot()))
	}
	return outcome
}

func (b *bench) id(name string) AppID { return AppID{Context: "sandbox", Namespace: b.ns, Name: name} }

// resourceNamed finds Kind/name in an app, or returns an empty Resource.
func resourceNamed(app *App, kindAndName string) *Resource {
	for _, resource := range app.Resources {
		if resource.ID.Kind+"/"+resource.ID.Name == kindAndName {
			return resource
		}
	}
	return &Resource{}
}

// text returns a string field of a live object, or "" where either is absent.
func (b *bench) text(ref string, path ...string) string {
	object := b.Get(b.t, b.ns, ref)
	if object == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {%s}\n", name, data)
}

func deployment(name, image string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: main
        image: %[2]s
`, name, image)
}

// annotated adds annotations to a manifest made by configMap, deployment or the like.
func annotated(manifest, annotations string) string {
	return strings.Replace(manifest, "\nmetadata: {", "\nmetadata: {annotations: {"+annotations+"}, ", 1)
}

func describeSnapshot(snapshot *Snapshot) string {
	var out strings.Builder
	fmt.Fprintln(&out, "problems:", snapshot.Problems)
	for _, app := range snapshot.Apps {
		fmt.Fprintf(&out, "%s: %s %s %s settled=%t revision=%.7s attempted=%.7s applied=%.7s waiting=%q activity=%q holder=%q\n", app.ID, app.Sync, app.Health,
			app.Loop, app.Settled, app.Revision, app.LastAttemptedRevision, app.LastAppliedRevision, app.Waiting, app.Activity, app.Holder)
		fmt.Fprintln(&out, "  phases:", app.Phases.Read.Problem, app.Phases.Observe.Problem, app.Phases.Diff.Problem, app.Phases.Apply.Problem)
		for _, resource := range app.Resources {
			if resource.Action != None || resource.OwnershipOnly || resource.Problem != nil || len(resource.Fields) > 0 || resource.Health != Healthy {
				fmt.Fprintf(&out, "  %s: %s %s ownershipOnly=%t %s %v\n", resource.ID, resource.Action, resource.Health, resource.OwnershipOnly, resource.Note, resource.Problem)
			}
			for _, field := range resource.Fields {
				fmt.Fprintf(&out, "    %s %s: %.80v -> %.80v\n", field.Fate, field.Path, fmt.Sprint(field.Live), fmt.Sprint(field.Desired))
			}
		}
		if app.Operation != nil {
			fmt.Fprintf(&out, "  operation: %+v\n", *app.Operation)
		}
	}
	return out.String()
}

// controllerState is what an app's custom resource says now.
func (p *process) controllerState(id AppID) *foreign.App {
	app := p.loop.Apps.Get(id)
	lookup := func(key ObjectID) (*cluster.Object, error) {
		_, object, err := app.Home().Fresh(p.t.Context(), key)
		return object, err
	}
	key := app.Subject().Resource
	resource, err := lookup(key)
	if err != nil {
		p.t.Fatal(err)
	}
	return controllers.For(key).Read(resource, lookup)
}

// isHolder reports whether this process is an app's holder.
func (p *process) isHolder(id AppID) bool { return p.loop.Apps.Get(id).Counters().Held }

// throughout fails if a condition ever stops holding within a time. Only time can show that a loop does nothing.
func (p *process) throughout(lasting time.Duration, what string, holds func() bool) {
	p.t.Helper()
	for end := time.Now().Add(lasting); time.Now().Before(end); await.Sleep(p.t.Context(), 500*time.Millisecond) {
		if !holds() {
			p.t.Fatalf("no longer true: %s\n%s", what, describeSnapshot(p.Snapshot()))
		}
	}
}
