package foreign

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// SecretValues says which values of a chart come from Secrets.
type SecretValues struct {
	// Given has what each Secret gives, in its places.
	Given []map[string]any
	// Lost is set if a Secret of values cannot be read. It may have given any value that nothing else accounts for.
	Lost *OtherValues
}

// OtherValues are all the values that can be read, and the inline ones among them, which no Secret overrides.
type OtherValues struct{ Merged, Inline map[string]any }

// Texts spells those values, and the ones that other sets of values have in the same places. So a secret that has been
// rotated is still known.
func (s SecretValues) Texts(others ...map[string]any) []string {
	found := map[string]bool{}
	for _, secret := range s.Given {
		for _, values := range append(slices.Clip(others), secret) {
			collectAt(secret, values, found)
		}
	}
	if s.Lost != nil {
		for _, values := range others {
			collectUnexplained(values, s.Lost.Merged, s.Lost.Inline, found)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// collectUnexplained adds the scalars of content that merged does not have, unless inline has a value in their place.
func collectUnexplained(content, merged, inline any, found map[string]bool) {
	entries, isMap := content.(map[string]any)
	if !isMap && inline == nil && !fields.Equal(content, merged) {
		collectAt(nil, content, found)
	}
	mergedEntries, _ := merged.(map[string]any)
	inlineEntries, _ := inline.(map[string]any)
	for key, value := range entries {
		collectUnexplained(value, mergedEntries[key], inlineEntries[key], found)
	}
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
