package engine

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// provocation breaks the app shop, starts its loop, and says how to mend it.
type provocation func(*bench) (p *process, mend func())

func (b *bench) loopOn(manifests ...string) *process {
	b.commit("shop/a.yaml", strings.Join(manifests, "\n---\n"))
	return b.start(Headless, b.shop(automated))
}

func (b *bench) mendSource() { b.commit("shop/a.yaml", configMap("a", "k: one")) }

func brokenSource(manifest string) provocation {
	return func(b *bench) (*process, func()) { return b.loopOn(manifest), b.mendSource }
}

func brokenGitServer(spoil func(*servers.Git)) provocation {
	return func(b *bench) (*process, func()) {
		b.mendSource()
		server := servers.NewGit(b.t, b.repo.Dir)
		spoil(server)
		return b.start(Headless, b.file(strings.Replace(b.application("shop", "shop", automated), b.repo.URL, server.URL, 1))), server.Recover
	}
}

func answering(status int) provocation {
	return brokenGitServer(func(server *servers.Git) { server.Fail(status) })
}

// behindFault starts the loop through a proxy that spoils the chosen requests.
func behindFault(injected testenv.Fault, chosen func(testenv.Request) bool) provocation {
	return func(b *bench) (*process, func()) {
		b.mendSource()
		proxy, options := b.Proxy(b.t, b.user), b.options(Headless, b.shop(automated))
		proxy.Intercept(func(request testenv.Request) testenv.Fault {
			if chosen(request) {
				return injected
			}
			return testenv.Fault{}
		})
		options.Rules.ExplicitPath = proxy.Kubeconfig
		return startEngine(b.t, options), func() { proxy.Intercept(nil) }
	}
}

// withServiceAccountRights gives the loop ConfigMaps, and only these verbs on the ServiceAccount that it also renders.
func withServiceAccountRights(verbs ...string) provocation {
	return func(b *bench) (*process, func()) {
		b.user = b.RestrictedUser(b.t, b.ns)
		b.Grant(b.t, b.user, b.ns, testenv.Rule("", "configmaps", "*"), testenv.Rule("coordination.k8s.io", "leases", "*"), testenv.Rule("", "serviceaccounts", verbs...))
		p := b.loopOn(configMap("a", "k: one"), manifestOfKind("v1", "ServiceAccount", "robot", ""))
		return p, func() {
			testenv.Eventually(b.t, "the rest to be applied", func() bool { return b.text("configmap/a", "data", "k") == "one" })
			if robot := resourceNamed(p.named("shop"), "ServiceAccount/robot"); len(verbs) == 1 && (robot.Health != HealthUnknown || robot.Sync != SyncUnknown) {
				b.t.Errorf("what cannot be read is %s and %s, want Unknown", robot.Sync, robot.Health)
			}
			b.Grant(b.t, b.user, b.ns, testenv.Rule("", "serviceaccounts", "*"))
		}
	}
}

func underQuota(resource string, manifest string) provocation {
	return func(b *bench) (*process, func()) {
		b.Apply(b.t, "admin", b.ns, manifestOfKind("v1", "ResourceQuota", "tight", fmt.Sprintf("spec: {hard: {%s: 0}}", resource)))
		testenv.Eventually(b.t, "the quota to count", func() bool { return b.text("resourcequota/tight", "status", "used", resource) == "0" })
		return b.loopOn(manifest), func() { b.Delete(b.t, b.ns, "resourcequota/tight") }
	}
}

func underPolicy(b *bench) (*process, func()) {
	const admission = "admissionregistration.k8s.io/v1"
	b.Apply(b.t, "admin", "", manifestOfKind(admission, "ValidatingAdmissionPolicy", "frozen-"+b.ns, `spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+b.ns+`}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  validations: [{expression: "object.metadata.name != 'frozen'"}]
---`)+manifestOfKind(admission, "ValidatingAdmissionPolicyBinding", "frozen-"+b.ns, "spec: {policyName: frozen-"+b.ns+", validationActions: [Deny]}"))
	testenv.Eventually(b.t, "the policy to deny", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "frozen"}}
		_, err := b.Client.CoreV1().ConfigMaps(b.ns).Create(b.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	return b.loopOn(configMap("frozen", "k: one")), func() {
		b.Delete(b.t, "", "validatingadmissionpolicybindings.admissionregistration.k8s.io/frozen-"+b.ns)
	}
}

func takenBy(manager, live string, mend func(*bench)) provocation {
	return func(b *bench) (*process, func()) {
		b.Apply(b.t, manager, b.ns, live)
		return b.loopOn(configMap("a", "k: one")), func() { mend(b) }
	}
}

func withTerminatingCRD(b *bench) (*process, func()) {
	group := b.ns + ".example.com"
	crd, held := "customresourcedefinition/gadgets."+group, "gadgets."+group+"/held"
	b.Apply(b.t, "admin", "", gadgetCRD(group, ""))
	b.Apply(b.t, "admin", b.ns, "{apiVersion: "+group+"/v1, kind: Gadget, metadata: {name: held, finalizers: [example.com/hold]}}")
	b.Delete(b.t, "", crd)
	testenv.Eventually(b.t, "the CRD is terminating", func() bool { return b.Get(b.t, b.ns, held).GetDeletionTimestamp() != nil })
	return b.loopOn(gadgetIn(group, b.ns, "")), func() {
		b.Patch(b.t, "admin", b.ns, held, `[{op: remove, path: /metadata/finalizers}]`)
		testenv.Eventually(b.t, "the CRD has gone", func() bool { return b.Get(b.t, "", crd) == nil })
		b.Apply(b.t, "admin", "", gadgetCRD(group, ""))
	}
}

func withoutCRD(b *bench) (*process, func()) {
	group := b.ns + ".example.com"
	return b.loopOn(gadgetIn(group, b.ns, "")), func() { b.Apply(b.t, "admin", "", gadgetCRD(group, "")) }
}

func TestEachCauseIsNamedWithItsRemedyAndTheLoopRecovers(t *testing.T) {
	t.Parallel()
	deleteA := func(b *bench) { b.Delete(b.t, b.ns, "configmap/a") }
	hangUp := func(server *servers.Git) {
		server.Override(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	}
	writesA := func(r testenv.Request) bool { return r.Verb == "patch" && r.Name == "a" }
	const noPods = "The ResourceQuota tight is short of pods by 1"
	for _, c := range []struct {
		name    string
		provoke provocation
		phase   fault.Phase
		cause   fault.Cause
		remedy  string
	}{
		{"a Git server that wants a login", answering(http.StatusUnauthorized), fault.Read, fault.Credentials, "credential"},
		{"a Git server that hangs up", brokenGitServer(hangUp), fault.Read, fault.Network, ""},
		{"a repository that is not there", answering(http.StatusNotFound), fault.Read, fault.NotFound, ""},
		{"too many requests", answering(http.StatusTooManyRequests), fault.Read, fault.RateLimit, "--interval"},
		{"a kind that may not be listed", withServiceAccountRights("patch"), fault.Observe, fault.RBAC, "resources: [serviceaccounts], verbs: [get, list, watch]"},
		{"an API server that hangs up", behindFault(testenv.Fault{DropBefore: true}, func(r testenv.Request) bool { return r.Resource == "configmaps" }), fault.Observe, fault.Unreachable, "--context"},
		{"a kind without its CRD", withoutCRD, fault.Observe, fault.MissingCRD, "CustomResourceDefinition of Gadget"},
		{"a kind whose CRD is being deleted", withTerminatingCRD, fault.Observe, fault.MissingCRD, "is being deleted"},
		{"a file that is not YAML", brokenSource("apiVersion: v1\nkind: ConfigMap\ndata: {"), fault.Diff, fault.Render, ""},
		{"a field that the schema lacks", brokenSource(configMap("a", "k: one") + "dta: {k: v}\n"), fault.Diff, fault.Schema, "data"},
		{"an invalid key", brokenSource(configMap("a", "'a key': one")), fault.Apply, fault.Validation, "data[a key]"},
		{"a policy that denies", underPolicy, fault.Apply, fault.Admission, "ValidatingAdmissionPolicy frozen-"},
		{"a field of another applier", takenBy("tuner", configMap("a", "k: tuned"), deleteA), fault.Apply, fault.Conflict, "--force-conflicts"},
		{"a quota on objects", underQuota("secrets", manifestOfKind("v1", "Secret", "a", "")), fault.Apply, fault.Quota, "tight is short of secrets by 1"},
		{"an immutable ConfigMap", takenBy("kubectl", configMap("a", "k: old")+"immutable: true\n", deleteA), fault.Apply, fault.Immutable, "Force=true"},
		{"a kind that may not be written", withServiceAccountRights("get", "list", "watch"), fault.Apply, fault.RBAC, "resources: [serviceaccounts], verbs: [create, patch]"},
		{"a write that times out", behindFault(testenv.Fault{Status: http.StatusGatewayTimeout}, writesA), fault.Apply, fault.Timeout, "slow admission webhook"},
		{"a Deployment that cannot create Pods", underQuota("pods", deployment("web", "web:1")), fault.Apply, fault.Quota, noPods},
		{"a StatefulSet that cannot create Pods", underQuota("pods", strings.Replace(deployment("db", "db:1"), "Deployment", "StatefulSet", 1)), fault.Apply, fault.Quota, noPods},
		{"a Job that cannot create Pods", underQuota("pods", jobManifest("migrate", "migrate:1", "")), fault.Apply, fault.Quota, noPods},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, mend := c.provoke(newBench(t))
			// A conflict awaits a decision; nothing is broken.
			loop := map[bool]Loop{true: Running, false: Broken}[c.cause == fault.Conflict]
			problem := problemIn(p.await("shop", fmt.Sprint(loop, " with ", c.cause, " in ", c.phase), func(app *App) bool {
				return app.Loop == loop && problemIn(app, c.phase).Cause == c.cause
			}), c.phase)
			if problem.Message == "" || problem.Remedy == "" || !strings.Contains(problem.Remedy, c.remedy) {
				t.Errorf("%q has the remedy %q, want one with %q", problem.Message, problem.Remedy, c.remedy)
			}
			mend()
			p.await("shop", "recovery", func(app *App) bool {
				return app.Loop == Running && app.Sync == Synced && problemIn(app, c.phase).Cause == ""
			})
		})
	}
}

func problemIn(app *App, phase fault.Phase) *Problem {
	phases := map[fault.Phase]Phase{fault.Read: app.Phases.Read, fault.Observe: app.Phases.Observe, fault.Diff: app.Phases.Diff, fault.Apply: app.Phases.Apply}
	return cmp.Or(phases[phase].Problem, &Problem{})
}

// proxiedLoop starts the loop through a proxy, and waits for its first sync.
func (b *bench) proxiedLoop(manifests ...string) (*process, *testenv.Proxy) {
	revision := b.commit("shop/a.yaml", strings.Join(manifests, "\n---\n"))
	proxy, options := b.Proxy(b.t, b.user), b.options(Headless, b.shop(automated))
	options.Rules.ExplicitPath = proxy.Kubeconfig
	p := startEngine(b.t, options)
	p.awaitSynced("shop", revision)
	return p, proxy
}

func TestAWriteThatDoesNotReturnIsStuckAndNotBroken(t *testing.T) {
	b := newBench(t)
	p, proxy := b.proxiedLoop(configMap("a", "k: one"))
	held, release := context.WithCancel(t.Context())
	defer release()
	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if request.IsWrite() && request.Name == "a" {
			<-held.Done()
		}
		return testenv.Fault{}
	})
	revision := b.commit("shop/a.yaml", configMap("a", "k: two"))
	p.await("shop", "Stuck, with no error", func(app *App) bool {
		return app.Loop == Stuck && app.Phases.Apply.Running && app.Phases.Apply.Problem == nil && app.LastAttemptedRevision == revision && app.LastAppliedRevision != revision
	})
	release()
	p.awaitSynced("shop", revision)
	p.await("shop", "Running", func(app *App) bool { return app.Loop == Running })
}

func TestAnAPIThatIsDownIsUnknownAndLeavesTheRestWorking(t *testing.T) {
	b := newBench(t)
	p, proxy := b.proxiedLoop(configMap("a", "k: one"), manifestOfKind("v1", "ServiceAccount", "robot", ""))
	proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.Resource == "serviceaccounts" {
			fault.Status = http.StatusServiceUnavailable
		}
		return fault
	})
	proxy.ExpireWatches("serviceaccounts")
	p.await("shop", "Unknown", func(app *App) bool {
		robot := resourceNamed(app, "ServiceAccount/robot")
		return robot.Health == HealthUnknown && robot.Sync == SyncUnknown && problemIn(app, fault.Observe).Cause == fault.Unreachable
	})
	b.Patch(t, "kubectl-edit", b.ns, "configmap/a", "data: {k: edited}")
	testenv.Eventually(t, "the rest to be healed", func() bool { return b.text("configmap/a", "data", "k") == "one" })
}

func TestAStalledWatchShowsItsAgeAndIsListedAgain(t *testing.T) {
	b := newBench(t)
	p, proxy := b.proxiedLoop(manifestOfKind("v1", "ServiceAccount", "robot", ""))
	held, release := context.WithCancel(t.Context())
	defer release()
	proxy.Intercept(func(request testenv.Request) testenv.Fault {
		if request.Resource == "serviceaccounts" && request.Verb == "list" {
			<-held.Done()
		}
		return testenv.Fault{}
	})
	// Watches are renewed all the time, so one stall may find none open.
	testenv.Eventually(t, "the data to be marked as stale", func() bool {
		proxy.StallWatches("serviceaccounts")
		return !p.Snapshot().Clusters[0].StaleSince.IsZero()
	})
	b.Delete(t, b.ns, "serviceaccount/robot")
	release()
	testenv.Eventually(t, "the deletion to be healed, and the data live", func() bool {
		return b.Get(t, b.ns, "serviceaccount/robot") != nil && p.Snapshot().Clusters[0].StaleSince.IsZero()
	})
}
