package changes

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// renderOption matches the fields of a HelmRelease, an Application or a Kustomization that go into its render.
var renderOption = regexp.MustCompile(`^\.spec\.(chart|chartRef|values|valuesFrom|postRenderers|commonMetadata|sources?|path|patches|images|components|postBuild)\b`)

// parsed gives a field's value as YAML has it. That of an unknown, absent or unreadable one is nil.
func parsed(spelt *string) (content any) {
	if spelt != nil && yaml.Unmarshal([]byte(*spelt), &content) != nil {
		return nil
	}
	return content
}

// valuesIn lists the values that differ in a field that holds a whole values file.
func valuesIn(f api.ChangedField) (values []api.ChangedField, isDocument bool) {
	before, was := parsed(f.Before).(map[string]any)
	after, is := parsed(f.After).(map[string]any)
	return FieldsBetween(cluster.Key{}, before, after, fields.Shape{}, Mask{}), was || is
}

// tracesOf takes a changed field apart into the single texts and numbers that differ, which a render may show again.
func tracesOf(f api.ChangedField) (traces []api.ChangedField) {
	before, after := leavesOf(f.Path, f.Before), leavesOf(f.Path, f.After)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if before[path] != after[path] {
			traces = append(traces, api.ChangedField{Path: path, Before: new(before[path]), After: new(after[path])})
		}
	}
	return traces
}

func leavesOf(path string, spelt *string) map[string]string {
	leaves := map[string]string{}
	var walk func(path string, content any)
	walk = func(path string, content any) {
		switch content := content.(type) {
		case nil:
		case map[string]any:
			for key, entry := range content {
				walk(path+"."+key, entry)
			}
		case []any:
			for i, item := range content {
				entries, _ := item.(map[string]any)
				if name, named := entries["name"].(string); named {
					walk(path+"."+name, item)
				} else {
					walk(fmt.Sprint(path, ".", i), item)
				}
			}
		default:
			leaves[path] = fmt.Sprint(content)
		}
	}
	switch content := parsed(spelt).(type) {
	case map[string]any, []any:
		walk(path, content)
	default:
		// YAML would make 1.1 of the tag 1.10.
		if spelt != nil {
			leaves[path] = strings.TrimSpace(*spelt)
		}
	}
	return leaves
}

// likeness says how well a changed value explains a changed field of an object. It is zero if nothing ties the two together.
// A longer value is better proof, and a name that both have decides between equals. f is zero for an object that is made or deleted.
func likeness(trace api.ChangedField, object cluster.Key, f api.ChangedField) (score int) {
	names := strings.Split(strings.TrimSuffix(strings.ToLower(trace.Path), ".value"), ".")
	if f.Path == "" && slices.Contains(names, strings.ToLower(object.Kind)) || hasWord(strings.ToLower(strings.ReplaceAll(f.Path, ".", " ")), names[len(names)-1]) {
		score++
	}
	if f.Before == nil || f.After == nil {
		return score
	}
	was, is := *trace.Before, *trace.After
	shown := (was == "" || hasWord(*f.Before, was)) && (is == "" || hasWord(*f.After, is))
	// A value that has come or gone does not explain a field that has it both before and after.
	if shown && (was != "" || !hasWord(*f.Before, is)) && (is != "" || !hasWord(*f.After, was)) {
		score += 2 * (len(was) + len(is))
	}
	return score
}

// hasWord does not find 3 in 6.9.3, nor 6.9.0 in 6.9.0-rc.
func hasWord(text, word string) bool {
	const inner = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-"
	for from := 0; word != ""; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		from += at
		end := from + len(word)
		if (from == 0 || strings.IndexByte(inner, text[from-1]) < 0) && (end == len(text) || strings.IndexByte(inner, text[end]) < 0) {
			return true
		}
	}
	return false
}
