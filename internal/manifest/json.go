package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// jsonDocuments reads a series of JSON values. The YAML parser cannot be used: it refuses some of JSON's
// escapes, and values with no separator between them.
func (p part) jsonDocuments(name string) ([]Document, error) {
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	scanner := jsonScanner{text: p.text, line: p.line, column: 1}
	var documents []Document
	for {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, p.explainJSON(name, err, int(decoder.InputOffset()))
		}
		// Values may follow each other with no mark between them. One too many is enough to be refused.
		if documents = append(documents, Document{Node: scanner.value(), Text: raw}); len(documents) > MaxNodes {
			return documents, nil
		}
	}
}

func (p part) explainJSON(name string, err error, start int) error {
	const remedy = "Check the commas, quotes and brackets on this line and the one above."
	var syntax *json.SyntaxError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(json.Unmarshal(p.text[start:], new(json.RawMessage)), &syntax) {
		return problem(name, p.line-1+lineAt(p.text, len(bytes.TrimRight(p.text, " \t\n"))), remedy, "invalid JSON: it ends too early")
	}
	message := syntax.Error()
	if _, where, quoted := strings.Cut(message, "' "); quoted {
		message = "unexpected character " + where
	}
	return problem(name, p.line-1+lineAt(p.text, start+max(0, int(syntax.Offset)-1)), remedy, "invalid JSON: %s", message)
}

// jsonScanner builds syntax trees from JSON that is known to be valid.
type jsonScanner struct {
	text                 []byte
	offset, line, column int
}

func (s *jsonScanner) take(length int) []byte {
	taken := s.text[s.offset : s.offset+length]
	s.offset += length
	s.column += utf8.RuneCount(taken)
	return taken
}

// peek moves to the next value or closing bracket.
func (s *jsonScanner) peek() byte {
	for ; ; s.offset++ {
		switch next := s.text[s.offset]; next {
		case '\n':
			s.line, s.column = s.line+1, 1
		case ' ', '\t', ',', ':':
			s.column++
		default:
			return next
		}
	}
}

func (s *jsonScanner) value() *yaml.Node {
	first := s.peek()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line, Column: s.column}
	rest := s.text[s.offset:]
	switch first {
	case '{', '[':
		node.Kind, node.Style = yaml.MappingNode, yaml.FlowStyle
		if first == '[' {
			node.Kind = yaml.SequenceNode
		}
		s.take(1)
		for next := s.peek(); next != '}' && next != ']'; next = s.peek() {
			node.Content = append(node.Content, s.value())
		}
		s.take(1)
	case '"':
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
		end := 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		if quoted := s.take(end + 1); bytes.IndexByte(quoted, '\\') < 0 {
			node.Value = string(quoted[1:end])
		} else {
			_ = json.Unmarshal(quoted, &node.Value) // It has been validated.
		}
	default:
		end := bytes.IndexAny(rest[1:], " \t\n,]}[{\"") + 1
		if end == 0 {
			end = len(rest)
		}
		node.Value = string(s.take(end))
	}
	return node
}
