// Package cluster talks to Kubernetes API servers. It has discovery, schemas, shared informers, and reads and writes
// of unstructured objects.
//
// It must not know of apps or sources, or decide what to write. Every write must pass the transport's gate, which
// enforces read-only mode and guards.
package cluster

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/internal/fault"
)

const (
	inClusterContext = "in-cluster"
	noClusterRemedy  = "Set KUBECONFIG or pass --kubeconfig. To try reconsole without a cluster, run `reconsole demo`."
)

// Config is a kubeconfig as it was when it was loaded, so that a later
// `kubectl config use-context` cannot move a running engine to another cluster.
type Config struct {
	raw       clientcmdapi.Config
	rules     *clientcmd.ClientConfigLoadingRules
	overrides *clientcmd.ConfigOverrides
	current   Context
	connected *rest.Config
}

// Context is one kubeconfig context.
type Context struct {
	Name      string
	Cluster   string
	Server    string
	Namespace string
}

// LoadConfig finds the cluster as kubectl does, in-cluster credentials included.
func LoadConfig(rules *clientcmd.ClientConfigLoadingRules, overrides *clientcmd.ConfigOverrides) (*Config, error) {
	if rules == nil {
		rules = clientcmd.NewDefaultClientConfigLoadingRules()
	}
	if overrides == nil {
		overrides = &clientcmd.ConfigOverrides{}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	connected, err := loader.ClientConfig()
	if err != nil {
		return nil, configFault(err)
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, configFault(err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, configFault(err)
	}
	current := Context{
		Name:      cmp.Or(overrides.CurrentContext, raw.CurrentContext, inClusterContext),
		Server:    connected.Host,
		Namespace: namespace,
	}
	if known := raw.Contexts[current.Name]; known != nil {
		current.Cluster = known.Cluster
	}
	return &Config{raw: raw, rules: rules, overrides: overrides, current: current, connected: connected}, nil
}

func configFault(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return fault.New(fault.Observe, fault.Unreachable, noClusterRemedy, "no kubeconfig names a cluster")
	}
	return fault.New(fault.Observe, fault.Unreachable, noClusterRemedy, "the kubeconfig cannot be used: %v", err)
}

// Current is the connected context.
func (c *Config) Current() Context { return c.current }

// Contexts lists the connected context, then the others by name.
func (c *Config) Contexts() []Context {
	contexts := []Context{c.current}
	for _, name := range slices.Sorted(maps.Keys(c.raw.Contexts)) {
		entry := c.raw.Contexts[name]
		if server := c.raw.Clusters[entry.Cluster]; server != nil && name != c.current.Name {
			contexts = append(contexts, Context{name, entry.Cluster, server.Server, cmp.Or(entry.Namespace, "default")})
		}
	}
	return contexts
}

// restConfig applies the command line's overrides to the connected context
// only: a --token is meant for one server.
func (c *Config) restConfig(name string) (Context, *rest.Config, error) {
	if name == c.current.Name {
		return c.current, rest.CopyConfig(c.connected), nil
	}
	for _, context := range c.Contexts() {
		if context.Name != name {
			continue
		}
		config, err := clientcmd.NewNonInteractiveClientConfig(c.raw, name, &clientcmd.ConfigOverrides{}, c.rules).ClientConfig()
		if err != nil {
			return context, nil, configFault(err)
		}
		return context, config, nil
	}
	return Context{}, nil, fault.New(fault.Observe, fault.Unreachable,
		"List the contexts with `kubectl config get-contexts`.", "the kubeconfig has no context %q", name)
}
