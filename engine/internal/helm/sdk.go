package helm

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	helmstorage "helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
)

// hookTimeout is Helm's own default.
const hookTimeout = 5 * time.Minute

// Helm names its field manager after the program. Under another name, the next `helm upgrade` would conflict with our rollback.
func init() { kube.ManagedFieldsManager = helmstore.Manager }

// connection gives Helm's library our transport. It implements genericclioptions.RESTClientGetter.
type connection struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	namespace string
}

func (c connection) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

func (c connection) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c connection) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(c.discovery), nil
}

func (c connection) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}})
}

// bound ends each request with a context, since Helm's own have none.
type bound struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b bound) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(b.ctx, cancel)
	return b.next.RoundTrip(request.WithContext(ctx))
}

// configure sets Helm up for one namespace, until ctx ends. The caller must end it.
func configure(ctx context.Context, server string, transport http.RoundTripper, namespace string) (*action.Configuration, error) {
	// Helm names no manager when it writes a release's Secret, so the server takes the user agent's name.
	config := &rest.Config{Host: server, Transport: bound{ctx, transport}, UserAgent: helmstore.Manager, QPS: -1, WarningHandler: rest.NoWarnings{}}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	helm := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	return helm, helm.Init(connection{config, memory.NewMemCacheClient(kinds), namespace}, namespace, "secret")
}

// rollback is one `helm rollback`.
type rollback struct {
	client   *cluster.Client
	from, to *helmstore.Release
	// force is --force-conflicts.
	force bool
}

func (r rollback) action(helm *action.Configuration) *action.Rollback {
	run := action.NewRollback(helm)
	run.Version, run.ForceConflicts, run.Timeout, run.WaitStrategy = r.to.Number, r.force, hookTimeout, kube.HookOnlyStrategy
	return run
}

// run rolls back. The end of ctx ends only a wait for a hook: Helm must still be able to record how far it has come.
func (r rollback) run(ctx context.Context) error {
	lifetime, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*hookTimeout)
	defer cancel()
	server, transport := r.client.Transport()
	helm, err := configure(lifetime, server, transport, r.from.Namespace)
	if err != nil {
		return err
	}
	run := r.action(helm)
	run.WaitOptions = []kube.WaitOption{kube.WithWaitContext(ctx)}
	began := time.Now()
	if err = run.Run(r.from.Name); err != nil && !errors.Is(err, driver.ErrReleaseExists) {
		r.recordFailure(helm, began, err)
	}
	return err
}

// recordFailure ends a rollback that Helm has left pending, as it does after a failed hook. That would block every upgrade.
func (r rollback) recordFailure(helm *action.Configuration, began time.Time, failure error) {
	stored, _ := helm.Releases.Get(r.from.Name, r.from.Number+1)
	if release, is := stored.(*releasev1.Release); is && release != nil && release.Info.Status == common.StatusPendingRollback && !release.Info.LastDeployed.Before(began) {
		release.SetStatus(common.StatusFailed, `Rollback "`+release.Name+`" failed: `+failure.Error())
		// If this fails too, the app shows the release as pending.
		_ = helm.Releases.Update(release)
	}
}

// rehearse has Helm make the very requests of the rollback as dry runs, without its hooks and with its releases in memory.
func (r rollback) rehearse(ctx context.Context) (*rehearsal, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server, transport := r.client.Transport()
	writes := &rehearsal{next: transport}
	helm, err := configure(ctx, server, writes, r.from.Namespace)
	if err != nil {
		return writes, err
	}
	releases := driver.NewMemory()
	releases.SetLogger(slog.DiscardHandler)
	helm.Releases = helmstorage.Init(releases)
	for _, release := range []*helmstore.Release{r.to, r.from} {
		copied := &releasev1.Release{
			Name: release.Name, Namespace: release.Namespace, Version: release.Number, Manifest: release.Manifest, Info: &releasev1.Info{Status: common.Status(release.Status)},
		}
		if release.ServerSide {
			copied.ApplyMethod = string(releasev1.ApplyMethodServerSideApply)
		}
		if err := helm.Releases.Create(copied); err != nil && !errors.Is(err, driver.ErrReleaseExists) {
			return writes, err
		}
	}
	return writes, r.action(helm).Run(r.from.Name)
}
