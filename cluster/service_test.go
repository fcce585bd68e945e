package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// A real API server's service proxy refuses loopback addresses, so the sandbox can only show the port-forward.
func TestAFileIsReadThroughTheServiceProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/namespaces/flux-system/services/source-controller:80/proxy/git/a b/c.tar.gz" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, "packed")
	}))
	defer server.Close()
	client, err := (&Config{connected: &rest.Config{Host: server.URL}}).Connect("", ClientOptions{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	body, err := client.GetFromService(t.Context(), ServicePort{"flux-system", "source-controller", 80}, "/git/a b/c.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if content, err := io.ReadAll(body); string(content) != "packed" || err != nil {
		t.Errorf("read %q, %v", content, err)
	}

	_, err = client.GetFromService(t.Context(), ServicePort{"closed", "storage", 80}, "/a.tgz")
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "service proxy") || !strings.Contains(err.Error(), "port-forward") {
		t.Errorf("without rights it gives %v", err)
	}
}
