package engine

import (
	"context"
	"sync"
)

// broadcast tells any number of listeners that something has changed, without ever waiting for one.
type broadcast struct {
	mu        sync.Mutex
	listeners map[chan struct{}]struct{}
}

func (b *broadcast) subscribe() (<-chan struct{}, func()) {
	listener := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners == nil {
		b.listeners = map[chan struct{}]struct{}{}
	}
	b.listeners[listener] = struct{}{}
	return listener, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners, listener)
	}
}

func (b *broadcast) notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for listener := range b.listeners {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

// until asks holds now and after each change, until it is true or ctx ends.
func (b *broadcast) until(ctx context.Context, holds func() bool) error {
	changed, stop := b.subscribe()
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
