package desired

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// A bare target follows Helm's lifecycle, since its user would otherwise run Helm. An Application follows Argo CD's.

// FollowsHelm reports whether a hook runs as Helm would run it: alone, and without waiting for the objects' health.
func (r *Render) FollowsHelm(m *Manifest) bool {
	return r.Definition.Bare && m != nil && m.Hook != nil && m.Hook.OfHelm
}

// upgradeHooks are the hooks that a chart has only when it is rendered for an upgrade.
func (r *Render) upgradeHooks() []*sources.Object {
	if r.Rendered.Upgrade == nil || !r.Definition.Bare {
		return nil
	}
	return r.Rendered.Upgrade.Added
}

// followHelm adapts an object's annotations to Helm's lifecycle. It returns false for a form of a hook that no event uses.
func (r *Render) followHelm(object *sources.Object, annotations Annotations) (used bool) {
	hook := annotations.Hook()
	if hook == nil {
		// Argo CD makes a wave of any object's weight.
		delete(annotations, helmPrefix+"hook-weight")
		return true
	}
	upgrade := r.Rendered.Upgrade
	if upgrade == nil {
		return true
	}
	added := slices.Contains(upgrade.Added, object)
	if !added && !slices.ContainsFunc(upgrade.Dropped, func(dropped *sources.Object) bool { return bytes.Equal(dropped.JSON, object.JSON) }) {
		return true
	}
	// Each form of a hook runs only at the events for which the chart renders it so. Argo CD's events are for the form that Argo CD sees.
	events := slices.DeleteFunc(hook.Events, func(event string) bool {
		return added == (helmEvents[event] == "" || strings.HasSuffix(event, "-"+string(Install)))
	})
	annotations[helmPrefix+"hook"] = strings.Join(events, ",")
	return len(events) > 0
}

// separateCopies takes the hooks that have an ordinary object's name out of Hooks. Running such a hook would delete that object.
// Charts have them so that a later hook finds the object, such as its ServiceAccount, before the install has made it.
func (d *State) separateCopies() error {
	for _, m := range d.Hooks {
		original := d.ByKey[m.Key]
		switch {
		case original == nil:
			continue
		case !m.Hook.OfHelm:
			return fault.New(fault.Diff, fault.Render, "Remove or rename one of the two.", "the hook %s is also declared at %s:%d", m.Key, original.File, original.Line).At(m.File, m.Line)
		case kinds.RunsToEnd(m.Key) || !m.Unstable && !fields.Equal(withoutMetadata(m), withoutMetadata(original)):
			d.Warnings = append(d.Warnings, fmt.Sprintf("%s is both a hook and an ordinary object; only the ordinary one is applied", m.Key))
		}
		d.Copies = append(d.Copies, m)
	}
	d.Hooks = slices.DeleteFunc(d.Hooks, func(m *Manifest) bool { return d.ByKey[m.Key] != nil })
	for key := range d.Unmanaged {
		if d.ByKey[key] != nil {
			delete(d.Unmanaged, key)
		}
	}
	return nil
}

func withoutMetadata(m *Manifest) map[string]any {
	content := m.Content()
	delete(content, "metadata")
	return content
}
