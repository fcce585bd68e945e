// Package await lets goroutines wait for a change or for time to pass. It must know nothing of apps or clusters.
package await

import (
	"context"
	"sync"
	"time"
)

// Signal tells any number of listeners that something has changed, without ever waiting for one.
// Its zero value is ready to use. Notify may be called with any lock held.
type Signal struct {
	mu        sync.Mutex
	listeners map[chan struct{}]struct{}
}

// Subscribe returns a channel that signals changes, and a function that ends the subscription. Signals are coalesced.
func (s *Signal) Subscribe() (<-chan struct{}, func()) {
	listener := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[chan struct{}]struct{}{}
	}
	s.listeners[listener] = struct{}{}
	return listener, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, listener)
	}
}

// Notify wakes every listener.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for listener := range s.listeners {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

// Until calls holds now and after each change, until it is true or ctx ends.
func (s *Signal) Until(ctx context.Context, holds func() bool) error {
	changed, stop := s.Subscribe()
	defer stop()
	for !holds() {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Each calls work after each signal of changed, with at least gap between two calls, until ctx ends.
func Each(ctx context.Context, changed <-chan struct{}, gap time.Duration, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		work()
		Sleep(ctx, gap)
	}
}

// Sleep returns after a delay, or sooner when ctx ends.
func Sleep(ctx context.Context, delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}
