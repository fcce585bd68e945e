package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/textdiff"
)

// Difference is how one object differs between two revisions.
type Difference struct {
	Object ObjectID `json:"object"`
	// Action is Create, Update or Prune.
	Action Change `json:"action"`
	// Lines are the changed lines of its YAML with their context, each after "+ ", "- " or two spaces. A Secret's values are masked.
	Lines []string `json:"lines"`
}

// Compare renders two revisions of the tracked history and lists the objects that differ, hooks included.
func (e *Engine) Compare(ctx context.Context, id AppID, from, to string) ([]Difference, error) {
	a, err := e.app(id)
	if err != nil {
		return nil, err
	}
	before, err := a.manifestsAt(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := a.manifestsAt(ctx, to)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var differences []Difference
	for _, key := range slices.SortedFunc(maps.Keys(all), ObjectID.Compare) {
		difference, err := compareManifests(key, before[key], after[key])
		if err != nil {
			return nil, err
		}
		if difference.Action != None {
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

func (a *app) manifestsAt(ctx context.Context, revision string) (map[ObjectID]map[string]any, error) {
	if revision == "" {
		return nil, refusal("`reconsole history` lists the revisions.", "a revision is empty")
	}
	b, _, err := a.basisForRollback(ctx)
	if err != nil {
		return nil, err
	}
	d, err := a.desiredAt(ctx, b, revision)
	if err != nil {
		return nil, err
	}
	contents := map[ObjectID]map[string]any{}
	for _, m := range slices.Concat(d.order, d.hooks) {
		contents[m.key] = m.content()
	}
	return contents, nil
}

func compareManifests(key ObjectID, before, after map[string]any) (Difference, error) {
	difference := Difference{Object: key, Action: Update}
	switch {
	case before == nil:
		difference.Action = Create
	case after == nil:
		difference.Action = Prune
	case fields.Equal(before, after):
		return Difference{Action: None}, nil
	}
	if key.Is("", "Secret") {
		maskPair(key, before, after)
	}
	var texts [2]string
	for i, content := range []map[string]any{before, after} {
		if content != nil {
			encoded, err := yaml.Marshal(content)
			if err != nil {
				return difference, err
			}
			texts[i] = string(encoded)
		}
	}
	const contextLines = 3
	signs := map[textdiff.Op]string{textdiff.Equal: "  ", textdiff.Delete: "- ", textdiff.Insert: "+ "}
	for _, edit := range textdiff.Fold(textdiff.Lines(strings.TrimSuffix(texts[0], "\n"), strings.TrimSuffix(texts[1], "\n")), contextLines) {
		if edit.Op == textdiff.Gap {
			difference.Lines = append(difference.Lines, fmt.Sprintf("@@ %d unchanged", edit.Skipped))
		} else {
			difference.Lines = append(difference.Lines, signs[edit.Op]+edit.Text)
		}
	}
	return difference, nil
}

// maskPair masks two versions of a Secret so that a changed value shows as changed.
func maskPair(key ObjectID, before, after map[string]any) {
	mask := func(content map[string]any, choose func(fields.Path, any) string) {
		if content == nil {
			return
		}
		for _, leaf := range fields.Flatten(content, fields.Shape{}, nil).Leaves {
			if !leaf.Empty() {
				fields.Set(content, leaf.Path, masked(key, leaf.Path, leaf.Value, choose(leaf.Path, leaf.Value)))
			}
		}
	}
	mask(after, func(path fields.Path, value any) string {
		if old, _ := fields.Get(before, path); fields.Equal(old, value) {
			return maskedLive
		}
		return maskedDesired
	})
	mask(before, func(fields.Path, any) string { return maskedLive })
}
