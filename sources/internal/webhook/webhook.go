// Package webhook receives push events from GitHub, GitLab and Bitbucket. It must not act on an event that it
// has not verified, or fetch anything itself.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxBody     = 8 << 20
	maxReading  = 16 // bodies in memory at once
	readTimeout = 10 * time.Second
	perSecond   = 20
	burst       = 100
)

type handler struct {
	secret  []byte
	pushed  func(Push) int
	reading chan struct{}
	// Forged requests have a budget of their own, so they cannot use up that of real ones.
	signed, forged *rate.Limiter
}

// Handler passes verified pushes to pushed, which returns how many revisions it refreshed.
func Handler(secret string, pushed func(Push) int) http.Handler {
	return &handler{
		secret: []byte(secret), pushed: pushed, reading: make(chan struct{}, maxReading),
		signed: rate.NewLimiter(perSecond, burst), forged: rate.NewLimiter(perSecond, burst),
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := h.serve(w, r)
	switch status {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n")
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) (status int, text string) {
	const slowDown = "too many requests"
	if len(h.secret) == 0 {
		return http.StatusForbidden, "webhooks are off: no secret is set"
	}
	if r.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, "send push events with POST"
	}
	select {
	case h.reading <- struct{}{}:
		defer func() { <-h.reading }()
	default:
		return http.StatusTooManyRequests, slowDown
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB", maxBody>>20)
	}
	if err != nil || !h.verify(r.Header, body) {
		if !h.forged.Allow() {
			return http.StatusTooManyRequests, slowDown
		}
		return http.StatusUnauthorized, "the signature is missing or does not match the secret"
	}
	if !h.signed.Allow() {
		return http.StatusTooManyRequests, slowDown
	}
	push, err := Parse(body)
	if err != nil {
		return http.StatusBadRequest, "the body is not a push event in JSON"
	}
	return http.StatusOK, fmt.Sprintf("refreshing %d tracked revisions", h.pushed(push))
}

func (h *handler) verify(header http.Header, body []byte) bool {
	if token := header.Get("X-Gitlab-Token"); token != "" {
		given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256(h.secret)
		return hmac.Equal(given[:], wanted[:])
	}
	mac := hmac.New(sha256.New, h.secret)
	mac.Write(body)
	given := cmp.Or(header.Get("X-Hub-Signature-256"), header.Get("X-Hub-Signature"))
	return hmac.Equal([]byte(given), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}
