// Package embedded reads YAML that is a text inside another document, such as an Application's helm.values.
// A path to a field may go on into such a text. The text may have template actions, as in an ApplicationSet.
//
// It must not run a template.
package embedded

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Get is manifest.Get for a path that may go on into texts.
func Get(value any, path []manifest.Step) (any, bool) {
	text, steps := TextOn(value, path)
	if steps < 0 {
		return manifest.Get(value, path)
	}
	inner, _ := Parse(text)
	if _, isText := inner.(string); isText {
		return nil, false
	}
	return Get(inner, path[steps:])
}

// TextOn finds the first text that a path goes into, and how many steps lead to it. That is -1 if there is none.
func TextOn(value any, path []manifest.Step) (text string, steps int) {
	for i := range path {
		if text, isText := value.(string); isText {
			return text, i
		}
		value, _ = manifest.Get(value, path[i:i+1])
	}
	return "", -1
}

// Parse reads a text of at most one document. An action stays as it is written, and a line of only actions is skipped.
func Parse(text string) (value any, ok bool) {
	masked, unmask := text, func(same string) string { return same }
	if NeedsMask(text) {
		masked, unmask = Mask(text)
	}
	documents, err := manifest.ParseLenient("", []byte(masked))
	if err != nil || len(documents) != 1 {
		return nil, err == nil && len(documents) == 0
	}
	return mapTexts(documents[0].Value, unmask), true
}

// NeedsMask reports whether a text's actions keep it from being YAML.
func NeedsMask(text string) bool {
	if !IsTemplate(text) {
		return false
	}
	_, err := manifest.ParseLenient("", []byte(text))
	return err != nil
}

func mapTexts(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		for i := range value {
			value[i] = mapTexts(value[i], change)
		}
	case map[string]any:
		for key := range value {
			value[key] = mapTexts(value[key], change)
		}
	}
	return value
}

// IsTemplate reports whether a value has an action anywhere.
func IsTemplate(value any) bool { return strings.Contains(fmt.Sprint(value), "{{") }

var (
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	token       = regexp.MustCompile(`(?:#line)?ACTION(\d+)END`)
	onlyActions = regexp.MustCompile(`(?m)^([ \t]*)((?:ACTION\d+END[ \t]*)+\r?)$`)
)

// Mask makes YAML of a template. Each action becomes a plain word, and a line of only actions a comment.
// unmask puts them back, also into an edited text.
func Mask(text string) (masked string, unmask func(string) string) {
	var actions []string
	masked = action.ReplaceAllStringFunc(text, func(written string) string {
		actions = append(actions, written)
		return fmt.Sprintf("ACTION%dEND", len(actions)-1)
	})
	return onlyActions.ReplaceAllString(masked, "$1#line$2"), func(edited string) string {
		return token.ReplaceAllStringFunc(edited, func(word string) string {
			if i, err := strconv.Atoi(token.FindStringSubmatch(word)[1]); err == nil && i < len(actions) {
				return actions[i]
			}
			return word
		})
	}
}

// HasLogic reports whether a template has a line of only actions, such as a condition, and so may give any field.
func HasLogic(text string) bool {
	masked, _ := Mask(text)
	return strings.Contains(masked, "#lineACTION")
}
