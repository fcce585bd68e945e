package cluster

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const onLoopback = "https://127.0.0.1:6443"

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func wantSign(t *testing.T, name, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: the sign is %q, want %q", name, got, want)
	}
}

func TestTheKubeconfigSaysThatAClusterIsRemote(t *testing.T) {
	named := func(name string) rest.Config {
		return rest.Config{Host: onLoopback, TLSClientConfig: rest.TLSClientConfig{ServerName: name}}
	}
	for name, c := range map[string]struct {
		config rest.Config
		want   string
	}{
		"kind":                {rest.Config{Host: onLoopback}, ""},
		"by name, with a /":   {rest.Config{Host: "https://localhost:6443/"}, ""},
		"IPv6":                {rest.Config{Host: "https://[::1]:6443"}, ""},
		"a name for loopback": {named("localhost"), ""},
		"another host":        {rest.Config{Host: "https://prod.example"}, "not on loopback"},
		"proxy-url":           {rest.Config{Host: onLoopback, Proxy: http.ProxyURL(&url.URL{})}, "proxy"},
		"kubectl proxy":       {rest.Config{Host: "http://127.0.0.1:8001"}, "proxy"},
		"a gateway":           {rest.Config{Host: onLoopback + "/k8s/clusters/prod"}, "proxy"},
		"a tunnel":            {named("api.prod.example"), "api.prod.example"},
		"an exec plugin":      {rest.Config{Host: onLoopback, ExecProvider: &clientcmdapi.ExecConfig{}}, "a program"},
		"OIDC":                {rest.Config{Host: onLoopback, AuthProvider: &clientcmdapi.AuthProviderConfig{}}, "identity provider"},
	} {
		wantSign(t, name, remoteSignIn(&c.config), c.want)
	}
}

func TestItsNodesSayThatAClusterIsRemote(t *testing.T) {
	for name, c := range map[string]struct {
		code       int
		node, want string
	}{
		"minikube":      {http.StatusOK, `"metadata":{"name":"a"}`, ""},
		"kind":          {http.StatusOK, `"metadata":{"name":"a"},"spec":{"providerID":"kind://docker/kind/a"}`, ""},
		"a cloud":       {http.StatusOK, `"metadata":{"name":"a"},"spec":{"providerID":"aws:///eu-west-1a/i-1"}`, "Node a is in a cloud"},
		"a region":      {http.StatusOK, `"metadata":{"name":"a","labels":{"topology.kubernetes.io/region":"eu"}},"spec":{"providerID":"k3s://a"}`, "in a cloud"},
		"lesser rights": {http.StatusForbidden, "", "may not list"},
		"no answer":     {http.StatusServiceUnavailable, "", ""},
	} {
		server := transportFunc(func(request *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: c.code, Body: io.NopCloser(strings.NewReader(`{"items":[{` + c.node + `}]}`)), Request: request}, nil
		})
		client, err := (&Config{connected: &rest.Config{Host: onLoopback, Transport: server}}).Connect("", ClientOptions{})
		if err != nil {
			t.Fatal(err)
		}
		sign, err := client.RemoteSign(t.Context())
		if wantSign(t, name, sign, c.want); (err != nil) != (c.code == http.StatusServiceUnavailable) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
