package reconcile

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// Origin is where an app's definition comes from: a target, a parent app, or the cluster.
type Origin struct {
	// Name identifies the origin, and is used in sentences, as in "target ./apps".
	Name   string
	Parent *api.AppID
	// ParentDefinition is set while the parent is read as that says, and not from a working copy.
	ParentDefinition *definition.App
	// WorkingCopy is the repository whose root --local names. A child reads only that one from there. It is "" if there is none.
	WorkingCopy string
	// Target says that it stems from this process's command line. Only such apps are synced automatically.
	Target bool
	// Recorded says that the definition is the one in the app's record, and follows that.
	Recorded bool
	// MayReadLocal lets the definitions name files on this machine.
	MayReadLocal bool
	// Folder is what the file names in a target's definitions are relative to.
	Folder   string
	Upstream Upstream
}

// ofChildren is the origin of an app's children. Those from a remote repository may read no local file.
func (o Origin) ofChildren(parent api.AppID, def *definition.App, allowLocal bool) Origin {
	local := !slices.ContainsFunc(def.Sources, func(source sources.Source) bool {
		return !sources.IsLocal(source) && !strings.HasPrefix(source.RepoURL, "file://")
	})
	return Origin{Name: childrenOf(parent), Parent: &parent, Target: o.Target, MayReadLocal: allowLocal || (o.MayReadLocal && local)}
}

// isChild reports whether the app is defined by its parent's render, and was not named itself.
func (o Origin) isChild() bool { return o.Parent != nil && o.Name == childrenOf(*o.Parent) }

func childrenOf(parent api.AppID) string { return "app " + parent.Context + "/" + parent.String() }

// Upstream is the sources from which an origin's definitions are read: those of the parents above it, and of its generators.
type Upstream struct {
	// ReadAt is when the oldest of those reads began. It is zero if a cached revision stood in for a server.
	ReadAt time.Time
	// Expire makes the next reads ask the servers, and Reread starts them. Expire is nil if nothing upstream is cached.
	Expire, Reread func()
}

// Also returns an upstream that does more when it is expired or read again. Either function may be nil.
func (u Upstream) Also(expire, reread func()) Upstream {
	u.Expire, u.Reread = sequence(u.Expire, expire), sequence(u.Reread, reread)
	return u
}

func sequence(first, second func()) func() {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func() { first(); second() }
}

// through is the upstream of an app's children, given when the app's own read began and how to expire it.
func (u Upstream) through(readAt time.Time, expire func()) Upstream {
	if u.Expire == nil {
		return Upstream{ReadAt: readAt, Expire: expire}
	}
	if readAt.Before(u.ReadAt) {
		u.ReadAt = readAt
	}
	return u.Also(expire, nil)
}

// Origins keeps the state of the places that define apps, as opposed to that of the apps.
type Origins struct {
	loop *Loop
	// defining counts the targets that may be about to yield more apps. A prune waits for them.
	defining atomic.Int64

	mu sync.Mutex
	// loading counts the origins that have not listed their apps for the first time.
	loading  int
	problems map[string]*fault.Error
	// failing is as FailingOrigins in prune.Transfer.
	failing map[string][]sources.Source
}

func newOrigins(l *Loop) *Origins {
	// A new engine is loading even before it is started; see Loaded.
	return &Origins{loop: l, loading: 1, problems: map[string]*fault.Error{}, failing: map[string][]sources.Source{}}
}

// Loading says that one more origin is listing its apps.
func (o *Origins) Loading() { o.addLoading(1) }

// Loaded ends one Loading. The first Loading is that of the targets, and is made by NewLoop.
func (o *Origins) Loaded() { o.addLoading(-1) }

func (o *Origins) addLoading(delta int) {
	o.mu.Lock()
	o.loading += delta
	o.mu.Unlock()
	o.loop.Changes.Notify()
}

// Defining holds back automatic prunes until done is called, since an object may have moved to an app that is not defined yet.
func (o *Origins) Defining() (done func()) {
	o.defining.Add(1)
	return func() { o.defining.Add(-1) }
}

// Report sets the problem of something that is no app, or with nil clears it.
func (o *Origins) Report(name string, err error) {
	o.mu.Lock()
	before, now := o.problems[name], fault.From(err, fault.Read)
	if delete(o.problems, name); now != nil {
		o.problems[name] = now
	}
	o.mu.Unlock()
	if now != nil && (before == nil || *before != *now) {
		o.loop.Log.Error("apps cannot be loaded", "cause", now.Cause, "error", now.Error(), "remedy", now.Remedy)
	}
	o.loop.Changes.Notify()
}

// SetFailing notes whether an origin has an app that cannot be defined or placed. That holds up prunes, since an object may have moved to it.
// repositories are those from which the missing apps would come, if that is known.
func (o *Origins) SetFailing(from Origin, failing bool, repositories ...sources.Source) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if delete(o.failing, from.Name); failing && from.Target {
		o.failing[from.Name] = repositories
	}
}

func (o *Origins) allFailing() map[string][]sources.Source {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.failing)
}

func (o *Origins) isLoading() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.loading > 0
}

func (o *Origins) state() (loading bool, problems []*fault.Error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(o.problems)) {
		problems = append(problems, o.problems[name])
	}
	return o.loading > 0, problems
}
