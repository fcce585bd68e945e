package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// maxCount bounds the lists of numbers that a template may ask for. A larger list could fill the memory at once.
const maxCount = 1_000_000

var sprigUntilStep = sprig.TxtFuncMap()["untilStep"].(func(start, stop, step int) []int)

// loopFunctions replace the Sprig functions that templates loop with. They limit the count, and they fail once
// ctx has ended, which stops most endless loops.
func loopFunctions(ctx context.Context) template.FuncMap {
	untilStep := func(start, stop, step int) ([]int, error) {
		if step != 0 && (float64(stop)-float64(start))/float64(step) > maxCount {
			return nil, fmt.Errorf("the count is over the limit of %d", maxCount)
		}
		return sprigUntilStep(start, stop, step), ctx.Err()
	}
	return template.FuncMap{
		"untilStep": untilStep,
		"until": func(count int) ([]int, error) {
			if count < 0 {
				return untilStep(0, count, -1)
			}
			return untilStep(0, count, 1)
		},
	}
}

// addMapFunctions replaces the Sprig functions that list a map in a random order. Two renders could agree on one by
// chance. These give the order of the keys or its reverse, so an object that depends on it always shows as unstable.
func addMapFunctions(functions template.FuncMap, reversed bool) {
	keys := func(dicts ...map[string]any) []string {
		all := []string{}
		for _, dict := range dicts {
			names := slices.Sorted(maps.Keys(dict))
			if reversed {
				slices.Reverse(names)
			}
			all = append(all, names...)
		}
		return all
	}
	functions["keys"] = keys
	functions["values"] = func(dict map[string]any) []any {
		values := []any{}
		for _, key := range keys(dict) {
			values = append(values, dict[key])
		}
		return values
	}
}

// later returns a time that differs from now in every unit, from the second to the year.
func later() time.Time { return time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second) }
