package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
	"github.com/reconsole/reconsole/internal/testenv/terminal"
)

// Each cause is planted in the app shop, under each driver. The app blog is healthy, and sorts first by name.

const shopManifests = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  progressDeadlineSeconds: 600
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {sandbox.reconsole.dev/needs-memory: 200Mi}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      containers:
      - name: app
        image: web:1
        envFrom: [{configMapRef: {name: settings}}]
        resources: {limits: {memory: 256Mi}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: live}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
`

const (
	shopRoute = `---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web},
 spec: {parentRefs: [{name: edge, sectionName: https}], rules: [{backendRefs: [{name: web, port: 80}]}]}}
`
	shopLedger = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ledger, finalizers: [example.com/archive]}}
`
	shopMigration = `---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {sandbox.reconsole.dev/log: "altering the table orders"}}
    spec: {restartPolicy: Never, containers: [{name: migrate, image: "migrate:1"}]}
`
)

// installCRD installs a kind without its schema, which costs the server little.
func installCRD(t *testing.T, cluster *testenv.Cluster, resource, version, kind, subresources string) {
	plural, group, _ := strings.Cut(resource, ".")
	cluster.Apply(t, "installer", "", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s, annotations: {api-approved.kubernetes.io: "unapproved, for a test"}}
spec:
  group: %s
  names: {kind: %s, plural: %s}
  scope: Namespaced
  versions:
  - {name: %s, served: true, storage: true, subresources: {%s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, resource, group, kind, plural, version, subresources))
}

func installGatewayAPI(t *testing.T, cluster *testenv.Cluster) {
	installCRD(t, cluster, "gateways.gateway.networking.k8s.io", "v1", "Gateway", "status: {}")
	installCRD(t, cluster, "httproutes.gateway.networking.k8s.io", "v1", "HTTPRoute", "status: {}")
}

// cause is one way to break shop.
type cause struct {
	reason engine.Reason
	// more are further manifests of shop. With chart, shop is a Helm chart, as Flux has hooks only there.
	more  string
	chart bool
	// prepare runs before the first deployment.
	prepare func(*incident)
	// edit are pairs of old and new text, which Ada commits. plant runs after that, or in its place.
	edit  []string
	plant func(*incident)
	// by made the guilty change, if that is not Ada. It is nobody where no change is to blame.
	by string
	// evidence must be in the findings view, and change in the view of the guilty change.
	evidence, change string
	// mendable is set where a key must be offered under every driver.
	mendable bool
	// only names the one driver that has this cause.
	only engine.Driver
}

const nobody = "nobody"

var causes = []cause{
	{reason: engine.ReasonNoEndpoints, edit: []string{"spec: {selector: {app: web}", "spec: {selector: {app: wed}"}, evidence: "app=wed", change: "wed", mendable: true},
	{reason: engine.ReasonRouteRejected, more: shopRoute, edit: []string{"https", "htps"}, plant: (*incident).rejectRoute, evidence: "NoMatchingParent", change: "htps", mendable: true,
		prepare: func(i *incident) {
			i.Apply(i.t, "installer", i.namespace, `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
  spec: {gatewayClassName: example, listeners: [{name: https, port: 443, protocol: HTTPS}]}}`)
		}},
	{reason: engine.ReasonCrashLoop, edit: []string{"web:1", "web:2-crash"}, evidence: "fatal: web:2-crash", change: "web:2-crash", mendable: true},
	{reason: engine.ReasonOutOfMemory, by: "kubectl-patch", evidence: "128Mi", change: "128Mi", mendable: true, plant: func(i *incident) {
		i.Patch(i.t, "kubectl-patch", i.namespace, "deployment/web", "spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: 128Mi}}}]}}}")
	}},
	{reason: engine.ReasonImagePull, edit: []string{"web:1", "web:missing"}, evidence: "web:missing", change: "web:missing", mendable: true},
	{reason: engine.ReasonUnschedulable, edit: []string{"os: linux", "os: plan9"}, evidence: "selector", change: "plan9", mendable: true},
	{reason: engine.ReasonMissingReference, edit: []string{"Ref: {name: settings}", "Ref: {name: setings}"}, evidence: "setings", change: "setings", mendable: true},
	{reason: engine.ReasonHookFailed, more: shopMigration, chart: true, edit: []string{"migrate:1", "migrate:2-crash", "mode: live", "mode: new"}, evidence: "altering the table orders", change: "migrate:2-crash"},
	{reason: engine.ReasonFinalizer, more: shopLedger, edit: []string{shopLedger, ""}, evidence: "example.com/archive", change: "ledger", mendable: true},
	{reason: engine.ReasonRolloutStalled, by: "kubectl-edit", evidence: "web", change: "web:unready", mendable: true, plant: func(i *incident) {
		i.Patch(i.t, "kubectl-edit", i.namespace, "deployment/web", `spec: {progressDeadlineSeconds: 1, template: {spec: {containers: [{name: app, image: "web:unready"}]}}}`)
	}},
	{reason: engine.ReasonNode, by: nobody, evidence: "Node/node-", prepare: func(i *incident) {
		i.node = i.Node(i.t)
		i.manifests = strings.Replace(i.manifests, "nodeSelector: {kubernetes.io/os: linux}", "nodeName: "+i.node, 1)
	}, plant: func(i *incident) { i.SetNodeDown(i.t, i.node, true) }},
	{reason: engine.ReasonDependency, only: engine.DriverFlux, by: "kubectl-edit", evidence: "database", change: "dependsOn", plant: func(i *incident) {
		i.Patch(i.t, "kubectl-edit", i.namespace, kustomizations+"/shop", "spec: {dependsOn: [{name: database}]}")
	}},
	{reason: engine.ReasonSource, by: nobody, evidence: "blog", plant: func(i *incident) {
		i.server.RequireLogin("someone", "else")
		i.driver.poll(i)
	}},
}

// gitOps is how a driver gets the apps shop and blog from a repository into the cluster.
type gitOps struct {
	name engine.Driver
	// define makes both apps, without self-heal, and gives the console's targets.
	define func(*incident) []string
	// poll has the driver look at the repository.
	poll func(*incident)
}

// incident is one cause under one driver.
type incident struct {
	*testenv.Cluster
	cause
	t                          *testing.T
	driver                     gitOps
	namespace, manifests, node string
	repo                       *testenv.Repo
	server                     *servers.Git
	// synced is the history of each app under a played Argo CD.
	synced map[string][]string
}

func TestEachCauseIsNamedOnTheFirstScreen(t *testing.T) {
	t.Parallel()
	cluster := testenv.Shared(t)
	installGatewayAPI(t, cluster)
	plantEach(t, cluster, ourEngine, causes)
}

func plantEach(t *testing.T, cluster *testenv.Cluster, driver gitOps, causes []cause) {
	for _, cause := range causes {
		if cause.only != "" && cause.only != driver.name {
			continue
		}
		t.Run(string(cause.reason), func(t *testing.T) {
			t.Parallel()
			i := &incident{Cluster: cluster, cause: cause, t: t, driver: driver, namespace: cluster.Namespace(t), manifests: shopManifests + cause.more, repo: testenv.NewRepo(t)}
			i.server, i.synced = servers.NewGit(t, i.repo.Dir), map[string][]string{}
			i.diagnose(i.happen())
		})
	}
}

// happen deploys the apps and breaks shop. It gives a console in which no key has been pressed.
func (i *incident) happen() console {
	if i.prepare != nil {
		i.prepare(i)
	}
	if i.chart {
		i.repo.Write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	}
	i.commit("Founder", "Add the shop", i.shopFile(), i.manifests)
	i.commit("Bob", "Add the blog", "blog/post.yaml", configMap("post", "title: first"))
	options := withKubeconfig(i.User(i.t, i.namespace).Kubeconfig, i.driver.define(i)...)
	options.Engine.CacheDir, options.Engine.StateDir, options.Engine.Interval = i.t.TempDir(), i.t.TempDir(), 3*time.Second
	open := func() console {
		c := setup{options: options, terminal: terminal.Options{Width: 80, Height: 24}}.start(i.t)
		i.t.Cleanup(func() {
			if i.t.Failed() {
				i.t.Log("the last screen:\n" + c.Screen())
			}
		})
		return c
	}
	// Our engine runs in the console, and makes its first sync unasked as a runner does. Under a controller, the console is opened only after the fact.
	var c console
	if i.driver.name == engine.DriverReconsole {
		options.Engine.Mode = engine.Headless
		c = open()
		c.WaitRow("Applications", "✓ shop", "Synced", "Healthy")
		c.WaitFor("a header without findings", func() bool { return strings.Contains(c.Screen(), "2 apps   ") })
	}
	i.await("configmap/post", "title:first")
	i.await("deployment/web", "readyReplicas:2")

	if i.edit != nil {
		// Both commits arrive in one poll, and the innocent one is the newest.
		i.repo.Git("switch", "--quiet", "--create", "next")
		i.commit("Ada", "Tidy up", i.shopFile(), strings.NewReplacer(i.edit...).Replace(i.manifests))
		i.commit("Bob", "Write a post", "blog/post.yaml", configMap("post", "title: second"))
		i.repo.Git("branch", "--force", "main", "next")
		i.driver.poll(i)
		i.await("configmap/post", "title:second")
	}
	if i.plant != nil {
		i.plant(i)
	}
	if c.Terminal == nil {
		c = open()
	}
	return c
}

// diagnose reads the first screen, goes to the guilty change with two keys, and tries the key that mends.
func (i *incident) diagnose(c console) {
	reason, by := string(i.reason), i.by
	if by == "" {
		by = "Ada"
	}
	if i.chart && i.driver.name == engine.DriverFlux {
		by = "helm-controller" // Flux packs the chart without its commits, so the change is the release
	}
	// Some rules wait half a minute. Eventually looks less often than the terminal does.
	testenv.Eventually(i.t, "a finding", func() bool { return strings.Contains(c.Screen(), " finding") })
	c.Wait("1 finding ")
	c.WaitFor("the reason in the first row, under the cursor", func() bool {
		row := strings.Split(c.Box("Applications"), "\n")[1]
		return strings.HasPrefix(row, "│▌") && strings.Contains(row, reason) && (strings.Contains(row, "shop") || i.reason == engine.ReasonSource)
	})
	c.WaitSelected("Diff", reason)
	if by != nobody {
		c.WaitRow("Diff", " change ", by)
	}
	if first := c.Screen(); by != nobody && strings.Contains(first, "Bob") || by == nobody && strings.Contains(first, "▌  change ") {
		i.t.Errorf("somebody is blamed for nothing:\n%s", first)
	}

	c.Press("a")
	c.WaitIn("Findings", reason, i.evidence)
	if by != nobody {
		c.Press("enter")
		c.Wait("Change by " + by)
		if c.Wait(i.change); strings.Contains(c.Screen(), "Bob") {
			i.t.Errorf("the change names Bob:\n%s", c.Screen())
		}
		c.Press("q")
		c.WaitIn("Findings", reason)
	}
	c.Press("q")
	i.tryMend(c)
}

// tryMend presses the first key under the finding. It must lead to a preview that can be applied, or to a menu with the way to one.
func (i *incident) tryMend(c console) {
	c.WaitSelected("Diff", string(i.reason))
	rows := slices.DeleteFunc(strings.Split(c.Box("Diff"), "\n"), func(row string) bool { return !strings.HasPrefix(row, "│▌") })
	key := strings.Fields(rows[len(rows)-1])[1]
	if key == "a" {
		if i.mendable {
			i.t.Errorf("no key mends it:\n%s", c.Screen())
		}
		return
	}
	c.Press(key)
	switch {
	case key == "P":
		c.Wait("Edit in your editor")
	case key == "r" && i.driver.name == engine.DriverReconsole:
		c.Wait("Refreshing")
	case key == "X": // the sync may end by itself meanwhile
		c.WaitFor("the preview of a cancel", func() bool {
			return strings.Contains(c.Screen(), "─ enter apply") || strings.Contains(c.Screen(), "nothing to cancel")
		})
	default:
		c.firstWay()
	}
}

// firstWay takes the first choice of each menu and playbook, up to a preview that can be applied.
func (c console) firstWay() {
	c.t.Helper()
	c.WaitFor("a preview that can be applied", func() bool {
		screen := c.Screen()
		ready := strings.Contains(screen, "─ enter apply")
		if !ready && (strings.Contains(screen, "─ enter choose") || strings.Contains(screen, "│ 1 ")) {
			c.answer("1")
		}
		return ready
	})
}

func (i *incident) shopFile() string {
	if i.chart {
		return "shop/templates/all.yaml"
	}
	return "shop/all.yaml"
}

func (i *incident) commit(author, subject, file, content string) {
	i.repo.Write(file, content)
	i.repo.Git("add", "--all")
	i.repo.Git("commit", "--quiet", "--author", author+" <"+strings.ToLower(author)+"@example.com>", "--message", subject)
}

// await waits until an object, printed as a Go map, holds a text.
func (i *incident) await(ref, text string) {
	i.t.Helper()
	testenv.Eventually(i.t, ref+" to have "+text, func() bool { return strings.Contains(fmt.Sprint(i.Get(i.t, i.namespace, ref)), text) })
}

// rejectRoute plays the Gateway's controller.
func (i *incident) rejectRoute() {
	const route = "httproutes.gateway.networking.k8s.io/web"
	i.await(route, "sectionName:htps")
	i.Patch(i.t, "gateway-controller", i.namespace, route, fmt.Sprintf(`status: {parents: [{controllerName: example.com/gateway, parentRef: {name: edge, sectionName: htps},
  conditions: [{type: Accepted, status: "False", reason: NoMatchingParent, message: the Gateway has no such listener, observedGeneration: %d, lastTransitionTime: %q}]}]}`,
		i.Get(i.t, i.namespace, route).GetGeneration(), timestamp()), "status")
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }
