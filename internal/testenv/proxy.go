package testenv

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// Fault is what the proxy does to one request. The zero value forwards it.
type Fault struct {
	Delay      time.Duration // before anything else
	Status     int           // answer with this status instead of forwarding
	RetryAfter int           // seconds, with Status
	DropBefore bool          // close the connection without forwarding
	DropAfter  bool          // let the API server act, then close the connection without its answer
}

// Proxy stands between one user and the API server. The audit log shows what it forwards under that user.
// It speaks HTTP/1.1, so that dropping a connection hits one request; Go may retry a dropped GET on its own.
type Proxy struct {
	Config     *rest.Config
	Kubeconfig string

	forward *httputil.ReverseProxy

	mu      sync.Mutex
	token   string
	hook    func(Request) Fault
	api     API
	watches map[*watchStream]struct{}
}

// Proxy starts a fault proxy for user, which lasts as long as the test.
func (c *Cluster) Proxy(t testing.TB, user *User) *Proxy {
	t.Helper()
	upstream, err := url.Parse(user.Config.Host)
	check(t, err)
	transport, err := rest.TransportFor(user.Config)
	check(t, err)
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{token: rand.Text(), watches: map[*watchStream]struct{}{}}
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Del("Authorization")
		},
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error { return errors.Join(p.trackWatch(response), p.addAPI(response)) },
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { dropConnection() },
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(func() {
		server.Config.Close() // ends open watches, which Close alone would wait for
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.Config = &rest.Config{Host: server.URL, BearerToken: p.token, TLSClientConfig: rest.TLSClientConfig{CAData: authority}, QPS: -1}
	p.Kubeconfig = writeKubeconfig(t, p.Config, user.Name, user.Namespace)
	return p
}

// Intercept shows each later request to hook, which decides its fault; nil ends that.
// The hook runs concurrently, and may block to hold its request back, at most until t.Context() ends.
func (p *Proxy) Intercept(hook func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}

// RotateToken returns a new bearer token. From now on the old one, still in Config and Kubeconfig, gets 401.
func (p *Proxy) RotateToken() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.token = rand.Text()
	return p.token
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	hook, token := p.hook, p.token
	p.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+token {
		refuse(w, Fault{Status: http.StatusUnauthorized})
		return
	}
	request := describe(r)
	var fault Fault
	if hook != nil {
		fault = hook(request)
	}
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
		dropConnection() // returning would answer 200, which a client that is still closing may read
	}
	switch {
	case fault.Status != 0:
		refuse(w, fault)
	case fault.DropBefore, fault.DropAfter && request.Verb == "watch":
		dropConnection()
	case fault.DropAfter:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		dropConnection()
	default:
		if request.Verb == "watch" {
			r.Header.Set("Accept", jsonOnly(r.Header.Get("Accept")))
			r.Header.Del("Accept-Encoding")
		}
		if r.URL.Path == discoveryPath {
			r.Header.Del("Accept-Encoding")
		}
		p.forward.ServeHTTP(w, r)
	}
}

// describe also reads the body, where a deletion carries its dry-run flag, and puts it back.
func describe(r *http.Request) Request {
	request := parseRequest(r.Method, r.URL)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		dropConnection()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.Method == http.MethodDelete {
		var options metav1.DeleteOptions
		if json.Unmarshal(body, &options) != nil {
			_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &options) // protobuf, or no body at all
		}
		request.DryRun = request.DryRun || len(options.DryRun) > 0
	}
	return request
}

func dropConnection() { panic(http.ErrAbortHandler) }

func refuse(w http.ResponseWriter, fault Fault) {
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(fault.Status)
	refusal := apierrors.NewGenericServerResponse(fault.Status, "", schema.GroupResource{}, "", "injected fault", fault.RetryAfter, false)
	_ = json.NewEncoder(w).Encode(statusOf(refusal)) // the client may have left
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}
