package ignore

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// Compiled is a rule that is ready to use, from any number of goroutines.
type Compiled struct {
	Rule Rule

	group, kind *regexp.Regexp
	pointers    [][]string
	programs    []*jqProgram
}

// Compile checks a rule. Its error names the part at fault and the column.
func Compile(rule Rule) (*Compiled, error) {
	switch {
	case rule.Kind == "":
		return nil, malformed(`Name a kind, or "*" for every kind.`, "the ignore rule has no kind")
	case len(rule.Pointers)+len(rule.JQ)+len(rule.Managers) == 0:
		return nil, malformed("Give a JSON pointer, a jq expression or a manager.", "the ignore rule names no field")
	case slices.Contains(rule.Managers, ""):
		return nil, malformed("Give the manager's name as `reconsole owners` shows it.",
			"managedFieldsManagers[%d] is empty", slices.Index(rule.Managers, ""))
	}
	c := &Compiled{Rule: rule}
	var err error
	if c.group, err = compileGlob("group", rule.Group); err != nil {
		return nil, err
	}
	if c.kind, err = compileGlob("kind", rule.Kind); err != nil {
		return nil, err
	}
	for i, pointer := range rule.Pointers {
		keys, err := parsePointer(pointer)
		if err != nil {
			return nil, malformed("Write it like /spec/replicas; inside a key, / is ~1 and ~ is ~0.", "jsonPointers[%d] %q, %v", i, pointer, err)
		}
		c.pointers = append(c.pointers, keys)
	}
	for i, expression := range rule.JQ {
		program, err := compileJQ(expression)
		if err != nil {
			return nil, malformed(`Write a jq path, like .spec.containers[] | select(.name == "web") | .image`, "jqPathExpressions[%d] %q, %v", i, expression, err)
		}
		c.programs = append(c.programs, program)
	}
	return c, nil
}

func malformed(remedy, format string, args ...any) error {
	return fault.New(fault.Diff, fault.Render, remedy, format, args...)
}

// Selects reports whether the rule is about this object.
func (c *Compiled) Selects(key cluster.Key) bool {
	return (c.Rule.Name == "" || c.Rule.Name == key.Name) &&
		(c.Rule.Namespace == "" || c.Rule.Namespace == key.Namespace) &&
		c.kind.MatchString(key.Kind) && c.group.MatchString(key.Group)
}

// Locations returns the places in object that the rule's pointers and jq
// expressions name, each as string keys and int indexes. An expression that
// fails on this object, as iterating over an absent list does, names what it
// found until then. Only one that goes over a limit is an error.
func (c *Compiled) Locations(object map[string]any) ([][]any, error) {
	var found [][]any
	for _, keys := range c.pointers {
		if location, _ := follow(object, keys); len(location) == len(keys) {
			found = append(found, location)
		}
	}
	if len(c.programs) == 0 {
		return distinct(found), nil
	}
	input := forJQ(object)
	for i, program := range c.programs {
		result, err := program.run(input)
		if err != nil {
			return nil, malformed("Simplify the expression, or use a JSON pointer.", "jqPathExpressions[%d] %q %v", i, c.Rule.JQ[i], err)
		}
		found = append(found, result.Locations...)
	}
	return distinct(found), nil
}

func distinct(locations [][]any) [][]any {
	if len(locations) < 2 {
		return locations
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(locations, func(location []any) bool {
		id := fmt.Sprintf("%#v", location)
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}
