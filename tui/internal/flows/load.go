package flows

import (
	"context"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/tui/internal/session"
)

// Callback is a message that the root model calls in its Update. It is how background work returns to the console.
type Callback func() tea.Cmd

// Load runs work in the background, and then done in Update. If the engine has been
// replaced meanwhile, done is not called. work must not use the Console.
func Load[T any](c Console, work func(context.Context, session.Engine) (T, error), done func(T, error) tea.Cmd) tea.Cmd {
	s := c.State().Session
	if s == nil {
		return nil
	}
	return func() tea.Msg {
		result, err := work(s.Ctx, s.Engine)
		return Callback(func() tea.Cmd {
			if c.State().Session != s {
				return nil
			}
			return done(result, err)
		})
	}
}

// Producer calls put with each item until it is finished or its context ends. It runs in the background.
type Producer[T any] func(ctx context.Context, e session.Engine, put func(T)) error

// Stream runs produce until stop is called or the engine is replaced. A session must be running.
// show gets the items that have arrived since its last call, at most the newest limit of them.
// done gets the producer's result. Both run in Update.
func Stream[T any](c Console, limit int, produce Producer[T], show func([]T), done func(error)) (cmd tea.Cmd, stop func()) {
	s := c.State().Session
	ctx, stop := context.WithCancel(s.Ctx)
	pending := &buffer[T]{limit: limit, filled: make(chan struct{}, 1)}
	ended := make(chan error, 1)
	go func() {
		defer crash.Guard()
		ended <- produce(ctx, s.Engine, pending.put)
	}()
	var next func() tea.Cmd
	next = func() tea.Cmd {
		return Load(c, func(context.Context, session.Engine) (over bool, err error) {
			select {
			case <-pending.filled:
				return false, nil
			case err := <-ended:
				return true, err
			}
		}, func(over bool, err error) tea.Cmd {
			if items := pending.take(); len(items) > 0 {
				show(items)
			}
			if !over {
				return next()
			}
			done(err)
			return nil
		})
	}
	return next(), stop
}

// buffer lets a producer go on while the console is busy. When it is full, it drops the oldest item.
type buffer[T any] struct {
	mu     sync.Mutex
	items  []T
	limit  int
	filled chan struct{}
}

func (b *buffer[T]) put(item T) {
	b.mu.Lock()
	b.items = append(b.items[max(0, len(b.items)-b.limit+1):], item)
	b.mu.Unlock()
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

func (b *buffer[T]) take() (items []T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	items, b.items = b.items, nil
	return items
}
