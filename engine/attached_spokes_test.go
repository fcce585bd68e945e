package engine

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// hubAndSpoke takes the package's shared sandbox for the spoke, so two real clusters cost no third control plane.
func hubAndSpoke(hub *bench) {
	for name, test := range map[string]func(*fleet){
		"each pane and action goes to its own cluster":       everyPaneOnItsCluster,
		"a closed context is offered, opened and remembered": spokeIsOffered,
		"a name alone gives no diff and no write":            namesakeIsNotFollowed,
		"a changed destination is followed":                  destinationChanges,
		"a spoke in trouble costs only its own apps":         spokeInTrouble,
		"a Kustomization and a HelmRelease are followed":     fluxIsFollowed,
		"a spoke alone infers the apps, and only once":       spokeAlone,
		"our engine leaves a hub's objects alone":            oneWriterOnASpoke,
	} {
		hub.t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFleet(benchOn(t, hub.Cluster), testenv.Shared(t)))
		})
	}
}

// fleet is one namespace on a hub and on a spoke. The hub's context is sandbox, and the spoke's is eu.
type fleet struct {
	*bench
	spoke *bench
	// proxy stands before the spoke.
	proxy *testenv.Proxy
	// name is that of the test's app. Tracking metadata has no namespace, so it must be unique on the shared spoke.
	name  string
	state string
}

func newFleet(hub *bench, spoke *testenv.Cluster) *fleet {
	t := hub.t
	spoke.Apply(t, "installer", "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+hub.ns+"}}")
	f := &fleet{bench: hub, spoke: &bench{t: t, Cluster: spoke, ns: hub.ns, user: spoke.User(t, hub.ns), repo: hub.repo}, name: "app-" + hub.ns, state: t.TempDir()}
	f.proxy = spoke.Proxy(t, f.spoke.user)
	return f
}

// kubeconfig has both contexts. The spoke's server is the proxy's.
func (f *fleet) kubeconfig() string {
	both := clientcmdapi.NewConfig()
	for name, file := range map[string]string{"sandbox": f.user.Kubeconfig, "eu": f.proxy.Kubeconfig} {
		one := clientcmd.GetConfigFromFileOrDie(file)
		context := one.Contexts[one.CurrentContext]
		both.Clusters[name], both.AuthInfos[name] = one.Clusters[context.Cluster], one.AuthInfos[context.AuthInfo]
		both.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: f.ns}
	}
	both.CurrentContext = "sandbox"
	path := filepath.Join(f.t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*both, path); err != nil {
		f.t.Fatal(err)
	}
	return path
}

// onHub are the options for the test's app, with these contexts open.
func (f *fleet) onHub(mode Mode, contexts ...string) Options {
	options := f.options(mode, f.ns+"/"+f.name)
	options.Rules.ExplicitPath, options.Contexts, options.StateDir, options.AllowLocalSources = f.kubeconfig(), contexts, f.state, true
	return options
}

func (f *fleet) onSpoke(mode Mode, targets ...string) Options {
	options := f.onHub(mode)
	options.Targets, options.Overrides = targets, &clientcmd.ConfigOverrides{CurrentContext: "eu"}
	return options
}

// deploy makes an Application whose ConfigMap a has drifted on the spoke. The hub has a namesake that would be in sync.
func (f *fleet) deploy(destination string) {
	revision := f.commit(f.name+"/a.yaml", configMap("a", "k: git"))
	f.argoApp(f.name, automated)
	f.aim(destination)
	f.spoke.argoApplies(f.name, "a", `"k":"git"`)
	f.spoke.Patch(f.t, "kubectl-edit", f.ns, "configmap/a", "data: {k: hand}")
	f.Apply(f.t, "installer", f.ns, configMap("a", "k: git"))
	f.argoLists(f.name, revision, "a")
}

func (f *fleet) aim(destination string) {
	f.argoWrites(f.name, "spec: {destination: {name: null, server: null}}")
	f.argoWrites(f.name, "spec: {destination: {"+destination+"}}")
}

func (f *fleet) byServer() string { return fmt.Sprintf("server: %q", f.proxy.Config.Host+"/") }

func (f *fleet) register(name, server string) {
	f.Apply(f.t, "installer", f.ns, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %[1]s, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: %[1]s, server: %[2]q, config: '{"bearerToken": "sesame"}'}}`, name, server))
}

const driftOnTheSpoke = "ConfigMap/a .data.k revert"

func (f *fleet) patch() Patch {
	live := "{apiVersion: v1, kind: ConfigMap, data: {k: hand}, metadata: {name: a, namespace: " + f.ns + ", uid: " + f.spoke.text("configmap/a", "metadata", "uid") + "}}"
	return Patch{App: f.id(f.name), Object: kinds.ConfigMap.Key(f.ns, "a"), Edit: Rewrite{Before: live, After: strings.Replace(live, "hand", "patched", 1)}}
}

func writtenResources(b *bench) (resources []string) {
	for _, request := range b.Writes(b.t, b.user) {
		resources = append(resources, request.Resource)
	}
	return slices.Compact(slices.Sorted(slices.Values(resources)))
}

func everyPaneOnItsCluster(f *fleet) {
	t, id := f.t, f.id(f.name)
	f.register("europe", f.proxy.Config.Host)
	f.deploy("name: europe")
	for reason, b := range map[string]*bench{"Hub": f.bench, "Spoke": f.spoke} {
		for kind, name := range map[string]string{"ConfigMap": "a", "Application": f.name} {
			b.Apply(t, "installer", f.ns, fmt.Sprintf("{apiVersion: v1, kind: Event, metadata: {name: %[1]s}, reason: %[2]s, involvedObject: {kind: %[3]s, name: %[1]s, namespace: %[4]s}}",
				name, reason+kind, kind, f.ns))
		}
	}
	f.Apply(t, "installer", f.ns, `{apiVersion: v1, kind: Pod, metadata: {name: controller, labels: {app.kubernetes.io/name: argocd-application-controller}},
  spec: {containers: [{name: main, image: "argocd:1"}]}}`)
	p := startEngine(t, f.onHub(Console, "eu"))
	if app := p.awaitFates(f.name, driftOnTheSpoke); app.ID != id || app.Destination != "eu" || app.Unfollowed != nil || app.Baseline != BaselineSource {
		t.Fatalf("the app is %+v", app)
	}
	if live, err := p.Manifest(t.Context(), id, f.patch().Object, true); err != nil || !strings.Contains(live, "k: hand") {
		t.Errorf("get gives %s, %v", live, err)
	}
	if described, err := p.Describe(t.Context(), id, f.patch().Object); err != nil || !strings.Contains(described, "\nhand\n") {
		t.Errorf("describe gives %s, %v", described, err)
	}
	hubsPod := ObjectID{Kind: "Pod", Namespace: f.ns, Name: "controller"}
	if _, err := p.Shell(t.Context(), id, hubsPod, ShellOptions{}); !strings.Contains(fmt.Sprint(err), "does not exist") {
		t.Errorf("a shell in a Pod that only the hub has gives %v", err)
	}
	events, err := p.Events(t.Context(), id, ObjectID{})
	var reasons []string
	for _, event := range events {
		reasons = append(reasons, event.Reason)
	}
	if slices.Sort(reasons); fmt.Sprint(reasons) != "[HubApplication SpokeConfigMap]" {
		t.Errorf("the Events are %v, %v", reasons, err)
	}
	var pods []string
	if err := p.Logs(t.Context(), id, ObjectID{}, LogOptions{Controller: true}, func(line LogLine) { pods = append(pods, line.Pod) }); err != nil || !slices.Contains(pods, "controller") {
		t.Errorf("the controller's log is that of %v, %v", pods, err)
	}

	hotfix := f.patch()
	hotfix.StopSelfHeal = true
	for want, action := range map[string]Action{"[eu]": f.patch(), "[sandbox]": Pause{App: id}, "[sandbox eu]": Sync{App: id}} {
		if got := fmt.Sprint(p.preview(action).Contexts); got != want {
			t.Errorf("%T is previewed on %s", action, got)
		}
	}
	for context, actions := range map[string][2]Action{"eu": {Sync{App: id}, Pause{App: id}}, "sandbox": {hotfix, f.patch()}} {
		options := f.onHub(Once, "eu")
		options.ReadOnlyContexts = []string{context}
		guarded := startEngine(t, options)
		guarded.wantRefusal(actions[0], "this would change "+context)
		guarded.preview(actions[1])
		if _, err := guarded.Shell(t.Context(), id, hubsPod, ShellOptions{}); strings.Contains(fmt.Sprint(err), "read-only") != (context == "eu") {
			t.Errorf("with %s read-only, a shell gives %v", context, err)
		}
	}
	p.do(hotfix)
	f.spoke.wantShown("patched", "configmap/a", "data")
	f.wantShown("git", "configmap/a", "data")
	if hub, spoke := writtenResources(f.bench), writtenResources(f.spoke); fmt.Sprint(hub, spoke) != "[applications events] [configmaps]" {
		t.Errorf("the hub got writes of %v, and the spoke of %v", hub, spoke)
	}
	if timeline, err := p.Timeline(t.Context(), id); err != nil || timeline.Problem != nil {
		t.Errorf("the timeline is %+v, %v", timeline, err)
	}
	for _, request := range f.Requests(t, f.user) {
		if request.Name == "a" {
			t.Errorf("the hub was asked for the app's object: %s", request)
		}
	}
}

func spokeIsOffered(f *fleet) {
	t := f.t
	f.deploy(f.byServer())
	closed := func(options Options) *process {
		t.Helper()
		before := len(f.spoke.Requests(t, f.spoke.user))
		p := startEngine(t, options)
		app := p.named(f.name)
		if app.Unfollowed == nil || app.Unfollowed.Context != "eu" || app.Destination != "" || len(app.Resources) > 0 || app.Verdict() == "" {
			t.Fatalf("the app is %+v", app)
		}
		if named := strings.Contains(app.NotCompared.Remedy, "`--contexts eu`"); named != (options.Mode == Once) {
			t.Errorf("the remedy is %q", app.NotCompared.Remedy)
		}
		p.wantRefusal(f.patch(), "its objects are in the cluster")
		if asked := f.spoke.Requests(t, f.spoke.user)[before:]; slices.ContainsFunc(asked, func(r testenv.Request) bool { return r.Verb != "watch" }) {
			t.Errorf("a closed context was asked for %v", asked)
		}
		return p
	}
	p := closed(f.onHub(Console))
	if err := p.OpenSpoke("eu"); err != nil {
		t.Fatal(err)
	}
	p.awaitFates(f.name, driftOnTheSpoke)
	p.stop()

	closed(f.onHub(Once))
	p = startEngine(t, f.onHub(Console))
	p.awaitFates(f.name, driftOnTheSpoke)
	if err := p.ForgetSpoke("eu"); err != nil {
		t.Fatal(err)
	}
	p.stop()
	closed(f.onHub(Console))
	if left, _ := os.ReadDir(filepath.Join(f.state, "spokes")); len(left) > 0 {
		t.Errorf("forgetting has left %v", left)
	}
}

func namesakeIsNotFollowed(f *fleet) {
	t := f.t
	f.deploy("name: eu")
	f.user = f.RestrictedUser(t, f.ns)
	f.Grant(t, f.user, f.ns, testenv.Rule("argoproj.io", "*", "*"), testenv.Rule("", "configmaps", "*"))
	startEngine(t, f.onHub(Once, "eu")).awaitFates(f.name, driftOnTheSpoke)

	f.spoke.argoApplies("another", "a", `"k":"theirs"`)
	p := startEngine(t, f.onHub(Console, "eu"))
	app := p.named(f.name)
	if app.Unfollowed == nil || len(app.Resources) > 0 || app.Baseline != BaselineNone || !strings.Contains(app.NotCompared.Message, "the context eu has that name") {
		t.Fatalf("the app is %+v", app)
	}
	p.wantRefusal(f.patch(), "the context eu has that name")
	if writes := f.spoke.Writes(t, f.spoke.user); len(writes) > 0 {
		t.Errorf("the namesake got %v", writes)
	}
	f.spoke.argoApplies(f.name, "a", `"k":"git"`)
	p.awaitFates(f.name)
}

func destinationChanges(f *fleet) {
	f.deploy(f.byServer())
	p := startEngine(f.t, f.onHub(Console, "eu"))
	p.awaitFates(f.name, driftOnTheSpoke)
	pause := p.preview(Pause{App: f.id(f.name)})
	f.argoApplies(f.name, "a", `"k":"git"`)
	f.aim("server: 'https://kubernetes.default.svc'")
	p.await(f.name, "its objects on the hub", func(app *App) bool {
		return app.Destination == "sandbox" && app.Settled && app.NotCompared == nil && app.Sync == Synced
	})
	if _, err := p.Commit(f.t.Context(), pause, true); err == nil {
		f.t.Error("a preview has outlasted the move")
	}
	f.aim("server: 'https://us.example'")
	p.await(f.name, "that they are nowhere open", func(app *App) bool { return app.Cluster() == "us.example" && len(app.Resources) == 0 })
	f.aim(f.byServer())
	p.awaitFates(f.name, driftOnTheSpoke)
}

func spokeInTrouble(f *fleet) {
	t := f.t
	f.deploy(f.byServer())
	f.argoApp("near", "")
	f.argoApplies("near", "b", `"k":"git"`)
	f.argoLists("near", f.commit("near/b.yaml", configMap("b", "k: git")), "b")
	var trouble atomic.Pointer[testenv.Fault]
	trouble.Store(&testenv.Fault{})
	answering := make(chan struct{})
	f.proxy.Intercept(func(testenv.Request) testenv.Fault {
		select {
		case <-answering:
		case <-t.Context().Done():
		}
		return *trouble.Load()
	})
	options := f.onHub(Console, "eu")
	options.Targets = append(options.Targets, f.ns+"/near")
	p := &process{Engine: New(options), t: t}
	t.Cleanup(p.Close)
	p.Start(t.Context())
	p.awaitFates("near")
	p.await(f.name, "Argo CD's verdict", func(app *App) bool { return app.Verdict() == "Argo CD says Synced and Healthy" })
	p.do(Pause{App: f.id(f.name)})
	if app := p.named(f.name); app.Settled || app.Pause == nil {
		t.Errorf("the pause has waited for the spoke to time out: %+v", app)
	}

	without := func(cause fault.Cause) {
		t.Helper()
		p.await(f.name, "a verdict and the cause "+string(cause), func(app *App) bool {
			clusters := p.Snapshot().Clusters
			return app.Settled && app.NotCompared != nil && app.NotCompared.Cause == cause && app.Verdict() != "" && app.Loop == Running &&
				clusters[0].Problem == nil && clusters[1].Problem != nil && clusters[1].Problem.Cause == cause
		})
	}
	trouble.Store(&testenv.Fault{Status: http.StatusUnauthorized})
	close(answering)
	without(fault.Credentials)
	trouble.Store(&testenv.Fault{})
	p.awaitFates(f.name, driftOnTheSpoke)
	trouble.Store(&testenv.Fault{DropBefore: true})
	without(fault.Unreachable)
	p.wantRefusal(f.patch(), "the cluster eu cannot be read")
	trouble.Store(&testenv.Fault{})
	p.await(f.name, "its diff again", func(app *App) bool { return app.NotCompared == nil && app.Sync == OutOfSync })
}

func fluxIsFollowed(f *fleet) {
	t := f.t
	revision := f.commit("shop/a.yaml", configMap("a", "k: git"))
	f.fluxFetches(revision)
	kubeconfig, _ := os.ReadFile(f.proxy.Kubeconfig)
	f.Apply(t, "installer", f.ns, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: far}, stringData: {value.yaml: %q}}\n---\n", kubeconfig)+
		f.kustomization(f.name, "kubeConfig: {secretRef: {name: far}}"))
	f.Patch(t, "kustomize-controller", f.ns, "kustomizations.kustomize.toolkit.fluxcd.io/"+f.name, fmt.Sprintf(
		`status: {%s, lastAppliedRevision: "main@sha1:%s", inventory: {entries: [{id: %s_a__ConfigMap, v: v1}]}}`, ready("True", "Succeeded", "ok"), revision, f.ns), "status")
	f.spoke.Apply(t, "kustomize-controller", f.ns, f.fluxLabelled(f.name, configMap("a", "k: git")))
	f.spoke.Patch(t, "kubectl-edit", f.ns, "configmap/a", "data: {k: hand}")

	// Only its name matches, and it has no inventory. So the objects of its stored release must show whose the cluster is.
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipper).Encode(map[string]any{"name": "chart", "version": 1, "manifest": strings.ReplaceAll(f.fluxLabelled("chart", configMap("b", "k: chart")), "kustomize.", "helm.")})
	_ = zipper.Close()
	f.spoke.Apply(t, "helm-controller", f.ns, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.chart.v1}, stringData: {release: %[1]s}}
---
{apiVersion: v1, kind: ConfigMap, data: {k: chart}, metadata: {name: b, annotations: {meta.helm.sh/release-name: chart, meta.helm.sh/release-namespace: %[2]s},
  labels: {app.kubernetes.io/managed-by: Helm, helm.toolkit.fluxcd.io/name: chart, helm.toolkit.fluxcd.io/namespace: %[2]s}}}`,
		base64.StdEncoding.EncodeToString(packed.Bytes()), f.ns))
	f.spoke.Patch(t, "kubectl-edit", f.ns, "configmap/b", "data: {k: hand}")
	f.Apply(t, "installer", f.ns, configMap("cloud", "provider: aws, cluster: 'arn:aws:eks:eu-west-1:1:cluster/eu'")+`---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart},
  spec: {interval: 10m, kubeConfig: {configMapRef: {name: cloud}}, chart: {spec: {chart: c, sourceRef: {kind: GitRepository, name: repo}}}}}`)
	f.Patch(t, "helm-controller", f.ns, "helmreleases.helm.toolkit.fluxcd.io/chart", fmt.Sprintf(`status: {%s, history: [{name: chart, namespace: %s, version: 1, status: deployed,
  chartName: c, chartVersion: 1.0.0, digest: d, configDigest: d, firstDeployed: %[3]q, lastDeployed: %[3]q}]}`, ready("True", "InstallSucceeded", "ok"), f.ns, time.Now().UTC().Format(time.RFC3339)), "status")

	options := f.onHub(Once, "eu")
	options.Targets = append(options.Targets, f.ns+"/chart")
	p := startEngine(t, options)
	for name, object := range map[string]string{f.name: "ConfigMap/a", "chart": "ConfigMap/b"} {
		if app := p.named(name); app.Destination != "eu" || len(resourceNamed(app, object).Fields) != 1 || resourceNamed(app, object).Fields[0].Live != "hand" {
			t.Errorf("once settled, %s is %+v\n%s", name, app, describeSnapshot(p.Snapshot()))
		}
	}
	options.Contexts = nil
	p = startEngine(t, options)
	if _, err := p.Values(t.Context(), f.id("chart"), ""); err == nil || !strings.Contains(err.Error(), "its objects are in the cluster") {
		t.Errorf("without its spoke, the release's values give %v", err)
	}
	if _, err := p.History(t.Context(), f.id("chart")); err != nil || p.named("chart").Cluster() != "eu" {
		t.Errorf("without its spoke the release is %+v, and its history gives %v", p.named("chart"), err)
	}
	for _, request := range f.Requests(t, f.user) {
		if request.Resource == "secrets" && !strings.Contains(request.URI, "far") {
			t.Errorf("the hub was asked for more than the kubeconfig: %s", request)
		}
	}
}

func spokeAlone(f *fleet) {
	t := f.t
	f.deploy(f.byServer())
	other := f.spoke.Namespace(t)
	f.spoke.Apply(t, "argocd-controller", other, annotated(deployment("web", "web:1"), fmt.Sprintf(`argocd.argoproj.io/tracking-id: "%s:apps/Deployment:%s/web"`, f.name, other)))
	if app := startEngine(t, f.onSpoke(Once, f.name)).named(f.name); app == nil || len(app.Resources) != 2 {
		t.Errorf("in two namespaces, the app is %+v", app)
	}
	f.spoke.Apply(t, "argocd-controller", f.ns, annotated(deployment("db", "db:1"), f.trackingID(f.name, "apps/Deployment", "db")))
	f.spoke.user = f.spoke.RestrictedUser(t, f.ns)
	f.spoke.Grant(t, f.spoke.user, f.ns, testenv.Rule("*", "*", "*"))
	f.proxy = f.spoke.Proxy(t, f.spoke.user)
	f.aim(f.byServer())

	if apps := startEngine(t, f.onSpoke(Once)).Snapshot().Apps; len(apps) > 0 {
		t.Errorf("a command without a target has found %+v", apps[0])
	}
	p := startEngine(t, f.onSpoke(Once, f.name))
	app := p.named(f.name)
	if app == nil || app.Driver != DriverArgoCD || !app.Inferred || len(app.Resources) != 2 || !strings.Contains(app.NotCompared.Remedy, "--context HUB --contexts eu") {
		t.Fatalf("the inferred app is %+v", app)
	}
	p.wantRefusal(Pause{App: app.ID}, "is not in this cluster")

	console := startEngine(t, f.onHub(Console))
	if err := console.OpenSpoke("eu"); err != nil {
		t.Fatal(err)
	}
	if remedy := startEngine(t, f.onSpoke(Once, f.name)).named(f.name).NotCompared.Remedy; !strings.Contains(remedy, "--context sandbox") {
		t.Errorf("the hub is known, and the remedy is %q", remedy)
	}

	f.user = f.RestrictedUser(t, f.ns)
	f.Grant(t, f.user, f.ns, testenv.Rule("*", "*", "*"))
	both := f.onHub(Once, "eu")
	both.Targets, both.All = nil, true
	var shown []AppID
	for _, app := range startEngine(t, both).Snapshot().Apps {
		if app.ID.Name == f.name {
			shown = append(shown, app.ID)
		}
	}
	if !slices.Equal(shown, []AppID{f.id(f.name)}) {
		t.Errorf("with its hub open the app is shown as %v", shown)
	}
}

func oneWriterOnASpoke(f *fleet) {
	t := f.t
	f.deploy(f.byServer())
	f.commit("shop/a.yaml", configMap("a", "k: ours"))
	options := f.onSpoke(Once, f.shop(""))
	shop := AppID{Context: "eu", Namespace: f.ns, Name: "shop"}
	withHub := options
	withHub.Contexts = []string{"sandbox"}
	startEngine(t, withHub).wantRefusal(Sync{App: shop, ForceConflicts: true}, f.name+" on sandbox manages it")

	startEngine(t, options).do(Sync{App: shop})
	f.spoke.wantShown("ours", "configmap/a", "data")
	// Writes are timed in whole seconds.
	taken := time.Now().Unix()
	testenv.Eventually(t, "the next second", func() bool { return time.Now().Unix() > taken })
	f.spoke.Patch(t, "argocd-controller", f.ns, "configmap/a", "data: {k: git}")
	if _, err := startEngine(t, options).try(Sync{App: shop}, false); err == nil || f.spoke.text("configmap/a", "data", "k") != "git" {
		t.Errorf("Argo CD has written it again, and a sync without a yes gave %v", err)
	}
	f.commit("shop/a.yaml", "", "shop/b.yaml", configMap("b", "k: ours"))
	if _, err := startEngine(t, options).try(Sync{App: shop, Prune: true}, true); f.spoke.Get(t, f.ns, "configmap/a") == nil {
		t.Errorf("it was pruned: %v", err)
	}
}
