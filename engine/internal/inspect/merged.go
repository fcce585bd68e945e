package inspect

import (
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/logmerge"
	"github.com/reconsole/reconsole/internal/crash"
)

// whileFollowing bounds the wait of a line that someone is watching for.
var whileFollowing = logmerge.Options{Delay: 250 * time.Millisecond, Silence: 2 * time.Second, Patience: 10 * time.Second}

// mergeInterval is how often the lines that are due are handed over.
const mergeInterval = 50 * time.Millisecond

// mergedLog runs a Merger for several goroutines, by the real clock.
type mergedLog struct {
	// mu is held through each call of see, so a slow reader slows the streams and does not fill the memory.
	mu     sync.Mutex
	merger *logmerge.Merger
	// stalled is the time that see has taken. It is not the Pods' fault, so the merger's clock leaves it out.
	stalled time.Duration
}

// mergeInto calls see with the lines in order, one call at a time. finish hands over the rest, and no call follows it.
func mergeInto(see func(api.LogLine), options logmerge.Options) (log *mergedLog, finish func()) {
	log = &mergedLog{merger: logmerge.New(options)}
	show := func(take func(*logmerge.Merger, time.Time) []api.LogLine) {
		log.use(func(m *logmerge.Merger, now time.Time) {
			began := time.Now()
			for _, line := range take(m, now) {
				see(line)
			}
			log.stalled += time.Since(began)
		})
	}
	finished := make(chan struct{})
	var worker crash.Group
	worker.Go(func() {
		ticker := time.NewTicker(mergeInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show((*logmerge.Merger).Due)
			case <-finished:
				show(func(m *logmerge.Merger, _ time.Time) []api.LogLine { return m.Rest() })
				return
			}
		}
	})
	return log, func() { close(finished); worker.Wait() }
}

func (l *mergedLog) use(f func(*logmerge.Merger, time.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(l.merger, time.Now().Add(-l.stalled))
}

func (l *mergedLog) add(line api.LogLine) {
	l.use(func(m *logmerge.Merger, now time.Time) { m.Add(line, now) })
}

func (l *mergedLog) await(streams []*logStream) {
	l.use(func(m *logmerge.Merger, now time.Time) {
		for _, s := range streams {
			m.Await(s.pod.Name, now)
		}
	})
}

func (l *mergedLog) caughtUp(s *logStream) {
	l.use(func(m *logmerge.Merger, _ time.Time) { m.CaughtUp(s.pod.Name) })
}
