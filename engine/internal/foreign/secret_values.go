package foreign

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// SecretValues has the values of a chart that each Secret gives, in their places.
type SecretValues []map[string]any

// Texts spells those values, and the ones that other sets of values have in the same places. So a secret that has been
// rotated is still known.
func (s SecretValues) Texts(others ...map[string]any) []string {
	found := map[string]bool{}
	for _, secret := range s {
		for _, values := range append(slices.Clip(others), secret) {
			collectAt(secret, values, found)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// collectAt adds the scalars that content has wherever shape has a value.
func collectAt(shape, content any, found map[string]bool) {
	switch content := content.(type) {
	case map[string]any:
		entries, isMap := shape.(map[string]any)
		for key, value := range content {
			if inner, has := entries[key]; has || !isMap {
				collectAt(inner, value, found)
			}
		}
	case []any:
		for _, item := range content {
			collectAt(nil, item, found)
		}
	case string:
		if content != "" {
			found[content] = true
		}
	case int64:
		found[strconv.FormatInt(content, 10)] = true
	case float64:
		found[strconv.FormatFloat(content, 'f', -1, 64)], found[fmt.Sprint(content)] = true, true
	}
}
