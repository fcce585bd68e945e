// Package edit changes one field of a YAML or JSON file, and leaves every other byte as it is: comments,
// layout, line endings and encoding. It works on bytes, and must not read or write files.
package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Equal compares unstructured content, whatever Go types its numbers have.
func Equal(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// Apply makes a change in a file's document of the given index. A file without
// documents gets one. The result is read back, so it is right or an error.
// Nothing else changes: an alias of the changed value is given the old value.
func Apply(name string, data []byte, document int, change Change) ([]byte, error) {
	return apply(name, data, document, change, false)
}

// ApplyShared is Apply, except that the aliases of the changed value change with it.
func ApplyShared(name string, data []byte, document int, change Change) ([]byte, error) {
	return apply(name, data, document, change, true)
}

// maxRounds bounds how often one change may meet an anchor.
const maxRounds = 100

func apply(name string, data []byte, document int, change Change, shared bool) ([]byte, error) {
	text, saved, err := manifest.Decode(name, data)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.ParseLenient(name, text)
	if err != nil {
		return nil, err
	}
	current := func() any {
		if document < len(documents) {
			return documents[document].Value
		}
		return nil
	}
	want, err := change.On(current())
	if err != nil {
		return nil, err
	}
	hasAliases := document < len(documents) && len(aliasesIn(documents[document].Node)) > 0
	for range maxRounds {
		for _, step := range Differences(current(), want) {
			expected, err := step.On(current())
			if err == nil {
				text, documents, err = applyOne(name, text, documents, document, step)
			}
			if err != nil {
				return nil, err
			}
			if !hasAliases || Equal(expected, current()) {
				continue
			}
			// The step has changed an anchor, and so its aliases. What is left to do is worked out again.
			for _, effect := range Differences(expected, current()) {
				if shared && err == nil {
					want, err = effect.On(want)
				}
			}
			if err != nil {
				return nil, err
			}
			break
		}
		if Equal(current(), want) {
			return saved.Encode(text), nil
		}
		if !hasAliases {
			break
		}
	}
	return nil, errLayout(name)
}

func errLayout(name string) error {
	return fmt.Errorf("%s is laid out in a way that cannot be edited safely", name)
}

// applyOne makes a change whose path exists up to its last step, and names list items by index.
func applyOne(name string, text []byte, documents []manifest.Document, index int, change Change) ([]byte, []manifest.Document, error) {
	file := newSource(text)
	var cut splice
	if index < len(documents) {
		want, err := change.On(documents[index].Value)
		if err != nil {
			return nil, nil, err
		}
		cut = file.change(documents[index].Node, change, want)
		for _, alias := range file.orphans(documents[index].Node, cut) {
			text = alias.on(text)
		}
	} else {
		cut = file.firstDocument(change.Value)
	}
	text = cut.on(text)
	after, err := manifest.ParseLenient(name, text)
	if err != nil || len(after) != max(len(documents), index+1) {
		return nil, nil, errLayout(name)
	}
	for i := range documents {
		if i != index && !bytes.Equal(documents[i].JSON, after[i].JSON) {
			return nil, nil, errors.New("the edit would change another document")
		}
	}
	return text, after, nil
}

// splice replaces a range of the text. Its offsets count each line ending as one byte.
type splice struct {
	from, to int
	with     string
}

// on applies the splice to the text with its real line endings.
func (s splice) on(saved []byte) []byte {
	offset := func(plain int) int {
		at := 0
		for ; plain > 0 && at < len(saved); plain-- {
			if bytes.HasPrefix(saved[at:], []byte("\r\n")) {
				at++
			}
			at++
		}
		return at
	}
	with := []byte(s.with)
	if 2*bytes.Count(saved, []byte("\r\n")) > bytes.Count(saved, []byte("\n")) {
		with = bytes.ReplaceAll(with, []byte("\n"), []byte("\r\n"))
	}
	return bytes.Join([][]byte{saved[:offset(s.from)], with, saved[offset(s.to):]}, nil)
}
