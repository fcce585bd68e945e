package demo

import (
	"context"
	"log/slog"
	"path/filepath"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// These are deployed outside GitOps. The workload's app is named after its namespace.
const (
	releaseNamespace, releaseName = "tools", "status-page"
	legacyNamespace, legacyName   = "legacy", "reports"
)

// installRelease does what `helm install` and then `helm upgrade` would.
func (d *Demo) installRelease(ctx context.Context) error {
	chart, err := loader.Load(filepath.Join(d.repository(), "charts", releaseName))
	if err != nil {
		return err
	}
	connection := &genericclioptions.ConfigFlags{KubeConfig: &d.sandbox.Kubeconfig, Namespace: new(releaseNamespace), CacheDir: new(filepath.Join(d.dir, "discovery"))}
	// The server names the writer of a release's Secret after the user agent.
	connection.WrapConfigFn = func(config *rest.Config) *rest.Config {
		config.UserAgent = "Helm"
		return config
	}
	helm := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := helm.Init(connection, releaseNamespace, "secret"); err != nil {
		return err
	}
	install := action.NewInstall(helm)
	install.ReleaseName, install.Namespace, install.CreateNamespace = releaseName, releaseNamespace, true
	install.WaitStrategy, install.DisableOpenAPIValidation = kube.HookOnlyStrategy, true
	if _, err := install.RunWithContext(ctx, chart, map[string]any{"replicas": 2}); err != nil {
		return err
	}
	upgrade := action.NewUpgrade(helm)
	upgrade.Namespace, upgrade.WaitStrategy, upgrade.DisableOpenAPIValidation = releaseNamespace, kube.HookOnlyStrategy, true
	_, err = upgrade.RunWithContext(ctx, releaseName, chart, map[string]any{"replicas": 2, "banner": "TEST: please ignore"})
	return err
}

// createWorkload does what `kubectl create deployment` would, in a new namespace.
func (d *Demo) createWorkload(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(d.sandbox.Config())
	if err != nil {
		return err
	}
	options, labels := metav1.CreateOptions{FieldManager: "kubectl-create"}, map[string]string{"app": legacyName}
	if _, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: legacyNamespace}}, options); err != nil {
		return err
	}
	_, err = client.AppsV1().Deployments(legacyNamespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: legacyName, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/reports:0.9.1"}}},
			},
		},
	}, options)
	return err
}
