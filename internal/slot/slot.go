// Package slot limits how long one piece of work keeps others from a limited resource. It must not stop the
// work: it only frees the resource.
package slot

import (
	"sync"
	"time"
)

// HoldAtMost calls release exactly once: when done is called, or after limit if the work is still going on.
func HoldAtMost(limit time.Duration, release func()) (done func()) {
	release = sync.OnceFunc(release)
	timer := time.AfterFunc(limit, release)
	return func() {
		timer.Stop()
		release()
	}
}
