package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/cache"
)

// StatusError is an HTTP refusal. It leaves out the body, which may echo the request.
type StatusError struct {
	Code       int
	RetryAfter string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
	if e.RetryAfter != "" {
		text += " (Retry-After: " + e.RetryAfter + ")"
	}
	return text
}

// Refusal returns the error in a response, if any, and then closes its body.
func Refusal(response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	_ = response.Body.Close()
	refusal := &StatusError{Code: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}
	if refusal.Code == http.StatusForbidden && (refusal.RetryAfter != "" || response.Header.Get("X-Ratelimit-Remaining") == "0") {
		refusal.Code = http.StatusTooManyRequests // GitHub's way to say so
	}
	return refusal
}

// PermanentError is a failure that is not an outage. The server answered, and what was asked for is absent or
// cannot be used. The last good revision is not used in its place.
type PermanentError struct{ Fault *fault.Error }

func (v PermanentError) Error() string { return v.Fault.Error() }
func (v PermanentError) Unwrap() error { return v.Fault }

// NotFound is the PermanentError for a revision or chart that does not exist.
func NotFound(remedy, format string, args ...any) error {
	return PermanentError{fault.New(fault.Read, fault.NotFound, remedy, format, args...)}
}

// Unusable is the PermanentError for an address or content that cannot be used.
func Unusable(remedy, format string, args ...any) error {
	return PermanentError{fault.New(fault.Read, fault.Other, remedy, format, args...)}
}

// Explain classifies a failure to read address. login says how to give credentials for it.
func Explain(err error, address, login string, secrets ...string) error {
	if err == nil {
		return nil
	}
	if _, known := errors.AsType[*fault.Error](err); known {
		return err
	}
	if full := cache.Full(err); full != nil {
		return full
	}
	cause, remedy := classify(err, login)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	words := err.Error()
	if TimedOut(err) {
		words = "the server did not answer in time"
	}
	words = Scrub(words, append(SecretsOf(address), secrets...)...)
	return fault.New(fault.Read, cause, remedy, "cannot read %s: %s", Redact(address), words)
}

// TimedOut reports whether err comes from a silent server.
func TimedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
}

// CheckNetwork is the remedy for a server that cannot be reached.
const CheckNetwork = "Check the address, the network and any proxy (HTTPS_PROXY), and that the server is up."

func classify(err error, login string) (fault.Cause, string) {
	if status, ok := errors.AsType[*StatusError](err); ok {
		switch code := status.Code; {
		case code == http.StatusUnauthorized, code == http.StatusForbidden:
			return fault.Credentials, login
		case code == http.StatusNotFound, code == http.StatusGone:
			return fault.NotFound, "Check the address. Servers also hide what is private: " + login
		case code == http.StatusTooManyRequests:
			return fault.RateLimit, "Poll less often with --interval, use webhooks, or sign in for a higher limit."
		case code >= 500, code == http.StatusRequestTimeout, code == http.StatusProxyAuthRequired:
			return fault.Network, "The server or a proxy before it is failing. It is asked again at each poll."
		}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Network, "If the server has a private certificate authority, add it to the system's or name it in SSL_CERT_FILE."
	}
	_, transport := errors.AsType[*url.Error](err)
	_, socket := errors.AsType[*net.OpError](err)
	if transport || socket || TimedOut(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.Network, CheckNetwork
	}
	return fault.Other, "Check that the address names this kind of source."
}
