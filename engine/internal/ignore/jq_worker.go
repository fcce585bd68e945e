package ignore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/itchyny/gojq"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/internal/worker"
)

// jq is a whole language, in which one line can fill the memory. Nearly all rules only select fields, and those run
// in this process, so that a heal needs no worker.

// selectors are the functions that build no value larger than their input.
var selectors = []string{
	"select", "not", "has", "length", "type", "empty", "any", "all", "first", "last", "values", "objects", "arrays", "strings",
	"startswith", "endswith", "contains", "test", "ascii_downcase",
}

// onlySelects reports whether a query has nothing but paths, comparisons, literals and selectors. It is true of nil.
func onlySelects(query *gojq.Query) bool {
	if query == nil {
		return true
	}
	if len(query.FuncDefs)+len(query.Patterns) > 0 {
		return false
	}
	if query.Term != nil {
		return termOnlySelects(query.Term)
	}
	switch query.Op {
	case gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr, gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe:
		return onlySelects(query.Left) && onlySelects(query.Right)
	}
	return false
}

func termOnlySelects(term *gojq.Term) bool {
	if slices.ContainsFunc(term.SuffixList, func(suffix *gojq.Suffix) bool { return !indexOnlySelects(suffix.Index) }) {
		return false
	}
	switch term.Type {
	case gojq.TermTypeIdentity, gojq.TermTypeRecurse, gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeString:
		return isLiteral(term.Str)
	case gojq.TermTypeIndex:
		return indexOnlySelects(term.Index)
	case gojq.TermTypeUnary:
		return termOnlySelects(term.Unary.Term)
	case gojq.TermTypeQuery:
		return onlySelects(term.Query)
	case gojq.TermTypeFunc:
		return slices.Contains(selectors, term.Func.Name) && !slices.ContainsFunc(term.Func.Args, func(arg *gojq.Query) bool { return !onlySelects(arg) })
	}
	return false
}

func indexOnlySelects(index *gojq.Index) bool {
	return index == nil || isLiteral(index.Str) && onlySelects(index.Start) && onlySelects(index.End)
}

func isLiteral(text *gojq.String) bool { return text == nil || len(text.Queries) == 0 }

type jqRequest struct {
	Expression string
	// Object is in JSON.
	Object []byte
	Time   time.Duration
}

var evaluating = worker.NewTask("jq", func(_ *worker.Parent, asked jqRequest) (jqResult, error) {
	program, err := compileJQ(asked.Expression)
	if err != nil {
		return jqResult{}, err
	}
	var object map[string]any
	if err := kjson.Unmarshal(asked.Object, &object); err != nil {
		return jqResult{}, err
	}
	return program.evaluate(forJQ(object), asked.Time)
})

func (p *jqProgram) runInWorker(input any) (jqResult, error) {
	// An app has many objects, and each would cost another worker.
	if last := p.overLimit.Load(); last.Stands() {
		return jqResult{}, last
	}
	object, err := json.Marshal(input)
	if err != nil {
		return jqResult{}, err
	}
	result, err := evaluating.Run(context.Background(), jqRequest{p.expression, object, jqTimeLimit}, worker.Call{
		// The worker stops the expression itself, unless that is stuck in one built-in function.
		Program: "jq " + p.expression, Time: jqTimeLimit + time.Second,
		Fail: func(_, cause string) error { return errors.New(cause) },
	})
	if limit, ok := errors.AsType[*worker.LimitError](err); ok {
		p.overLimit.Store(limit)
	}
	return result, err
}
