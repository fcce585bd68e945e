package blame

import (
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
)

// contentHash is what Kustomize appends to a generated name. Its alphabet spells no word.
var contentHash = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// lastingName is the part of a name that stays when the object's content changes.
func lastingName(kind, name string) string {
	if kind != "ConfigMap" && kind != "Secret" {
		return name
	}
	return contentHash.ReplaceAllString(name, "")
}

// isVersion reports whether a key is that of the subject, in any revision.
func (s subject) isVersion(key cluster.Key) bool {
	if key == s.Key {
		return true
	}
	// An object that stands beside the subject is another.
	return key.GroupKind() == s.Key.GroupKind() && key.Namespace == s.Key.Namespace && s.state.Manifest(key) == nil &&
		lastingName(key.Kind, key.Name) == lastingName(s.Key.Kind, s.Key.Name)
}

// noteRename is for a change that has created the subject. If another object of its kind went with that, it may have been the subject.
func (p *past) noteRename(change api.ValueChange, objects []api.ChangedObject) {
	if slices.ContainsFunc(objects, func(o api.ChangedObject) bool { return o.Action == api.Prune && o.ID.GroupKind() == p.Key.GroupKind() }) {
		p.gap("The object has had this name since " + change.Cause() + ". Any values under an earlier name are left out.")
	}
}
