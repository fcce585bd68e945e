package policy

import (
	"maps"
	"reflect"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
)

// Another process may have applied a newer commit than this one has polled or cached. Applying ours would undo it.
// One rule prevents that: after another process has written the record, only a read that began later is trusted.

// Barrier is the time before which reads are not trusted. The zero value trusts any read that reached its server.
type Barrier struct{ since time.Time }

// BarrierAt distrusts the reads that began before a time.
func BarrierAt(now time.Time) Barrier { return Barrier{now} }

// Raised reports whether the barrier has a time.
func (b Barrier) Raised() bool { return !b.since.IsZero() }

// PassedBy reports whether a read is trusted. began is zero for a read in which a cached revision stood in for the server.
func (b Barrier) PassedBy(began time.Time) bool { return !began.IsZero() && !began.Before(b.since) }

// RevisionBehind reports whether the revision in hand may be older than the one that was last attempted.
// The barrier stands where that attempt was first seen, and readBegan is the start of the last read that reached the source.
func RevisionBehind(r *record.Record, revision string, barrier Barrier, readBegan time.Time) bool {
	return r.LastAttempted != "" && r.LastAttempted != revision && !barrier.PassedBy(readBegan)
}

// Rival is a definition that another process has stored for an app whose own definition comes from a parent or a generator.
// The zero value is no rival.
type Rival struct {
	Stored *definition.App
	// Barrier is raised once the caches of that parent or generator have been expired.
	Barrier Barrier
	// MayBeNewer says that Stored differs from our definition, and that ours has not been read again since the barrier.
	MayBeNewer bool
}

// DefinesAnew reports whether a new version of a record shows that its app has been defined otherwise.
// A record leaves out inline Helm values, so a change of those shows only in the inventory.
func DefinesAnew(before, now *record.Record) bool {
	return now.Definition != nil &&
		(!reflect.DeepEqual(before.Definition, now.Definition) || (now.Definition.Incomplete && !maps.Equal(before.Inventory, now.Inventory)))
}

// Review holds the rival against the app as this process has it. readBegan is the start of the read that gave our definition.
// It returns the zero value once ours is known to be as new.
func (r Rival) Review(in compare.Inputs, readBegan time.Time) Rival {
	switch {
	case r.Stored == nil, r.Barrier.Raised() && r.Barrier.PassedBy(readBegan):
		return Rival{}
	case !in.Definition.StoredAs(r.Stored):
		r.MayBeNewer = true
	case !r.Stored.Incomplete:
		return Rival{}
	case in.Desired == nil:
		r.MayBeNewer = false
	case in.Desired.MatchesInventory(in.Record):
		return Rival{}
	default:
		r.MayBeNewer = true
	}
	return r
}

// CheckCurrent refuses a person's sync from a cached revision or definition that may be older than what the cluster has.
// revisionBehind is what RevisionBehind says of the plan, and upstreamDown that the definition came from a cache.
func CheckCurrent(app api.AppID, p *plan.Plan, revisionBehind bool, rival Rival, upstreamDown bool) (warnings []string, err error) {
	if stale := p.Desired.Rendered.Stale; stale != nil && revisionBehind {
		problem := *stale
		problem.Message += "; the cached revision " + text.Revision(p.Desired.Revision) + " may be older than " + text.Revision(p.Record.LastAttempted) + ", which was synced last"
		return nil, &problem
	}
	switch {
	case !rival.MayBeNewer:
	case upstreamDown:
		return nil, api.Refusal("Mend the source of its parent or generator first.", "the definition of %s comes from a source that is down, and is not the one that was synced last", app)
	case rival.Barrier.Raised():
		warnings = []string{"Another process has synced another definition of it. This one may be older: its parent or generator has not been read since."}
	}
	return warnings, nil
}
