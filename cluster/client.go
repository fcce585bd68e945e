package cluster

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

const (
	defaultRequestTimeout = 45 * time.Second
	discoveryTimeout      = 15 * time.Second
	dialTimeout           = 8 * time.Second
)

// ClientOptions configure a Client.
type ClientOptions struct {
	// ReadOnly refuses every request that could change the cluster, a shell and a port-forward included.
	ReadOnly bool
	// NoPrompts keeps the terminal from credential plugins.
	NoPrompts bool
}

// Client is one connection. Making it does no I/O.
type Client struct {
	context  Context
	readOnly bool
	loopback bool
	timeout  time.Duration
	// remoteSign is what the kubeconfig tells RemoteSign.
	remoteSign string

	// renewer has the config for connections that leave HTTP, such as a port-forward.
	renewer   *renewer
	rest      *rest.RESTClient
	discovery *discovery.DiscoveryClient
	throttle  *throttle
	// plugin is nil unless the credentials come from an exec plugin or an auth-provider.
	plugin *pluginGate

	kinds      refreshed[*kindTable]
	schemas    schemaCache
	version    refreshed[string]
	user       refreshed[string]
	patchesAll refreshed[bool]
	// forwarded has each ServicePort that only a port-forward has reached.
	forwarded sync.Map
}

// Connect makes a client for a context.
func (c *Config) Connect(name string, options ClientOptions) (*Client, error) {
	target, config, err := c.restConfig(name)
	if err != nil {
		return nil, err
	}
	client := &Client{
		context:    target,
		readOnly:   options.ReadOnly,
		loopback:   isLoopback(config.Host),
		timeout:    defaultRequestTimeout,
		remoteSign: remoteSignIn(config),
		throttle:   newThrottle(isLoopback(config.Host)),
	}
	if config.Timeout > 0 {
		// Left in the config it would cut watches short too.
		client.timeout, config.Timeout = config.Timeout, 0
	}
	config.QPS = -1
	config.UserAgent = "reconsole"
	config.WarningHandler = rest.NoWarnings{}
	config.DisableCompression = config.DisableCompression || client.loopback
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	config.NegotiatedSerializer = statusCodec()
	if config.ExecProvider != nil && options.NoPrompts {
		config.ExecProvider.StdinUnavailable = true
		config.ExecProvider.StdinUnavailableMessage = "the console is using the terminal"
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return pastLogin{writeGate{next: next, readOnly: options.ReadOnly}}
	})

	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, configFault(err)
	}
	client.renewer = newRenewer(config, transport, func() credentials { return credentialsOf(c.reread(target)) })
	httpClient := &http.Client{Transport: client.renewer}
	if config.ExecProvider != nil || config.AuthProvider != nil {
		client.plugin = &pluginGate{
			next: transport, config: config, patience: loginTimeout,
			lastStored: providerToken(config), storedToken: func() string { return providerToken(c.reread(target)) },
		}
		if options.NoPrompts {
			// A console or a runner says what it waits for, and tries again by itself.
			client.plugin.patience = client.timeout
		}
		httpClient.Transport = client.plugin
	}
	if client.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient); err != nil {
		return nil, configFault(err)
	}
	bounded := *httpClient
	bounded.Timeout = min(client.timeout, discoveryTimeout)
	if client.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, &bounded); err != nil {
		return nil, configFault(err)
	}
	return client, nil
}

// statusCodec decodes only Status, since objects stay JSON.
func statusCodec() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return serializer.NewCodecFactory(scheme).WithoutConversion()
}

func isLoopback(server string) bool {
	address, err := url.Parse(server)
	if err != nil {
		return false
	}
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}

// Context is the kubeconfig context that the client is connected to.
func (c *Client) Context() Context { return c.context }

// ReadOnly reports whether writes are refused.
func (c *Client) ReadOnly() bool { return c.readOnly }

// Loopback reports whether the server's address is on this machine. So is that of a tunnel; see RemoteSign.
func (c *Client) Loopback() bool { return c.loopback }

// send runs a request that is not a stream, and returns its body.
func (c *Client) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	if err := c.plugin.await(ctx); err != nil {
		return nil, err
	}
	done, err := c.throttle.admit(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	began := time.Now()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	c.throttle.answered(time.Since(began))
	return result.Raw()
}
