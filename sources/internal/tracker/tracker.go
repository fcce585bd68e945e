// Package tracker remembers what each tracked revision means, so that any number
// of apps share one question to a server until the next poll, push or refresh.
package tracker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// retryAfter is how long a failure with nothing to stand in is repeated to callers.
const retryAfter = 2 * time.Second

// Tracker follows the targets of one Remote.
type Tracker struct {
	Remote remote.Remote

	env      remote.Env
	name     string // free of credentials
	key      string // in the disk cache, which stores only its digest
	interval time.Duration

	// turn lets one flight at a time use the Remote, and guards listedEpoch.
	turn        sync.Mutex
	listedEpoch int

	mu sync.Mutex
	// epoch grows whenever what the server said before is no longer good enough.
	epoch   int
	targets map[remote.Target]*target
}

type target struct {
	remote.Target
	answer   *Answer
	need     int // the least epoch whose answer will do
	flight   *flight
	used     time.Time
	changed  time.Time
	watchers map[*Watcher]struct{}
}

// Answer is a target's state. With both fields set, the Version is the last good one.
type Answer struct {
	*remote.Version
	Err *fault.Error

	epoch int
	at    time.Time
}

// flight is one resolution under way.
type flight struct {
	epoch    int // 0 while it waits for its turn
	progress []func(string)
	done     chan struct{}
	answer   *Answer
}

// New returns a Tracker for the Remote at url.
func New(env remote.Env, url string, source remote.Remote, interval time.Duration) *Tracker {
	name := remote.Redact(url)
	_, query, _ := strings.Cut(url, "?")
	return &Tracker{Remote: source, env: env, name: name, key: name + "?" + query, interval: interval, targets: map[remote.Target]*target{}}
}

func (t *Tracker) target(wanted remote.Target) *target {
	known := t.targets[wanted]
	if known == nil {
		known = &target{Target: wanted, watchers: map[*Watcher]struct{}{}}
		t.targets[wanted] = known
		t.expire(known)
	}
	known.used = time.Now()
	return known
}

func (t *Tracker) expire(known *target) {
	t.epoch++
	known.need = t.epoch
}

// Resolve returns a target's answer, asking the server only if there is no current one.
func (t *Tracker) Resolve(ctx context.Context, wanted remote.Target, progress func(string)) *Answer {
	t.mu.Lock()
	known := t.target(wanted)
	if answer := known.answer; answer != nil && answer.epoch >= known.need {
		if t.fresh(known) {
			t.mu.Unlock()
			return answer
		}
		t.expire(known)
	}
	f := t.launch(known)
	if progress != nil {
		f.progress = append(f.progress, progress)
	}
	t.mu.Unlock()
	select {
	case <-f.done:
		return f.answer
	case <-ctx.Done():
		return &Answer{Err: fault.New(fault.Read, fault.Network, remote.CheckNetwork, "stopped waiting for %s: %v", t.name, ctx.Err())}
	}
}

func (t *Tracker) fresh(known *target) bool {
	age := time.Since(known.answer.at)
	if known.answer.Version == nil {
		return age < min(t.interval, retryAfter)
	}
	return len(known.watchers) > 0 || age < t.interval || known.settled()
}

// settled reports whether asking again is pointless.
func (t *target) settled() bool {
	return t.answer != nil && t.answer.Err == nil && t.answer.Fixed
}

// launch returns a flight whose answer will do, starting one if need be.
func (t *Tracker) launch(known *target) *flight {
	if f := known.flight; f != nil && (f.epoch == 0 || f.epoch >= known.need) {
		return f
	}
	f := &flight{done: make(chan struct{})}
	known.flight = f
	go t.fly(known, f)
	return f
}

func (t *Tracker) fly(known *target, f *flight) {
	defer crash.Guard()
	t.turn.Lock()
	t.mu.Lock()
	f.epoch = t.epoch
	before := known.answer
	t.mu.Unlock()

	f.answer = t.ask(known.Target, f, before)

	t.mu.Lock()
	known.answer = f.answer
	if known.flight == f {
		known.flight = nil
	}
	var watchers []*Watcher
	if before != nil && !before.same(f.answer) {
		known.changed, watchers = time.Now(), slices.Collect(maps.Keys(known.watchers))
	}
	t.mu.Unlock()
	t.turn.Unlock()
	close(f.done)
	announce(watchers, f.answer)
}

func (a *Answer) same(b *Answer) bool {
	if (a.Version == nil) != (b.Version == nil) || (a.Err == nil) != (b.Err == nil) {
		return false
	}
	// Only causes are compared: messages hold details, such as port numbers, that differ each time.
	return (a.Version == nil || a.ID == b.ID && a.Revision == b.Revision) && (a.Err == nil || a.Err.Cause == b.Err.Cause)
}

func (t *Tracker) ask(wanted remote.Target, f *flight, before *Answer) *Answer {
	if f.epoch != t.listedEpoch {
		t.Remote.Forget()
		t.listedEpoch = f.epoch
	}
	version, err := t.resolve(wanted, f)
	answer := &Answer{Version: version, Err: fault.From(err, fault.Read), epoch: f.epoch, at: time.Now()}
	key := t.key + "\n" + wanted.Chart + "\n" + wanted.Revision
	_, verdict := errors.AsType[remote.Verdict](err)
	switch {
	case err == nil:
		// The revision is in hand: failing to note it only matters in an outage after a restart.
		_ = t.env.Cache.Remember(key, version.Revision, version.ID)
	case verdict:
		t.env.Cache.Disown(key)
	case before != nil && before.Version != nil:
		answer.Version = before.Version
	default:
		answer.Version = t.recall(key)
	}
	return answer
}

func (t *Tracker) resolve(wanted remote.Target, f *flight) (version *remote.Version, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			version, err = nil, fault.New(fault.Read, fault.Other, "Report this.", "reading %s crashed (%T)", t.name, cause)
		}
	}()
	if t.env.Life.Err() != nil {
		return nil, fault.New(fault.Read, fault.Other, "", "cannot read %s: reconsole is stopping", t.name)
	}
	ctx, cancel := context.WithTimeout(t.env.Life, remote.LongestFetch)
	defer cancel()
	report := func(line string) {
		t.mu.Lock()
		listeners := f.progress
		t.mu.Unlock()
		for _, listener := range listeners {
			listener(line)
		}
	}
	slow := time.AfterFunc(time.Second, func() { report("fetching " + t.name) })
	defer slow.Stop()
	return t.Remote.Resolve(ctx, wanted, report)
}

func (t *Tracker) recall(key string) *remote.Version {
	good, found := t.env.Cache.Recall(key)
	if !found {
		return nil
	}
	root, err := t.Remote.Cached(good.ID)
	if err != nil {
		return nil
	}
	return &remote.Version{Revision: good.Revision, ID: good.ID, Root: root}
}

// Expire makes the next Resolve of a target ask the server.
func (t *Tracker) Expire(wanted remote.Target) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire(t.target(wanted))
}

// Close waits for the flight under way, which ends with the store's life, and releases the Remote.
func (t *Tracker) Close() {
	t.turn.Lock()
	defer t.turn.Unlock()
	t.Remote.Close()
}
