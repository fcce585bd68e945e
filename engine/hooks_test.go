package engine

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestAHookThatFailsAndExpiresBesideASlowOneStopsTheSync(t *testing.T) {
	b := newBench(t)
	slow := strings.Replace(jobManifest("a-backup", "backup:1", ""), "template: {", "template: {metadata: {annotations: {sandbox.reconsole.dev/run-for: 3s}}, ", 1)
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/backup.yaml", asHook(slow, "PreSync", "BeforeHookCreation"),
		"shop/migrate.yaml", asHook(jobManifest("b-migrate", "migrate:crash", "ttlSecondsAfterFinished: 0"), "PreSync", "BeforeHookCreation"))
	_, err := b.start(Once, b.shop("")).try(Sync{App: b.id("shop")}, true)
	if wantRefusal(t, err, "b-migrate", "BackoffLimitExceeded"); b.Get(t, b.ns, "configmap/a") != nil {
		t.Error("the sync went on")
	}
}

func TestASuspendedHookIsWaitedFor(t *testing.T) {
	b := newBench(t)
	revision := b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/migrate.yaml", asHook(jobManifest("migrate", "migrate:1", "suspend: true"), "PreSync", "BeforeHookCreation"))
	p := b.start(Headless, b.shop(automated))
	testenv.Eventually(t, "the Job's controller has seen it", func() bool {
		return b.Get(t, b.ns, "job/migrate") != nil && strings.Contains(b.shown("job/migrate", "status"), "Suspended")
	})
	p.await("shop", "the wait", func(app *App) bool { return strings.Contains(app.Activity, "the hook") })
	b.Patch(t, "queue", b.ns, "job/migrate", "spec: {suspend: false}")
	p.awaitSynced("shop", revision)
	b.wantShown("Complete", "job/migrate", "status")
}

func TestAPreSyncHookGetsItsNamespaceAndItsKindFirst(t *testing.T) {
	b := newBench(t)
	group, other := b.ns+".example.com", b.ns+"-jobs"
	b.commit("shop/crd.yaml", gadgetCRD(group, ""), "shop/namespace.yaml", manifestOfKind("v1", "Namespace", other, ""),
		"shop/hook.yaml", asHook(gadgetIn(group, other, ""), "PreSync", "BeforeHookCreation"))
	if b.start(Once, b.shop("")).do(Sync{App: b.id("shop")}); b.Get(t, other, "gadgets."+group+"/g") == nil {
		t.Error("the hook did not run")
	}
}

func TestIgnoreRulesBindAHookThatIsAppliedInPlace(t *testing.T) {
	b := newBench(t)
	hook := func(value string) string {
		return asHook(configMap("setup", "injected: placeholder, k: "+value), "PreSync", "HookFailed")
	}
	b.commit("shop/a.yaml", configMap("a", "k: v"), "shop/hook.yaml", hook("one"))
	target := b.file(b.application("shop", "shop", "") + "  ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/injected]}]\n")
	b.start(Once, target).do(Sync{App: b.id("shop")})
	b.Patch(t, "injector", b.ns, "configmap/setup", "data: {injected: real}")
	b.commit("shop/hook.yaml", hook("two"))
	b.start(Once, target).do(Sync{App: b.id("shop")})
	b.wantLive(t, "configmap/setup", `"injected":"real"`, `"k":"two"`)
}
