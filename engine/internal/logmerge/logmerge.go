// Package logmerge puts the log lines of several Pods in the order of their times.
//
// It has no lock, client or clock: its caller reads the logs, and says what time it is.
package logmerge

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
)

// Options say how long a line may be held back. With the zero value, every line waits until it is known to be the next.
type Options struct {
	// Delay is how long each line waits for older ones that are still on their way.
	Delay time.Duration
	// Silence is how long a Pod that is awaited may send nothing, and Patience how long it may take in all. Zero is for ever.
	Silence, Patience time.Duration
}

// Merger holds lines back until they are due. The lines of one Pod always keep their order, whatever their times say.
type Merger struct {
	options Options
	pods    map[string]*pod
	awaited map[string]*pod
	// byTime and byArrival have the same lines, except that byArrival may still have some that were released.
	byTime    lines
	byArrival []*line
	serial    int
}

type pod struct {
	name string
	// reached is the latest time of its lines so far, and held counts those that are not released.
	reached time.Time
	held    int
	// awaitedSince and heard are by our own clock.
	awaitedSince, heard time.Time
}

type line struct {
	api.LogLine
	from *pod
	// place is the time by which it is sorted. A notice has none of its own, so it follows its Pod's last line.
	place, arrived time.Time
	serial         int
	released       bool
}

// New makes an empty Merger.
func New(options Options) *Merger {
	return &Merger{options: options, pods: map[string]*pod{}, awaited: map[string]*pod{}}
}

func (m *Merger) pod(name string) *pod {
	if m.pods[name] == nil {
		m.pods[name] = &pod{name: name}
	}
	return m.pods[name]
}

// Await says that a Pod's earlier lines are being read. Until CaughtUp, no line is released that one of them may precede.
func (m *Merger) Await(name string, now time.Time) {
	p := m.pod(name)
	p.awaitedSince, p.heard, m.awaited[name] = now, now, p
}

// CaughtUp says that a Pod has no more earlier lines.
func (m *Merger) CaughtUp(name string) {
	delete(m.awaited, name)
	m.tidy(m.pod(name))
}

// tidy keeps a log that is followed for days from remembering every Pod.
func (m *Merger) tidy(p *pod) {
	if p.held == 0 && m.awaited[p.name] == nil {
		delete(m.pods, p.name)
	}
}

// Add takes a line.
func (m *Merger) Add(next api.LogLine, now time.Time) {
	p := m.pod(next.Pod)
	if next.Time.After(p.reached) {
		p.reached = next.Time
	}
	p.held, p.heard, m.serial = p.held+1, now, m.serial+1
	held := &line{LogLine: next, from: p, place: p.reached, arrived: now, serial: m.serial}
	heap.Push(&m.byTime, held)
	m.byArrival = append(m.byArrival, held)
}

// Due releases the lines that have waited long enough, with all that precede them. It gives up on a Pod that is too slow,
// and says so in a notice.
func (m *Merger) Due(now time.Time) (due []api.LogLine) {
	over := func(since time.Time, limit time.Duration) bool { return limit > 0 && now.Sub(since) >= limit }
	var late []string
	var slowest *pod
	for name, p := range m.awaited {
		if over(p.heard, m.options.Silence) || over(p.awaitedSince, m.options.Patience) {
			late = append(late, name)
		} else if slowest == nil || p.reached.Before(slowest.reached) {
			slowest = p
		}
	}
	slices.Sort(late)
	for _, name := range late {
		m.CaughtUp(name)
		due = append(due, api.LogLine{Pod: name, Text: "is slow to answer, so its earlier lines may come out of order", Notice: true})
	}
	return m.release(due, func(next, oldest *line) bool {
		return now.Sub(oldest.arrived) >= m.options.Delay && (slowest == nil || next.place.Before(slowest.reached))
	})
}

// Rest releases all that is held.
func (m *Merger) Rest() []api.LogLine {
	return m.release(nil, func(_, _ *line) bool { return true })
}

// release asks may about the next line by time, and the one that has waited longest.
func (m *Merger) release(due []api.LogLine, may func(next, oldest *line) bool) []api.LogLine {
	for len(m.byTime) > 0 && may(m.byTime[0], m.byArrival[0]) {
		next, _ := heap.Pop(&m.byTime).(*line)
		next.released, due = true, append(due, next.LogLine)
		next.from.held--
		m.tidy(next.from)
		for len(m.byArrival) > 0 && m.byArrival[0].released {
			m.byArrival[0], m.byArrival = nil, m.byArrival[1:]
		}
	}
	return due
}

// lines implements heap.Interface.
type lines []*line

func (l lines) Len() int      { return len(l) }
func (l lines) Swap(i, j int) { l[i], l[j] = l[j], l[i] }

func (l lines) Less(i, j int) bool {
	return cmp.Or(l[i].place.Compare(l[j].place), strings.Compare(l[i].Pod, l[j].Pod), l[i].serial-l[j].serial) < 0
}

func (l *lines) Push(next any) {
	held, _ := next.(*line)
	*l = append(*l, held)
}

func (l *lines) Pop() any {
	last := len(*l) - 1
	popped := (*l)[last]
	(*l)[last], *l = nil, (*l)[:last]
	return popped
}
