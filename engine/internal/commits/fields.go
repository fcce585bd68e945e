package commits

import (
	"encoding/json"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

// fieldChange has nil for a side that lacks the field.
type fieldChange struct {
	path          fields.Path
	before, after any
}

func differingLeaves(object desired.Versions, shape fields.Shape) (changes []fieldChange) {
	before, after := fields.Flatten(object.Before, shape, nil), fields.Flatten(object.After, shape, nil)
	for _, leaf := range after.Leaves {
		switch old := before.Leaf(leaf.ID); {
		case old == nil:
			changes = append(changes, fieldChange{path: leaf.Path, after: leaf.Value})
		case !fields.Equal(old.Value, leaf.Value):
			changes = append(changes, fieldChange{leaf.Path, old.Value, leaf.Value})
		}
	}
	for _, leaf := range before.Leaves {
		if after.Leaf(leaf.ID) == nil {
			changes = append(changes, fieldChange{path: leaf.Path, before: leaf.Value})
		}
	}
	return changes
}

// withoutGenerated drops the fields that differ between any two renders, such as a chart's random password.
func withoutGenerated(changes []fieldChange, manifests [2]*desired.Manifest) []fieldChange {
	if !manifests[0].Unstable || !manifests[1].Unstable {
		return changes
	}
	content := manifests[1].Content()
	return slices.DeleteFunc(changes, func(change fieldChange) bool {
		value, _ := fields.Get(content, change.path)
		return manifests[1].Generates(value)
	})
}

func (c fieldChange) view(secrets mask.Texts, withValues bool) api.ChangedField {
	field := api.ChangedField{Path: secrets.Scrub(c.path.String())}
	if withValues {
		before, after := secrets.Pair(c.before, c.after)
		field.Before, field.After = spell(before), spell(after)
	}
	return field
}

// spell gives "" for a field that is absent, since nil says that the value is not known.
func spell(value any) *string {
	spelt, isText := value.(string)
	if !isText && value != nil {
		// Parsed JSON always encodes.
		encoded, _ := json.Marshal(value)
		spelt = string(encoded)
	}
	return &spelt
}
