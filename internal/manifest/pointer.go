package manifest

import (
	"slices"
	"strconv"
	"strings"
)

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer gives a path's segments as a JSON pointer into value. An item that is not there becomes "-".
func Pointer(value any, path []Step) []string {
	segments := make([]string, len(path))
	for i, step := range path {
		segments[i] = pointerEscapes.Replace(step.Field)
		if step.Field == "" {
			items, _ := value.([]any)
			segments[i] = "-"
			if index := step.IndexIn(items); index >= 0 {
				segments[i] = strconv.Itoa(index)
			}
		}
		value, _ = Get(value, path[i:i+1])
	}
	return segments
}

// Encloses reports whether a JSON patch's pointer leads to a field or to one around it.
func Encloses(outer, inner []string) bool {
	return len(outer) <= len(inner) && slices.EqualFunc(outer, inner[:len(outer)], func(a, b string) bool { return a == b || a == "-" })
}
