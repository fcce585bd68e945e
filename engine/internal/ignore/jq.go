package ignore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/reconsole/reconsole/internal/worker"
)

// jqTimeLimit bounds one expression on one object.
var jqTimeLimit = time.Second

const (
	// maxJQLength keeps the compiler, which is recursive, within the stack.
	maxJQLength  = 16 << 10
	maxLocations = 200_000
)

// jqProgram is a compiled expression.
type jqProgram struct {
	expression  string
	code        *gojq.Code
	onlySelects bool
	overLimit   atomic.Pointer[worker.LimitError]
}

// compileJQ compiles path(expression). With no options, gojq gives it no
// environment, inputs or modules.
func compileJQ(expression string) (*jqProgram, error) {
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("column 1: the expression is empty")
	}
	if len(expression) > maxJQLength {
		return nil, fmt.Errorf("column 1: the expression is over the limit of %d KiB", maxJQLength>>10)
	}
	written, err := gojq.Parse(expression)
	if err != nil {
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
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, err
	}
	return &jqProgram{expression: expression, code: code, onlySelects: onlySelects(written)}, nil
}

// jqResult is what an expression names in one object.
type jqResult struct {
	// Locations are the places that exist.
	Locations [][]any
	// Failed says that a step did not apply, as when it iterates over an absent list.
	Failed bool
}

// run takes the result of forJQ. Its error is that of a limit.
func (p *jqProgram) run(input any) (jqResult, error) {
	if !p.onlySelects && worker.Available() {
		return p.runInWorker(input)
	}
	return p.evaluate(input, jqTimeLimit)
}

func (p *jqProgram) evaluate(input any, limit time.Duration) (jqResult, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var found jqResult
	results := p.code.RunWithContext(ctx, input)
	for {
		result, ok := results.Next()
		switch {
		case ctx.Err() != nil:
			return jqResult{}, errors.New("did not finish within its time limit")
		case len(found.Locations) > maxLocations:
			return jqResult{}, fmt.Errorf("names over the limit of %d fields", maxLocations)
		case !ok:
			return found, nil
		}
		switch result := result.(type) {
		case error:
			// Go on: one container without env must not hide the next one's.
			found.Failed = true
		case []any:
			if len(result) > 0 {
				found.Locations = append(found.Locations, concrete(input, result, nil)...)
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
