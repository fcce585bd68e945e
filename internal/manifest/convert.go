package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// converter turns syntax trees into values by kubectl's rules, which are YAML 1.1's.
type converter struct {
	name    string
	lenient bool
	// aliases are those being expanded; aliased counts what all have added so far.
	aliases []*yaml.Node
	aliased int
	// nodes counts towards MaxNodes.
	nodes int
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, problem(c.name, node.Line, "Flatten the document.", "nesting is over the limit of %d levels", MaxDepth)
	}
	if c.nodes++; c.nodes > MaxNodes {
		return nil, tooManyNodes(c.name, node.Line)
	}
	if len(c.aliases) > 0 {
		const nodeOverhead = 16
		if c.aliased += nodeOverhead + len(node.Value); c.aliased > maxAliased {
			return nil, problem(c.name, c.aliases[0].Line, "Use fewer aliases of aliases.", "aliases expand to over the limit of %d MiB", maxAliased>>20)
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		if slices.Contains(c.aliases, node) {
			return nil, problem(c.name, node.Line, "Remove the alias.", "an alias refers to a value that contains it")
		}
		c.aliases = append(c.aliases, node)
		defer func() { c.aliases = c.aliases[:len(c.aliases)-1] }()
		return c.value(node.Alias, depth)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = c.value(child, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return c.scalar(node)
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	written := make(map[string]int, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		value, err := c.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if pair[0].Tag == "!!merge" {
			if !merge(fields, value) {
				return nil, problem(c.name, pair[0].Line, "Give << a map, or a list of maps.", "only maps can be merged")
			}
			continue
		}
		key, err := c.key(pair[0], depth)
		if err != nil {
			return nil, err
		}
		if first, twice := written[key]; twice && !c.lenient && !reflect.DeepEqual(fields[key], value) {
			remedy := "Remove one of them."
			if depth == 0 {
				remedy = "Remove one of them, or put --- between two objects."
			}
			return nil, problem(c.name, pair[0].Line, remedy, "duplicate key %q: line %d gives it another value", key, first)
		}
		fields[key], written[key] = value, pair[0].Line
	}
	return fields, nil
}

// merge applies a << key. As in kubectl it overrides the keys above it, and the first of several maps wins.
func merge(fields map[string]any, value any) bool {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		merged, ok := source.(map[string]any)
		if !ok {
			return false
		}
		maps.Copy(fields, merged)
	}
	return true
}

func (c *converter) key(node *yaml.Node, depth int) (string, error) {
	value, err := c.value(node, depth+1)
	if err != nil {
		return "", err
	}
	switch key := value.(type) {
	case string:
		return key, nil
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), nil
	case bool, int64, uint64:
		return fmt.Sprint(key), nil
	}
	return "", problem(c.name, node.Line, "Quote it. If it is a {{ template }}, render that first.", "a key must be text, not null, a list or a map")
}

var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	tag := node.ShortTag()
	if truth, ok := oldBooleans[node.Value]; ok && (node.Style == 0 || tag == "!!bool") {
		return truth, nil
	}
	switch tag {
	case "!!null":
		return nil, nil
	case "!!bool", "!!int", "!!float", "!!binary":
		var value any
		if node.Decode(&value) != nil {
			return nil, problem(c.name, node.Line, "Remove the tag or correct the value.", "the value is not a valid %s", tag)
		}
		if small, ok := value.(int); ok {
			return int64(small), nil
		}
		return value, nil
	}
	if node.Value == "" && !strings.HasPrefix(tag, "!!") && !c.lenient {
		return nil, problem(c.name, node.Line, "Quote the value.", "a value that starts with ! is a YAML tag, and would be lost")
	}
	return node.Value, nil
}
