package reconcile

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// An app's results rest on its last poll, which may be minutes old. Whatever lets a loop write again must be judged
// by the revision that the source has now, since that is what the loop will apply.

const (
	// askTimeout keeps a server that hangs from holding up a resume.
	askTimeout = 15 * time.Second
	// answerLasts is for how long a NewestCheck reuses the server's answer.
	answerLasts = 5 * time.Second
	// parentsPoll is how often a parentsQuestion is looked at. A read that changes no definition wakes no child.
	parentsPoll = 100 * time.Millisecond
)

// parentsQuestion is a request that an app's parents and generators be read again. The zero value has been answered.
type parentsQuestion struct{ asked time.Time }

// askParents asks nothing in a one-off command, which has only just read them.
func askParents(a *App) parentsQuestion {
	upstream := a.State().Origin.Upstream
	if upstream.Expire == nil || !a.loop.Continuous() {
		return parentsQuestion{}
	}
	upstream.Expire()
	defer upstream.Reread()
	return parentsQuestion{time.Now()}
}

// answered is also true if a parent's source is down, broken or silent. The definition in hand is then the newest there is.
func (q parentsQuestion) answered(a *App) bool {
	readAt := a.State().Origin.Upstream.ReadAt
	if parent := a.parent(); parent != nil && parent.isSettled() && parent.State().Unusable != nil {
		return true
	}
	return readAt.IsZero() || !readAt.Before(q.asked) || time.Since(q.asked) > askTimeout
}

// AskSource asks the source's server for its newest revision, past our cache and any controller's.
// If the app's results rest on something else, it has the source read again.
func (a *App) AskSource(ctx context.Context) (newest string, down *fault.Error) {
	a.mu.Lock()
	request, last := a.reader.sourceRequest(), a.desired
	withheld := a.withheld(request)
	a.mu.Unlock()
	if withheld != nil {
		return "", withheld
	}
	request.Pins = nil
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	a.loop.Sources.Refresh(request)
	fetched, err := a.loop.Sources.Fetch(ctx, request)
	if err != nil {
		// A read would wait for a server that hangs. Any other failure, such as a deleted branch, is the app's to show.
		if ctx.Err() == nil {
			a.reader.request()
		}
		return "", fault.From(err, fault.Read)
	}
	newest = strings.Join(fetched.Revisions, ",")
	// A needless render would give a chart's random values anew, and no preview of those would ever hold.
	if last == nil || last.Head != newest || (last.Rendered.Stale == nil) != (fetched.Stale == nil) {
		a.reader.request()
	}
	if fetched.Stale != nil {
		return "", fetched.Stale
	}
	return newest, nil
}

// AwaitNewest is AskSource, followed by AwaitCurrent. It first has the app's parents read again, since they hold its inline values.
func (a *App) AwaitNewest(ctx context.Context) (newest string, down *fault.Error, err error) {
	for asked := askParents(a); !asked.answered(a) && ctx.Err() == nil; {
		await.Sleep(ctx, parentsPoll)
	}
	if err := a.AwaitCurrent(ctx); err != nil {
		return "", nil, err
	}
	newest, down = a.AskSource(ctx)
	return newest, down, a.AwaitCurrent(ctx)
}

// UnpinnedInputs returns the app's inputs with the source's newest revision as the desired state, in place of
// the one that its controller has fetched. The app itself does not change.
func (a *App) UnpinnedInputs(ctx context.Context) (compare.Inputs, error) {
	a.mu.Lock()
	in, request := a.inputs(), a.reader.sourceRequest()
	a.mu.Unlock()
	request.Pins = nil
	render, err := a.driver.Source.Read(ctx, Reading{Reader: desired.Reader{Store: a.loop.Sources}, Definition: in.Definition, Request: request})
	if err == nil {
		in.Desired, err = desired.Resolve(ctx, render, scopeOf(a, in.Record))
	}
	return in, err
}

// NewestCheck is AskSource for a Runner, which must not wait for a server. The zero value is ready for use.
type NewestCheck struct {
	mu           sync.Mutex
	running      bool
	began, ended time.Time
	newest       string
	down         bool
}

// Answer returns what the server has just said to a question that was asked after since.
// Without such an answer it asks, and has the app steered again when the answer is there.
func (c *NewestCheck) Answer(a *App, since time.Time) (newest string, down, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		return "", false, false
	}
	if !c.began.Before(since) && time.Since(c.ended) < answerLasts {
		return c.newest, c.down, true
	}
	c.running, c.began = true, time.Now()
	a.loop.Go(func() {
		defer crash.Guard()
		newest, down := a.AskSource(a.loop.ctx)
		c.mu.Lock()
		c.running, c.ended, c.newest, c.down = false, time.Now(), newest, down != nil
		c.mu.Unlock()
		a.loop.priority.add(a)
	})
	return "", false, false
}
