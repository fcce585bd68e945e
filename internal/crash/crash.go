// Package crash lets the console give the terminal back before a panic in a background goroutine ends the
// process. It must not swallow the panic.
package crash

import (
	"sync"
	"sync/atomic"
)

var lastWish atomic.Pointer[func()]

// Before has f run once before a guarded goroutine's panic is printed, until stop is called.
func Before(f func()) (stop func()) {
	once := sync.OnceFunc(f)
	lastWish.Store(&once)
	return func() { lastWish.CompareAndSwap(&once, nil) }
}

// Guard is to be deferred first in a goroutine. The panic goes on, with its stack.
func Guard() {
	if cause := recover(); cause != nil {
		if f := lastWish.Load(); f != nil {
			(*f)()
		}
		panic(cause)
	}
}

// Group is a sync.WaitGroup whose goroutines are guarded.
type Group struct{ sync.WaitGroup }

// Go runs f in a guarded goroutine.
func (g *Group) Go(f func()) {
	g.WaitGroup.Go(func() {
		defer Guard()
		f()
	})
}
