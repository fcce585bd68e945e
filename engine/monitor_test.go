package engine

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine/internal/policy"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

func (p *process) serve(path string) (status int, body string) {
	reply := httptest.NewRecorder()
	p.Monitor().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

func (p *process) awaitStatus(path string, want int) {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprint(path, " to answer ", want), func() bool { status, _ := p.serve(path); return status == want })
}

// awaitMetrics waits for a scrape that has a line for each pattern.
func (p *process) awaitMetrics(patterns ...string) (scraped string) {
	p.t.Helper()
	for _, pattern := range patterns {
		line := regexp.MustCompile("(?m)^reconsole_" + pattern + "$")
		testenv.Eventually(p.t, "the metric "+pattern, func() bool { _, scraped = p.serve("/metrics"); return line.MatchString(scraped) })
	}
	return scraped
}

// startUnsettled starts an engine that may never have a verdict on all its apps.
func startUnsettled(t *testing.T, e *Engine) *process {
	p := &process{Engine: e, t: t, stop: sync.OnceFunc(e.Close)}
	t.Cleanup(p.stop)
	e.Start(t.Context())
	return p
}

func TestMetricsCountWhatTheLoopDoesAndABrokenAppIsNotUnhealthy(t *testing.T) {
	b := newBench(t)
	p := b.heldShop()
	p.awaitStatus("/readyz", http.StatusOK)
	for range policy.FightHeals {
		b.editByHand("a", "edited")
		b.awaitValue("a", "one")
	}
	p.awaitMetrics(`heals_total{app="shop",app_namespace="`+b.ns+`",context="sandbox"} 5`, `fights{.*} 1`, `app_sync{.*sync="Synced"} 1`,
		`app_health{.*health="Healthy"} 1`, `app_held{.*} 1`, `phase_attempts_total{.*phase="apply"} [1-9]\d*`,
		`phase_duration_seconds_count{phase="diff"} [1-9]\d*`, `phase_last_success_timestamp_seconds{.*phase="read"} 1\.\d+e\+09`)

	b.commit("shop/a.yaml", "kind: [")
	p.awaitBroken(fault.Render)
	p.do(Pause{App: b.id("shop"), Reason: "short", For: time.Second})
	scraped := p.awaitMetrics(`phase_failures_total{.*cause="render".*phase="diff"} [1-9]\d*`, `overdue_pauses{.*} 1`, `app_loop{.*loop="Broken"} 1`)
	p.awaitStatus("/healthz", http.StatusOK)

	alerts, err := os.ReadFile("../deploy/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`reconsole_\w+`).FindAllString(string(alerts), -1) {
		if !strings.Contains(scraped, "# TYPE "+name+" ") {
			t.Errorf("an alert rests on %s, which is not served", name)
		}
	}
}

func TestAPassThatHangsIsReportedCancelledAndStartedAgain(t *testing.T) {
	b := newBench(t)
	revision, proxy, options := b.beforeFault(), b.Proxy(t, b.user), b.options(Headless, b.shop(automated))
	b.Apply(t, "someone", b.ns, configMap("a", "k: one"))
	proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.DryRun && request.Resource == "configmaps" {
			fault.Delay = time.Hour
		}
		return fault
	})
	options.Rules.ExplicitPath = proxy.Kubeconfig
	e := New(options)
	e.loop.HangAfter = time.Second
	p := startUnsettled(t, e)
	p.await("shop", "the report", func(app *App) bool {
		return app.Loop == Stuck && app.Phases.Observe.Problem != nil && strings.Contains(app.Phases.Observe.Problem.Message, "no progress")
	})
	p.awaitStatus("/healthz", http.StatusServiceUnavailable)
	p.awaitMetrics(`hangs_total{.*} [1-9]\d*`)
	proxy.Intercept(nil)
	p.awaitSynced("shop", revision)
	p.await("shop", "recovery", func(app *App) bool { return app.Loop == Running })
	p.awaitStatus("/healthz", http.StatusOK)
}

// inContext points an Application made by bench.application at a kubeconfig context.
func inContext(application, name string) string {
	return strings.Replace(application, `server: "https://kubernetes.default.svc"`, "name: "+name, 1)
}

func addContext(t *testing.T, kubeconfig, name string, proxy *testenv.Proxy, namespace string) {
	editKubeconfig(t, kubeconfig, func(config *api.Config) {
		config.Clusters[name] = &api.Cluster{Server: proxy.Config.Host, CertificateAuthorityData: proxy.Config.CAData}
		config.AuthInfos[name] = &api.AuthInfo{Token: proxy.Config.BearerToken}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	})
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	b := newBench(t)
	first, silent := b.beforeFault(), b.Proxy(t, b.user)
	silent.Intercept(func(testenv.Request) testenv.Fault { return testenv.Fault{Delay: time.Hour} })
	addContext(t, b.user.Kubeconfig, "down", silent, b.ns)
	applications := []string{b.application("shop", "shop", automated)}
	for i := range 2 * reconcile.WorkersPerQueue {
		applications = append(applications, inContext(b.application(fmt.Sprint("far", i), "shop", automated), "down"))
	}
	options := b.options(Headless, b.file(applications...))
	// No watchdog frees a worker for as long as the test lasts.
	options.Interval = time.Hour
	p := startUnsettled(t, New(options))
	p.awaitSynced("shop", first)
	second := b.duringFault()
	p.Refresh(b.id("shop"))
	b.wantConverged(p, second)
	p.awaitStatus("/readyz", http.StatusOK)
	if far := p.named("far0"); far.Sync == Synced {
		t.Errorf("an app of the silent cluster is %s", far.Sync)
	}
}
