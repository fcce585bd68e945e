package ignore

import (
	"encoding/json"
	"regexp"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// CompileAll compiles rules, and fails if any of them cannot be compiled.
func CompileAll(rules []Rule) ([]*Compiled, error) {
	var compiled []*Compiled
	for _, rule := range rules {
		one, err := Compile(rule)
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, one)
	}
	return compiled, nil
}

// For returns the rule that ignores one field of one object. It uses a JSON pointer where it can.
// A field inside a list gets a jq expression, which still matches after the list is reordered.
func For(key cluster.Key, path fields.Path) Rule {
	rule := Rule{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	var names []string
	for _, element := range path {
		if element.FieldName == nil {
			rule.JQ = []string{jqPath(path)}
			return rule
		}
		names = append(names, *element.FieldName)
	}
	rule.Pointers = []string{Pointer(names...)}
	return rule
}

func jqPath(path fields.Path) string {
	var stages []string
	stage := "."
	for _, element := range path {
		switch {
		case element.FieldName != nil:
			stage = jqField(stage, *element.FieldName)
		case element.Index != nil:
			stage += element.String()
		default:
			stages, stage = append(stages, stage+"[]?", "select("+jqTest(element)+")"), "."
		}
	}
	if stage != "." {
		stages = append(stages, stage)
	}
	return strings.Join(stages, " | ")
}

// jqTest is the condition that picks one item of an associative list.
func jqTest(item fieldpath.PathElement) string {
	if item.Value != nil {
		return ". == " + jqLiteral((*item.Value).Unstructured())
	}
	var tests []string
	for _, key := range *item.Key {
		tests = append(tests, jqField(".", key.Name)+" == "+jqLiteral(key.Value.Unstructured()))
	}
	return strings.Join(tests, " and ")
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func jqField(of, name string) string {
	if plainName.MatchString(name) {
		return strings.TrimSuffix(of, ".") + "." + name
	}
	return of + "[" + jqLiteral(name) + "]"
}

func jqLiteral(value any) string {
	// Parsed JSON always encodes.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
