package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Dial returns a connection that fails when the server is silent for longer than timeout.
func Dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, timeout}, nil
}

type deadlineConn struct {
	net.Conn
	timeout time.Duration
}

func (c deadlineConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

// NewClient returns a client that gives up on a silent server and takes no credential along a redirect to another.
func NewClient(timeout time.Duration) *http.Client {
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return Dial(ctx, address, timeout) },
			IdleConnTimeout:     timeout / 2,
			MaxIdleConnsPerHost: 8,
		},
	}
}

// checkRedirect is stricter than net/http, which keeps credentials for subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("refused a redirect from HTTPS to plain HTTP")
	}
	next.Header.Del("Referer") // it would carry the first URL's query
	if !SameServer(via[0].URL, next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

// SameServer reports whether a credential meant for from may be sent to to.
func SameServer(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	if from.Scheme == "http" && to.Scheme == "https" {
		return port(from) == "80" && port(to) == "443"
	}
	return from.Scheme == to.Scheme && port(from) == port(to)
}

func port(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}

// Parse is url.Parse with an error that does not repeat the credentials.
func Parse(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || strings.HasPrefix(parsed.Host, "-") {
		return nil, Unusable("Check the address; special characters in a password must be percent-encoded.", "%q is not a valid URL", Redact(address))
	}
	return parsed, nil
}

// Meter passes a download through, and reports its size once a second.
func Meter(body io.Reader, what string, progress func(string)) io.Reader {
	return &meter{body: body, what: what, progress: progress, told: time.Now()}
}

type meter struct {
	body     io.Reader
	what     string
	progress func(string)
	total    int64
	told     time.Time
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if m.total += int64(n); time.Since(m.told) >= time.Second {
		m.told = time.Now()
		m.progress(fmt.Sprintf("fetching %s: %.1f MiB", m.what, float64(m.total)/(1<<20)))
	}
	return n, err
}

// ReadAtMost reads a download that must not be larger than limit.
func ReadAtMost(body io.Reader, limit int64, what string) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(content)) > limit {
		return nil, TooLarge(what, limit)
	}
	return content, err
}

// TooLarge is the PermanentError for something over a limit in bytes.
func TooLarge(what string, limit int64) error {
	return Unusable("Publish the manifests apart from other content.", "%s is larger than the limit of %d MiB", what, limit>>20)
}
