package cluster

import (
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// tokenRest spaces the readings of the kubeconfig while the server refuses its token.
const tokenRest = time.Second

// tokenRenewer follows a token that is replaced in the kubeconfig or in its file.
// client-go reads the first only once, and the second once a minute.
type tokenRenewer struct {
	next   http.RoundTripper
	stored func() string

	mu sync.Mutex
	// The header renewed is sent wherever client-go would send outdated.
	outdated, renewed string
	looked            time.Time
}

func (r *tokenRenewer) RoundTrip(request *http.Request) (*http.Response, error) {
	given := request.Header.Get("Authorization")
	r.mu.Lock()
	if r.renewed != "" && given == r.outdated {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", r.renewed)
	}
	r.mu.Unlock()
	response, err := r.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		r.renew(given)
	}
	return response, err
}

func (r *tokenRenewer) renew(outdated string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.looked) < tokenRest {
		return
	}
	r.looked = time.Now()
	if token := r.stored(); token != "" {
		r.outdated, r.renewed = outdated, "Bearer "+token
	}
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (r *tokenRenewer) WrappedRoundTripper() http.RoundTripper { return r.next }

// storedToken reads a context's token anew. It is empty if the context now names another server, whose token that would be.
func (c *Config) storedToken(target Context) string {
	var overrides clientcmd.ConfigOverrides
	if target.Name == c.current.Name {
		overrides = *c.overrides
	}
	if c.raw.Contexts[target.Name] != nil {
		overrides.CurrentContext = target.Name
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &overrides).ClientConfig()
	if err != nil || config.Host != target.Server {
		return ""
	}
	return config.BearerToken
}
