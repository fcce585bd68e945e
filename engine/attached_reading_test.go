package engine

import (
	"fmt"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/testenv"
)

func argoOnlyWarns(b *bench) {
	t := b.t
	twice := deployment("web", "web:1") + "        env: [{name: A, value: first}, {name: A, value: last}]\n"
	revision := b.commit("lax/web.yaml", twice, "lax/0.yaml", configMap("a", "k: earlier"), "lax/a.yaml", configMap("a", "k: one, tuned: x"),
		"lax/hook.yaml", annotated(configMap("hook", ""), argoPrefix+"hook: PreSync, "+argoPrefix+"sync-wave: last"))
	b.argoApp("lax", "syncOptions: [Prune=maybe], retry: {backoff: {duration: soon}}")
	b.argoWrites("lax", "spec: {ignoreDifferences: [{kind: ConfigMap, jsonPointers: [data/k, /data/tuned]}]}")
	b.argoApplies("lax", "a", `"k":"one","tuned":"x"`)
	b.Apply(t, "installer", b.ns, annotated(deployment("web", "web:1"), b.trackingID("lax", "apps/Deployment", "web")))
	b.Patch(t, "argocd-controller", b.ns, "deployment/web",
		"[{op: add, path: /spec/template/spec/containers/0/env, value: [{name: A, value: first}, {name: A, value: last}]}]")
	b.argoLists("lax", revision, "a")
	p := b.attach("lax")
	p.awaitFates("lax")

	b.Patch(t, "kubectl-patch", b.ns, "configmap/a", "data: {k: hot, tuned: hot}")
	b.Patch(t, "kubectl-set", b.ns, "deployment/web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]`)
	app := p.awaitFates("lax", "ConfigMap/a .data.k revert", "ConfigMap/a .data.tuned ignored", `Deployment/web .spec.template.spec.containers[name="main"].image revert`)
	told := fmt.Sprint(app.Warnings, p.loop.Apps.Get(app.ID).Result(b.workloadID("web")).Warnings)
	for _, want := range []string{`"data/k"`, "Prune=maybe", `wave "last"`, "ConfigMap/a is declared more than once", `lists [name="A"] twice`} {
		if !strings.Contains(told, want) {
			t.Errorf("no word of %s in %s", want, told)
		}
	}
}

func argoOutsideItsNamespace(b *bench) {
	instance := b.ns + "_away"
	revision := b.commit("away/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}",
		"away/templates/a.yaml", configMap("a", `app: "{{ .Values.app }}", release: "{{ .Release.Name }}", k: two`),
		"away/.argocd-source-"+instance+".yaml", "helm: {parameters: [{name: app, value: $ARGOCD_APP_NAME}]}")
	b.argoApp("away", "syncOptions: [Replace=true]")
	b.Apply(b.t, "argocd-application-controller", b.ns, annotated(configMap("a", "app: "+instance+", release: away, k: one"), b.trackingID(instance, "/ConfigMap", "a")))
	b.argoLists("away", revision, "a")
	b.argoWrites("away", "status: {controllerNamespace: gitops}")
	b.attach("away").awaitFates("away", "ConfigMap/a .data.k change")
}

func anotherInstallation(b *bench) {
	t := b.t
	b.commit("shop/a.yaml", configMap("far", "k: ours"), "shop/b.yaml", configMap("near", "k: ours"))
	b.argoApp("resident", "")
	b.Apply(t, "installer", b.ns, configMap("argocd-cm", "installationID: near-"+b.ns))
	for _, name := range []string{"far", "near"} {
		b.argoApplies("no-such-app", name, `"k":"theirs"`)
		b.Patch(t, "argocd-controller", b.ns, "configmap/"+name, fmt.Sprintf("metadata: {annotations: {%sinstallation-id: %s-%s}}", argoPrefix, name, b.ns))
	}
	p := b.start(Once, b.shop(""))
	if _, err := p.try(Sync{App: b.id("shop")}, false); err == nil {
		t.Error("the sync needed no yes")
	}
	b.wantShown("theirs", "configmap/far", "data")
	b.wantShown("ours", "configmap/near", "data")
	p.do(Sync{App: b.id("shop")})
	b.wantShown("ours", "configmap/far", "data")
}

func namedDestinationIsRespected(b *bench) {
	b.argoApplies("named", "a", `"k":"theirs"`)
	for name, listed := range map[string]string{"named": "absent", "remote": "free"} {
		b.argoApp(name, "")
		b.argoWrites(name, "spec: {destination: {server: null, name: cluster-"+name+"}}")
		b.argoLists(name, "abc", "a", listed)
	}
	b.commit("shop/a.yaml", configMap("absent", "k: ours"), "shop/b.yaml", configMap("free", "k: ours"))
	b.start(Once, b.shop("")).wantRefusal(Sync{App: b.id("shop")}, "named manages")
	if b.Get(b.t, b.ns, "configmap/absent") != nil || b.Get(b.t, b.ns, "configmap/free") == nil {
		b.t.Error("only the object that no app of this cluster lists may be created")
	}
}

func eventsWithoutTheAppsNamespace(b *bench) {
	t, home := b.t, b.Namespace(b.t)
	b.Apply(t, "installer", home, b.application("evented", "evented", "")+"  project: default\n")
	b.argoApplies("evented", "a", `"k":"one"`)
	b.Patch(t, "argocd-application-controller", home, "applications.argoproj.io/evented",
		"status: {resources: [{version: v1, kind: ConfigMap, name: a, namespace: "+b.ns+"}]}")
	b.Apply(t, "installer", b.ns, "{apiVersion: v1, kind: Event, metadata: {name: e}, reason: Noted, involvedObject: {kind: ConfigMap, name: a, namespace: "+b.ns+"}}")
	b.user = b.RestrictedUser(t, b.ns)
	b.Grant(t, b.user, b.ns, testenv.Rule("", "*", "*"))
	b.Grant(t, b.user, home, testenv.Rule("argoproj.io", "*", "*"))
	p := b.start(Once, home+"/evented")
	if events, err := p.Events(p.context(), p.named("evented").ID, ObjectID{}); err != nil || len(events) != 1 || events[0].Object != kinds.ConfigMap.Key(b.ns, "a") {
		t.Errorf("the events are %+v, %v", events, err)
	}
}

func fluxBookkeeping(b *bench) {
	const ref = "kustomizations.kustomize.toolkit.fluxcd.io/inner"
	b.fluxFetches(b.commit("shop/inner.yaml", b.kustomization("inner", "")))
	b.Apply(b.t, "installer", b.ns, b.kustomization("outer", ""))
	b.Apply(b.t, "kustomize-controller", b.ns, b.fluxLabelled("outer", b.kustomization("inner", "")))
	b.Patch(b.t, "gotk-kustomize-controller", b.ns, ref, "metadata: {finalizers: [finalizers.fluxcd.io], annotations: {"+fluxRequest+": now, note: x}}")
	b.attach("outer").awaitFates("outer", "Kustomization/inner .metadata.annotations.note stay")
	b.Patch(b.t, "gotk-kustomize-controller", b.ns, ref, "metadata: {finalizers: null}")
}
