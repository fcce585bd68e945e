package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// A chart may make a password or a CA anew in each render, and put parts of it into several objects.
// Those parts fit only each other, so a sync writes all of them or none.

// treatment is what a sync does with an object that renders differently each time.
type treatment int

const (
	// renew writes it like any other object.
	renew treatment = iota
	// keepChecksums leaves its generated checksums, since a Secret that they may be taken of stays as it is.
	keepChecksums
	// keepGenerated leaves all its generated fields, and writes the others.
	keepGenerated
	// keepSecret leaves what only a person may write in a Secret, and writes the other fields.
	keepSecret
	// leaveAlone does not write it.
	leaveAlone
	// keepAll writes only its ownership. An adoption treats every object so.
	keepAll
)

// keeps reports whether a differing field is left as it is.
func (t treatment) keeps(r *compare.Result, field diff.Field) bool {
	switch t {
	case renew:
		return false
	case keepAll:
		return true
	case keepChecksums:
		return desired.IsChecksum(field.Desired) && r.Manifest.Generates(field.Desired)
	case keepGenerated:
		return r.Manifest.Generates(field.Desired)
	}
	// An object that is left alone still has a step if it could not be compared. That must not replace a password either.
	return r.AwaitsPerson(field) != ""
}

// renewal is what the treatments of one sync rest on.
type renewal struct {
	Options
	compare.Inputs
	// candidates are the objects that the sync may write, and all has every result.
	candidates []*compare.Result
	all        Results
	// runsHooks says that the sync is known to run its hooks.
	runsHooks bool
}

// treatments has no entry for a stable object.
func (n renewal) treatments() (treatments map[cluster.Key]treatment) {
	for _, r := range n.candidates {
		if r.Manifest != nil && r.Manifest.Unstable {
			if treatments == nil {
				treatments = map[cluster.Key]treatment{}
			}
			treatments[r.Key] = n.treat(r)
		}
	}
	return treatments
}

func (n renewal) treat(r *compare.Result) treatment {
	m, sharing := r.Manifest, n.Desired.Sharing(r.Manifest)
	held := slices.ContainsFunc(sharing, n.stays)
	switch {
	case !n.Automatic:
		// A person who names the objects gets just those, with a warning.
		if held && n.Only == nil && !r.Recreate {
			return keepGenerated
		}
	case r.Action == api.Create:
		if held {
			return leaveAlone
		}
	case !n.Changes:
		return leaveAlone
	case isSecret(m):
		// The loop never replaces a generated password.
		if slices.ContainsFunc(r.WithFate(diff.Change), func(field diff.Field) bool { return r.AwaitsPerson(field) == "" }) {
			return keepSecret
		}
		return leaveAlone
	case n.Desired.Is(n.Record.LastApplied) && !slices.ContainsFunc(append(sharing, m), n.changesAnyway):
		// Generated values alone are written once per revision, or the loop would never stop.
		return leaveAlone
	case held && r.Recreate:
		return leaveAlone
	case held:
		return keepGenerated
	case slices.ContainsFunc(n.Desired.Objects, func(other *desired.Manifest) bool { return other.IsGeneratedSecret() && n.stays(other) }):
		return keepChecksums
	}
	return renew
}

func (n renewal) occasion() desired.Occasion {
	return occasionOf(n.Inputs, installing(n.Record, n.all))
}

func isSecret(m *desired.Manifest) bool { return m.Key.Is("", "Secret") }

// stays reports whether an object has generated values of an earlier render, which this sync cannot replace.
func (n renewal) stays(m *desired.Manifest) bool {
	if m.Hook != nil {
		occasion := n.occasion()
		runs := func(hook *desired.Manifest) bool { return hook.Key == m.Key && hook.Hook.RunsOn(occasion) }
		return occasion != desired.Install && !kinds.RunsToEnd(m.Key) && (m.Hook.RunsOn(desired.Install) || m.Hook.RunsOn(desired.Upgrade)) &&
			(!n.Whole() || !slices.ContainsFunc(n.Desired.Hooks, runs))
	}
	r := n.all.Of(m.Key)
	if r == nil {
		return false
	}
	if r.Action == api.ChangeUnknown {
		// In doubt, nothing moves. An object that has never been applied has no values to fit.
		return n.Record.Inventory[m.Key].Digest != ""
	}
	unwritten := n.Automatic && isSecret(m) || r.Problem != nil || !slices.Contains(n.candidates, r) || n.Only != nil && !slices.Contains(n.Only, m.Key)
	return slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool {
		return field.Desired != nil && m.Generates(field.Desired) && (unwritten || n.Choose(r, field) != diff.Apply)
	})
}

// changesAnyway reports whether the sync has a reason to write an object, other than that its generated values are new.
func (n renewal) changesAnyway(m *desired.Manifest) bool {
	if m.Hook != nil {
		return n.runsHooks && m.Hook.RunsOn(n.occasion())
	}
	r := n.all.Of(m.Key)
	switch {
	case r == nil || !slices.Contains(n.candidates, r):
		return false
	case r.Action == api.Create:
		return n.Reverts || n.Record.Inventory[m.Key].Digest != m.Digest
	}
	return !isSecret(m) && slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool { return field.Fate == diff.Change && !m.Generates(field.Desired) })
}

// runsSharingHook reports whether the sync runs a hook that shares a generated value.
func (p *Plan) runsSharingHook() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Hook && s.HookManifest.Variation.Sharers != nil })
}

// needsPerson says why the loop must not run a plan, or gives "".
func (n renewal) needsPerson(p *Plan) string { return cmp.Or(n.splitByHook(p), n.lacksKey(p)) }

// lacksKey says which object of a plan names a generated key that its Secret does not get, or gives "".
// The loop cannot add such a key, since it may be derived from a password that the Secret keeps.
func (n renewal) lacksKey(p *Plan) string {
	for _, r := range n.candidates {
		if r.Manifest == nil || !r.Manifest.IsGeneratedSecret() {
			continue
		}
		for _, field := range r.AbsentGenerated() {
			key := fields.LastName(field.Path)
			for _, s := range p.Steps {
				if m := s.manifest(); m != nil && s.Action != api.None && m.Key.Namespace == r.Key.Namespace &&
					bytes.Contains(m.JSON, fmt.Appendf(nil, `"key":%q`, key)) && bytes.Contains(m.JSON, fmt.Appendf(nil, `%q`, r.Key.Name)) {
					return fmt.Sprintf("%s needs the generated key %s, which auto-sync does not add to %s", s.Object, key, r.Key)
				}
			}
		}
	}
	return ""
}

// manifest is nil for a prune.
func (s *Step) manifest() *desired.Manifest {
	if s.Hook {
		return s.HookManifest
	}
	return s.Result.Manifest
}

// splitByHook says which hook of a plan would run with generated values that another object does not get, or gives "".
// A hook is written whole, so it cannot keep the older values. Nor can it be left out, since it may be a migration.
func (n renewal) splitByHook(p *Plan) string {
	for _, s := range p.Steps {
		if !s.Hook {
			continue
		}
		if other := n.firstStaying(s.HookManifest); other != nil {
			return fmt.Sprintf("the hook %s has new generated values, which would not fit those that %s keeps", s.Object, other.DisplayKey())
		}
	}
	return ""
}

// warnings say where a sync keeps generated values for another object's sake, or splits them.
func (n renewal) warnings(p *Plan) (warnings []string) {
	for _, r := range n.candidates {
		if p.treated[r.Key] == keepGenerated && slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool { return field.Fate.OutOfSync() && r.Manifest.Generates(field.Desired) }) {
			warnings = append(warnings, fmt.Sprintf("%s keeps its generated values, since they must fit those of %s.", r.Key, n.firstStaying(r.Manifest).DisplayKey()))
		}
	}
	for _, s := range p.Steps {
		m := s.manifest()
		if m == nil || s.Action == api.None || p.treated[s.Object] == keepGenerated && s.Action != api.Create {
			continue
		}
		if other := n.firstStaying(m); other != nil {
			warnings = append(warnings, fmt.Sprintf("%s gets new generated values, which will not fit those that %s keeps.", s.Object, other.DisplayKey()))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// firstStaying is nil if no object that shares a value with m stays.
func (n renewal) firstStaying(m *desired.Manifest) *desired.Manifest {
	sharing := n.Desired.Sharing(m)
	if i := slices.IndexFunc(sharing, n.stays); i >= 0 {
		return sharing[i]
	}
	return nil
}
