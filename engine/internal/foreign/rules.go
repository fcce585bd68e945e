package foreign

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// UsableRule returns a rule without its malformed pointers, expressions and managers, and a warning for each of those.
// The controllers skip a pointer that leads nowhere, and still use the rest. ok is false if nothing is left.
func UsableRule(rule ignore.Rule) (usable ignore.Rule, warnings []string, ok bool) {
	if _, err := ignore.Compile(rule); err == nil {
		return rule, nil, true
	}
	sound := func(parts []string, alone func(part []string) ignore.Rule) []string {
		return slices.DeleteFunc(slices.Clone(parts), func(part string) bool {
			probe := alone([]string{part})
			probe.Group, probe.Kind = rule.Group, rule.Kind
			_, err := ignore.Compile(probe)
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("An ignore rule has a part that cannot be used, and is read without it: %v.", err))
			}
			return err != nil
		})
	}
	usable = rule
	usable.Pointers = sound(rule.Pointers, func(part []string) ignore.Rule { return ignore.Rule{Pointers: part} })
	usable.JQ = sound(rule.JQ, func(part []string) ignore.Rule { return ignore.Rule{JQ: part} })
	usable.Managers = sound(rule.Managers, func(part []string) ignore.Rule { return ignore.Rule{Managers: part} })
	return usable, slices.Compact(warnings), len(usable.Pointers)+len(usable.JQ)+len(usable.Managers) > 0
}

// RemoveFirst gives the edit that removes the first item of a list that passes a test.
func RemoveFirst[Item any](content map[string]any, path []string, matches func(Item) bool) (edit Edit, found bool) {
	items, _ := get(content, path).([]any)
	for _, spelt := range items {
		var item Item
		// Parsed JSON always encodes.
		encoded, _ := json.Marshal(spelt)
		if json.Unmarshal(encoded, &item) == nil && matches(item) {
			return Append(spelt, path...).Reversed(), true
		}
	}
	return Edit{}, false
}
