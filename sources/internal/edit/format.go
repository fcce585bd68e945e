package edit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// literalText matches text that a literal block can hold without an indentation indicator or escapes.
	literalText = regexp.MustCompile(`^[^\s\pC][\PC\n\t]*$`)
	// dashUnderKey finds the first list, to see whether the file indents its lists.
	dashUnderKey = regexp.MustCompile(`(?m)^( *)[^\s#-][^\n#]*:\n( *)- `)
	// leadingKeys go first in a new map, as people write them.
	leadingKeys = []string{"apiVersion", "kind", "metadata", "name", "op", "target", "path"}
)

// Format writes a value as a YAML document.
func Format(value any) string { return (&source{}).block(value, "") + "\n" }

// Inline writes a value as one line of YAML.
func Inline(value any) string { return (&source{}).encode(nodeOf(value, yaml.FlowStyle)) }

func nodeOf(value any, style yaml.Style) *yaml.Node {
	node := &yaml.Node{Style: style}
	switch value := value.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		rank := func(key string) uint { return uint(slices.Index(leadingKeys, key)) }
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
			node.Content = append(node.Content, nodeOf(key, style), nodeOf(value[key], style))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item, style))
		}
	case string:
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
		if strings.Contains(value, "\n") {
			if style == 0 && literalText.MatchString(value) && !strings.HasSuffix(value, "\n\n") {
				node.Style = yaml.LiteralStyle
			}
		} else if plain, err := yaml.Marshal(value); err == nil && string(plain) == value+"\n" && value != "<<" {
			node.Style = 0 // Marshal also quotes what YAML 1.1 takes for a boolean.
		}
	default:
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: jsonText(value, "", "")}
	}
	return node
}

func (s *source) encode(node *yaml.Node) string {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if found := dashUnderKey.FindStringSubmatch(s.text); found != nil && found[1] == found[2] {
		encoder.CompactSeqIndent()
	}
	_ = encoder.Encode(node) // Apply reads the result back, and so catches a failure.
	return strings.TrimSuffix(out.String(), "\n")
}

// block writes a value in block style at a margin, with no line break at its end.
func (s *source) block(value any, margin string) string {
	return indent(s.encode(nodeOf(value, 0)), margin)
}

func indent(text, margin string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(margin)
		}
		out.WriteString(line)
	}
	return out.String()
}

// isJSON reports whether a collection looks like JSON, so that what joins it must be JSON too.
func (s *source) isJSON(node *yaml.Node) bool {
	if !isFlow(node) {
		return false
	}
	text := s.text[s.content(node):s.end(node)]
	return json.Valid([]byte(text)) && (len(node.Content) > 0 || strings.TrimSpace(s.text) == text)
}

// flow writes a value for a place inside a flow collection.
func (s *source) flow(value any, within *yaml.Node, margin string) string {
	if !s.isJSON(within) {
		wrapped := Inline([]any{value})
		return wrapped[1 : len(wrapped)-1]
	}
	unit := ""
	if len(within.Content) > 0 && within.Content[0].Line > within.Line {
		unit = strings.TrimPrefix(s.indentAt(s.start(within.Content[0])), s.indentAt(s.start(within)))
	}
	return jsonText(value, pick(unit == "", "", margin), unit)
}

func jsonText(value any, margin, unit string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, unit)
	_ = encoder.Encode(value) // Apply reads the result back, and so catches a failure.
	return strings.TrimSuffix(out.String(), "\n")
}

// restyled writes a string with the same quotes as the value that it replaces.
func (s *source) restyled(old *yaml.Node, value any, otherwise string) string {
	text, isText := value.(string)
	quotes := old.Style & (yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle)
	switch {
	case !isText || quotes == 0 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }):
		return otherwise
	case quotes == yaml.SingleQuotedStyle:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return jsonText(text, "", "")
}
