package controlplane

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// The users that a sandbox has from the start. The audit log leaves them out.
const (
	AdminUser      = "sandbox-admin"
	NodeUser       = "sandbox-node"
	controllerUser = "system:kube-controller-manager"
)

// Masters is the group that may do anything.
const Masters = "system:masters"

// AuditFile is the audit log's name within the control plane's folder.
const AuditFile = "audit.log"

// A deletion carries its dry-run flag in the body, hence the higher level.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [` + AdminUser + `, ` + NodeUser + `, "` + controllerUser + `", "system:apiserver"]}
- {level: Request, verbs: [delete, deletecollection]}
- {level: Metadata}
`

// etcd listens on sockets in the private folder, which keeps other users out and needs no ports.
// The names are relative, since a socket's path is limited to about 100 bytes, and etcd wants them as host:port.
const (
	etcdSocket = "etcd-client:0"
	etcdURL    = "unix://" + etcdSocket
	etcdPeer   = "unix://etcd-peer:0"
)

var environment = []string{
	// Trades memory for a quicker start.
	"GOGC=200",
	// etcd 3.4 runs on Arm only when told so.
	"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH,
	// Services' addresses lead nowhere here, or worse, into the user's network. A proxy that cannot exist makes
	// calls to webhooks and aggregated APIs fail at once, unless they are on loopback, which Go never proxies.
	"HTTPS_PROXY=" + noProxy, "HTTP_PROXY=" + noProxy, "NO_PROXY=etcd-client",
}

const noProxy = "http://127.0.0.1:0"

func etcdArgs() []string {
	return []string{
		"--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL, "--listen-peer-urls=" + etcdPeer,
		"--heartbeat-interval=20", "--election-timeout=200",
	}
}

func (p *Plane) apiServerArgs() []string {
	args := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(p.port),
		"--permit-address-sharing", "--endpoint-reconciler-type=none",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--authorization-mode=RBAC", "--allow-privileged", "--profiling=false",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://sandbox.invalid",
		"--service-account-key-file=tokens.key", "--service-account-signing-key-file=tokens.key",
		"--kubelet-certificate-authority=ca.crt", "--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=kubelet-client.crt", "--kubelet-client-key=kubelet-client.key",
		// The node serves the metrics API too, and knows only this client.
		"--proxy-client-cert-file=kubelet-client.crt", "--proxy-client-key-file=kubelet-client.key",
		// No node lifecycle controller runs that would lift this plugin's taint.
		"--disable-admission-plugins=TaintNodesByCondition",
	}
	if p.options.Audit {
		args = append(args, "--audit-policy-file=audit.yaml", "--audit-log-path="+AuditFile, "--audit-log-maxsize=100000")
	}
	return args
}

func controllerManagerArgs() []string {
	return []string{
		"--kubeconfig=controllers.kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--service-account-private-key-file=tokens.key", "--root-ca-file=ca.crt", "--flex-volume-plugin-dir=flex",
		"--kube-api-qps=1000", "--kube-api-burst=2000",
		"--horizontal-pod-autoscaler-sync-period=1s", "--pvclaimbinder-sync-period=2s",
		// The simulated node sends no heartbeats and attaches nothing.
		"--controllers=*,-nodelifecycle,-attachdetach,-ttl",
	}
}

// KubeletClient is the name under which the API server calls the node.
const KubeletClient = "kube-apiserver-kubelet-client"

func (p *Plane) writeFiles() error {
	server, err := p.Authority.Server("kube-apiserver")
	if err != nil {
		return err
	}
	kubelet, err := p.Authority.Client(KubeletClient)
	if err != nil {
		return err
	}
	tokens, err := p.Authority.Server("service-account-tokens")
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt": p.Authority.PEM, "server.crt": server.Cert, "server.key": server.Key,
		"kubelet-client.crt": kubelet.Cert, "kubelet-client.key": kubelet.Key,
		"tokens.key": tokens.Key, "audit.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(filepath.Join(p.options.Dir, name), content, 0o600); err != nil {
			return err
		}
	}
	controllers, err := p.User(controllerUser, Masters)
	if err != nil {
		return err
	}
	return WriteKubeconfig(filepath.Join(p.options.Dir, "controllers.kubeconfig"), controllers)
}

// User returns credentials for a user in some groups, without a client-side rate limit.
func (p *Plane) User(name string, groups ...string) (*rest.Config, error) {
	pair, err := p.Authority.Client(name, groups...)
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", p.port),
		TLSClientConfig: rest.TLSClientConfig{CAData: p.Authority.PEM, CertData: pair.Cert, KeyData: pair.Key},
		QPS:             -1,
	}, nil
}

// WriteKubeconfig stores what User returned, under a context named sandbox.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Clusters:       map[string]*api.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: "default"}},
	}, path)
}
