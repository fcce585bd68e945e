package blame

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/text"
)

// leaf is a field of the source, of the live object, or of both.
type leaf struct {
	spelt    string
	segments []string
	// path and value are set if the field is inSource.
	path     fields.Path
	value    any
	inSource bool
	live     *api.OwnedField
	// whole is the spelt path of the field that is owned as one with it. That is its own, unless it is part of a list or a selector.
	whole string
}

func (l leaf) liveField() api.BlamedField {
	field := api.BlamedField{Path: l.spelt}
	if l.live != nil {
		field.Live, field.Owners, field.Autoscaler = l.live.Value, l.live.Owners, l.live.Autoscaler
	}
	return field
}

// leavesOf lists a manifest's fields as the live object spells them.
func leavesOf(key cluster.Key, content map[string]any, shape fields.Shape) (leaves []leaf) {
	if plain, _ := content["stringData"].(map[string]any); key.Is("", "Secret") {
		delete(content, "stringData")
		for name, value := range plain {
			fields.Set(content, fields.Named("data", name), value)
		}
	}
	for _, node := range fields.Flatten(content, shape, nil).Leaves {
		if node.Value != nil {
			spelt := node.Path.String()
			leaves = append(leaves, leaf{spelt: spelt, whole: spelt, segments: fields.Segments(node.Path), path: node.Path, value: node.Value, inSource: true})
		}
	}
	return leaves
}

// withLive adds the live fields, but for the status. ownership may be nil.
func withLive(leaves []leaf, ownership *api.Ownership) []leaf {
	if ownership == nil {
		return leaves
	}
	index := map[string]int{}
	for i, l := range leaves {
		index[l.spelt] = i
	}
	for i, live := range ownership.Fields {
		if at, both := index[live.Path]; both {
			leaves[at].live = &ownership.Fields[i]
		} else if live.Segments[0] != "status" {
			leaves = append(leaves, leaf{spelt: live.Path, whole: live.Path, segments: live.Segments, live: &ownership.Fields[i]})
		}
	}
	// A list's items stay in the source's order, and those that only the cluster has come after them.
	order := map[string]int{}
	for _, l := range leaves {
		for i := range l.segments {
			prefix := strings.Join(l.segments[:i+1], "\x00")
			order[prefix] = cmp.Or(order[prefix], len(order)+1)
		}
	}
	slices.SortStableFunc(leaves, func(a, b leaf) int {
		for i := range min(len(a.segments), len(b.segments)) {
			if a.segments[i] != b.segments[i] {
				first, _, _ := strings.Cut(a.segments[i], "[")
				second, _, _ := strings.Cut(b.segments[i], "[")
				return cmp.Or(strings.Compare(first, second), order[strings.Join(a.segments[:i+1], "\x00")]-order[strings.Join(b.segments[:i+1], "\x00")])
			}
		}
		return 0
	})
	return leaves
}

// parts splits a list or a map that is owned as one.
func (l leaf) parts() (parts []leaf) {
	add := func(element fieldpath.PathElement) {
		part, step := l, fields.Path{element}
		part.path = fields.Child(l.path, element)
		part.spelt, part.segments = part.path.String(), fields.Segments(part.path)
		if part.value, _ = fields.Get(l.value, step); l.live != nil {
			part.live = new(*l.live)
			part.live.Value, _ = fields.Get(l.live.Value, step)
		}
		parts = append(append(parts, part), part.parts()...)
	}
	switch value := l.value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			add(fieldpath.FieldNameElement(name))
		}
	case []any:
		for i := range value {
			add(fieldpath.IndexElement(i))
		}
	}
	return parts
}

// spellings are the ways to write a field's path: as the server does, with bare names, and with the items' indexes.
func spellings(leaves []leaf) [][]string {
	all := make([][]string, len(leaves))
	indexes, counts := map[string]int{}, map[string]int{}
	for i, l := range leaves {
		var exact, named, indexed string
		for _, segment := range l.segments {
			list, keys, isItem := strings.Cut(strings.TrimSuffix(segment, "]"), "[")
			name, index := segment, segment
			if _, err := strconv.Atoi(keys); isItem && err != nil {
				if _, known := indexes[exact+"."+segment]; !known {
					indexes[exact+"."+segment] = counts[exact+"."+list]
					counts[exact+"."+list]++
				}
				first, _, _ := strings.Cut(keys, ",")
				name, index = list+"["+first[strings.Index(first, "=")+1:]+"]", fmt.Sprintf("%s[%d]", list, indexes[exact+"."+segment])
			}
			exact, named, indexed = exact+"."+segment, named+"."+name, indexed+"."+index
		}
		all[i] = []string{plain(exact), plain(named), indexed}
	}
	return all
}

// plain drops what a shell would eat.
var plain = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace

// pick chooses the fields at or under a path, or else those whose path ends so.
func pick(leaves []leaf, spelt string) ([]leaf, error) {
	if spelt == "" {
		return leaves, nil
	}
	wanted := "." + strings.TrimPrefix(plain(spelt), ".")
	var parts []leaf
	for _, l := range leaves {
		parts = append(append(parts, l), l.parts()...)
	}
	for _, way := range []struct {
		among   []leaf
		matches func(path string) bool
	}{
		{parts, func(path string) bool { return path == wanted }},
		{leaves, func(path string) bool {
			return strings.HasPrefix(path, wanted+".") || strings.HasPrefix(path, wanted+"[")
		}},
		{parts, func(path string) bool { return strings.HasSuffix(path, wanted) }},
		{leaves, func(path string) bool {
			return strings.Contains(path, wanted+".") || strings.Contains(path, wanted+"[")
		}},
	} {
		var picked []leaf
		for i, written := range spellings(way.among) {
			if slices.ContainsFunc(written, way.matches) {
				picked = append(picked, way.among[i])
			}
		}
		if picked != nil {
			return picked, nil
		}
	}
	var paths []string
	for _, written := range spellings(leaves) {
		paths = append(paths, written[1])
	}
	remedy := "Leave PATH out to list its fields."
	if near := text.Nearest(wanted, paths); near != "" {
		remedy = "Did you mean " + near + "?"
	}
	return nil, api.Refusal(remedy, "neither the source nor the live object has a field %s", spelt)
}
