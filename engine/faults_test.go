package engine

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

// beforeFault commits the revision that a fault finds applied.
func (b *bench) beforeFault() string {
	b.Apply(b.t, "someone", b.ns, configMap("bystander", "k: theirs"))
	return b.commit("shop/a.yaml", configMap("a", "k: one"), "shop/b.yaml", configMap("b", "k: one"))
}

// duringFault commits a change, a removal and an addition.
func (b *bench) duringFault() string {
	return b.commit("shop/a.yaml", configMap("a", "k: two"), "shop/b.yaml", "", "shop/c.yaml", configMap("c", "k: two"))
}

// wantConverged checks that duringFault's revision is applied and recorded, and that only b is gone.
func (b *bench) wantConverged(p *process, revision string) {
	b.t.Helper()
	p.awaitSynced("shop", revision)
	p.await("shop", "a loop without problems", func(app *App) bool { return app.Loop == Running })
	for name, want := range map[string]string{"a": "two", "b": "", "c": "two", "bystander": "theirs"} {
		if got := b.text("configmap/"+name, "data", "k"); got != want {
			b.t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if wrong := slices.DeleteFunc(b.deletions(), func(name string) bool { return name == "b" || name == "hook" }); len(wrong) > 0 {
		b.t.Errorf("deleted %v", wrong)
	}
	b.wantAllRecorded("a", "b", "c")
}

func (b *bench) wantAllRecorded(names ...string) {
	b.t.Helper()
	for _, name := range names {
		if b.Get(b.t, b.ns, "configmap/"+name) == nil {
			continue
		}
		if _, listed := b.storedRecord("shop").Inventory[kinds.ConfigMap.Key(b.ns, name)]; !listed {
			b.t.Errorf("%s exists and is not in the inventory", name)
		}
	}
}

func TestACrashAfterAnyWriteOfASyncLosesNothing(t *testing.T) {
	t.Parallel()
	for n, crashed := 1, true; crashed && !t.Failed(); n++ {
		crashed = false
		t.Run(fmt.Sprint("after write ", n), onShared(func(b *bench) { crashed = crashAfter(b, n) }))
	}
}

// crashAfter kills a runner at its nth write, in a first sync or in an upgrade with a hook. It reports whether there were that many.
func crashAfter(b *bench, n int) bool {
	first, target := b.beforeFault(), b.shop(automated)
	var counting sync.Mutex
	doomed := b.startProxied(func(p *proxied, request testenv.Request) (fault testenv.Fault) {
		counting.Lock()
		defer counting.Unlock()
		if !request.IsWrite() || request.Resource == "leases" {
			return fault
		}
		if n--; n == 0 {
			p.dead.Store(true)
		}
		return testenv.Fault{DropAfter: n == 0, DropBefore: n < 0}
	}, target)
	p, crashed := doomed.process, false
	reach := func(revision string) {
		testenv.Eventually(b.t, "the sync or the crash", func() bool {
			app := p.named("shop")
			return doomed.dead.Load() || (app.Sync == Synced && app.LastAppliedRevision == revision && !app.Phases.Apply.Running)
		})
		if doomed.dead.Load() && !crashed {
			crashed = true
			doomed.kill()
			b.wantAllRecorded("a", "b", "c")
			b.expireLeases()
			p = b.start(Headless, target)
		}
		if crashed {
			p.awaitSynced("shop", revision)
		}
	}
	reach(first)
	b.repo.Write("shop/hook.yaml", asHook(configMap("hook", "k: ran"), "PostSync", "BeforeHookCreation"))
	second := b.duringFault()
	reach(second)
	if !crashed {
		doomed.proxy.Intercept(nil)
	}
	b.wantConverged(p, second)
	b.awaitValue("hook", "ran")
	return crashed
}

func TestTheLoopConvergesThroughFaults(t *testing.T) {
	// injected has the first of the chosen requests that a sync makes, and every other one after it, meet a fault.
	injected := func(fault testenv.Fault, times int32, chosen func(testenv.Request) bool) func(*testing.T) {
		return onShared(func(b *bench) {
			first := b.beforeFault()
			p := b.startProxied(nil, b.shop(automated))
			p.awaitSynced("shop", first)
			var seen atomic.Int32
			p.proxy.Intercept(func(request testenv.Request) testenv.Fault {
				if request.Resource == "configmaps" && chosen(request) {
					if n := seen.Add(1); n%2 == 1 && n < 2*times {
						return fault
					}
				}
				return testenv.Fault{}
			})
			second := b.duringFault()
			p.awaitSynced("shop", second)
			p.proxy.Intercept(nil)
			b.wantConverged(p.process, second)
			if seen.Load() == 0 {
				b.t.Error("no request met the fault")
			}
		})
	}
	disturbed := func(disturb func(*testenv.Proxy)) func(*testing.T) {
		return onShared(func(b *bench) {
			first := b.beforeFault()
			p := b.startProxied(nil, b.shop(automated))
			p.awaitSynced("shop", first)
			testenv.Eventually(b.t, "an open watch", func() bool { return p.proxy.Watches("configmaps") > 0 })
			p.proxy.StallWatches()
			b.editByHand("a", "unseen")
			b.Delete(b.t, b.ns, "configmap/b")
			disturb(p.proxy)
			b.awaitValue("a", "one")
			b.awaitValue("b", "one")
			p.proxy.StallWatches()
			b.editByHand("a", "unseen again")
			b.wantConverged(p.process, b.duringFault())
		})
	}
	every := func(testenv.Request) bool { return true }
	together(t, map[string]func(*testing.T){
		"429 with Retry-After":                       injected(testenv.Fault{Status: http.StatusTooManyRequests, RetryAfter: 1}, 3, every),
		"5xx":                                        injected(testenv.Fault{Status: http.StatusInternalServerError}, 6, every),
		"slow replies":                               injected(testenv.Fault{Delay: 3 * testInterval}, 3, every),
		"writes whose replies are lost":              injected(testenv.Fault{DropAfter: true}, 5, testenv.Request.IsWrite),
		"a watch that stalls":                        disturbed(func(*testenv.Proxy) {}),
		"a watch that expires":                       disturbed(func(proxy *testenv.Proxy) { proxy.ExpireWatches() }),
		"rights revoked and restored":                onShared(revokedRights),
		"a prune that cannot be recorded":            onShared(unrecordedPrune),
		"a refusal of a write that another has made": onShared(overtakenWrite),
		"rights to all namespaces that come back":    onShared(wideRightsRestored),
		"an informer that lags":                      onShared(laggingInformer),
		"a token rotated by a plugin":                onShared(rotatedToken(viaPlugin)),
		"a token rotated in its file":                onShared(rotatedToken(viaTokenFile)),
		"a token rotated in the kubeconfig":          onShared(rotatedToken(inline)),
		"a certificate replaced in the kubeconfig":   onShared(replacedCertificate),
		"a token for another server":                 onShared(tokenOfAnotherServer),
		"a CRD deleted and restored":                 onShared(deletedCRD),
		"a Git server that hangs":                    onShared(hangingGitServer),
		"a corrupt or unwritable cache":              onShared(spoiledCache),
	})
}

func (p *process) awaitBroken(cause fault.Cause) {
	p.t.Helper()
	p.await("shop", "a failure with the cause "+string(cause), func(app *App) bool {
		return slices.ContainsFunc(api.AllPhases, func(phase fault.Phase) bool {
			problem := api.PhaseOf(&app.Phases, phase).Problem
			return problem != nil && (problem.Cause == cause || cause == "")
		})
	})
}

func lostEvent(b *bench) {
	first := b.beforeFault()
	p := b.startProxied(nil, b.shop(automated))
	p.awaitSynced("shop", first)
	testenv.Eventually(b.t, "an open watch", func() bool { return p.proxy.Watches("configmaps") > 0 })
	p.proxy.LoseEvents(1, "configmaps")
	b.editByHand("a", "unseen")
	// A later event moves the watch past the lost one.
	b.editByHand("b", "seen")
	b.awaitValue("b", "one")
	b.awaitValue("a", "one")
}

func apiServerRestart(t *testing.T) {
	b := benchOn(t, testenv.Fresh(t))
	first := b.beforeFault()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	second := b.duringFault()
	b.RestartAPIServer(t)
	b.wantConverged(p, second)
	b.editByHand("a", "edited")
	b.awaitValue("a", "two")
}

func revokedRights(b *bench) {
	b.user = b.RestrictedUser(b.t, b.ns)
	b.Grant(b.t, b.user, b.ns, testenv.Rule("coordination.k8s.io", "leases", "*"))
	revoke := b.Grant(b.t, b.user, b.ns, testenv.Rule("", "configmaps", "*"))
	first := b.beforeFault()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	revoke()
	second := b.duringFault()
	p.awaitBroken(fault.RBAC)
	b.Grant(b.t, b.user, b.ns, testenv.Rule("", "configmaps", "*"))
	b.wantConverged(p, second)
}

// wideRightsRestored checks that the watches of single namespaces, which stand in for a refused one of all, end again.
func wideRightsRestored(b *bench) {
	user := b.RestrictedUser(b.t, b.ns)
	b.Grant(b.t, user, b.ns, testenv.Rule("", "limitranges", "list", "watch"))
	proxy := b.Proxy(b.t, user)
	observer := connect(b.t, proxy).Observe(b.t.Context(), cluster.ObserverOptions{Changed: func(ObjectID) {}, StateChanged: func() {}, WatchFor: 2 * time.Second})
	observer.ExpectNamespaces(100)
	ranges := cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "LimitRange"}, Plural: "limitranges", Namespaced: true}
	if _, err := observer.Kept(b.t.Context(), ranges, b.ns); err != nil {
		b.t.Fatal(err)
	}
	var wideInARow atomic.Int32
	proxy.Intercept(func(request testenv.Request) (none testenv.Fault) {
		if request.Namespace != "" {
			wideInARow.Store(0)
		} else if request.Verb == "watch" {
			wideInARow.Add(1)
		}
		return none
	})
	b.Grant(b.t, user, "", testenv.Rule("", "limitranges", "list", "watch"))
	testenv.Eventually(b.t, "only the watch of all namespaces to be renewed", func() bool {
		_, err := observer.Kept(b.t.Context(), ranges, b.ns)
		return err == nil && wideInARow.Load() >= 3
	})
}

func TestAFreshListKeepsNoSecondCopyOfWhatIsUnchanged(t *testing.T) {
	b := newBench(t)
	observer := connect(t, b.Proxy(t, b.user)).Observe(t.Context(), cluster.ObserverOptions{Changed: func(ObjectID) {}, StateChanged: func() {}, WatchFor: time.Minute})
	key := kinds.ConfigMap.Key(b.ns, "a")
	observer.Want(key)
	get := func() *cluster.Object {
		object, err := observer.Get(t.Context(), kinds.ConfigMap, key)
		if err != nil {
			t.Fatal(err)
		}
		return object
	}
	get()
	b.Apply(t, "someone", b.ns, configMap("a", "k: one"))
	testenv.Eventually(t, "the watch to bring the object", func() bool { return get() != nil })
	watched := get()
	observer.Relist(kinds.ConfigMap, b.ns)
	if get() != watched {
		t.Error("the list replaced an object that had not changed")
	}
}

func connect(t *testing.T, proxy *testenv.Proxy) *cluster.Client {
	config, err := cluster.LoadConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: proxy.Kubeconfig}, nil)
	if err != nil {
		t.Fatal(err)
	}
	client, err := config.Connect("sandbox", cluster.ClientOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// editKubeconfig changes a kubeconfig file in place.
func editKubeconfig(t *testing.T, path string, edit func(*clientcmdapi.Config)) {
	t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	if err == nil {
		edit(config)
		err = clientcmd.WriteToFile(*config, path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A login stores a token, in file if it needs one, and returns the kubeconfig's entry for it.
type login func(t *testing.T, file, token string) *clientcmdapi.AuthInfo

func inline(_ *testing.T, _, token string) *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{Token: token}
}

func viaTokenFile(t *testing.T, file, token string) *clientcmdapi.AuthInfo {
	writeFile(t, file, token)
	return &clientcmdapi.AuthInfo{TokenFile: file}
}

func viaPlugin(t *testing.T, file, token string) *clientcmdapi.AuthInfo {
	writeFile(t, file, `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+token+`"}}`)
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "cat", Args: []string{file}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}
}

func rotatedToken(store login) func(*bench) {
	return func(b *bench) {
		proxy, file := b.Proxy(b.t, b.user), filepath.Join(b.t.TempDir(), "credential")
		issue := func(token string) {
			editKubeconfig(b.t, proxy.Kubeconfig, func(config *clientcmdapi.Config) { config.AuthInfos[b.user.Name] = store(b.t, file, token) })
		}
		issue(proxy.Config.BearerToken)
		first, options := b.beforeFault(), b.options(Headless, b.shop(automated))
		options.Rules.ExplicitPath = proxy.Kubeconfig
		p := startEngine(b.t, options)
		p.awaitSynced("shop", first)
		token := proxy.RotateToken()
		second := b.duringFault()
		p.awaitBroken("")
		issue(token)
		b.wantConverged(p, second)
	}
}

func replacedCertificate(b *bench) {
	store := func(cert, key []byte) {
		editKubeconfig(b.t, b.user.Kubeconfig, func(config *clientcmdapi.Config) {
			config.AuthInfos[b.user.Name] = &clientcmdapi.AuthInfo{ClientCertificateData: cert, ClientKeyData: key}
		})
	}
	// The server treats a certificate that it did not issue as it does an expired one.
	cert, key, err := certutil.GenerateSelfSignedCertKey("stranger", nil, nil)
	if err != nil {
		b.t.Fatal(err)
	}
	store(cert, key)
	b.beforeFault()
	p := b.start(Headless, b.shop(automated))
	p.awaitBroken("")
	second := b.duringFault()
	store(b.user.Config.CertData, b.user.Config.KeyData)
	b.wantConverged(p, second)
}

func tokenOfAnotherServer(b *bench) {
	proxy := b.Proxy(b.t, b.user)
	client := connect(b.t, proxy)
	// The first server would accept the token, which shows whether it is sent there.
	editKubeconfig(b.t, proxy.Kubeconfig, func(config *clientcmdapi.Config) {
		config.Clusters["sandbox"].Server, config.AuthInfos[b.user.Name].Token = b.user.Config.Host, proxy.RotateToken()
	})
	for range 2 {
		if _, err := client.Get(b.t.Context(), kinds.Namespace, kinds.Namespace.Key("", b.ns)); !apierrors.IsUnauthorized(err) {
			b.t.Errorf("got %v, want a refusal of the old token", err)
		}
	}
}

func unrecordedPrune(b *bench) {
	first := b.beforeFault()
	var pruned, refused atomic.Bool
	p := b.startProxied(func(_ *proxied, request testenv.Request) (fault testenv.Fault) {
		if request.Verb == "delete" && request.Name == "b" {
			pruned.Store(true)
		}
		if request.Verb == "update" && pruned.Load() && !refused.Swap(true) {
			fault.Status = http.StatusInternalServerError
		}
		return fault
	}, b.shop(automated))
	p.awaitSynced("shop", first)
	second := b.duringFault()
	testenv.Eventually(b.t, "b to leave the inventory", func() bool {
		_, listed := b.storedRecord("shop").Inventory[kinds.ConfigMap.Key(b.ns, "b")]
		return refused.Load() && !listed
	})
	b.wantConverged(p.process, second)
}

func overtakenWrite(b *bench) {
	p := b.heldShop()
	var arrived atomic.Bool
	overtaken := make(chan struct{})
	p.proxy.Intercept(func(request testenv.Request) (fault testenv.Fault) {
		if request.IsWrite() && request.Name == "a" && !arrived.Swap(true) {
			select {
			case <-overtaken:
			case <-b.t.Context().Done():
			}
			fault.Status = http.StatusForbidden
		}
		return fault
	})
	b.editByHand("a", "edited")
	testenv.Eventually(b.t, "the heal to leave", arrived.Load)
	b.editByHand("a", "one")
	p.await("shop", "the value put back by hand", func(app *App) bool { return app.Sync == Synced })
	close(overtaken)
	p.await("shop", "a loop without problems", func(app *App) bool { return app.Loop == Running && !app.Phases.Apply.Running })
}

// laggingInformer has events from before a sync arrive after it.
func laggingInformer(b *bench) {
	first := b.beforeFault()
	p := b.startProxied(nil, b.shop(automated))
	p.awaitSynced("shop", first)
	testenv.Eventually(b.t, "an open watch", func() bool { return p.proxy.Watches("configmaps") > 0 })
	catchUp := p.proxy.StallWatches("configmaps")
	b.editByHand("b", "late")
	b.Delete(b.t, b.ns, "configmap/a")
	second := b.duringFault()
	b.awaitValue("c", "two")
	catchUp()
	b.wantConverged(p.process, second)
}

func deletedCRD(b *bench) {
	group := b.ns + ".faults.example.com"
	crd := gadgetCRD(group, "size: {type: integer}")
	b.Apply(b.t, "operator", "", crd)
	b.repo.Write("shop/gadget.yaml", gadgetIn(group, b.ns, "size: 1"))
	first := b.beforeFault()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	b.Delete(b.t, "", "customresourcedefinition/gadgets."+group)
	testenv.Eventually(b.t, "the CRD to go", func() bool { return b.Get(b.t, "", "customresourcedefinition/gadgets."+group) == nil })
	p.awaitBroken(fault.MissingCRD)
	b.Apply(b.t, "operator", "", crd)
	b.wantConverged(p, b.duringFault())
	if b.Get(b.t, b.ns, "gadgets."+group+"/g") == nil {
		b.t.Error("the custom resource was not made again")
	}
}

// serveRepo has the bench's apps fetch over HTTP.
func (b *bench) serveRepo() *servers.Git {
	server := servers.NewGit(b.t, b.repo.Dir)
	b.repo.URL = server.URL
	return server
}

func hangingGitServer(b *bench) {
	first, server := b.beforeFault(), b.serveRepo()
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	var hanging atomic.Bool
	over := make(chan struct{})
	server.Override(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hanging.Store(true)
		select {
		case <-over:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	testenv.Eventually(b.t, "a poll to hang", hanging.Load)
	second := b.duringFault()
	b.editByHand("a", "edited")
	b.awaitValue("a", "one")
	server.Recover()
	close(over)
	b.wantConverged(p, second)
}

func spoiledCache(b *bench) {
	first := b.beforeFault()
	b.serveRepo()
	options := b.options(Headless, b.shop(automated))
	p := startEngine(b.t, options)
	p.awaitSynced("shop", first)
	p.stop()
	spoiled := 0
	if err := filepath.WalkDir(options.CacheDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		spoiled++
		_ = os.Remove(path) // it may be read-only
		return os.WriteFile(path, []byte(strings.Repeat("garbage", 40)), 0o600)
	}); err != nil || spoiled == 0 {
		b.t.Fatalf("spoiled %d files: %v", spoiled, err)
	}
	p = startEngine(b.t, options)
	p.awaitSynced("shop", first)
	p.stop()

	// With a file in its place, every write to the cache fails.
	options.CacheDir = filepath.Join(b.t.TempDir(), "cache")
	writeFile(b.t, options.CacheDir, "")
	second := b.duringFault()
	p = startEngine(b.t, options)
	p.await("shop", "an error, or a sync without the cache", func(app *App) bool { return app.Loop == Broken || app.LastAppliedRevision == second })
	if err := os.Remove(options.CacheDir); err != nil {
		b.t.Fatal(err)
	}
	b.wantConverged(p, second)
}

func TestTheSecondOfTwoWritesIsTriedAgain(t *testing.T) {
	for option, c := range map[string]struct {
		extra string
		spoil int32
		fault testenv.Fault
	}{
		"Replace=true":            {"", 2, testenv.Fault{Status: http.StatusServiceUnavailable}},
		"Force=true":              {"immutable: true\n", 2, testenv.Fault{Status: http.StatusServiceUnavailable}},
		"Force=true,Replace=true": {"immutable: true\n", 1, testenv.Fault{DropAfter: true}},
	} {
		t.Run(option, func(t *testing.T) {
			b := newBench(t)
			commit := func(data string) {
				b.commit("shop/a.yaml", annotated(configMap("a", data), argoPrefix+`sync-options: "`+option+`"`)+c.extra)
			}
			commit("k: one")
			target := b.shop("")
			b.start(Once, target).do(Sync{App: b.id("shop")})
			b.Patch(t, "kubectl-label", b.ns, "configmap/a", "metadata: {labels: {by: hand}}")
			commit("k: two")

			var writes atomic.Int32
			proxy, options := b.Proxy(t, b.user), b.options(Once, target)
			proxy.Intercept(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && r.Name == "a" && writes.Add(1) == c.spoil {
					return c.fault
				}
				return testenv.Fault{}
			})
			options.Rules.ExplicitPath = proxy.Kubeconfig
			startEngine(t, options).do(Sync{App: b.id("shop")})
			if b.wantLive(t, "configmap/a", `"k":"two"`); b.text("configmap/a", "metadata", "labels", "by") != "" || writes.Load() <= c.spoil {
				t.Errorf("the label is %q after %d writes", b.text("configmap/a", "metadata", "labels", "by"), writes.Load())
			}
		})
	}
}
