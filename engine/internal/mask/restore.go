package mask

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Restore puts the live values back into what a person has made of a masked object. shown is that object as they got it.
// ok is false if a mask is left whose value cannot be told.
func Restore(edited, shown, live any) (restored any, ok bool) {
	ok = true
	switch edited := edited.(type) {
	case map[string]any:
		was, _ := shown.(map[string]any)
		now, _ := live.(map[string]any)
		entries := make(map[string]any, len(edited))
		for name, entry := range edited {
			if entries[name], ok = Restore(entry, was[name], now[name]); !ok {
				break
			}
		}
		return entries, ok
	case []any:
		was, _ := shown.([]any)
		now, _ := live.([]any)
		items := make([]any, len(edited))
		for i := range edited {
			var before, current any
			if from := origin(i, edited, was); from >= 0 && len(was) == len(now) {
				before, current = was[from], now[from]
			}
			if items[i], ok = Restore(edited[i], before, current); !ok {
				break
			}
		}
		return items, ok
	case string:
		if edited == Live {
			return live, shown == Live && live != nil
		}
	}
	return edited, true
}

// origin finds the shown item that an edited one stems from, or returns -1.
func origin(i int, edited, shown []any) int {
	alike := func(item any) bool {
		if name := manifest.StringAt(edited[i], "name"); name != "" && name != Live {
			return manifest.StringAt(item, "name") == name
		}
		return fields.Equal(item, edited[i])
	}
	indexes := func(items []any) (found []int) {
		for index, item := range items {
			if alike(item) {
				found = append(found, index)
			}
		}
		return found
	}
	// Items that look alike keep their order. If one of them has gone, nothing tells which.
	switch ours, theirs := indexes(edited), indexes(shown); {
	case len(ours) == len(theirs):
		return theirs[slices.Index(ours, i)]
	case theirs == nil && len(edited) == len(shown):
		return i
	}
	return -1
}
