package manifest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// part is the text between two separators.
type part struct {
	text []byte
	line int
}

// split cuts at each line that starts with ---, as kubectl does, so that YAML
// and JSON can share a file and anchors stay within their document.
func split(text []byte) iter.Seq[part] {
	return func(yield func(part) bool) {
		start, first, offset, number := 0, 1, 0, 0
		for line := range bytes.Lines(text) {
			number++
			rest, dashes := bytes.CutPrefix(line, []byte("---"))
			if dashes && (len(rest) == 0 || strings.IndexByte(" \t\n#", rest[0]) >= 0) {
				if !yield(part{text[start:offset], first}) {
					return
				}
				start, first = offset, number
				if isBlank(rest) {
					start, first = offset+len(line), number+1
				}
			}
			offset += len(line)
		}
		yield(part{text[start:], first})
	}
}

// isBlank reports whether text holds only comments, directives and end marks.
func isBlank(text []byte) bool {
	for line := range bytes.Lines(text) {
		directive := bytes.HasPrefix(line, []byte("%YAML "))
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && !directive && string(line) != "..." {
			return false
		}
	}
	return true
}

func (p part) documents(name string) ([]Document, error) {
	if isBlank(p.text) {
		return nil, nil
	}
	if err := p.checkMarks(name); err != nil {
		return nil, err
	}
	var notJSON error
	if first := bytes.TrimSpace(p.text)[0]; first == '{' || first == '[' {
		documents, err := p.jsonDocuments(name)
		if err == nil {
			return documents, nil
		}
		notJSON = err
	}
	node, err := parseYAML(p.text)
	switch {
	case err != nil && notJSON != nil && looksLikeJSON.Match(p.text):
		return nil, notJSON
	case err != nil:
		return nil, p.explain(name, err)
	case node == nil:
		return nil, nil
	}
	shift(node, p.line-1)
	return []Document{{Node: node, Text: p.text}}, nil
}

var looksLikeJSON = regexp.MustCompile(`^[\s\[{]+"`)

// parseYAML reads one document, and insists that nothing follows it.
func parseYAML(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&next); err == nil {
		return nil, errors.New("a separator follows an unusual line break")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], nil
}

func shift(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// explain finds the line of a syntax error. The parser names only the start of the enclosing block, or no line
// at all. So this looks for the shortest start of the text that fails with the same error.
func (p part) explain(name string, err error) error {
	found := yamlMessage.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(found[1])
	message := found[2]
	var ends []int
	end := 0
	for line := range bytes.Lines(p.text) {
		end += len(line)
		ends = append(ends, end)
	}
	from := min(max(reported-1, 0), len(ends)-1)
	if strings.Contains(message, "end of stream") && reported >= len(ends) {
		from = 0
	}
	index := from + sort.Search(len(ends)-1-from, func(i int) bool {
		_, err := parseYAML(p.text[:ends[from+i]])
		return err != nil && strings.HasSuffix(err.Error(), message)
	})
	line := bytes.TrimSuffix(p.text[:ends[index]], []byte("\n"))
	line = line[bytes.LastIndexByte(line, '\n')+1:]
	if strings.HasPrefix(message, "unknown anchor") {
		// The name may be a password that starts with a star.
		return problem(name, p.line+index, "Quote the value, or define the anchor earlier in the same document.", "an alias names no anchor")
	}
	if cause, remedy := commonSlip(line, p.text[:ends[index]]); cause != "" {
		return problem(name, p.line+index, remedy, "invalid YAML: %s", cause)
	}
	return problem(name, p.line+index, "Check the indentation, quotes and colons on this line and the one above.", "invalid YAML: %s", message)
}

// commonSlip recognises common mistakes that the parser's message does not name. It gets the faulty line and
// the text up to it.
func commonSlip(line, text []byte) (cause, remedy string) {
	content := bytes.TrimLeft(line, " \t")
	switch {
	case bytes.Contains(text, []byte("<<<<<<< ")):
		return "the file holds the marks of a merge conflict", "Resolve the conflict."
	case bytes.ContainsRune(line[:len(line)-len(content)], '\t'):
		return "the line is indented with a tab", "Indent with spaces."
	case bytes.HasPrefix(content, []byte("```")):
		return "the line is a Markdown fence", "Remove the fences."
	case bytes.Contains(line, []byte("{{")):
		return "the line looks like a template", "Render it first, or quote the braces."
	case noBreakSpace.Match(text):
		return "a no-break space stands for a space, here or above", "Replace it with an ordinary space."
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("//")):
		return "neither JSON nor YAML has // comments", "Remove the comment."
	}
	return "", ""
}

var noBreakSpace = regexp.MustCompile(`(?m)(^ *|:|^ *-)\x{a0}`)
