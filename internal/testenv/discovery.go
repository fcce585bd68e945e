package testenv

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	discovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const discoveryPath = "/apis"

// API is an aggregated API with the version v1 and the one kind Reading. The zero value is none.
type API struct {
	Group string
	// Down says that it is registered and does not answer.
	Down bool
}

// ShowAPI adds an API to the discovery that passes this proxy, in place of the last one.
// A real one that is down would keep every other test of the sandbox from deleting a Namespace.
func (p *Proxy) ShowAPI(api API) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.api = api
}

func (p *Proxy) addAPI(response *http.Response) error {
	p.mu.Lock()
	api := p.api
	p.mu.Unlock()
	if api.Group == "" || response.Request.URL.Path != discoveryPath || response.StatusCode != http.StatusOK {
		return nil
	}
	defer response.Body.Close()
	var groups discovery.APIGroupDiscoveryList
	if err := json.NewDecoder(response.Body).Decode(&groups); err != nil {
		return err
	}
	version := discovery.APIVersionDiscovery{Version: "v1", Freshness: discovery.DiscoveryFreshnessStale}
	if !api.Down {
		kind := &metav1.GroupVersionKind{Group: api.Group, Version: "v1", Kind: "Reading"}
		version.Freshness = discovery.DiscoveryFreshnessCurrent
		version.Resources = []discovery.APIResourceDiscovery{{Resource: "readings", ResponseKind: kind, Scope: discovery.ScopeNamespace, Verbs: []string{"get"}}}
	}
	groups.Items = append(groups.Items, discovery.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: api.Group}, Versions: []discovery.APIVersionDiscovery{version}})
	body, err := json.Marshal(groups)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
	response.Header.Del("Content-Length")
	return err
}
