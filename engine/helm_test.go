package engine

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func onHelmEvents(manifest, events string) string {
	return annotated(manifest, `helm.sh/hook: "`+events+`"`)
}

// bareChart writes a chart with one template into a folder, and returns that as the target of the app shop.
func bareChart(t *testing.T, root string, documents ...string) string {
	dir := filepath.Join(root, "shop")
	writeFile(t, filepath.Join(dir, "Chart.yaml"), chartManifest)
	writeFile(t, filepath.Join(dir, "templates", "all.yaml"), strings.Join(documents, "\n---\n"))
	return dir
}

func TestABareChartFollowsHelmsLifecycle(t *testing.T) {
	b := newBench(t)
	target := bareChart(t, t.TempDir(), deployment("web", "web:bad"), configMap("shared", "k: v"),
		annotated(configMap("shared", "k: v"), `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded, helm.sh/hook-weight: "-1"`),
		onHelmEvents(configMap("2-seed", ""), "pre-install"), onHelmEvents(jobManifest("1-schema", "schema:1", ""), "pre-install"),
		onHelmEvents(deployment("0-database", "database:bad"), "pre-install"), onHelmEvents(configMap("late", ""), "post-install"),
		"{{ if .Release.IsUpgrade }}\n"+onHelmEvents(configMap("migrate", ""), "pre-upgrade")+"{{ end }}")
	p := b.start(Once, target)
	p.do(Sync{App: b.id("shop")})
	p.do(Sync{App: b.id("shop")})
	want := []string{"patch shared", "patch 0-database", "patch 1-schema", "patch 2-seed", "patch web", "patch late", "patch migrate"}
	if got := b.writesTo("configmaps", "jobs", "deployments"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACommitThatChangesOnlyAHookRunsItOnce(t *testing.T) {
	b := newBench(t)
	hook := func(value string) string { return asHook(configMap("settings", "k: "+value), "PreSync", "HookFailed") }
	runs := func() int {
		return len(slices.DeleteFunc(b.writesTo("configmaps"), func(write string) bool { return write != "patch settings" }))
	}
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/hook.yaml", hook("one"))
	target := b.shop(automated)
	b.start(Once, target).do(Sync{App: b.id("shop")})

	// Earlier releases kept no digests of hooks.
	stored := b.storedRecord("shop")
	stored.Hooks = nil
	b.plantRecord("shop", stored)
	runner := b.start(Headless, target)
	testenv.Eventually(t, "the hooks are recorded", func() bool { return b.storedRecord("shop").Hooks != nil })
	runner.stop()
	if runs() != 1 {
		t.Fatalf("the writes are %v", b.writesTo("configmaps"))
	}

	second := b.commit("shop/hook.yaml", hook("two"))
	if app := b.start(Once, target).named("shop"); app.Sync != OutOfSync || resourceNamed(app, "ConfigMap/settings").Action != Update {
		t.Errorf("before the sync the app is %s", app.Sync)
	}
	b.start(Headless, target).awaitSynced("shop", second)
	b.editByHand("a", "edited")
	b.awaitValue("a", "v")
	if b.wantLive(t, "configmap/settings", `"k":"two"`); runs() != 2 {
		t.Errorf("the writes are %v", b.writesTo("configmaps"))
	}
}

func TestAGeneratedValueStaysWithItsSecret(t *testing.T) {
	b := newBench(t)
	first := b.commit("shop/Chart.yaml", chartManifest, "shop/values.yaml", "v: one", "shop/templates/all.yaml", `{{ $p := randAlpha 16 }}
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ $p }} }
---
`+configMap("client", `password: {{ $p }}, v: {{ .Values.v }} `)+"---\n"+onHelmEvents(configMap("random", "k: {{ randAlpha 16 }} "), "pre-upgrade"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	password := b.text("configmap/client", "data", "password")

	app := b.awaitRetired(p, b.commit("shop/values.yaml", "v: two"))
	b.wantLive(t, "configmap/client", `"v":"two"`, password)
	if note := resourceNamed(app, "ConfigMap/client").Note; !strings.Contains(note, "shares a generated value with Secret/login") || len(b.writesTo("secrets")) != 1 {
		t.Errorf("the note is %q, and the Secret's writes are %v", note, b.writesTo("secrets"))
	}
	if p.do(Sync{App: b.id("shop")}); b.text("configmap/client", "data", "password") == password || len(b.writesTo("secrets")) != 2 {
		t.Errorf("a sync by hand wrote %v", b.writesTo("secrets", "configmaps"))
	}
}

func TestAChecksumThatDiffersAfterTheFirstSyncIsExplained(t *testing.T) {
	b := newBench(t)
	target := bareChart(t, t.TempDir(), `{{ define "password" }}{{ dig "data" "password" (randAlpha 12 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ include "password" . }} }`, annotated(configMap("user", "k: v"), `checksum/secret: "{{ include "password" . | sha256sum }}"`))
	b.start(Once, target).do(Sync{App: b.id("shop")})
	p := b.start(Once, target)
	if note := resourceNamed(p.named("shop"), "ConfigMap/user").Note; !strings.Contains(note, "checksum was taken of a value that the chart generated") {
		t.Errorf("the note is %q", note)
	}
	if p.do(Sync{App: b.id("shop")}); b.start(Once, target).named("shop").Sync != Synced {
		t.Error("the checksum has not settled")
	}
}
