package ignore

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/text"
)

// Hint says why a rule may match nothing among an app's objects. It is empty
// when the rule does name a field, or a manager, of one of them.
func Hint(rule Rule, objects map[cluster.Key]map[string]any) string {
	c, err := Compile(rule)
	if err != nil {
		return err.Error()
	}
	keys := slices.SortedFunc(maps.Keys(objects), cluster.Key.Compare)
	var selected []map[string]any
	for _, key := range keys {
		if c.Selects(key) {
			selected = append(selected, objects[key])
		}
	}
	if len(selected) == 0 {
		return c.selectionHint(keys)
	}
	var managers []string
	for _, object := range selected {
		locations, err := c.Locations(object)
		if err != nil {
			return err.Error()
		}
		managers = append(managers, managersOf(object)...)
		if len(locations) > 0 {
			return ""
		}
	}
	if slices.ContainsFunc(rule.Managers, func(name string) bool { return slices.Contains(managers, name) }) {
		return ""
	}
	return c.fieldHint(selected, managers)
}

func (c *Compiled) selectionHint(keys []cluster.Key) string {
	var kinds, groups, names, namespaces []string
	for _, key := range keys {
		kinds = append(kinds, key.Kind)
		if !c.kind.MatchString(key.Kind) {
			continue
		}
		groups = append(groups, key.Group)
		if !c.group.MatchString(key.Group) {
			continue
		}
		names = append(names, key.Name)
		if c.Rule.Name == "" || c.Rule.Name == key.Name {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	rule := c.Rule
	switch {
	case len(groups) == 0:
		return fmt.Sprintf("The app has no object of kind %s.%s", rule.Kind, suggest(rule.Kind, kinds))
	case len(names) == 0 && groups[0] == "":
		return fmt.Sprintf("%s is in the core group: leave the group empty.", rule.Kind)
	case len(names) == 0 && rule.Group == "":
		return fmt.Sprintf("An empty group means the core group only: set the group to %s.", groups[0])
	case len(names) == 0:
		return fmt.Sprintf("%s is in the group %s, not %s.", rule.Kind, groups[0], rule.Group)
	case len(namespaces) == 0 && strings.ContainsAny(rule.Name, "*?"):
		return "A name is exact, not a pattern: leave it empty to match every " + rule.Kind + "."
	case len(namespaces) == 0:
		return fmt.Sprintf("The app has no %s named %s.%s", rule.Kind, rule.Name, suggest(rule.Name, names))
	case namespaces[0] == "":
		return fmt.Sprintf("%s is cluster-scoped: leave the namespace empty.", rule.Kind)
	}
	return fmt.Sprintf("The %s is in the namespace %s, not %s.", rule.Kind, namespaces[0], rule.Namespace)
}

func (c *Compiled) fieldHint(objects []map[string]any, managers []string) string {
	for _, object := range objects {
		for _, keys := range c.pointers {
			if hint := pointerHint(object, keys); hint != "" {
				return hint
			}
		}
	}
	for i, program := range c.programs {
		if result, err := program.run(forJQ(objects[0])); result.Failed || err != nil {
			// jq's own message quotes values, which may be a Secret's.
			return fmt.Sprintf("%s fails on the selected objects: a step of it is absent or of another type.", c.Rule.JQ[i])
		}
	}
	if len(c.Rule.Managers) > 0 {
		name := c.Rule.Managers[0]
		return fmt.Sprintf("No selected object has a manager named %s.%s", name, suggest(name, managers))
	}
	return "No selected object has such a field at present."
}

func pointerHint(object map[string]any, keys []string) string {
	location, last := follow(object, keys)
	known, rest := keys[:len(location)], keys[len(location):]
	switch parent := last.(type) {
	case map[string]any:
		for n := len(rest); n > 1; n-- {
			joined := strings.Join(rest[:n], "/")
			if _, ok := parent[joined]; ok {
				return "A / inside a key is written ~1: use " + Pointer(slices.Concat(known, []string{joined}, rest[n:])...)
			}
		}
		if near := text.Nearest(rest[0], slices.Collect(maps.Keys(parent))); near != "" {
			return fmt.Sprintf("There is no field %s. Did you mean %s?", rest[0], Pointer(slices.Concat(known, []string{near}, rest[1:])...))
		}
	case []any:
		if _, err := strconv.Atoi(rest[0]); err != nil {
			return Pointer(known...) + " is a list, and a pointer takes only an index there: use a jq expression for names and wildcards."
		}
	}
	// The annotation may not be set yet, but the pointer can never reach it.
	if i := slices.IndexFunc(keys, func(key string) bool { return key == "annotations" || key == "labels" }); i >= 0 && len(keys) > i+2 {
		return "A / inside a key is written ~1: use " + Pointer(append(slices.Clone(keys[:i+1]), strings.Join(keys[i+1:], "/"))...)
	}
	if slices.Contains(rest, "*") {
		return "A pointer has no wildcards: use a jq expression."
	}
	return ""
}

func suggest(word string, candidates []string) string {
	if near := text.Nearest(word, candidates); near != "" {
		return " Did you mean " + near + "?"
	}
	return ""
}

func managersOf(object map[string]any) []string {
	var names []string
	for _, entry := range (&unstructured.Unstructured{Object: object}).GetManagedFields() {
		names = append(names, entry.Manager)
	}
	return names
}
