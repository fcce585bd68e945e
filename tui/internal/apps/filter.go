package apps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// FilterHelp sums up the filter's syntax.
const FilterHelp = "text  status:  why:  ns:  label:  cluster:  manager:  !not"

// term is one word of a filter. An app is shown when all terms hold.
type term struct {
	key, value string
	negated    bool
}

func parseFilter(query string) ([]term, error) {
	var terms []term
	for _, word := range strings.Fields(strings.ToLower(query)) {
		var t term
		word, t.negated = strings.CutPrefix(word, "!")
		t.value = word
		if key, value, ok := strings.Cut(word, ":"); ok && slices.Contains(filterKeys, key) {
			t.key, t.value = key, value
		} else if ok && value == "" {
			return terms, fmt.Errorf("no filter %q; use %s", word, FilterHelp)
		}
		if t.value != "" {
			terms = append(terms, t)
		}
	}
	return terms, nil
}

var filterKeys = []string{"status", "why", "ns", "namespace", "label", "cluster", "context", "manager"}

// matchesApp looks at the app itself, not at its objects.
func (t term) matchesApp(e *entry) bool {
	switch app := e.App; t.key {
	case "":
		return ui.Contains(app.ID.Name, t.value)
	case "ns", "namespace":
		return ui.Contains(app.ID.Namespace, t.value)
	case "cluster":
		return ui.Contains(app.Cluster(), t.value)
	case "context":
		return ui.Contains(app.ID.Context, t.value)
	case "status":
		return slices.ContainsFunc(statuses(e.Row), t.starts)
	case "why":
		return slices.ContainsFunc(e.findings, func(finding *engine.Finding) bool {
			return ui.Contains(string(finding.Reason), t.value) || describe.Harm(finding) == t.value
		})
	case "label":
		name, value, exact := strings.Cut(t.value, "=")
		for key, has := range app.Labels {
			if exact && strings.EqualFold(key, name) && strings.EqualFold(has, value) || !exact && ui.Contains(key, name) {
				return true
			}
		}
	}
	return false
}

func (t term) starts(status string) bool { return strings.HasPrefix(strings.ToLower(status), t.value) }

func statuses(row Row) []string {
	app := row.App
	words := []string{string(app.Sync), string(app.Health), string(app.Loop)}
	if app.Pause != nil || app.SelfHealOff != nil {
		words = append(words, "paused")
	}
	if row.severity < describe.Progressing {
		words = append(words, "problem")
	}
	if row.finding != nil {
		words = append(words, "finding")
	}
	return words
}

func (t term) matchesObject(resource *engine.Resource) bool {
	switch t.key {
	case "":
		return ui.Contains(resource.ID.Kind+"/"+resource.ID.Name, t.value)
	case "ns", "namespace":
		return ui.Contains(resource.ID.Namespace, t.value)
	case "status":
		return t.starts("conflict") && describe.HasConflict(resource) || t.starts("fight") && resource.Fight != nil
	case "manager":
		return slices.ContainsFunc(resource.Fields, func(field engine.Field) bool {
			return slices.ContainsFunc(field.Owners, func(owner engine.Owner) bool { return ui.Contains(owner.Manager, t.value) })
		})
	}
	return false
}

// applyFilter reports whether the app passes. If it passes only because of some of its objects, it gives those.
func applyFilter(terms []term, e *entry) (passes bool, matched []*engine.Resource) {
	app := e.App
	candidates := app.Resources
	for _, t := range terms {
		own := t.matchesApp(e)
		if t.negated {
			// "!word" looks only at the app's name. "!key:value" looks at its objects too.
			if own || t.key != "" && slices.ContainsFunc(app.Resources, t.matchesObject) {
				return false, nil
			}
		} else if !own {
			matched = slices.DeleteFunc(slices.Clone(candidates), func(r *engine.Resource) bool { return !t.matchesObject(r) })
			if candidates = matched; len(matched) == 0 {
				return false, nil
			}
		}
	}
	return true, matched
}
