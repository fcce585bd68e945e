package fields

import (
	"maps"
	"slices"
)

// ResourceVersion is the path of the version that guards a write.
var ResourceVersion = Named("metadata", "resourceVersion")

// Strings lists every string value at any depth of unstructured content.
func Strings(content any) (texts []string) {
	switch content := content.(type) {
	case string:
		return []string{content}
	case map[string]any:
		return Strings(slices.Collect(maps.Values(content)))
	case []any:
		for _, item := range content {
			texts = append(texts, Strings(item)...)
		}
	}
	return texts
}
