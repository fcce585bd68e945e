// Package tracker remembers which version each branch, tag or range resolves to. Any number of apps share one
// request to a server, until the next poll, push or refresh.
//
// It must not know the kind of server, or render.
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

// retryAfter is how long a failure is reused before the server is asked again, when there is no last good
// version.
const retryAfter = 2 * time.Second

// Tracker follows the targets of one Remote.
type Tracker struct {
	Remote remote.Remote

	env      remote.Env
	name     string // free of credentials
	key      string // in the disk cache, which stores only its digest
	interval time.Duration

	// remoteMu lets one resolution at a time use the Remote, and guards listedEpoch.
	remoteMu    sync.Mutex
	listedEpoch int

	mu sync.Mutex
	// epoch counts polls, pushes and refreshes. Each answer carries the epoch in which it was asked for, which
	// tells whether it is older than one of them.
	epoch   int
	targets map[remote.Target]*target
}

type target struct {
	remote.Target
	answer *Answer
	// minEpoch is the oldest epoch whose answer may still be used.
	minEpoch   int
	resolution *resolution
	used       time.Time
	changed    time.Time
	watchers   map[*Watcher]struct{}
}

// Answer is a target's state. With both fields set, the Version is the last good one.
type Answer struct {
	*remote.Version
	Err *fault.Error

	epoch int
	at    time.Time
}

// resolution is one request to the server that has not finished. Callers share it.
type resolution struct {
	// epoch is 0 while the resolution waits for remoteMu.
	epoch    int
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
	known.minEpoch = t.epoch
}

// Resolve returns a target's answer, asking the server only if there is no current one.
func (t *Tracker) Resolve(ctx context.Context, wanted remote.Target, progress func(string)) *Answer {
	t.mu.Lock()
	known := t.target(wanted)
	if answer := known.answer; answer != nil && answer.epoch >= known.minEpoch {
		if t.fresh(known) {
			t.mu.Unlock()
			return answer
		}
		t.expire(known)
	}
	f := t.start(known)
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
	return len(known.watchers) > 0 || age < t.interval || known.fixed()
}

// fixed reports whether the target can never resolve to another version.
func (t *target) fixed() bool {
	return t.answer != nil && t.answer.Err == nil && t.answer.Fixed
}

// start returns the running resolution if it is recent enough, and otherwise starts a new one.
func (t *Tracker) start(known *target) *resolution {
	if f := known.resolution; f != nil && (f.epoch == 0 || f.epoch >= known.minEpoch) {
		return f
	}
	f := &resolution{done: make(chan struct{})}
	known.resolution = f
	go t.run(known, f)
	return f
}

func (t *Tracker) run(known *target, f *resolution) {
	defer crash.Guard()
	t.remoteMu.Lock()
	t.mu.Lock()
	f.epoch = t.epoch
	before := known.answer
	t.mu.Unlock()

	f.answer = t.ask(known.Target, f, before)

	t.mu.Lock()
	known.answer = f.answer
	if known.resolution == f {
		known.resolution = nil
	}
	var watchers []*Watcher
	if before != nil && !before.same(f.answer) {
		known.changed, watchers = time.Now(), slices.Collect(maps.Keys(known.watchers))
	}
	t.mu.Unlock()
	t.remoteMu.Unlock()
	close(f.done)
	notify(watchers, f.answer)
}

func (a *Answer) same(b *Answer) bool {
	if (a.Version == nil) != (b.Version == nil) || (a.Err == nil) != (b.Err == nil) {
		return false
	}
	// Only causes are compared: messages hold details, such as port numbers, that differ each time.
	return (a.Version == nil || a.ID == b.ID && a.Revision == b.Revision) && (a.Err == nil || a.Err.Cause == b.Err.Cause)
}

func (t *Tracker) ask(wanted remote.Target, f *resolution, before *Answer) *Answer {
	if f.epoch != t.listedEpoch {
		t.Remote.Forget()
		t.listedEpoch = f.epoch
	}
	version, err := t.resolve(wanted, f)
	answer := &Answer{Version: version, Err: fault.From(err, fault.Read), epoch: f.epoch, at: time.Now()}
	key := t.keyOf(wanted)
	_, permanent := errors.AsType[remote.PermanentError](err)
	switch {
	case err == nil:
		// Ignore a failure to save the revision. It is needed only if the server is down after a restart.
		_ = t.env.Cache.Remember(key, version.Revision, version.ID)
	case permanent:
		t.env.Cache.Forget(key)
	case before != nil && before.Version != nil:
		answer.Version = before.Version
	default:
		answer.Version = t.recall(key)
		if answer.Version == nil && wanted.Reader != remote.Own && wanted.TagPrefix+wanted.Layer == "" {
			// Earlier releases stored every reader's revision under one key.
			answer.Version = t.recall(t.keyOf(remote.Target{Chart: wanted.Chart, Revision: wanted.Revision}))
		}
	}
	return answer
}

// keyOf names a target's last good revision in the disk cache.
func (t *Tracker) keyOf(wanted remote.Target) string {
	key := t.key + "\n" + wanted.Chart + "\n" + wanted.Revision
	if wanted != (remote.Target{Chart: wanted.Chart, Revision: wanted.Revision}) {
		key += "\n" + wanted.TagPrefix + "\n" + wanted.Layer + "\n" + string(wanted.Reader)
	}
	return key
}

func (t *Tracker) resolve(wanted remote.Target, f *resolution) (version *remote.Version, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			version, err = nil, fault.New(fault.Read, fault.Other, "Report this.", "reading %s crashed (%T)", t.name, cause)
		}
	}()
	if t.env.Lifetime.Err() != nil {
		return nil, fault.New(fault.Read, fault.Other, "", "cannot read %s: reconsole is stopping", t.name)
	}
	ctx, cancel := context.WithTimeout(t.env.Lifetime, remote.LongestFetch)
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

// Close waits for the resolution under way, which ends with the store's life, and releases the Remote.
func (t *Tracker) Close() {
	t.remoteMu.Lock()
	defer t.remoteMu.Unlock()
	t.Remote.Close()
}
