package desired

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/textdiff"
)

// contextLines is how many unchanged lines are shown around a changed one.
const contextLines = 3

// Differences lists the objects, hooks included, that differ between two revisions. A Secret's values are masked.
func Differences(from, to *State) ([]api.Difference, error) {
	return DifferencesOf(maskedContents(from, to))
}

// Versions is one object in two revisions, with its secrets masked. Either side is nil if that revision lacks it.
type Versions struct {
	Key           cluster.Key
	Before, After map[string]any
}

// Action is Create, Update or Prune.
func (v Versions) Action() api.Change {
	switch {
	case v.Before == nil:
		return api.Create
	case v.After == nil:
		return api.Prune
	}
	return api.Update
}

// Changed gives the objects, hooks included, that differ between two revisions, by key.
func Changed(from, to *State) []Versions { return changed(maskedContents(from, to)) }

func changed(before, after map[cluster.Key]map[string]any) (differing []Versions) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, key := range slices.SortedFunc(maps.Keys(all), cluster.Key.Compare) {
		if before[key] == nil || after[key] == nil || !fields.Equal(before[key], after[key]) {
			mask.Pair(key, before[key], after[key])
			differing = append(differing, Versions{key, before[key], after[key]})
		}
	}
	return differing
}

// DifferencesOf is Differences for two sets of parsed manifests. It changes them.
func DifferencesOf(before, after map[cluster.Key]map[string]any) ([]api.Difference, error) {
	var differences []api.Difference
	for _, object := range changed(before, after) {
		lines, err := ChangedLines(object.Before, object.After)
		if err != nil {
			return nil, err
		}
		differences = append(differences, api.Difference{Object: object.Key, Action: object.Action(), Lines: lines})
	}
	return differences, nil
}

func (d *State) contents() map[cluster.Key]map[string]any {
	contents := map[cluster.Key]map[string]any{}
	for _, m := range slices.Concat(d.Objects, d.Hooks) {
		contents[m.Key] = m.Content()
	}
	return contents
}

// ChangedLines compares two documents as YAML, and gives the lines of an api.Difference. It masks nothing.
func ChangedLines(before, after map[string]any) (lines []string, err error) {
	var texts [2]string
	for i, content := range []map[string]any{before, after} {
		if len(content) > 0 {
			encoded, err := manifest.MarshalYAML(content)
			if err != nil {
				return nil, err
			}
			texts[i] = string(encoded)
		}
	}
	signs := map[textdiff.Op]string{textdiff.Equal: "  ", textdiff.Delete: "- ", textdiff.Insert: "+ "}
	for _, edit := range textdiff.Fold(textdiff.Lines(strings.TrimSuffix(texts[0], "\n"), strings.TrimSuffix(texts[1], "\n")), contextLines) {
		if edit.Op == textdiff.Gap {
			lines = append(lines, fmt.Sprintf("@@ %d unchanged", edit.Skipped))
		} else {
			lines = append(lines, signs[edit.Op]+edit.Text)
		}
	}
	return lines, nil
}
