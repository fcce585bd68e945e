// Package backoff spaces out attempts that keep failing. It must not read a clock or start a timer.
package backoff

import "time"

// First is the shortest wait before anything in the engine is tried again.
const First = 500 * time.Millisecond

// Backoff counts the failures in a row. Its zero value allows an attempt at once.
type Backoff struct {
	Failures int
	// Next is the earliest time for another attempt.
	Next time.Time
}

// Fail notes a failure and returns the wait before the next attempt. The wait starts at first and grows by factor, up to longest.
func (b *Backoff) Fail(now time.Time, first, longest time.Duration, factor int) time.Duration {
	delay := first
	for i := 0; i < b.Failures && delay < longest; i++ {
		delay *= time.Duration(factor)
	}
	delay = min(delay, longest)
	b.Failures, b.Next = b.Failures+1, now.Add(delay)
	return delay
}

// Due reports whether another attempt may be made.
func (b Backoff) Due(now time.Time) bool { return !now.Before(b.Next) }
