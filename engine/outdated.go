package engine

import (
	"bytes"
	"encoding/json"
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
	if rival.stored == nil || from.expire == nil || sameStored(a.def, rival.stored) || (!rival.askedAt.IsZero() && from.readAt.After(rival.askedAt)) {
		a.rival = rivalDefinition{}
	}
	return a.rival.stored != nil
}

// confirmDefinition asks upstream once for each rival definition.
func (a *app) confirmDefinition() {
	a.mu.Lock()
	due, from := a.drives() && a.definitionMayLag() && a.rival.askedAt.IsZero(), a.from.upstream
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
func (a *app) refuseOutdated(p *plan) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if stale := p.desired.rendered.Stale; stale != nil && a.mayLag(p.record) {
		problem := *stale
		problem.Message += "; the cached revision " + text.Revision(p.desired.revision) + " may be older than " + text.Revision(p.record.LastAttempted) + ", which was synced last"
		return &problem
	}
	if a.from.upstream.readAt.IsZero() && a.definitionMayLag() {
		return refusal("Mend the source of its parent or generator first.", "the definition of %s comes from a source that is down, and is not the one that was synced last", a.id)
	}
	return nil
}
