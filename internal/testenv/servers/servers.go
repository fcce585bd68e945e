// Package servers runs real source servers for tests: Git over HTTP and SSH, a Helm repository, an OCI
// registry and S3. Each stops with its test. They must listen on loopback only, and only tests may import the
// package.
package servers

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// HTTP is what the HTTP servers share: a record of requests, and faults to switch on.
type HTTP struct {
	// Base is http://127.0.0.1:port.
	Base string

	mu       sync.Mutex
	requests []*http.Request
	login    [2]string
	override http.Handler
	closing  chan struct{}
}

// Serve runs any handler.
func Serve(t testing.TB, handler http.Handler) *HTTP {
	s := &HTTP{closing: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		login, override := s.login, s.override
		s.mu.Unlock()
		switch user, password, _ := r.BasicAuth(); {
		case override != nil:
			override.ServeHTTP(w, r)
		case login != [2]string{} && login != [2]string{user, password}:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "no access for "+user+":"+password, http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.Base = server.URL
	return s
}

// Host is 127.0.0.1:port.
func (s *HTTP) Host() string { return strings.TrimPrefix(s.Base, "http://") }

// RequireLogin refuses every request without this user and password.
func (s *HTTP) RequireLogin(user, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.login = [2]string{user, password}
}

// Override has handler answer every request until Recover.
func (s *HTTP) Override(handler http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = handler
}

// Fail answers every request with status until Recover.
func (s *HTTP) Fail(status int) {
	s.Override(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
}

// Hang leaves every request unanswered until Recover; those that came before stay so.
func (s *HTTP) Hang() {
	s.Override(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	}))
}

// Recover ends Override, Fail and Hang.
func (s *HTTP) Recover() { s.Override(nil) }

// Requests returns the requests so far whose method, a space and path contain part.
func (s *HTTP) Requests(part string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.Contains(r.Method+" "+r.URL.Path, part) })
}

// Archive packs files, by name, as a gzipped tar.
func Archive(files map[string]string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	out := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = out.Write([]byte(files[name]))
	}
	_, _ = out.Close(), zipped.Close()
	return packed.Bytes()
}

// Chart packs files as helm package does, adding a Chart.yaml unless they have one.
func Chart(name, version string, files map[string]string) []byte {
	all := map[string]string{name + "/Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"}
	for file, content := range files {
		all[name+"/"+file] = content
	}
	return Archive(all)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
