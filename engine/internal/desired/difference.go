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

// DifferencesOf is Differences for two sets of parsed manifests. It changes them.
func DifferencesOf(before, after map[cluster.Key]map[string]any) ([]api.Difference, error) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var differences []api.Difference
	for _, key := range slices.SortedFunc(maps.Keys(all), cluster.Key.Compare) {
		difference, err := compareManifests(key, before[key], after[key])
		if err != nil {
			return nil, err
		}
		if difference.Action != api.None {
			differences = append(differences, difference)
		}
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

func compareManifests(key cluster.Key, before, after map[string]any) (api.Difference, error) {
	difference := api.Difference{Object: key, Action: api.Update}
	switch {
	case before == nil:
		difference.Action = api.Create
	case after == nil:
		difference.Action = api.Prune
	case fields.Equal(before, after):
		return api.Difference{Action: api.None}, nil
	}
	mask.Pair(key, before, after)
	var err error
	difference.Lines, err = ChangedLines(before, after)
	return difference, err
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
