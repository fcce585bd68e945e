package cluster

import (
	"context"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// sampledNodes is how many Nodes are looked at. A large cluster has thousands.
const sampledNodes = "20"

var nodeType = Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, Plural: "nodes"}

// localProviders start the providerID of a Node in the clusters that people run on their own machines.
var localProviders = []string{"kind", "k3s", "docker", "kwok"}

// RemoteSign names something which says that the cluster is not on this machine, or gives "" if nothing does.
// An address on loopback is no proof of a local cluster, since a tunnel to production has one too.
func (c *Client) RemoteSign(ctx context.Context) (string, error) {
	if c.remoteSign != "" {
		return c.remoteSign, nil
	}
	sign := ""
	_, err := c.listPage(ctx, nodeType, c.request("GET", nodeType, "", "").Param("limit", sampledNodes), func(node *Object) {
		if inCloud(node) {
			sign = "its Node " + node.Key.Name + " is in a cloud"
		}
	})
	if apierrors.IsForbidden(err) {
		// Whoever makes a local cluster is its administrator.
		return "you may not list its Nodes", nil
	}
	return sign, err
}

// remoteSignIn is the part of RemoteSign that the kubeconfig answers.
func remoteSignIn(config *rest.Config) string {
	address, err := url.Parse(config.Host)
	switch {
	case err != nil || !isLoopback(config.Host):
		return "its address is not on loopback"
	// No API server speaks plain HTTP, but kubectl proxy does. A path picks one cluster behind a gateway.
	case config.Proxy != nil, address.Scheme == "http", strings.Trim(address.Path, "/") != "":
		return "it is reached through a proxy"
	case config.ServerName != "" && !isLoopback("https://"+config.ServerName):
		return "its TLS server name is " + config.ServerName
	case config.ExecProvider != nil:
		return "its login comes from a program"
	case config.AuthProvider != nil:
		return "its login comes from an identity provider"
	}
	return ""
}

func inCloud(object *Object) bool {
	var node struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct{ ProviderID string }
	}
	// The server has validated the Node.
	_ = object.Decode(&node)
	if provider, _, _ := strings.Cut(node.Spec.ProviderID, ":"); provider != "" && !slices.Contains(localProviders, provider) {
		return true
	}
	return node.Metadata.Labels["topology.kubernetes.io/region"] != ""
}
