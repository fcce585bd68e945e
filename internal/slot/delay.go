package slot

import "context"

type delayKey struct{}

// OnDelay returns a context under which work calls f when it is overdue, but under control: it has a limit of its
// own. Whoever holds a place for the work can then give that to others. f is called about once a second, from any
// goroutine, and never after the work has returned.
func OnDelay(ctx context.Context, f func()) context.Context {
	return context.WithValue(ctx, delayKey{}, func() {
		f()
		Delayed(ctx)
	})
}

// Delayed calls every function that OnDelay has put in ctx.
func Delayed(ctx context.Context) {
	if f, ok := ctx.Value(delayKey{}).(func()); ok {
		f()
	}
}
