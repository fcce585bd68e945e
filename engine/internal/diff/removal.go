package diff

import (
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Removals lists the paths whose removal gets rid of a field with the fate Stay. The field itself is first. Each
// enclosing part that the source lacks follows, for the case that the server refuses the rest, such as half a probe.
func (c *Comparison) Removals(field Field, differing []Field) []fields.Path {
	if c.Key.Is("", "Service") && (field.Path.Equals(clusterIPPath) || fields.LastName(field.Path) == "ipFamilyPolicy") {
		// The server would accept the removal, and put the value back.
		return nil
	}
	var paths []fields.Path
	for depth := len(field.Path); depth > 0 && !fields.Has(c.desired.Root, field.Path[:depth]); depth-- {
		part := field.Path[:depth]
		inside := Under(differing, part)
		if slices.ContainsFunc(inside, func(other Field) bool { return other.Fate != Stay }) {
			break
		}
		// A list item goes with its last field, or its bare name would be left.
		if part[depth-1].Key != nil && len(inside) == 1 {
			paths = nil
		}
		paths = append(paths, part)
	}
	return paths
}

// Under returns the fields at or beneath a path.
func Under(all []Field, path fields.Path) []Field {
	prefix := fields.IDOf(path)
	return slices.DeleteFunc(slices.Clone(all), func(field Field) bool { return !field.ID.Under(prefix) })
}

// RemovalPatch is the merge patch that removes paths from one version of an object.
// It keeps the sections that the source has, even if they are left empty.
func RemovalPatch(live *cluster.Object, source map[string]any, paths []fields.Path) (json.RawMessage, error) {
	rest := live.Content()
	for _, path := range paths {
		parent := path[:len(path)-1]
		fields.Remove(rest, path)
		if fields.LastName(path) == accountField {
			fields.Remove(rest, fields.Field(parent, accountAlias))
		}
		wanted, _ := fields.Get(source, parent)
		if _, isSection := wanted.(map[string]any); isSection && !fields.Has(rest, parent) {
			fields.Set(rest, parent, map[string]any{})
		}
	}
	// Removing resourceVersion from the "before" side puts it into the patch. The server then refuses the patch if the
	// object has changed.
	before := live.Content()
	fields.Remove(before, fields.Named("metadata", "resourceVersion"))
	return mergePatch(before, rest)
}

// mergePatch turns one version of an object into another.
func mergePatch(from, to map[string]any) (json.RawMessage, error) {
	before, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}
