package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	// This registers the auth-provider oidc. The providers that kubectl has dropped say what replaces them.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/rest"
)

const (
	// pluginBackoff is how long a credential plugin is not run again after it has failed. Otherwise every request would
	// run it, and each run may open a browser.
	pluginBackoff = 10 * time.Second
	// loginTimeout is how long a command waits for a person to log in, as in a browser or with a second factor.
	loginTimeout = 15 * time.Minute
	// loginFailed starts client-go's errors of an exec plugin. Callers know a failed login by it.
	loginFailed = "getting credentials"
)

var errLoginUnfinished = errors.New(loginFailed + ": the login has not finished yet")

// pluginGate stands in front of client-go's use of an exec plugin or an auth-provider.
type pluginGate struct {
	next   http.RoundTripper
	config *rest.Config
	// patience bounds the wait for a login.
	patience time.Duration
	// storedToken reads the auth-provider's token from the kubeconfig again. It gives "" if there is none.
	storedToken func() string
	logins      singleflight.Group

	mu sync.Mutex
	// token stands in for the plugin's until the server refuses it. One from Login is kept because a plugin without
	// a cache would ask the person again.
	token string
	// lastStored is the last token that was taken from the kubeconfig.
	lastStored string
	failure    error
	failedAt   time.Time
}

// passage follows one request through client-go's login.
type passage struct {
	// loginOnly ends the request once it has its credentials, so that nothing is sent.
	loginOnly bool
	// refused is set if the server has refused the credentials. client-go then runs the plugin again before it returns.
	refused atomic.Bool
}

type passageKey struct{}

// pastLogin is the part of the transport that a request reaches once it has its credentials.
type pastLogin struct{ next http.RoundTripper }

func (p pastLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	passing, _ := request.Context().Value(passageKey{}).(*passage)
	if passing != nil && passing.loginOnly {
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody, Request: request}, nil
	}
	response, err := p.next.RoundTrip(request)
	if passing != nil && err == nil && response.StatusCode == http.StatusUnauthorized {
		passing.refused.Store(true)
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (p pastLogin) WrappedRoundTripper() http.RoundTripper { return p.next }

// await returns once there are credentials. It is called before a request's timeout starts, since the time that a
// person takes to log in says nothing about the server. g may be nil.
func (g *pluginGate) await(ctx context.Context) error {
	if g == nil {
		return nil
	}
	select {
	case result := <-g.logins.DoChan("", func() (any, error) { return nil, g.logIn() }):
		return result.Err
	case <-time.After(g.patience):
		return errLoginUnfinished
	case <-ctx.Done():
		return ctx.Err()
	}
}

// logIn has client-go get credentials, unless it has valid ones.
func (g *pluginGate) logIn() error {
	ctx := context.WithValue(context.Background(), passageKey{}, &passage{loginOnly: true})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return err
	}
	response, err := g.forward(request)
	if err == nil {
		return response.Body.Close()
	}
	// client-go reads an auth-provider's tokens only once. The person may have logged in anew in another shell.
	stored := ""
	if g.config.AuthProvider != nil {
		stored = g.storedToken()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if stored != "" && stored != g.lastStored {
		g.token, g.lastStored = stored, stored
		return nil
	}
	if !strings.Contains(err.Error(), loginFailed) {
		g.failure, g.failedAt = fmt.Errorf("%s: %w", loginFailed, err), time.Now()
		return g.failure
	}
	return err
}

// RoundTrip ends with the request's context even while the plugin hangs, which client-go's does not.
func (g *pluginGate) RoundTrip(request *http.Request) (*http.Response, error) {
	type answer struct {
		response *http.Response
		err      error
	}
	answered, passing := make(chan answer), &passage{}
	go func() {
		response, err := g.forward(request.WithContext(context.WithValue(request.Context(), passageKey{}, passing)))
		select {
		case answered <- answer{response, err}:
		case <-request.Context().Done():
			if err == nil {
				response.Body.Close()
			}
		}
	}()
	select {
	case got := <-answered:
		return got.response, got.err
	case <-request.Context().Done():
		if passing.refused.Load() {
			return nil, errLoginUnfinished
		}
		return nil, request.Context().Err()
	}
}

func (g *pluginGate) forward(request *http.Request) (*http.Response, error) {
	g.mu.Lock()
	token, failure := g.token, g.failure
	resting := token == "" && time.Since(g.failedAt) < pluginBackoff
	g.mu.Unlock()
	if resting {
		return nil, failure
	}
	if token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := g.next.RoundTrip(request)

	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && strings.Contains(err.Error(), loginFailed) {
		g.failure, g.failedAt = err, time.Now()
	} else if err == nil && response.StatusCode == http.StatusUnauthorized && g.token == token {
		g.token = ""
	}
	return response, err
}

// providerToken is the token that a kubeconfig holds for its auth-provider, or "". config may be nil.
func providerToken(config *rest.Config) string {
	if config == nil || config.AuthProvider == nil {
		return ""
	}
	return config.AuthProvider.Config["id-token"]
}
