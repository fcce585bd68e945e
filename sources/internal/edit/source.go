package edit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// source finds where nodes lie in a file's text. The parser tells only where they start.
type source struct {
	text  string
	lines []int
}

func newSource(text []byte) *source {
	s := &source{text: strings.ReplaceAll(string(text), "\r\n", "\n"), lines: []int{0}}
	for line := range strings.Lines(s.text) {
		s.lines = append(s.lines, s.lines[len(s.lines)-1]+len(line))
	}
	return s
}

func (s *source) start(node *yaml.Node) int {
	at := s.lines[min(node.Line, len(s.lines))-1]
	for range node.Column - 1 {
		_, width := utf8.DecodeRuneInString(s.text[at:])
		at += width
	}
	return at
}

var properties = regexp.MustCompile(`^([&!][^\s,\[\]{}]*[ \t]*)+`)

// content is where a node starts after its anchor and tag.
func (s *source) content(node *yaml.Node) int {
	at := s.start(node)
	return at + len(properties.FindString(s.text[at:]))
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isBlockScalar(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func isBlockCollection(node *yaml.Node) bool { return len(node.Content) > 0 && !isFlow(node) }

// end is the offset just after a node's last character.
func (s *source) end(node *yaml.Node) int {
	at := s.content(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return at + len("*") + len(node.Value)
	case isFlow(node):
		if at++; len(node.Content) > 0 {
			at = s.end(node.Content[len(node.Content)-1])
		}
		return min(at+len(filler.FindString(s.text[at:]))+1, len(s.text))
	case isBlockCollection(node):
		return s.end(node.Content[len(node.Content)-1])
	case isBlockScalar(node):
		return s.blockEnd(node)
	case node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return at + len(quoted.FindString(s.text[at:]))
	}
	for word := range strings.FieldsSeq(node.Value) {
		at = min(at+max(0, strings.Index(s.text[at:], word))+len(word), len(s.text))
	}
	return at
}

var (
	filler = regexp.MustCompile(`^([\s,:]|#.*)*`)
	quoted = regexp.MustCompile(`(?s)^("(\\.|[^"\\])*"|'(''|[^'])*')`)
)

// blockEnd finds the end of a block scalar by counting its visible characters. Folding and indentation change
// only white space, so that count is the same in the file and in the value.
func (s *source) blockEnd(node *yaml.Node) int {
	at := s.lineEnd(s.content(node))
	for word := range strings.FieldsSeq(node.Value) {
		at = min(at+max(0, strings.Index(s.text[at:], word))+len(word), len(s.text))
	}
	return s.lineEnd(at)
}

func (s *source) lineStart(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }

// lineEnd is the offset of the line break at or after the given one.
func (s *source) lineEnd(at int) int {
	if length := strings.IndexByte(s.text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(s.text)
}

// indentAt is the white space that starts an offset's line.
func (s *source) indentAt(at int) string {
	line := s.text[s.lineStart(at):s.lineEnd(at)]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (s *source) startsLine(at int) bool { return s.lineStart(at)+len(s.indentAt(at)) == at }

// entry is one key and value of a map, or one item of a list.
type entry struct {
	parent, key, value *yaml.Node
	index              int
}

func entryOf(parent *yaml.Node, index int) entry {
	if parent.Kind == yaml.MappingNode {
		return entry{parent, parent.Content[2*index], parent.Content[2*index+1], index}
	}
	return entry{parent: parent, value: parent.Content[index], index: index}
}

func entries(parent *yaml.Node) int {
	if parent.Kind == yaml.MappingNode {
		return len(parent.Content) / 2
	}
	return len(parent.Content)
}

// head is where an entry starts: its key, its dash, or in a flow list its value.
func (s *source) head(e entry) int {
	if e.key != nil {
		return s.start(e.key)
	}
	at := s.start(e.value)
	if isFlow(e.parent) {
		return at
	}
	for at > 0 {
		before := s.text[s.lineStart(at):at]
		before, _, _ = strings.Cut(before, "#")
		if dash := strings.LastIndexByte(before, '-'); dash >= 0 {
			return s.lineStart(at) + dash
		}
		at = max(0, s.lineStart(at)-1)
	}
	return 0
}

// afterMark is the offset after an entry's colon or dash.
func (s *source) afterMark(e entry) int {
	if e.key == nil {
		return s.head(e) + 1
	}
	at := s.end(e.key)
	return at + strings.IndexByte(s.text[at:], ':') + 1
}

// margin is the indentation of a block entry's siblings.
func (s *source) margin(e entry) string {
	at := s.head(e)
	return strings.Repeat(" ", at-s.lineStart(at))
}
