package ignore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// jqTimeLimit bounds one expression on one object.
var jqTimeLimit = time.Second

var errTooSlow = errors.New("did not finish within its time limit")

// compileJQ compiles path(expression). With no options, gojq gives it no
// environment, inputs or modules.
func compileJQ(expression string) (*gojq.Code, error) {
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("column 1: the expression is empty")
	}
	if _, err := gojq.Parse(expression); err != nil {
		start := 0
		var syntax *gojq.ParseError
		if errors.As(err, &syntax) {
			start = min(max(syntax.Offset-len(syntax.Token), 0), len(expression))
		}
		return nil, fmt.Errorf("column %d: %w", utf8.RuneCountInString(expression[:start])+1, err)
	}
	// The line break ends a jq comment, which would otherwise swallow the closing parenthesis.
	query, err := gojq.Parse("path(" + expression + "\n)")
	if err != nil {
		return nil, errors.New("column 1: it is not a path expression")
	}
	return gojq.Compile(query)
}

// runJQ returns the existing places that program names, and the error that stopped it.
func runJQ(program *gojq.Code, input any) ([][]any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeLimit)
	defer cancel()
	var found [][]any
	var failure error
	results := program.RunWithContext(ctx, input)
	for {
		result, ok := results.Next()
		if ctx.Err() != nil {
			return nil, errTooSlow
		}
		if !ok {
			return found, failure
		}
		switch result := result.(type) {
		case error:
			// Go on: one container without env must not hide the next one's.
			failure = result
		case []any:
			if len(result) > 0 {
				found = append(found, concrete(input, result, nil)...)
			}
		}
	}
}

// concrete resolves a jq path, whose steps may be negative indexes or slices.
func concrete(value any, steps, prefix []any) [][]any {
	if len(steps) == 0 {
		return [][]any{prefix}
	}
	extend := func(step any) []any { return append(prefix[:len(prefix):len(prefix)], step) }
	if key, isKey := steps[0].(string); isKey {
		parent, _ := value.(map[string]any)
		if child, ok := parent[key]; ok {
			return concrete(child, steps[1:], extend(key))
		}
		return nil
	}
	list, _ := value.([]any)
	start, end := 0, len(list)
	for len(steps) > 0 {
		slice, isSlice := steps[0].(map[string]any)
		if !isSlice {
			break
		}
		size := end - start
		from := min(max(position(slice["start"], size, 0), 0), size)
		to := min(max(position(slice["end"], size, size), from), size)
		start, end, steps = start+from, start+to, steps[1:]
	}
	if len(steps) == 0 {
		var items [][]any
		for index := start; index < end; index++ {
			items = append(items, extend(index))
		}
		return items
	}
	index := start + position(steps[0], end-start, -1)
	if index < start || index >= end {
		return nil
	}
	return concrete(list[index], steps[1:], extend(index))
}

// position reads a jq index, which counts from the end when negative.
func position(number any, size, absent int) int {
	var index int
	switch number := number.(type) {
	case int:
		index = number
	case float64:
		index = int(number)
	default:
		return absent
	}
	if index < 0 {
		return index + size
	}
	return index
}

// forJQ copies unstructured content into the types that gojq takes.
func forJQ(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, child := range value {
			copied[key] = forJQ(child)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, child := range value {
			copied[i] = forJQ(child)
		}
		return copied
	case int64:
		return int(value)
	}
	return value
}
