package demo

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine"
)

// deploy syncs every app before the incidents begin, so that each has a record and a history.
func (d *Demo) deploy(ctx context.Context) error {
	options := d.Options()
	options.Mode, options.Targets = engine.Once, []string{d.apps()}
	options.Overrides = &clientcmd.ConfigOverrides{
		AuthInfo: clientcmdapi.AuthInfo{Impersonate: "day-shift", ImpersonateGroups: []string{"system:masters"}},
	}
	e := engine.New(options)
	e.Start(ctx)
	defer e.Close()
	snapshot, err := e.Settle(ctx)
	if err != nil {
		return err
	}
	if len(snapshot.Problems) > 0 {
		return snapshot.Problems[0]
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, app := range snapshot.Apps {
		actions := []engine.Action{engine.Sync{App: app.ID}}
		if app.ID.Name == "payment-service" {
			actions = append(actions, engine.Pause{App: app.ID, SelfHealOnly: true, Reason: "more memory for the sale"})
		}
		group.Go(func() error {
			for _, action := range actions {
				if err := do(ctx, e, action); err != nil {
					return fmt.Errorf("%s: %w", app.ID.Name, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func do(ctx context.Context, e *engine.Engine, action engine.Action) error {
	for {
		preview, err := e.Preview(ctx, action)
		if err == nil {
			_, err = e.Commit(ctx, preview, true)
		}
		if !errors.Is(err, engine.ErrPreviewStale) {
			return err
		}
	}
}

// edits are what other managers do to the container of a Deployment.
var edits = []struct {
	namespace, name, manager string
	kind                     types.PatchType
	container                string
}{
	{"payments", "payment-service", "kubectl-patch", types.StrategicMergePatchType, `"resources": {"limits": {"memory": "1Gi"}}`},
	{"payments", "payment-service", "kubectl-edit", types.StrategicMergePatchType, `"env": [{"name": "LOG_LEVEL", "value": "debug"}, {"name": "TRACE", "value": "1"}]`},
	{"edge", "gateway", "rightsizer", types.ApplyPatchType, `"resources": {"requests": {"cpu": "350m"}}`},
	{"edge", "gateway", "image-updater", types.ApplyPatchType, `"image": "registry.example.com/gateway:1.8.2"`},
	{"shop", "mailer", "kubectl-set", types.StrategicMergePatchType, `"image": "registry.example.com/mailer:2.4.1"`},
	{legacyNamespace, legacyName, "kubectl-set", types.StrategicMergePatchType, `"image": "registry.example.com/reports:0.9.2-rc1"`},
}

func meddle(ctx context.Context, config *rest.Config) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	deployments := client.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"})
	for _, edit := range edits {
		options := metav1.PatchOptions{FieldManager: edit.manager}
		if edit.kind == types.ApplyPatchType {
			options.Force = new(true)
		}
		patch := fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": %q},
			"spec": {"template": {"spec": {"containers": [{"name": "app", %s}]}}}}`, edit.name, edit.container)
		if _, err := deployments.Namespace(edit.namespace).Patch(ctx, edit.name, edit.kind, patch, options); err != nil {
			return err
		}
	}
	return nil
}

// measure turns on the sandbox's simulated metrics API, so that the usage view has numbers.
func (d *Demo) measure(ctx context.Context) error {
	client, err := dynamic.NewForConfig(d.sandbox.Config())
	if err != nil {
		return err
	}
	_, err = client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"}).Patch(ctx, "simulated-node", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"sandbox.reconsole.dev/metrics": "true"}}}`), metav1.PatchOptions{FieldManager: "simulated-node"})
	return err
}
