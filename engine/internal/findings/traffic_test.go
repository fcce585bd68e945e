package findings

import (
	"testing"
	"time"
)

func TestSelectors(t *testing.T) {
	web := func(more ...item) []item { return append(more, deployment("web", 1), readyPod("web-1")) }
	served := func(more ...item) []item { return web(append(more, service("web", "app: web"))...) }
	slice := func(endpoints, age string) item {
		return item{kind: "EndpointSlice.discovery.k8s.io", name: "web-x", meta: ", labels: {kubernetes.io/service-name: web}, managedFields: [{time: " + age + "}]", body: "endpoints: [" + endpoints + "]"}
	}
	noPorts := []string{"ports: [{name: http, containerPort: 8080}], ", ""}
	wrong, routed := only("no-endpoints down [shop] Service/web"), only("no-endpoints down [shop] Ingress/web Service/web")
	other := only("no-endpoints down [shop] Service/front")
	check(t, []row{
		{name: "a wrong selector behind an Ingress", items: web(ingress("web", "web"), service("web", "app: wbe"), slice("", "<7m>")), want: routed, since: 7 * time.Minute,
			says: []string{"it selects app=wbe, but the Pods of Deployment/web have app=web", "selector: app=wbe", "nearest:  app=web (Deployment/web)"}},
		{name: "a workload of its name, which another Service selects", items: web(service("web", "app: shop"), service("metrics", "app: web")), want: wrong},
		{name: "a label too many", items: web(service("web", "app: web, tier: front")), want: wrong, says: only("have no label tier")},
		{name: "a workload on its port that nothing selects", items: web(service("front", "name: front")), want: other},
		{name: "a misspelling, where no port is declared", items: []item{service("front", "app: wbe"), deployment("web", 1).but(noPorts...), readyPod("web-1").but(noPorts...)}, want: other},
		{name: "a route to nothing at all", items: []item{ingress("web", "web"), service("web", "app: web")}, want: routed, says: only("no Pod in the namespace")},
		{name: "a Service of no app", want: only("no-endpoints down [none] Ingress/web Service/web"),
			items: []item{ingress("web", "web").of(""), service("web", "app: x").of(""), deployment("web", 1).of("none"), readyPod("web-1")}},
		{name: "its workload has been deleted", items: []item{service("web", "app: web"), deployment("web", 1).gone()}, want: wrong, says: only("Deployment/web does not exist")},
		{name: "its workload comes in a later wave", items: []item{ingress("web", "web"), service("web", "app: web"), deployment("web", 1).of("syncing").gone()}},
		{name: "it has only just been emptied", items: web(service("web", "app: x"), slice("", "<1s>")), again: 2 * time.Second},
		{name: "something else gives it endpoints", items: web(service("web", "app: x"), slice("{addresses: [10.0.0.1]}", "<1h>"))},

		{name: "scaled to zero", items: []item{ingress("web", "web"), service("web", "app: web"), deployment("web", 0)}},
		{name: "an operator's workload at zero", items: []item{ingress("web", "web"), service("web", "app: web"), deployment("web", 0).of("")}},
		{name: "a preview of a Rollout", items: []item{ingress("web", "web"), service("web", "app: web, rollouts-pod-template-hash: new"), workload("Rollout.argoproj.io", "web", 0)}},
		{name: "no selector", items: web(ingress("web", "web"), service("web", ""))},
		{name: "ExternalName", items: web(ingress("web", "web"), service("web", "app: x").but("ports: [{name: web, port: 80, targetPort: http}]", "type: ExternalName"))},
		{name: "an operator's Pods that are not there", items: served(service("prometheus", "app: prometheus"))},
		{name: "beside a worker that needs no Service", items: []item{service("pooler", "app: pooler"), deployment("worker", 1).but(noPorts...), readyPod("worker-1").but(noPorts...)}},
		{name: "the control plane's Pods", items: web(service("kube-system/scheduler", "component: kube-scheduler"))},
		{name: "a standby", items: served(service("web-standby", "app: web, role: standby"))},
		{name: "the idle colour", items: served(service("web-green", "app: web-green"))},
		{name: "an operator's Service for replicas", items: web(service("web", "app: web, role: replica").with(controlledBy("Postgres.example.com", "web")))},
		{name: "a failover", again: 40 * time.Second,
			items: []item{service("web", "app: web, role: leader"), slice("", "<20s>"), deployment("web", 1), readyPod("web-1").but("app: web", "app: web, role: replica")}},
		{name: "no leader, since its Pods crash", items: []item{service("web", "app: web, role: leader"), deployment("web", 1), crashingPod("web-1")}, want: only("crash-loop down [shop] Deployment/web")},
		{name: "Pods that may not be read", items: shop(deployment("mail/web", 1)), forbidden: only("Pod"), unchecked: only("Pod; the same in 1 other namespace")},

		{name: "a targetPort that no Pod has", items: web(service("web", "app: web").but("http", "htp")), want: wrong, says: []string{"no Pod has a port named htp", "8080, http"}},
		{name: "a spare port", items: web(service("web", "app: web").but("http}", "http}, {port: 9090, targetPort: metrics}"))},
		{name: "but not if a route uses it", items: web(ingress("web", "web"), service("web", "app: web").but("http}", "htp}, {port: 81, targetPort: http}")), want: routed},
		{name: "a port that is being rolled out", items: []item{service("web", "app: web").but("http", "h2"), deployment("web", 1).but("http", "h2"), readyPod("web-1")}},
	})
}

func TestRoutes(t *testing.T) {
	web := func(more ...item) []item {
		return append(more, service("web", "app: web"), deployment("web", 1), readyPod("web-1"))
	}
	route := func(backends, conditions string) item {
		return item{kind: "HTTPRoute.gateway.networking.k8s.io", name: "web", app: "shop", meta: ", generation: 2", body: "spec: {parentRefs: [{name: edge, namespace: infra}], rules: [{backendRefs: [" +
			backends + "]}]}, status: {parents: [{parentRef: {kind: Gateway, name: edge, namespace: infra}, conditions: [" + conditions + "]}]}"}
	}
	const (
		toWeb      = "{name: web, port: 80}"
		accepted   = `{type: Accepted, status: "True"}`
		refused    = `{type: Accepted, status: "False", reason: NotAllowedByListeners, message: no listener allows it, observedGeneration: 2, lastTransitionTime: <2m>}`
		unresolved = accepted + `, {type: ResolvedRefs, status: "False", reason: RefNotPermitted}`
	)
	gateway := item{kind: "Gateway.gateway.networking.k8s.io", name: "infra/edge"}
	rejected := only("route-rejected down [shop] HTTPRoute/web")
	check(t, []row{
		{name: "accepted", items: web(route(toWeb, accepted))},
		{name: "rejected", items: web(route(toWeb, refused)), want: rejected, since: 2 * time.Minute, says: []string{"Gateway/edge rejects HTTPRoute/web: NotAllowedByListeners", "no listener allows it"}},
		{name: "the answer is to an older route", items: web(gateway, route(toWeb, refused).but("observedGeneration: 2", "observedGeneration: 1"))},
		{name: "the answer of a former parent", items: web(gateway, route(toWeb, refused).but("Gateway, name: edge", "Gateway, name: old"))},
		{name: "a reference that is not permitted", items: web(route(toWeb, unresolved)), want: rejected, says: only("ReferenceGrant")},
		{name: "an absent Gateway", items: web(route(toWeb, "")), want: only("missing-reference down [shop] HTTPRoute/web Gateway/edge")},
		{name: "an absent backend is one finding", items: web(route("{name: wbe, port: 80}", unresolved)), want: only("missing-reference down [shop] HTTPRoute/web Service/wbe"), says: only("nearest name is Service/web")},
		{name: "a backend without weight", items: web(route(toWeb+", {name: next, port: 80, weight: 0}", accepted))},
		{name: "a backend that is no Service", items: web(route("{group: example.com, kind: Bucket, name: files}", accepted))},
		{name: "a route in another namespace", want: only("crash-loop down [shop edge] HTTPRoute/web Service/web Deployment/web"),
			items: []item{route("{name: web, namespace: shop, port: 80}", accepted).named("infra/web").of("edge"), service("web", "app: web"), deployment("web", 1), crashingPod("web-1")}},
		{name: "an Ingress's absent Service", items: web(ingress("web", "old")), want: only("missing-reference down [shop] Ingress/web Service/old")},
		{name: "an Ingress's absent port", items: web(ingress("web", "web").but("80", "8080")), want: only("missing-reference down [shop] Ingress/web Service/web"), says: []string{"no port 8080", "80 web"}},
		{name: "a port by its name", items: web(ingress("web", "web").but("number: 80", "name: web"))},
		{name: "an action of AWS's controller", items: web(ingress("web", "redirect").but("number: 80", "name: use-annotation"))},
		{name: "another team's Ingress", items: web(ingress("theirs", "old").of(""))},
	})
}
