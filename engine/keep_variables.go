package engine

import (
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine/internal/fields"
	document "github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// shortestSecret keeps a Secret's values such as "true" or "5432" from ruling out every change.
const shortestSecret = 6

// variableIn says why a change cannot go into a source whose variables Flux fills in, or "" if it can.
func variableIn(change sources.Change, d *desired, confidential []string) string {
	if i := slices.Index(d.rendered.Objects, change.Object); i >= 0 {
		spelt, _ := document.Get(d.unfilled[i].Value(), change.Path)
		if filled, _ := document.Get(change.Object.Value(), change.Path); !fields.Equal(spelt, filled) {
			return "Flux fills it in from a variable, which the live value would replace for every cluster"
		}
	}
	for _, text := range textsIn(change.Value) {
		if strings.Contains(text, "${") {
			return "Flux would take the ${ in its value for a variable"
		}
		if slices.ContainsFunc(confidential, func(secret string) bool {
			secret = strings.TrimSpace(secret)
			return len(secret) >= shortestSecret && strings.Contains(text, secret)
		}) {
			return "it holds a value from a Secret of substituteFrom"
		}
	}
	return ""
}
