package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
)

// patch is one of the overlay's own patches.
type patch struct {
	text   []byte
	target any
	// save returns the edits that give the patch a new text.
	save func(text []byte) (Edits, error)
}

// patches lists the overlay's patches, the last applied first.
func (o *overlay) patches() []patch {
	var patches []patch
	for _, field := range []string{"patchesStrategicMerge", "patches", "patchesJson6902"} {
		for i, entry := range o.list(field) {
			name, inline, at := manifest.StringAt(entry, "path"), manifest.StringAt(entry, "patch"), item(field, i, "patch")
			if text, isText := entry.(string); isText && strings.Contains(text, "\n") {
				inline, at = text, item(field, i)
			} else if isText {
				name = text
			}
			target, _ := manifest.Get(entry, manifest.Fields("target"))
			if inline != "" {
				patches = append(patches, patch{[]byte(inline), target, func(text []byte) (Edits, error) {
					return o.edited(o.file, 0, edit.Change{Path: at, Value: string(text)})
				}})
			} else if file, data, isOwn := o.own(name); isOwn {
				patches = append(patches, patch{data, target, func(text []byte) (Edits, error) { return Edits{file: text}, nil }})
			}
		}
	}
	slices.Reverse(patches)
	return patches
}

// inPatches proposes changing a value that a patch spells out, or else extending a patch for this object.
func (o *overlay) inPatches(extend bool) proposals {
	return func(yield func(Edits, error) bool) {
		for _, patch := range o.patches() {
			documents, _ := manifest.ParseLenient("", patch.text)
			for index, document := range documents {
				if !o.mayApply(patch, document.Value) {
					continue
				}
				for _, change := range o.patchChanges(document.Value, extend) {
					text, err := edit.Apply("a patch", patch.text, index, change)
					if err == nil && !yield(patch.save(text)) {
						return
					}
				}
			}
		}
	}
}

func (o *overlay) mayApply(patch patch, document any) bool {
	if patch.target != nil {
		kind := manifest.StringAt(patch.target, "kind")
		return kind == "" || strings.Contains(kind, o.object.Kind)
	}
	return manifest.StringAt(document, "kind") == o.object.Kind && strings.Contains(o.object.Name, manifest.StringAt(document, "metadata", "name"))
}

func (o *overlay) patchChanges(document any, extend bool) (changes []edit.Change) {
	operations, isJSON := document.([]any)
	switch _, spelt := manifest.Get(document, o.change.Path); {
	case extend && isJSON:
		return []edit.Change{{Path: []manifest.Step{{Index: len(operations)}}, Value: o.operation()}}
	case extend:
		return []edit.Change{o.mergeChange()}
	case !isJSON && spelt:
		return []edit.Change{o.change.Change}
	}
	wanted := manifest.Pointer(o.old, o.change.Path)
	for i, operation := range slices.Backward(operations) {
		at := strings.Split(manifest.StringAt(operation, "path"), "/")[1:]
		if !manifest.Encloses(at, wanted) || manifest.StringAt(operation, "op") == "test" {
			continue
		}
		if o.change.Remove && len(at) == len(wanted) {
			// If the base has the field too, the operation that set it now has to remove it.
			changes = append(changes, edit.Change{Path: []manifest.Step{{Index: i}}, Remove: true}, edit.Change{Path: []manifest.Step{{Index: i}}, Value: o.operation()})
		} else {
			changes = append(changes, o.change.From(len(at)).Under(manifest.Step{Index: i}, manifest.Step{Field: "value"}))
		}
	}
	return changes
}

// mergeChange returns the change in the form of a strategic merge patch.
func (o *overlay) mergeChange() edit.Change {
	path := slices.Clone(o.change.Path)
	for i, step := range path {
		if step.Field == "" && len(step.Keys) == 0 {
			// A list without keys can only be given whole.
			whole, _ := manifest.Get(o.want, path[:i])
			return edit.Change{Path: path[:i], Value: whole}
		}
		// Leave out a list key that the source does not set, such as a port's protocol. The patch would not
		// match with it.
		if existing, found := manifest.Get(o.old, path[:i+1]); found && len(step.Keys) > 0 {
			path[i].Keys = map[string]string{}
			for name, value := range step.Keys {
				if _, spelt := manifest.Get(existing, manifest.Fields(name)); spelt {
					path[i].Keys[name] = value
				}
			}
		}
	}
	switch {
	case !o.change.Remove:
		return edit.Change{Path: path, Value: o.change.Value}
	case path[len(path)-1].Field == "":
		return edit.Change{Path: append(path, manifest.Step{Field: "$patch"}), Value: "delete"}
	}
	return edit.Change{Path: path}
}

// operation returns the change in the form of a JSON patch.
func (o *overlay) operation() map[string]any {
	path := o.change.Path
	if o.change.Remove {
		return map[string]any{"op": "remove", "path": "/" + strings.Join(manifest.Pointer(o.old, path), "/")}
	}
	verb := "replace"
	for length := range len(path) {
		if found, _ := manifest.Get(o.old, path[:length+1]); found == nil {
			verb, path = "add", path[:length+1]
			break
		}
	}
	value, _ := manifest.Get(o.want, path)
	within := o.old
	if last := path[len(path)-1]; last.Placed && len(last.Before) > 0 {
		// In want, a new item has an index. In old, it could only be put at the end of the list.
		within = o.want
	}
	return map[string]any{"op": verb, "path": "/" + strings.Join(manifest.Pointer(within, path), "/"), "value": value}
}

// newPatches proposes a merge patch, which survives a reordered base, and then a JSON patch, which works on any kind.
func (o *overlay) newPatches() proposals {
	return func(yield func(Edits, error) bool) {
		header := map[string]any{"apiVersion": o.object.APIVersion, "kind": o.object.Kind, "metadata": map[string]any{"name": o.name()}}
		merge, _ := o.mergeChange().On(header)
		target := map[string]any{"kind": o.object.Kind, "name": regexp.QuoteMeta(o.name())}
		narrower := map[string]any{"kind": target["kind"], "name": target["name"], "namespace": o.object.Namespace}
		for _, entry := range []map[string]any{
			{"patch": patchText(merge)},
			{"patch": patchText(merge), "target": target},
			{"patch": patchText([]any{o.operation()}), "target": target},
			{"patch": patchText([]any{o.operation()}), "target": narrower},
		} {
			if !yield(o.edited(o.file, 0, edit.Change{Path: item("patches", len(o.list("patches"))), Value: entry})) {
				return
			}
		}
	}
}

// patchText formats a patch. Kustomize trims it, so a text at its very end would lose its last line break.
func patchText(patch any) string {
	text := edit.Format(patch)
	if trimmed, _ := manifest.Parse("", []byte(strings.TrimSpace(text))); len(trimmed) == 1 && !edit.Equal(trimmed[0].Value, patch) {
		return text + "# This line keeps the last line break of the text above.\n"
	}
	return text
}
