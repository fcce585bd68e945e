package cluster

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// slowPerson logs in as client-go's exec plugin does: before the first request, and again after a refusal.
type slowPerson struct{ takes time.Duration }

func (slowPerson) Login() error { return nil }

func (p slowPerson) WrapTransport(next http.RoundTripper) http.RoundTripper {
	first := sync.OnceFunc(func() { time.Sleep(p.takes) })
	return transportFunc(func(request *http.Request) (*http.Response, error) {
		first()
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			time.Sleep(p.takes)
		}
		return response, err
	})
}

var _ = rest.RegisterAuthProviderPlugin("slow", func(_ string, config map[string]string, _ rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
	takes, err := time.ParseDuration(config["takes"])
	return slowPerson{takes}, err
})

// This test runs on synctest's clock.
func TestASlowLoginIsNoFaultOfTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		takes              string
		noPrompts, refused bool
		want               error
	}{
		"a command waits":             {takes: "3m"},
		"but not for ever":            {takes: "20m", want: errLoginUnfinished},
		"a console says what it is":   {takes: "3m", noPrompts: true, want: errLoginUnfinished},
		"so does a login that recurs": {takes: "3m", refused: true, want: errLoginUnfinished},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &memoryServer{}
				if c.refused {
					server.refusals = map[string]int{"list": http.StatusUnauthorized}
				}
				provider := &clientcmdapi.AuthProviderConfig{Name: "slow", Config: map[string]string{"takes": c.takes}}
				client, err := (&Config{connected: &rest.Config{Host: host, Transport: server, AuthProvider: provider}}).Connect("", ClientOptions{NoPrompts: c.noPrompts})
				if err != nil {
					t.Fatal(err)
				}
				if _, err := client.List(t.Context(), nodeType, "", ListOptions{}); !errors.Is(err, c.want) {
					t.Errorf("got %v, want %v", err, c.want)
				}
				time.Sleep(time.Hour)
				server.set(faults{})
				server.takeRequests()
				if _, err := client.List(t.Context(), nodeType, "", ListOptions{}); err != nil || len(server.takeRequests()) != 1 {
					t.Errorf("after the login, want one request that works: %v", err)
				}
			})
		})
	}
}

func idToken(subject string, expires time.Time) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, subject, expires.Unix())) + ".x"
}

func TestAnOIDCLogin(t *testing.T) {
	valid, expired := idToken("valid", time.Now().Add(time.Hour)), idToken("expired", time.Now().Add(-time.Hour))
	// The server is the identity provider too.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			_ = json.NewEncoder(w).Encode(map[string]string{"token_endpoint": "https://" + r.Host + "/token"})
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "good":
			_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "unused", "id_token": valid})
		case r.Header.Get("Authorization") == "Bearer "+valid:
			fmt.Fprint(w, `{"items":[]}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, c := range map[string]struct {
		token, refresh string
		works          bool
	}{
		"a valid token":            {valid, "", true},
		"one that is refreshed":    {expired, "good", true},
		"a refused refresh token":  {expired, "bad", false},
		"no refresh token":         {expired, "", false},
		"a token that is no token": {"x", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "kubeconfig")
			store := func(token string) {
				provider := &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
					"client-id": name, "idp-issuer-url": server.URL, "idp-certificate-authority-data": base64.StdEncoding.EncodeToString(authority),
					"id-token": token, "refresh-token": c.refresh,
				}}
				if err := clientcmd.WriteToFile(clientcmdapi.Config{
					CurrentContext: "sso", Contexts: map[string]*clientcmdapi.Context{"sso": {Cluster: "sso", AuthInfo: "sso"}},
					Clusters:  map[string]*clientcmdapi.Cluster{"sso": {Server: server.URL, CertificateAuthorityData: authority}},
					AuthInfos: map[string]*clientcmdapi.AuthInfo{"sso": {AuthProvider: provider}},
				}, path); err != nil {
					t.Fatal(err)
				}
			}
			store(c.token)
			config, err := LoadConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}, nil)
			if err != nil {
				t.Fatal(err)
			}
			client, err := config.Connect("sso", ClientOptions{})
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.List(t.Context(), nodeType, "", ListOptions{})
			if !c.works {
				if err == nil || !strings.HasPrefix(err.Error(), loginFailed) {
					t.Errorf("got %v, want a failed login", err)
				}
				store(valid)
				_, err = client.List(t.Context(), nodeType, "", ListOptions{})
			}
			if stored, _ := os.ReadFile(path); err != nil || !strings.Contains(string(stored), valid) {
				t.Errorf("got %v, with the kubeconfig\n%s", err, stored)
			}
			if command, _, err := client.Login(); command != nil || err != nil {
				t.Errorf("there is no program to run, but Login gives %v, %v", command, err)
			}
		})
	}
}
