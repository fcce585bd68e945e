package record

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
)

// None stands in for a record that does not exist. It is compared by pointer, and must never be changed.
var None = &Record{}

// Scope says what a hold covers. The zero value is a pause of the whole app.
type Scope struct {
	// Object, when set, is the one object that is paused.
	Object *cluster.Key
	// SelfHealOnly stops self-heal and lets new revisions through. It means nothing together with Object.
	SelfHealOnly bool
}

// Subject names what is paused: the object, or else the app.
func (s Scope) Subject(app string) string {
	if s.Object != nil {
		return s.Object.String()
	}
	return app
}

// Name names the hold at the start of a sentence.
func (s Scope) Name(app string) string {
	if s.SelfHealOnly && s.Object == nil {
		return "Self-heal off for " + app
	}
	return "The pause of " + s.Subject(app)
}

// Hold returns the hold that has exactly this scope, or nil.
func (r *Record) Hold(s Scope) *Hold {
	switch {
	case s.Object != nil:
		return r.ObjectPause(*s.Object)
	case s.SelfHealOnly:
		return r.SelfHealOff
	}
	return r.Pause
}

// SetHold stores a hold, or with nil ends it.
func (r *Record) SetHold(s Scope, hold *Hold) {
	switch {
	case s.Object != nil:
		r.ObjectPauses = slices.DeleteFunc(r.ObjectPauses, func(other ObjectHold) bool { return other.Object == *s.Object })
		if hold != nil {
			r.ObjectPauses = append(r.ObjectPauses, ObjectHold{Object: *s.Object, Hold: *hold})
		}
	case s.SelfHealOnly:
		r.SelfHealOff = hold
	default:
		r.Pause = hold
	}
}

// Scopes lists the holds that are in force.
func (r *Record) Scopes() []Scope {
	scopes := []Scope{{}, {SelfHealOnly: true}}
	for _, hold := range r.ObjectPauses {
		scopes = append(scopes, Scope{Object: &hold.Object})
	}
	return slices.DeleteFunc(scopes, func(s Scope) bool { return r.Hold(s) == nil })
}

// NewHold begins a hold now. With no duration it lasts until someone ends it.
func NewHold(by, reason string, now time.Time, lasting time.Duration) Hold {
	hold := Hold{By: by, Reason: reason, Since: now.UTC().Truncate(time.Second)}
	if lasting > 0 {
		hold.Until = now.UTC().Add(lasting).Round(time.Second)
	}
	return hold
}

// RolledBackFrom returns the rollback that is in force while the source is at head, or nil. A newer revision ends a rollback.
func (r *Record) RolledBackFrom(head string) *Rollback {
	if r.Rollback != nil && r.Rollback.From == head {
		return r.Rollback
	}
	return nil
}
