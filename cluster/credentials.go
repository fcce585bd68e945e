package cluster

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// reloadInterval is the least time between two readings of the kubeconfig while the server refuses its credentials.
const reloadInterval = time.Second

// credentials are those that a kubeconfig holds itself or names a file for.
type credentials struct {
	token, tokenFile string
	cert, key        string
}

// credentialsOf gives none for nil.
func credentialsOf(config *rest.Config) credentials {
	if config == nil {
		return credentials{}
	}
	loaded := rest.CopyConfig(config)
	if rest.LoadTLSFiles(loaded) != nil {
		return credentials{}
	}
	return credentials{loaded.BearerToken, loaded.BearerTokenFile, string(loaded.CertData), string(loaded.KeyData)}
}

func (c credentials) in(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.BearerToken, config.BearerTokenFile = c.token, c.tokenFile
	config.CertData, config.KeyData, config.CertFile, config.KeyFile = []byte(c.cert), []byte(c.key), "", ""
	return config
}

// renewer connects anew when the server refuses a token or a certificate that has since been replaced.
// client-go reads a kubeconfig only once, and the files that it names only every few minutes.
type renewer struct {
	config    *rest.Config
	stored    func() credentials
	transport atomic.Pointer[http.RoundTripper]

	mu     sync.Mutex
	inUse  credentials
	looked time.Time
}

func newRenewer(config *rest.Config, transport http.RoundTripper, stored func() credentials) *renewer {
	r := &renewer{config: config, stored: stored, inUse: credentialsOf(config)}
	r.transport.Store(&transport)
	return r
}

func (r *renewer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.WrappedRoundTripper().RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		r.renew()
	}
	return response, err
}

func (r *renewer) renew() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.looked) < reloadInterval {
		return
	}
	r.looked = time.Now()
	stored := r.stored()
	if stored == r.inUse || stored == (credentials{}) {
		return
	}
	// A certificate may have been written before its key. The next refusal looks again.
	if transport, err := rest.TransportFor(stored.in(r.config)); err == nil {
		r.inUse = stored
		utilnet.CloseIdleConnectionsFor(*r.transport.Swap(&transport))
	}
}

// current is a copy of the config, with the credentials that are in use now.
func (r *renewer) current() *rest.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inUse.in(r.config)
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (r *renewer) WrappedRoundTripper() http.RoundTripper { return *r.transport.Load() }

// reread reads a context from the kubeconfig again. It returns nil if the context now names another server, because
// its credentials are not meant for ours.
func (c *Config) reread(target Context) *rest.Config {
	var overrides clientcmd.ConfigOverrides
	if target.Name == c.current.Name {
		overrides = *c.overrides
	}
	if c.raw.Contexts[target.Name] != nil {
		overrides.CurrentContext = target.Name
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &overrides).ClientConfig()
	if err != nil || config.Host != target.Server {
		return nil
	}
	return config
}
