// Package node simulates what a control plane lacks: a scheduler, a kubelet, a storage driver and a load
// balancer. It must not run a container. The rules in rules.go decide what happens to a Pod.
package node

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

const (
	nodeName = "simulated-node"
	domain   = "sandbox.reconsole.dev"
	hostIP   = "127.0.0.1"
)

// Options connect the node to its cluster.
type Options struct {
	Config  *rest.Config
	TLS     *tls.Config // for the log endpoint
	Version string      // the kubelet version to report
	Log     io.Writer
}

// Node is a running simulation.
type Node struct {
	client  kubernetes.Interface
	version string
	port    int32

	// A recorder lags and then drops Events when many Pods start, so warnings have their own.
	events, warnings record.EventRecorder

	nodes     *loop[*corev1.Node]
	pods      *loop[*corev1.Pod]
	claims    *loop[*corev1.PersistentVolumeClaim]
	runs      runs
	addresses addresses

	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Start registers the node and its StorageClasses. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Node, error) {
	config := rest.CopyConfig(options.Config)
	config.UserAgent, config.WarningHandler = nodeName, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", hostIP+":0")
	if err != nil {
		return nil, err
	}
	n := &Node{client: client, version: options.Version, port: int32(listener.Addr().(*net.TCPAddr).Port)}
	if err = n.register(ctx); err == nil {
		err = n.createClasses(ctx)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	// client-go would otherwise log to standard error, across the console.
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(options.Log)))
	ctx, n.cancel = context.WithCancel(klog.NewContext(context.Background(), logger))
	n.startLoops(ctx)
	n.workers.Go(func() { n.serve(ctx, tls.NewListener(listener, options.TLS), options.Log) })
	return n, nil
}

// Stop ends the simulation and waits for it.
func (n *Node) Stop() {
	n.cancel()
	n.workers.Wait()
}

func (n *Node) newRecorder(ctx context.Context) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: n.client.CoreV1().Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: nodeName, Host: nodeName}).WithLogger(klog.FromContext(ctx))
}

func (n *Node) startLoops(ctx context.Context) {
	n.events, n.warnings = n.newRecorder(ctx), n.newRecorder(ctx)
	core := n.client.CoreV1().RESTClient()
	n.pods = newLoop(core, "pods", &corev1.Pod{}, n.syncPod)
	n.pods.gone = n.runs.forget
	n.claims = newLoop(core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, n.syncClaim)
	n.nodes = newLoop(core, "nodes", &corev1.Node{}, n.syncNode)
	n.nodes.gone = func(ctx context.Context, key string) error {
		if key != nodeName {
			return nil
		}
		return n.register(ctx)
	}
	for _, run := range []func(context.Context){
		n.pods.run, n.claims.run, n.nodes.run,
		newLoop(core, "nodes", &corev1.Node{}, n.metricsSwitch()).run,
		newLoop(core, "persistentvolumes", &corev1.PersistentVolume{}, n.reclaim).run,
		newLoop(n.client.StorageV1().RESTClient(), "storageclasses", &storagev1.StorageClass{}, n.syncClass).run,
		newLoop(core, "services", &corev1.Service{}, n.exposeService).run,
		newLoop(n.client.NetworkingV1().RESTClient(), "ingresses", &networkingv1.Ingress{}, n.exposeIngress).run,
	} {
		n.workers.Go(func() { run(ctx) })
	}
}

func (n *Node) register(ctx context.Context) error {
	_, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{
			simulatedLabel:                      "true",
			"node-role.kubernetes.io/simulated": "",
			corev1.LabelHostname:                nodeName,
			corev1.LabelOSStable:                "linux",
			corev1.LabelArchStable:              runtime.GOARCH,
		}},
		Status: n.status(),
	}, metav1.CreateOptions{})
	return ignoreExisting(err)
}

func (n *Node) status() corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("64"),
		corev1.ResourceMemory:           resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("50000"),
	}
	return corev1.NodeStatus{
		Capacity:        capacity,
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: hostIP}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: n.port}},
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", Message: "no container runs on this node",
			LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
		}},
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: n.version, OperatingSystem: "linux", Architecture: runtime.GOARCH,
			OSImage: "simulated", ContainerRuntimeVersion: "simulated://0",
		},
	}
}

func ignoreExisting(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
