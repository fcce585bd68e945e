package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// metricsAnnotation, on the sandbox's own Node, registers the metrics API. That is not done unasked: users install
	// APIServices of the same name, as kube-prometheus does, and most sandboxes should not pay for an aggregated API.
	metricsAnnotation = domain + "/metrics"

	metricsVersion = "metrics.k8s.io/v1beta1"
	metricsService = "simulated-metrics"
	apiServices    = "/apis/apiregistration.k8s.io/v1/apiservices"
	// autoscalerUser gets no metrics. Made-up numbers must not scale anything.
	autoscalerUser = "system:kube-controller-manager"
)

// metricsSwitch gives the sync function that registers the metrics API, and takes it away again.
// The Service is an ExternalName on loopback, the one kind of address that the sandbox's API server can reach.
func (n *Node) metricsSwitch() func(context.Context, *corev1.Node) error {
	registered := false
	return func(ctx context.Context, node *corev1.Node) (err error) {
		wanted := node.Annotations[metricsAnnotation] == "true"
		if node.Name != nodeName || wanted == registered {
			return nil
		}
		if wanted {
			err = n.registerMetrics(ctx)
		} else {
			err = n.client.CoreV1().RESTClient().Delete().AbsPath(apiServices).Param("labelSelector", simulatedLabel).Do(ctx).Error()
		}
		if err == nil {
			registered = wanted
		}
		return err
	}
}

func (n *Node) registerMetrics(ctx context.Context) error {
	_, err := n.client.CoreV1().Services(metav1.NamespaceSystem).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: metricsService, Labels: map[string]string{simulatedLabel: "true"}},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: hostIP},
	}, metav1.CreateOptions{})
	if ignoreExisting(err) != nil {
		return err
	}
	// The node's certificate is not for the Service's name.
	apiService := fmt.Appendf(nil, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
		"metadata": {"name": "v1beta1.metrics.k8s.io", "labels": {%q: "true"}},
		"spec": {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
			"insecureSkipTLSVerify": true, "service": {"namespace": %q, "name": %q, "port": %d}}}`,
		simulatedLabel, metav1.NamespaceSystem, metricsService, n.port)
	return ignoreExisting(n.client.CoreV1().RESTClient().Post().AbsPath(apiServices).SetHeader("Content-Type", "application/json").Body(apiService).Do(ctx).Error())
}

// measurement is a PodMetrics or a NodeMetrics.
type measurement struct {
	metav1.TypeMeta
	Metadata   metav1.ObjectMeta   `json:"metadata"`
	Timestamp  metav1.Time         `json:"timestamp"`
	Window     metav1.Duration     `json:"window"`
	Usage      corev1.ResourceList `json:"usage,omitempty"`
	Containers []containerUsage    `json:"containers,omitempty"`
}

type containerUsage struct {
	Name  string              `json:"name"`
	Usage corev1.ResourceList `json:"usage"`
}

func newMeasurement(kind string, of metav1.ObjectMeta) measurement {
	return measurement{
		TypeMeta: metav1.TypeMeta{APIVersion: metricsVersion, Kind: kind}, Timestamp: metav1.Now(), Window: metav1.Duration{Duration: 15 * time.Second},
		Metadata: metav1.ObjectMeta{Name: of.Name, Namespace: of.Namespace, Labels: of.Labels, Annotations: map[string]string{simulatedLabel: "true"}},
	}
}

func (n *Node) routeMetrics(routes *http.ServeMux) {
	const root = "GET /apis/" + metricsVersion
	// The API server asks for newer kinds of discovery and for schemas first, and does without them after a 404.
	for _, absent := range []string{"/apis", "/apis/", "/openapi/"} {
		routes.Handle(absent, http.NotFoundHandler())
	}
	routes.HandleFunc(root, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: metricsVersion,
			APIResources: []metav1.APIResource{
				{Name: "nodes", Kind: "NodeMetrics", Verbs: []string{"get", "list"}},
				{Name: "pods", Kind: "PodMetrics", Verbs: []string{"get", "list"}, Namespaced: true},
			},
		})
	})
	for _, path := range []string{"/pods", "/namespaces/{namespace}/pods", "/namespaces/{namespace}/pods/{name}"} {
		routes.HandleFunc(root+path, func(w http.ResponseWriter, r *http.Request) {
			serveMeasurements(w, r, "PodMetrics", n.measurePods(func(pod *corev1.Pod) bool {
				return pod.Namespace == cmp.Or(r.PathValue("namespace"), pod.Namespace)
			}))
		})
	}
	for _, path := range []string{"/nodes", "/nodes/{name}"} {
		routes.HandleFunc(root+path, func(w http.ResponseWriter, r *http.Request) { serveMeasurements(w, r, "NodeMetrics", n.measureNodes()) })
	}
}

func serveMeasurements(w http.ResponseWriter, r *http.Request, kind string, all []measurement) {
	byLabel, labelErr := labels.Parse(r.FormValue("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.FormValue("fieldSelector"))
	if err := cmp.Or(labelErr, fieldErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	name := r.PathValue("name")
	all = slices.DeleteFunc(all, func(m measurement) bool {
		return r.Header.Get("X-Remote-User") == autoscalerUser || m.Metadata.Name != cmp.Or(name, m.Metadata.Name) ||
			!byLabel.Matches(labels.Set(m.Metadata.Labels)) ||
			!byField.Matches(fields.Set{"metadata.name": m.Metadata.Name, "metadata.namespace": m.Metadata.Namespace})
	})
	switch {
	case name == "":
		answer(w, http.StatusOK, struct {
			metav1.TypeMeta
			Items []measurement `json:"items"`
		}{metav1.TypeMeta{APIVersion: metricsVersion, Kind: kind + "List"}, append([]measurement{}, all...)})
	case len(all) == 0:
		status := apierrors.NewNotFound(corev1.Resource(kind), name).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		answer(w, http.StatusNotFound, status)
	default:
		answer(w, http.StatusOK, all[0])
	}
}

func answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has left
}

// measurePods has the running containers of the chosen Pods.
func (n *Node) measurePods(chosen func(*corev1.Pod) bool) (all []measurement) {
	for _, cached := range n.pods.informer.GetStore().List() {
		pod := cached.(*corev1.Pod)
		if !chosen(pod) {
			continue
		}
		m := newMeasurement("PodMetrics", pod.ObjectMeta)
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if n.runsNow(pod, container.Name) {
				m.Containers = append(m.Containers, containerUsage{container.Name, usageOf(pod, container)})
			}
		}
		if m.Containers != nil {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b measurement) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	return all
}

// measureNodes gives each Node that is up the sum of its Pods.
func (n *Node) measureNodes() (all []measurement) {
	for _, node := range slices.DeleteFunc(n.simulatedNodes(), down) {
		var cpu, memory resource.Quantity
		for _, pod := range n.measurePods(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name }) {
			for _, container := range pod.Containers {
				cpu.Add(*container.Usage.Cpu())
				memory.Add(*container.Usage.Memory())
			}
		}
		m := newMeasurement("NodeMetrics", node.ObjectMeta)
		m.Usage = corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}
		all = append(all, m)
	}
	return all
}

// usageOf is half of each request, or a little where there is none. The main container uses the memory that its Pod needs.
func usageOf(pod *corev1.Pod, container corev1.Container) corev1.ResourceList {
	const idleMillicores, idleBytes = 5, 32 << 20
	requests := container.Resources.Requests
	usage := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(cmp.Or(requests.Cpu().MilliValue()/2, idleMillicores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(cmp.Or(requests.Memory().Value()/2, idleBytes), resource.BinarySI),
	}
	if needs, err := resource.ParseQuantity(pod.Annotations[needsMemoryAnnotation]); err == nil && container.Name == mainContainer(pod) {
		usage[corev1.ResourceMemory] = needs
	}
	return usage
}
