package embedded

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Edit sets or removes the field at a path.
type Edit struct {
	Path   []manifest.Step
	Value  any
	Remove bool
}

// Guess is an edit of a template's inputs. Kinship is higher the more of the texts around it the output has.
type Guess struct {
	Edit
	Kinship int
}

// Guesses lists the edits of a template's inputs that would make an edit of its output, if the template only copies
// them: as a section, as a value or as part of a text. The likeliest comes first.
func Guesses(inputs, output any, edit Edit) (guesses []Guess) {
	spelt := fmt.Sprint(output)
	weight := func(value any) int {
		if text, isText := value.(string); isText && strings.Contains(spelt, text) {
			return len(text)
		}
		return 0
	}
	var visit func(at []manifest.Step, input any, kinship int)
	visit = func(at []manifest.Step, input any, kinship int) {
		fields, _ := input.(map[string]any)
		for _, value := range fields {
			kinship += weight(value)
		}
		for _, found := range slices.Concat(asSection(input, output, edit), asValue(input, output, edit)) {
			found.Path = slices.Concat(at, found.Path)
			guesses = append(guesses, Guess{found, kinship})
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			visit(append(slices.Clip(at), manifest.Step{Field: name}), fields[name], kinship+weight(name))
		}
		items, _ := input.([]any)
		for i, item := range items {
			visit(append(slices.Clip(at), manifest.Step{Index: i}), item, kinship)
		}
	}
	visit(nil, inputs, 0)
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(b.Kinship, a.Kinship) })
	return guesses
}

// asSection guesses that an input is a section around the field. A map that has the output's name may also take a
// section that the output lacks, under that section's name.
func asSection(input, output any, edit Edit) (edits []Edit) {
	fields, _ := input.(map[string]any)
	name := manifest.StringAt(output, "metadata", "name")
	names := slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(value any) bool {
		text, _ := value.(string)
		return text != "" && strings.Contains(name, text)
	})
	for length := 1; length <= len(edit.Path); length++ {
		section, found := Get(output, edit.Path[:length])
		switch rest := edit.Path[length:]; {
		case found && len(rest) > 0 && same(unfolded(section), unfolded(input)):
			edits = append(edits, Edit{rest, edit.Value, edit.Remove})
		case !found && names && edit.Path[length-1].Field != "":
			edits = append(edits, within(edit.Path[length-1:], edit.Value)...)
		}
	}
	return edits
}

// within sets a new section, and also each single section inside it, since a template may spell out the outer ones.
func within(path []manifest.Step, value any) []Edit {
	edits := []Edit{{Path: path, Value: value}}
	if path[0].Field == "valuesObject" {
		edits = append(edits, Edit{Path: slices.Concat(manifest.Fields("values"), path[1:]), Value: value})
	}
	if fields, _ := value.(map[string]any); len(path) == 1 && len(fields) == 1 {
		for name, inner := range fields {
			edits = append(edits, within(manifest.Fields(name), inner)...)
		}
	}
	return edits
}

// asValue guesses that an input is the field's value, or a part of its text.
func asValue(input, output any, edit Edit) (edits []Edit) {
	old, found := Get(output, edit.Path)
	if !IsScalar(input) || !IsScalar(old) || !IsScalar(edit.Value) {
		if found && same(input, old) {
			return []Edit{{Value: edit.Value, Remove: edit.Remove}}
		}
		return nil
	}
	whole, want, part := fmt.Sprint(old), fmt.Sprint(edit.Value), fmt.Sprint(input)
	for at := 0; at+len(part) <= len(whole) && (part != "" || whole == ""); at++ {
		rest, hasPrefix := strings.CutPrefix(want, whole[:at])
		if rest, hasSuffix := strings.CutSuffix(rest, whole[at+len(part):]); hasPrefix && hasSuffix && strings.HasPrefix(whole[at:], part) {
			edits = append(edits, Edit{Value: like(input, rest)})
		}
	}
	return edits
}

// same disregards the Go types of numbers: Helm has them all as floats.
func same(a, b any) bool {
	first, _ := manifest.MarshalJSON(a)
	second, _ := manifest.MarshalJSON(b)
	return a != nil && reflect.DeepEqual(first, second)
}

// IsScalar reports whether a value is a text, a number or a boolean.
func IsScalar(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

func unfolded(value any) any {
	if text, isText := value.(string); isText && strings.Contains(text, ":") {
		if inner, _ := Parse(text); inner != nil && !IsScalar(inner) {
			return inner
		}
	}
	return value
}

// like keeps an input that is a number or a boolean as one, if nothing is lost by that.
func like(old any, text string) any {
	if _, wasText := old.(string); !wasText {
		if value, _ := Parse(text); IsScalar(value) && fmt.Sprint(value) == text {
			return value
		}
	}
	return text
}
