// Package manifest turns users' files into text, and parses their YAML and JSON as kubectl does, however a
// file was saved. Every error is a *fault.Error with a file and a line.
//
// It must not open files, or quote a value from a file in an error.
package manifest

import (
	"bytes"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/fault"
)

// The limits on one file.
const (
	MaxFileSize = 64 << 20
	MaxDepth    = 256
	// MaxNodes bounds the keys, values, maps and lists, with each alias expanded. A node takes some 250 bytes.
	MaxNodes = 1_000_000
	// maxAliased bounds the bytes that aliases may add.
	maxAliased = 8 << 20
)

// Document is one YAML document or top-level JSON value. It is never empty or null.
type Document struct {
	// JSON is the document with sorted keys.
	JSON []byte
	// Value is the same in maps, slices, strings, bools, int64 and float64.
	Value any
	// Line is where its content starts in the file, from 1.
	Line int
	// Node is its syntax tree, with lines counted from the top of the file.
	Node *yaml.Node
	// Text is its source, in UTF-8.
	Text []byte
}

// Parse reads every document of a file. The name is only used in errors.
func Parse(name string, data []byte) ([]Document, error) {
	return parse(name, data, &converter{name: name})
}

// ParseLenient is Parse for Helm's inputs and output, where the last of two
// equal keys wins: published charts rely on that.
func ParseLenient(name string, data []byte) ([]Document, error) {
	return parse(name, data, &converter{name: name, lenient: true})
}

func parse(name string, data []byte, convert *converter) ([]Document, error) {
	text, _, err := Decode(name, data)
	if err != nil {
		return nil, err
	}
	var documents []Document
	for part := range split(normalize(text)) {
		found, err := part.documents(name)
		if err != nil {
			return nil, err
		}
		for _, document := range found {
			if document.Value, err = convert.value(document.Node, 0); err != nil {
				return nil, err
			}
			if document.Value == nil {
				continue
			}
			document.Line = document.Node.Line
			if document.JSON, err = MarshalJSON(document.Value); err != nil {
				return nil, problem(name, document.Line, "Quote .inf and .nan.", "a number here has no JSON form")
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// normalize makes every line end in LF, and drops the byte-order marks that
// concatenating files leaves at the start of a line.
func normalize(text []byte) []byte {
	for _, from := range []string{"\r\n", "\r", "\n" + utf8Mark} {
		if bytes.Contains(text, []byte(from)) {
			text = bytes.ReplaceAll(text, []byte(from), []byte("\n"))
		}
	}
	return text
}

func problem(name string, line int, remedy, format string, args ...any) error {
	return fault.New(fault.Diff, fault.Render, remedy, format, args...).At(name, line)
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:offset], []byte("\n"))
}
