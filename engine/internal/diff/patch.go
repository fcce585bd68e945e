package diff

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Patch is a JSON patch. Unlike a merge patch, it can set a field to null.
type Patch []operation

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Manager is the field manager under which the Patch of a Write is sent.
func (Patch) Manager() string { return patchManager }

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patchBetween turns one version of an object into another. It replaces each differing part of the object and of its
// metadata whole, so that it also applies to a version whose status has moved on.
func patchBetween(from, to map[string]any) Patch { return Patch{}.appendEntries("", from, to) }

func (p Patch) appendEntries(pointer string, from, to map[string]any) Patch {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if _, remains := to[name]; !remains {
			p = append(p, operation{Op: "remove", Path: pointer + "/" + pointerEscaper.Replace(name)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to)) {
		old, existed := from[name]
		before, wasMap := old.(map[string]any)
		switch after, isMap := to[name].(map[string]any); {
		case pointer == "" && name == "metadata" && wasMap && isMap:
			p = p.appendEntries("/metadata", before, after)
		case !existed || !fields.Equal(old, to[name]):
			p = append(p, operation{"add", pointer + "/" + pointerEscaper.Replace(name), to[name]})
		}
	}
	return p
}

// guarded also stores the claims, and is refused unless the object is still at resourceVersion.
func (p Patch) guarded(resourceVersion string, claims fields.Claims) (Patch, error) {
	entries, err := claims.Entries()
	return append(p, operation{"add", "/metadata/resourceVersion", resourceVersion}, operation{"add", "/metadata/managedFields", entries}), err
}

// Disown returns the merge patch that removes the claim which the Patch of a Write has left, or nil if there is none.
func Disown(live *cluster.Object) (json.RawMessage, error) {
	claims, err := fields.ParseClaims(live.JSON)
	rest := claims.Where(func(claim *fields.Claim) bool { return claim.Manager != patchManager })
	if err != nil || len(rest) == len(claims) {
		return nil, err
	}
	return rest.Patch(live.ResourceVersion)
}
