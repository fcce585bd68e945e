package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// Another process may have applied a newer commit than this one has polled or cached. Going back would undo it.

// mayLag reports whether another process has attempted a revision since this one last read its source. The caller holds mu.
func (a *app) mayLag(r *record.Record) bool {
	return r.LastAttempted != "" && r.LastAttempted != a.desired.revision && r.LastAttempted != a.attemptedAtRead
}

// upstream is the parent's source and the generators' repositories, from which an origin's definitions come.
type upstream struct {
	// readAt is when the read that gave them began. It is zero if a last good revision stood in.
	readAt time.Time
	// expire makes the next read ask the servers, and reread starts one.
	expire, reread func()
}

// rivalDefinition is what another process has stored of an app, and when its upstream was then asked again.
type rivalDefinition struct {
	stored  *definition.App
	askedAt time.Time
	// unlike is the last desired state that was found to differ from what that process applied.
	unlike *desired
}

func sameStored(def, stored *definition.App) bool {
	// A definition always encodes.
	ours, _ := json.Marshal(def.Stored())
	theirs, _ := json.Marshal(stored)
	return bytes.Equal(ours, theirs)
}

// definitionMayLag reports whether another process has defined the app otherwise, and no read since has confirmed ours. The caller holds mu.
func (a *app) definitionMayLag() bool {
	rival, from := a.rival, a.from.upstream
	switch {
	case rival.stored == nil || from.expire == nil || (!rival.askedAt.IsZero() && from.readAt.After(rival.askedAt)):
	case !sameStored(a.def, rival.stored):
		return true
	case !rival.stored.Incomplete:
	case a.desired == nil:
		return false
	case rival.unlike == a.desired || !a.desired.isAsApplied(cmp.Or(a.stored.record, noRecord)):
		// The record leaves out inline values, so only what they render can tell.
		a.rival.unlike = a.desired
		return true
	}
	a.rival = rivalDefinition{}
	return false
}

func (d *desired) isAsApplied(r *record.Record) bool {
	for key, item := range r.Inventory {
		if d.byKey[key] == nil && !item.Retired {
			return false
		}
	}
	return !slices.ContainsFunc(d.order, func(m *manifest) bool { return !m.Unstable && r.Inventory[m.key].Digest != m.digest })
}

// noteRival takes in a record that another process has written. The caller holds mu.
func (a *app) noteRival(before, now *record.Record) {
	if a.from.upstream.expire == nil || now.Definition == nil || a.site.isOwn(before.Holder) || (a.running != nil && a.site.isOwn(now.Holder)) {
		return
	}
	if !reflect.DeepEqual(before.Definition, now.Definition) || (now.Definition.Incomplete && !maps.Equal(before.Inventory, now.Inventory)) {
		a.rival = rivalDefinition{stored: now.Definition}
	}
}

// below is the upstream of the children of an app that has this one, and whose own read was own.
func (u upstream) below(own upstream) upstream {
	if u.expire == nil {
		return own
	}
	both := upstream{readAt: own.readAt, expire: inTurn(u.expire, own.expire), reread: u.reread}
	if u.readAt.Before(own.readAt) {
		both.readAt = u.readAt
	}
	return both
}

// inTurn joins functions, of which any may be nil.
func inTurn(steps ...func()) func() {
	return func() {
		for _, step := range steps {
			if step != nil {
				step()
			}
		}
	}
}

// takeUpstream notes a new read of where the app is defined. The caller holds mu.
func (a *app) takeUpstream(read upstream) {
	if a.stopChildren != nil && !read.readAt.Equal(a.from.upstream.readAt) && a.from.upstream.expire != nil {
		a.requestReadLocked()
	}
	if a.from.upstream = read; a.rival.stored != nil {
		a.engine.drifts.Add(a)
	}
}

// confirmDefinition asks upstream once for each rival definition.
func (a *app) confirmDefinition() {
	a.mu.Lock()
	due, from := a.definitionMayLag() && a.rival.askedAt.IsZero(), a.from.upstream
	a.mu.Unlock()
	if !due {
		return
	}
	from.expire()
	a.mu.Lock()
	a.rival.askedAt = time.Now()
	a.mu.Unlock()
	from.reread()
}

// refuseOutdated keeps a person's sync from what is in the cache while a source is down, unless the cluster has had just that.
func (a *app) refuseOutdated(p *plan) (warnings []string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if stale := p.desired.rendered.Stale; stale != nil && a.mayLag(p.record) {
		problem := *stale
		problem.Message += "; the cached revision " + text.Revision(p.desired.revision) + " may be older than " + text.Revision(p.record.LastAttempted) + ", which was synced last"
		return nil, &problem
	}
	switch {
	case !a.definitionMayLag():
	case a.from.upstream.readAt.IsZero():
		return nil, refusal("Mend the source of its parent or generator first.", "the definition of %s comes from a source that is down, and is not the one that was synced last", a.id)
	case !a.rival.askedAt.IsZero():
		warnings = []string{"Another process has synced another definition of it. This one may be older: its parent or generator has not been read since."}
	}
	return warnings, nil
}
