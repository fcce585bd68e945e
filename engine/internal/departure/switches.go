package departure

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Place says which objects can have a Setting.
type Place uint8

// The places.
const (
	// OnApp is the app's custom resource, OnUpstream a source or a set that the app hangs on, and OnObjects what the app applies.
	OnApp Place = iota
	OnUpstream
	OnObjects
)

// Setting is a field with which a person can take work away from a controller.
type Setting struct {
	What api.Departure
	On   Place
	Path fields.Path
	// IsOff reports whether an object, live or as a manifest, has the controller's work switched off by this field.
	IsOff func(content map[string]any) bool
	// State says what that means, after the object's name.
	State string
	// Resumes says that the action Resume ends it. Otherwise Remedy says how.
	Resumes bool
	Remedy  string
}

// Declaration is what an object's manifest says of a Setting that is off.
type Declaration uint8

// The declarations.
const (
	// Undeclared means that no manifest is known.
	Undeclared Declaration = iota
	DeclaredOff
	DeclaredOn
)

// Switch is a Setting that is off in a live object.
type Switch struct {
	Setting
	// Object is zero for the app's own resource.
	Object   api.ObjectID
	Declared Declaration
	// Commit is the one that has declared it off, if that is known.
	Commit *sources.Commit
	// Writers own the field. There are none if the field was removed.
	Writers []Writer
	// By and Reason are what the object's annotations say of it.
	By, Reason string
	// Syncs counts the entries of the app's history. LastAutomatic is when the last began that no person asked for.
	Syncs         int
	LastAutomatic time.Time
}

// Writer is a field manager's claim on a Switch.
type Writer struct {
	Manager string
	Time    time.Time
	// IsAuthor marks the manager that has written most of the object, and not just this field.
	IsAuthor bool
}

func (s Switch) isEdited() bool {
	return s.Declared == DeclaredOn || slices.ContainsFunc(s.Writers, func(w Writer) bool { return !w.IsAuthor })
}

// isManualByDesign tells an app that is meant to be synced by hand from one that was switched.
func (s Switch) isManualByDesign() bool {
	switch {
	case s.What != api.DepartureManualSync || !s.LastAutomatic.IsZero():
		return false
	case s.Declared == DeclaredOff:
		return true
	}
	return !s.isEdited() && s.Syncs > 0
}

func (s Switch) departs() bool {
	if s.What == api.DepartureSelfHealOff {
		// Self-heal is off unless someone asks for it, so only an edit is news.
		return s.Declared != DeclaredOff && s.isEdited()
	}
	return !s.isManualByDesign()
}

func switches(f Facts) (items []api.HandoverItem) {
	for _, s := range f.Switches {
		if !s.departs() {
			continue
		}
		item := api.HandoverItem{What: s.What, Object: s.Object, Detail: s.detail(), Remedy: s.Remedy}
		if len(s.Writers) > 0 {
			// Whoever else owns the value has only agreed with the first.
			first := slices.MinFunc(s.Writers, func(a, b Writer) int { return a.Time.Compare(b.Time) })
			item.By, item.Since = first.Manager, first.Time
		}
		if c := s.Commit; c != nil {
			item.By, item.Reason, item.Since = c.Author, c.Subject, c.Time
		}
		item.By, item.Reason = cmp.Or(s.By, item.By), cmp.Or(s.Reason, item.Reason)
		if s.Declared == DeclaredOff {
			item.Remedy = "Change it where it is declared."
		} else if s.Resumes {
			item.Ends = []api.Offer{ending(f.App.ID, s.What)}
		}
		items = append(items, item)
	}
	return items
}

func (s Switch) detail() string {
	detail := s.State
	if s.Object != (api.ObjectID{}) {
		detail = api.KindAndName(s.Object) + " " + detail
	}
	switch {
	case s.Commit != nil:
		return detail + ", as declared in " + text.Revision(s.Commit.Hash)
	case s.Declared == DeclaredOff:
		return detail + ", as its manifest declares"
	case s.Declared == DeclaredOn:
		return detail + ", unlike in its manifest"
	case s.What != api.DepartureManualSync || len(s.Writers) > 0:
		return detail
	case !s.LastAutomatic.IsZero():
		return detail + ", and was on at " + s.LastAutomatic.UTC().Format("2006-01-02 15:04") + " UTC"
	}
	return detail + ", and may always have been"
}
