package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/internal/testenv"
)

// plainHelmBench installs the release shop with the real helm.
type plainHelmBench struct {
	*bench
	// installer is another user than reconsole's, so that the audit log tells them apart.
	installer *testenv.User
	chart     string
}

const releasedWeb = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: main
        image: web:{{ .Values.tag | default "1" }}
        {{- if .Values.extras }}
        env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        ports: [{name: http, containerPort: 8080}]
        livenessProbe: {httpGet: {port: http}}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
        {{- else }}
        ports: [{name: http, containerPort: 80}]
        {{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {pin: "{{ .Values.pin | default "none" }}"{{ if .Values.extras }}, more: x{{ end }}}
{{ if .Values.extras }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
{{ end }}`

func newPlainHelmBench(t *testing.T, documents ...string) *plainHelmBench {
	if version, err := exec.Command("helm", "version", "--short").Output(); err != nil || !strings.HasPrefix(string(version), "v4") {
		t.Skip("Helm 4 is not in PATH")
	}
	b := newBench(t)
	return &plainHelmBench{b, b.User(t, b.ns), bareChart(t, t.TempDir(), append(documents, releasedWeb)...)}
}

func (b *plainHelmBench) tryHelm(args ...string) (string, error) {
	command := exec.CommandContext(b.t.Context(), "helm", append(args, "--kubeconfig", b.installer.Kubeconfig, "--namespace", b.ns)...)
	command.Env = []string{"HOME=" + filepath.Dir(b.chart)}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (b *plainHelmBench) helm(args ...string) string {
	b.t.Helper()
	output, err := b.tryHelm(args...)
	if err != nil {
		b.t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
	return output
}

func (b *plainHelmBench) release(flags ...string) {
	b.t.Helper()
	b.helm(append([]string{"upgrade", "--install", "shop", b.chart}, flags...)...)
}

func (b *plainHelmBench) image() string {
	encoded, _ := json.Marshal(b.Get(b.t, b.ns, "deployment/web").Object["spec"])
	_, rest, _ := strings.Cut(string(encoded), `"image":"`)
	image, _, _ := strings.Cut(rest, `"`)
	return image
}

func (b *plainHelmBench) hotfix() Patch {
	return Patch{App: b.id("shop"), Object: ObjectID{Group: "apps", Kind: "Deployment", Namespace: b.ns, Name: "web"}, Edit: SetImage{Container: "main", Image: "web:hot"}}
}

func wantText(t *testing.T, what string, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%s lacks %q: %v", what, part, got)
		}
	}
}

func forBothApplyMethods(t *testing.T, test func(t *testing.T, serverSide bool, flag string)) {
	t.Parallel()
	for _, serverSide := range []bool{false, true} {
		flag := fmt.Sprint("--server-side=", serverSide)
		t.Run(flag, func(t *testing.T) { test(t, serverSide, flag) })
	}
}

func TestAReleaseDriftsAndIsRolledBack(t *testing.T) {
	forBothApplyMethods(t, func(t *testing.T, serverSide bool, flag string) {
		b := newPlainHelmBench(t, onHelmEvents(configMap("undone", ""), "post-rollback"))
		b.release(flag, "--set", "pin=first-pin")
		b.release("--set", "pin=second-pin,tag=2,extras=true")
		p := b.start(Console, b.ns+"/shop")
		if app := p.named("shop"); app.Driver != DriverHelm || app.Baseline != BaselineApplied || app.Sync != Synced || slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.Fields != nil }) {
			t.Fatal(describeSnapshot(p.Snapshot()))
		}
		for _, request := range b.Requests(t, b.user) {
			if strings.HasSuffix(request.Name, "shop.v1") || request.Resource == "secrets" && request.Name == "" && !strings.Contains(request.URI, "Selector=") {
				t.Errorf("it may have downloaded an earlier revision: %s", request.URI)
			}
		}

		differences, err := p.Compare(p.context(), b.id("shop"), "1", "2")
		values, _ := p.Values(p.context(), b.id("shop"), "")
		if shown := fmt.Sprint(differences, values); err != nil || !differences[0].Values || strings.Contains(shown, "-pin") {
			t.Errorf("%v: %s", err, shown)
		}
		wantText(t, "the comparison", differences, "+ tag: 2", "+ pin: ++++++++", "image: web:2")

		fate, words := FateRevert, "reverts"
		if serverSide {
			fate, words = FateConflict, "fails with a conflict"
		}
		wantText(t, "the patch's preview", p.preview(b.hotfix()).Warnings, "The next `helm upgrade` "+words)
		p.do(b.hotfix())
		p.await("shop", "the hotfix", func(app *App) bool {
			fields := resourceNamed(app, "Deployment/web").Fields
			return len(fields) == 1 && fields[0].Fate == fate
		})
		if output, err := b.tryHelm("upgrade", "shop", b.chart, "--reuse-values"); (err != nil) != serverSide || (b.image() == "web:hot") != serverSide {
			t.Fatalf("the upgrade has left %s: %s", b.image(), output)
		}
		p.await("shop", "release 3", func(app *App) bool {
			return app.BaselineName == "Helm's release 3" && (app.Loop == Broken) == serverSide
		})

		before := len(b.Writes(t, b.user))
		preview := p.preview(Rollback{App: b.id("shop"), Revision: "1"})
		if writes := b.Writes(t, b.user)[before:]; slices.ContainsFunc(writes, func(r testenv.Request) bool { return r.Resource != "events" }) {
			t.Errorf("the preview wrote: %v", writes)
		}
		shown := &App{Resources: preview.Resources}
		if resourceNamed(shown, "ConfigMap/extra").Action != Prune || resourceNamed(shown, "Deployment/web").Action != Update || (len(preview.Confirmations) > 0) != serverSide {
			t.Errorf("the preview is %+v", preview)
		}
		if secret := fmt.Sprint(resourceNamed(shown, "Secret/login").Fields); !strings.Contains(secret, ".data.pin") || strings.Contains(secret, "cGlu") {
			t.Errorf("the Secret's changes are %s", secret)
		}
		if _, err := p.Commit(p.context(), preview, true); err != nil {
			t.Fatal(err)
		}
		wantText(t, "helm history", b.helm("history", "shop", "--max", "1", "--output", "json"), `"revision":4`, `"status":"deployed"`, "Rollback to 1")
		if b.image() != "web:1" || b.Get(t, b.ns, "configmap/extra") != nil || b.Get(t, b.ns, "configmap/undone") == nil {
			t.Errorf("the rollback has left %s, kept an object or skipped its hook", b.image())
		}
		p.await("shop", "release 4", func(app *App) bool {
			return app.BaselineName == "Helm's release 4" && app.Sync == Synced && app.Loop == Running
		})
		if history, err := p.History(p.context(), b.id("shop")); err != nil || len(history) != 4 || history[0].Release != 4 || (history[1].Result == "Failed") != serverSide {
			t.Errorf("%v: %+v", err, history)
		}
		// Under any other field manager than Helm's, the rollback would make this a conflict.
		b.release("--set", "tag=5")
		b.helm("uninstall", "shop")
		testenv.Eventually(t, "the app goes", func() bool { return p.named("shop") == nil })
	})
}

func TestAnAdoptionChangesNoValueAndLeavesNothingOfHelm(t *testing.T) {
	forBothApplyMethods(t, func(t *testing.T, _ bool, flag string) {
		generated := "apiVersion: v1\nkind: Secret\nmetadata: {name: generated}\nstringData: {password: {{ randAlpha 24 }}}"
		b := newPlainHelmBench(t, generated, onHelmEvents(configMap("migrate", ""), "pre-upgrade"))
		b.release(flag, "--set", "pin=first-pin,extras=true")
		state := func() string {
			web := b.Get(t, b.ns, "deployment/web")
			return fmt.Sprint(web.Object["spec"], b.text("secret/generated", "data", "password"), b.Get(t, b.ns, "secret/login").Object["data"])
		}
		before := state()

		// The target is rendered without the release's values, so it lacks an object and many fields.
		p, adopt := b.start(Once, b.ns+"/shop"), Adopt{App: b.id("shop"), Target: b.chart}
		preview := p.preview(adopt)
		wantText(t, "the preview", fmt.Sprint(preview.Confirmations, preview.Warnings, preview.Offers), "differs in 2 objects", "ConfigMap/"+b.ns+"/extra", "keeps its generated values", "shop-values.yaml")
		if _, err := p.Commit(p.context(), preview, false); err == nil {
			t.Fatal("it needed no yes")
		}
		p.do(adopt)
		if after := state(); after != before || b.Get(t, b.ns, "configmap/migrate") != nil {
			t.Errorf("a hook has run, or values have changed from\n%s\nto\n%s", before, after)
		}
		if output, err := b.tryHelm("uninstall", "shop"); err == nil || b.Get(t, b.ns, "secret/sh.helm.release.v1.shop.v1") == nil {
			t.Errorf("Helm still has the release, or its Secret is lost: %s", output)
		}

		ours := b.start(Once, b.chart)
		ours.do(Sync{App: b.id("shop"), Prune: true})
		for _, r := range ours.named("shop").Resources {
			if r.Fields != nil {
				t.Errorf("%s is left with %+v", r.ID, r.Fields)
			}
		}
		for _, ref := range []string{"deployment/web", "secret/login", "configmap/extra"} {
			live, _ := json.Marshal(b.Get(t, b.ns, ref))
			for _, left := range []string{`"helm"`, "meta.helm.sh", "Helm", "Probe", "8080", `"env"`, "emptyDir", `"more"`, "null"} {
				if strings.Contains(strings.ReplaceAll(string(live), `"creationTimestamp":null`, ""), left) {
					t.Errorf("%s is gone or still has %s: %s", ref, left, live)
				}
			}
		}
	})
}

func TestAnInterruptedAdoptionIsFinishedByAnother(t *testing.T) {
	b := newPlainHelmBench(t)
	b.release("--set", "tag=0")
	b.release("--set", "pin=first-pin,extras=true")
	generation := b.Get(t, b.ns, "deployment/web").Object["spec"]
	proxy := b.Proxy(t, b.user)
	options := b.options(Once, b.ns+"/shop.helm")
	options.Rules = &clientcmd.ClientConfigLoadingRules{ExplicitPath: proxy.Kubeconfig}
	p := startEngine(t, options)
	adopt := Adopt{App: p.Snapshot().Apps[0].ID, Target: b.chart, SaveValues: filepath.Join(t.TempDir(), "values.yaml")}
	if preview := p.preview(adopt); preview.Confirmations != nil || preview.Resources != nil {
		t.Fatalf("with its own values the target differs: %+v", preview)
	}
	if _, err := os.Stat(adopt.SaveValues); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the preview has written the values: %v", err)
	}

	var refused atomic.Pointer[string]
	proxy.Intercept(func(r testenv.Request) testenv.Fault {
		if part := refused.Load(); part != nil && r.IsWrite() && strings.Contains(r.URI, *part) {
			return testenv.Fault{Status: http.StatusForbidden}
		}
		return testenv.Fault{}
	})
	// These are Helm's claims on one object, our own apply, and the last of the release's Secrets.
	for _, part := range []string{"secrets/login", "deployments/web?fieldManager=reconsole&force", "shop.v2"} {
		refused.Store(&part)
		if _, err := p.try(adopt, false); err == nil {
			t.Fatalf("it went past %s", part)
		}
	}
	wantText(t, "helm list", b.helm("list", "--short"), "shop")
	refused.Store(nil)
	p.do(adopt)

	saved, _ := os.ReadFile(adopt.SaveValues)
	wantText(t, "the values file", string(saved), "pin: first-pin")
	options = b.options(Once, b.chart)
	options.Bare.Values = []string{adopt.SaveValues}
	ours := startEngine(t, options)
	app := ours.named("shop")
	if app.Sync != Synced || app.LastAppliedRevision != app.Revision || slices.ContainsFunc(app.Resources, func(r *Resource) bool { return r.Fields != nil || r.OwnershipOnly }) {
		t.Error(describeSnapshot(ours.Snapshot()))
	}
	if listed := b.helm("list", "--short"); listed != "" || fmt.Sprint(b.Get(t, b.ns, "deployment/web").Object["spec"]) != fmt.Sprint(generation) {
		t.Errorf("the Deployment has changed, or Helm lists %q", listed)
	}
	if !ours.preview(Adopt{App: app.ID, Release: b.ns + "/shop"}).Nothing {
		t.Error("there is something to adopt again")
	}
}

func TestWhoSeesAndWritesARelease(t *testing.T) {
	b := newPlainHelmBench(t)
	b.release()

	t.Run("a user who may not list Secrets gets no error", func(t *testing.T) {
		viewer := b.RestrictedUser(t, b.ns)
		b.Grant(t, viewer, b.ns, testenv.Rule("", "configmaps", "get", "list", "watch"))
		options := b.options(Console)
		options.Rules.ExplicitPath = viewer.Kubeconfig
		p := startEngine(t, options)
		if snapshot := p.Snapshot(); p.named("shop") != nil || strings.Contains(fmt.Sprint(snapshot.Problems), "secrets") || snapshot.Clusters[0].Problem != nil {
			t.Error(describeSnapshot(snapshot))
		}
	})

	t.Run("read-only mode", func(t *testing.T) {
		options := b.options(Once, b.ns+"/shop")
		options.ReadOnly = true
		p := startEngine(t, options)
		for _, action := range []Action{Rollback{App: b.id("shop"), Revision: "1"}, Adopt{App: b.id("shop"), Target: b.chart}} {
			_, err := p.try(action, true)
			wantText(t, "the refusal", err, "read-only")
		}
	})

	ours := b.start(Once, b.chart)
	preview := ours.preview(Sync{App: b.id("shop")})
	wantText(t, "a plain sync's preview", preview.Warnings, "`helm uninstall` would delete them")
	adopt := preview.Offers[len(preview.Offers)-1].Action

	stored := "secret/sh.helm.release.v1.shop.v1"
	b.Patch(t, "test", b.ns, stored, `{"metadata":{"labels":{"status":"pending-upgrade"}}}`)
	_, err := ours.try(adopt, true)
	wantText(t, "the refusal of a pending release", err, "is pending-upgrade")
	b.Patch(t, "test", b.ns, stored, `{"metadata":{"labels":{"status":"deployed"}}}`)

	preview = ours.preview(adopt)
	b.release("--set", "tag=2")
	if _, err := ours.Commit(ours.context(), preview, true); !errors.Is(err, ErrPreviewStale) {
		t.Errorf("after an upgrade the commit gave %v", err)
	}
}

func TestRealHelmControllersReleaseIsLeftToIt(t *testing.T) {
	const ref = "helmreleases.helm.toolkit.fluxcd.io/shop"
	program := testenv.Program(t, "FLUX_HELM_BIN")
	c := testenv.Fresh(t)
	c.InstallCRDs(t, "flux")
	c.StartFlux(t, program)
	b := fluxBench{newPeerBench(t, c)}
	chart := testenv.Corpus(t, "podinfo/charts/podinfo")
	b.repo.Copy(chart, "podinfo")
	b.repo.Commit("Add the chart")
	b.Apply(t, "installer", b.ns, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: repo}, spec: {interval: 1m, url: "oci://127.0.0.1:1/podinfo"}}`)
	b.offer("ocirepositories", "latest@sha256:"+strings.Repeat("ab", 32))
	b.Apply(t, "installer", b.ns, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
  spec: {interval: 1h, chartRef: {kind: OCIRepository, name: repo}, install: {disableWait: true}}}`)
	testenv.Eventually(t, "the release", func() bool {
		return b.text("secret/sh.helm.release.v1.shop.v1", "metadata", "labels", "status") == "deployed"
	})
	listsRelease := func() bool {
		options := b.options(Once)
		options.All = true
		return slices.ContainsFunc(startEngine(t, options).Snapshot().Apps, func(app *App) bool { return app.Driver == DriverHelm })
	}
	adopt := Adopt{App: b.id("shop"), Target: chart}
	_, err := b.start(Once, b.ns+"/shop").try(adopt, true)
	if wantText(t, "the refusal", err, "owns the release"); listsRelease() {
		t.Error("a HelmRelease's release is an app of its own")
	}

	b.Patch(t, "installer", b.ns, ref, "spec: {suspend: true}")
	b.Delete(t, b.ns, ref)
	testenv.Eventually(t, "the HelmRelease goes", func() bool { return b.Get(t, b.ns, ref) == nil })
	p := b.start(Once, b.ns+"/shop")
	if wantText(t, "the confirmations", p.preview(adopt).Confirmations, "a release that Flux has made"); listsRelease() {
		t.Error("Flux's release is listed without being named")
	}
	p.do(adopt)
	if live, _ := json.Marshal(b.Get(t, b.ns, "deployment/shop-podinfo")); strings.Contains(string(live), "helm-controller") {
		t.Errorf("Flux keeps a claim: %s", live)
	}
}
