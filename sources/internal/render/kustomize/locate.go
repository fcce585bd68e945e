//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Locate finds the patch or the kustomization entry that sets a field of an object last.
// The file is "" if none does, so that the value comes from the object's own declaration.
func Locate(r *toolkit.Run, dir toolkit.Path, object *toolkit.Object, path []manifest.Step) (file string, line int, err error) {
	b, err := newBuild(r, dir)
	if err != nil {
		return "", 0, err
	}
	objects, err := b.objects()
	for _, built := range objects {
		if built.ID() != object.ID() {
			continue
		}
		if found := b.setter(built, path); found.layer != nil {
			return found.file.String(), found.line, nil
		}
		break
	}
	return "", 0, err
}

// change is one entry of a kustomization that alters objects.
type change struct {
	field []manifest.Step
	patch *types.Patch
	// remove takes the entry away, without touching the lists of other copies.
	remove func(*types.Kustomization)
}

// changes lists a layer's entries in the order in which Kustomize applies them.
func (l *layer) changes() []change {
	type k = types.Kustomization
	single := func(field string, set bool, remove func(*k)) []change {
		if !set {
			return nil
		}
		return []change{{field: manifest.Fields(field), remove: remove}}
	}
	return slices.Concat(
		listed(l, "configMapGenerator", nil, func(k *k) *[]types.ConfigMapArgs { return &k.ConfigMapGenerator }),
		listed(l, "secretGenerator", nil, func(k *k) *[]types.SecretArgs { return &k.SecretGenerator }),
		listed(l, "generators", nil, func(k *k) *[]string { return &k.Generators }),
		listed(l, "patchesStrategicMerge", l.mergePatches(), func(k *k) *[]types.PatchStrategicMerge { return &k.PatchesStrategicMerge }),
		listed(l, "patches", l.Patches, func(k *k) *[]types.Patch { return &k.Patches }),
		single("namespace", l.Namespace != "", func(k *k) { k.Namespace = "" }),
		single("namePrefix", l.NamePrefix != "", func(k *k) { k.NamePrefix = "" }),
		single("nameSuffix", l.NameSuffix != "", func(k *k) { k.NameSuffix = "" }),
		listed(l, "labels", nil, func(k *k) *[]types.Label { return &k.Labels }),
		single("commonLabels", len(l.CommonLabels) > 0, func(k *k) { k.CommonLabels = nil }),
		single("commonAnnotations", len(l.CommonAnnotations) > 0, func(k *k) { k.CommonAnnotations = nil }),
		listed(l, "patchesJson6902", l.PatchesJson6902, func(k *k) *[]types.Patch { return &k.PatchesJson6902 }),
		listed(l, "replicas", nil, func(k *k) *[]types.Replica { return &k.Replicas }),
		listed(l, "images", nil, func(k *k) *[]types.Image { return &k.Images }),
		listed(l, "replacements", nil, func(k *k) *[]types.ReplacementField { return &k.Replacements }),
		listed(l, "transformers", nil, func(k *k) *[]string { return &k.Transformers }),
		listed(l, "vars", nil, func(k *k) *[]types.Var { return &k.Vars }),
	)
}

func listed[T any](l *layer, field string, patches []types.Patch, list func(*types.Kustomization) *[]T) []change {
	changes := make([]change, len(*list(&l.Kustomization)))
	for i := range changes {
		changes[i] = change{field: entry(field, i), remove: func(k *types.Kustomization) {
			*list(k) = slices.Delete(slices.Clone(*list(k)), i, i+1)
		}}
		if patches != nil {
			changes[i].patch = &patches[i]
		}
	}
	return changes
}

// position is a line of a file.
type position struct {
	file toolkit.Path
	line int
	// layer and change are set where a kustomization's entry gives the value.
	layer  *layer
	change change
}

// setter finds the last entry that decides a field: without that entry, the field would differ. The result's
// layer is nil if there is no such entry.
func (b *build) setter(target builtObject, path []manifest.Step) position {
	want, found := manifest.Get(target.Value(), path)
	for !found {
		path = path[:len(path)-1]
		want, found = manifest.Get(target.Value(), path)
	}
	for _, l := range slices.Backward(b.layers) {
		for _, change := range slices.Backward(l.changes()) {
			if len(path) == 0 || b.Context().Err() != nil || !change.mayTouch(target.Kind, path) {
				continue
			}
			written, exact := b.positionIn(l, change, target, path)
			if exact && change.patch.Target == nil || b.differsWithout(l, change, target, path, want) {
				return written
			}
		}
	}
	return position{}
}

// mayTouch is false for an entry that cannot set the field. That saves a trial build.
func (c change) mayTouch(kind string, path []manifest.Step) bool {
	switch last := path[len(path)-1].Field; c.field[0].Field {
	case "replicas":
		return last == "replicas"
	case "images":
		return last == "image"
	case "namespace":
		return last == "namespace"
	case "configMapGenerator":
		return kind == "ConfigMap"
	case "secretGenerator":
		return kind == "Secret"
	}
	return true
}

func (b *build) differsWithout(l *layer, c change, target builtObject, path []manifest.Step, want any) bool {
	whole := l.Kustomization
	defer func() { l.Kustomization = whole }()
	c.remove(&l.Kustomization)
	resources, err := b.execute(true)
	if err != nil {
		return false
	}
	objects, _ := b.trace(resources, true)
	differs := false
	for _, other := range objects {
		if other.ID() != target.ID() && (other.from == nil || other.from != target.from) {
			continue
		}
		got, _ := manifest.Get(other.Value(), path)
		if differs = !reflect.DeepEqual(got, want); other.ID() == target.ID() {
			break
		}
	}
	return differs
}

// positionIn finds the line of an entry that mentions the field. exact is true if the entry is a merge patch
// for this object that spells out the whole path.
func (b *build) positionIn(l *layer, c change, target builtObject, path []manifest.Step) (found position, exact bool) {
	found = position{file: l.file, line: l.document.LineOf(c.field...), layer: l, change: c}
	if _, steps := l.document.Find(c.field); steps < len(c.field) {
		found.line = 0 // The Application adds this entry.
	}
	if c.patch == nil {
		if node := nodeAt(l.document, c.field); node != nil {
			for _, key := range []string{path[len(path)-1].Field, "newTag", "count"} {
				if line := lineOfKey(node, key); line > 0 {
					found.line = line
					break
				}
			}
		}
		return found, false
	}
	documents, offset := b.patchDocuments(l, c, &found)
	deepest := 0
	for _, document := range documents {
		line, steps := findInPatch(document, target, path)
		if steps > deepest && found.line > 0 {
			deepest, found.line = steps, offset+line
			_, isMerge := document.Value.(map[string]any)
			exact = isMerge && steps == len(path) && isFor(document, target)
		}
	}
	return found, exact
}

// patchDocuments reads a patch. For a patch file, it points found at that file. For an inline patch, it also
// returns the number to add to the patch's lines.
func (b *build) patchDocuments(l *layer, c change, found *position) ([]manifest.Document, int) {
	file, isFile := b.mounted(b.served(l.dir) + "/" + c.patch.Path)
	if c.patch.Path == "" || !isFile {
		documents, _ := manifest.Parse("", []byte(c.patch.Patch))
		return documents, l.inlineLine(c.field)
	}
	found.file, found.line = file, 1
	documents, _ := b.prepare(file)
	return documents, 0
}

func isFor(patch manifest.Document, target builtObject) bool {
	name := scalar(patch, "metadata", "name")
	return scalar(patch, "kind") == target.Kind && (name == target.Name || target.from != nil && name == target.from.Name)
}

// findInPatch is Document.Find for a merge patch or a list of JSON operations.
func findInPatch(patch manifest.Document, target builtObject, path []manifest.Step) (line, steps int) {
	operations, isList := patch.Value.([]any)
	if !isList {
		line, steps = patch.Find(path)
		if !isFor(patch, target) {
			steps--
		}
		return line, steps
	}
	wanted := manifest.Pointer(target.Value(), path)
	for i, operation := range operations {
		at := strings.Split(manifest.StringAt(operation, "path"), "/")[1:]
		if !manifest.Encloses(at, wanted) {
			continue
		}
		line, steps = patch.Find(slices.Concat([]manifest.Step{{Index: i}, {Field: "value"}}, path[len(at):]))
		steps += len(at) - 2
	}
	return line, steps
}
