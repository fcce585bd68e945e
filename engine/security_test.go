package engine

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
	"github.com/reconsole/reconsole/sources"
)

func jsonOf(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

// plantRecord stores a record as anyone may who can write ConfigMaps.
func (b *bench) plantRecord(name string, r *record.Record) {
	stored, err := r.Encode(record.Key(b.ns, name), "")
	if err != nil {
		b.t.Fatal(err)
	}
	b.Apply(b.t, "someone", b.ns, jsonOf(b.t, stored))
}

// plantApp plants an app that asks for all that it can, and returns it as a target.
func (b *bench) plantApp(name string, source sources.Source, server string) string {
	b.plantRecord(name, &record.Record{
		Definition: &definition.App{
			Name: name, Sources: []sources.Source{source}, Destination: definition.Destination{Server: server, Namespace: b.ns},
			AutoSync: true, SelfHeal: true, Prune: true,
		},
		LastAttempted: "earlier", Unfinished: true, Serial: 1, Request: &record.Request{ID: "planted", By: "an administrator"},
	})
	return b.ns + "/" + name
}

// This test sets the environment, so it does not run in parallel.
func TestAPlantedRecordAppliesNothingReadsNoFileAndGetsNoCredential(t *testing.T) {
	b := benchOn(t, testenv.Shared(t))
	b.commit("shop/a.yaml", configMap("a", "k: local-file-content"))
	trusted, theirs := servers.NewGit(t, b.repo.Dir), testenv.NewRepo(t)
	trusted.RequireLogin("me", "stored-password")
	theirs.Write("shop/b.yaml", configMap("b", "k: theirs"))
	theirs.Write("local/kustomization.yaml", fmt.Sprintf("resources: [%q]\n", b.repo.URL+"//shop"))
	theirs.Commit("Add b")
	open, asking := servers.NewGit(t, theirs.Dir), servers.NewGit(t, theirs.Dir)
	asking.RequireLogin("any", "thing")
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".git-credentials"), "http://me:stored-password@"+trusted.Host()+"\n")
	t.Setenv("HOME", home)
	t.Setenv("GH_TOKEN", "github-token")

	targets := []string{
		b.plantApp("remote", sources.Source{RepoURL: open.URL, Path: "shop"}, asking.Base),
		b.plantApp("asks", sources.Source{RepoURL: asking.URL, Path: "shop"}, ""),
		b.plantApp("folder", sources.Source{RepoURL: b.repo.Dir, Path: "shop"}, ""),
		b.plantApp("file", sources.Source{RepoURL: b.repo.URL, Path: "shop"}, ""),
		b.plantApp("base", sources.Source{RepoURL: open.URL, Path: "local"}, ""),
	}
	for _, mode := range []Mode{Console, Headless} {
		options := b.options(mode, targets...)
		options.Bare.Auto, options.Yes = true, true
		p := startEngine(t, options)
		p.await("remote", "its diff", func(app *App) bool { return app.Sync == OutOfSync })
		for _, name := range []string{"asks", "folder", "file", "base"} {
			if app := p.named(name); app.NotCompared == nil || len(app.Resources) > 0 {
				t.Errorf("%s is %s, with %d objects", name, app.Loop, len(app.Resources))
			}
		}
		for _, a := range p.loop.Apps.All() {
			a.Reconcile(t.Context())
		}
		p.stop()
	}
	if writes := b.Writes(t, b.user); len(writes) > 0 {
		t.Errorf("written unasked: %v", writes)
	}
	if len(asking.Requests("")) == 0 {
		t.Error("the server that asks for a login was never reached")
	}
	for _, request := range append(asking.Requests(""), open.Requests("")...) {
		if login := request.Header.Get("Authorization"); login != "" || strings.HasPrefix(request.URL.Path, "/api") {
			t.Errorf("%s was requested, with the login %q", request.URL, login)
		}
	}
	// The same credential does reach the server that it was stored for.
	own := b.start(Once, b.plantApp("trusted", sources.Source{RepoURL: trusted.URL, Path: "shop"}, ""))
	own.await("trusted", "its diff", func(app *App) bool { return app.Sync == OutOfSync })
}

func TestAnEditedRecordChangesNeitherWhatARunnerAppliesNorWhatItPrunes(t *testing.T) {
	b := newBench(t)
	b.repo.Write("other/x.yaml", configMap("x", "k: theirs"))
	first := b.beforeFault()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	p.stop()

	r := b.storedRecord("shop")
	r.Definition.Sources[0].Path = "other"
	r.Inventory[kinds.ConfigMap.Key(b.ns, "bystander")] = record.Item{Retired: true}
	b.plantRecord("shop", r)
	p = b.start(Headless, b.shop(automated))
	b.wantConverged(p, b.duringFault())
	if b.Get(t, b.ns, "configmap/x") != nil {
		t.Error("the record's definition was applied")
	}
}

func TestNoSecretValueOrTokenReachesLogsMetricsRecordsOrEvents(t *testing.T) {
	b := newBench(t)
	secret := func(value, extra string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: " + value + "}\n" + extra
	}
	first := b.commit("shop/s.yaml", secret("first-value", ""))
	b.serveRepo().RequireLogin("me", "git-password")
	b.repo.URL = strings.Replace(b.repo.URL, "://", "://me:git-password@", 1)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	proxy, options := b.Proxy(t, b.user), b.options(Headless, b.shop("automated: {selfHeal: true}"))
	options.Rules.ExplicitPath, options.CacheDir = proxy.Kubeconfig, filepath.Join(options.CacheDir, "reconsole")
	options.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	p := startEngine(t, options)
	p.awaitSynced("shop", first)

	b.Patch(t, "kubectl-edit", b.ns, "secret/s", `{"stringData":{"k":"edited-value"}}`)
	p.awaitMetrics(`heals_total{.*} 1`)
	shown := map[string]string{}
	for i, broken := range []struct{ manifest, words string }{
		{secret("second-value", "type: kubernetes.io/tls\n"), "immutable"},
		{secret("[third-value]", ""), "stringData.k"},
		{"{apiVersion: v1, kind: Secret, metadata: {name: not-base64}, data: {k: fourth-value}}", "not-base64"},
	} {
		b.commit("shop/s.yaml", broken.manifest)
		p.await("shop", "the refusal", func(app *App) bool { return strings.Contains(jsonOf(t, app.Phases), broken.words) })
		_, err := p.try(Sync{App: b.id("shop")}, true)
		shown[fmt.Sprint("snapshot ", i)] = jsonOf(t, p.Snapshot()) + fmt.Sprint(err)
		shown[fmt.Sprint("record ", i)] = jsonOf(t, b.Get(t, b.ns, "configmap/reconsole.shop"))
	}
	_, shown["metrics"] = p.serve("/metrics")
	p.stop()
	events, err := b.Client.CoreV1().Events(b.ns).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	logged, _ := os.ReadFile(log.Name())
	shown["log"], shown["events"], shown["annotations"] = string(logged), jsonOf(t, events), jsonOf(t, b.Get(t, b.ns, "secret/s").GetAnnotations())
	if !strings.Contains(shown["log"], "Secret/") {
		t.Errorf("the log does not mention the Secret:\n%s", logged)
	}
	notInSource := []string{"edited-value", "git-password", proxy.Config.BearerToken}
	for place, text := range shown {
		wantAbsent(t, place, text, append(notInSource, "first-value", "second-value", "third-value", "fourth-value"))
	}
	wantPrivateCache(t, options.CacheDir, notInSource)
}

func wantAbsent(t *testing.T, place, text string, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))) {
			t.Errorf("%s is in the %s: %.2000s", secret, place, text)
		}
	}
}

func wantPrivateCache(t *testing.T, dir string, secrets []string) {
	t.Helper()
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the cache is not private: %v, %v", info, err)
	}
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		wantAbsent(t, "cache", path+string(content), secrets)
		return err
	}); err != nil {
		t.Error(err)
	}
}

// The rules are those of docs/security.md.
func TestTheLeastRightsSufficeToRunOperateAndView(t *testing.T) {
	b := newBench(t)
	viewing := []rbacv1.PolicyRule{
		testenv.Rule("", "configmaps", "get", "list", "watch"), testenv.Rule("", "services", "get", "list", "watch"),
		testenv.Rule("coordination.k8s.io", "leases", "get", "list", "watch"),
	}
	as := func(more ...rbacv1.PolicyRule) *bench {
		restricted := *b
		restricted.user = b.RestrictedUser(t, b.ns)
		b.Grant(t, restricted.user, b.ns, append(more, viewing...)...)
		return &restricted
	}
	service := func(name string, port int) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {clusterIP: None, ports: [{port: %d}]}\n", name, port)
	}
	first, target := b.commit("shop/a.yaml", service("a", 80), "shop/b.yaml", service("b", 80)), b.shop(automated)
	runner := as(testenv.Rule("", "services", "create", "patch", "delete"), testenv.Rule("", "configmaps", "create", "update"),
		testenv.Rule("coordination.k8s.io", "leases", "create", "patch", "delete")).start(Headless, target)
	runner.awaitSynced("shop", first)

	editing := testenv.Rule("", "configmaps", "update")
	editing.ResourceNames = []string{"reconsole.shop"}
	operator := as(editing)
	operator.start(Once, target).do(Pause{App: b.id("shop"), Reason: "by an operator"})
	second := b.commit("shop/a.yaml", service("a", 81), "shop/b.yaml", "")

	viewer := as().start(Once, target)
	if app := viewer.named("shop"); app.Sync != OutOfSync || app.Pause == nil || app.Holder == "" || app.Loop != Running {
		t.Errorf("the viewer sees:\n%s", describeSnapshot(viewer.Snapshot()))
	}
	if _, err := viewer.try(Resume{App: b.id("shop")}, true); err == nil {
		t.Error("the viewer resumed the app")
	}
	operator.start(Once, target).do(Sync{App: b.id("shop")})
	runner.awaitSynced("shop", second)
}
