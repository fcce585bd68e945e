package tui

import (
	"context"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/tui/internal/dialog"
)

// mailbox lets a producer go on while the console is busy. It keeps the newest items.
type mailbox[T any] struct {
	mu     sync.Mutex
	items  []T
	keep   int
	filled chan struct{}
}

func (b *mailbox[T]) put(item T) {
	b.mu.Lock()
	b.items = append(b.items[max(0, len(b.items)-b.keep+1):], item)
	b.mu.Unlock()
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

func (b *mailbox[T]) take() (items []T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	items, b.items = b.items, nil
	return items
}

// feed opens a viewer and streams into it until it is closed.
func feed[T any](m *model, viewer *dialog.Viewer, keep int, produce func(context.Context, backend, func(T)) error, show func([]T), done func(error)) tea.Cmd {
	if m.session == nil {
		return nil
	}
	cmd, stop := stream(m, keep, produce, show, done)
	viewer.Copy, viewer.OnClose = m.copyText, stop
	m.open(viewer)
	return cmd
}

// stream runs produce on the present engine until stop is called. show gets what
// has come since its last call, at most keep items, and done the producer's end.
func stream[T any](m *model, keep int, produce func(context.Context, backend, func(T)) error, show func([]T), done func(error)) (cmd tea.Cmd, stop func()) {
	s := m.session
	ctx, stop := context.WithCancel(s.ctx)
	box := &mailbox[T]{keep: keep, filled: make(chan struct{}, 1)}
	ended := make(chan error, 1)
	go func() {
		defer crash.Guard()
		ended <- produce(ctx, s.engine, box.put)
	}()
	var next func() tea.Cmd
	next = func() tea.Cmd {
		return load(m, func(context.Context, backend) (over bool, err error) {
			select {
			case <-box.filled:
				return false, nil
			case err := <-ended:
				return true, err
			}
		}, func(over bool, err error) tea.Cmd {
			if items := box.take(); len(items) > 0 {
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

// monitor is feed for a state, of which only the latest counts.
func monitor[T any](m *model, viewer *dialog.Viewer, watch func(context.Context, backend, func(T, error)), show func(T)) tea.Cmd {
	type state struct {
		value T
		err   error
	}
	return feed(m, viewer, 1, func(ctx context.Context, b backend, put func(state)) error {
		watch(ctx, b, func(value T, err error) { put(state{value, err}) })
		return nil
	}, func(states []state) {
		if latest := states[0]; latest.err != nil {
			viewer.Set(nil, latest.err)
		} else {
			show(latest.value)
		}
	}, func(error) {})
}
