package compare

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// ChangedHook is how snapshots show a hook that has changed since the last sync. A hook is often gone once it has run,
// so there is no live object to compare its fields with.
func ChangedHook(m *desired.Manifest) *api.Resource {
	return &api.Resource{
		ID: m.DisplayKey(), Sync: api.OutOfSync, Action: api.Update, Method: api.Local, Health: api.Healthy,
		Note: "is a hook with a change in the source; the next sync runs the hooks", File: m.File, Line: m.Line, Wave: m.Wave,
	}
}

// generatedNote explains a difference that comes from a value which a chart generates. It is "" for any other.
func (r *Result) generatedNote(stored *record.Record) string {
	m := r.Manifest
	if m == nil || r.Live != nil && r.Live.Terminating {
		return ""
	}
	newChecksum := slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool {
		return field.Fate == diff.Change && desired.IsChecksum(field.Desired) && (!m.Unstable || m.Generates(field.Desired))
	})
	others := r.sharers()
	if len(others) > namedSharers {
		others = append(others[:namedSharers], "others")
	}
	sharing := "shares a generated value with " + strings.Join(others, ", ")
	const unstable = "the source renders it differently each time, so self-heal leaves it alone"
	switch {
	case r.mayAwaitSharers(stored):
		return sharing + "; while an older value stays there, only a sync by hand creates it"
	case r.Action == api.None && m.Unstable && r.Live != nil && !r.Has(diff.Ignored):
		return "has the generated values of this render; the next render makes new ones, so a refresh or another process may show it as out of sync"
	case r.Action != api.Update:
	case m.Unstable && len(others) > 0:
		return unstable + "; it " + sharing + ", and they change together or not at all"
	case m.Unstable && newChecksum:
		return unstable + "; its checksum is taken of a generated value"
	case m.Unstable:
		return unstable
	case newChecksum && !r.Recreate && desired.WasGenerated(stored.Inventory[r.Key].Digest):
		return "its checksum was taken of a value that the chart generated for the last sync; the chart now renders the same each time, " +
			"as when lookup finds the Secret, so the checksum changes once and any Pods restart"
	}
	return ""
}

// sharers names the other objects that have one of the manifest's generated values.
func (r *Result) sharers() []string {
	m := r.Manifest
	return slices.DeleteFunc(slices.Clone(m.Variation.Sharers), func(name string) bool { return name == m.Kind+"/"+m.Name })
}

// mayAwaitSharers reports whether the object is missing, and another may have older values that a new one would not fit.
func (r *Result) mayAwaitSharers(stored *record.Record) bool {
	return r.Manifest != nil && r.Action == api.Create && stored.Definition != nil && len(r.sharers()) > 0
}

// namedSharers is how many objects a note names.
const namedSharers = 3
