//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package render

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
)

// change is one entry of a kustomization that alters objects.
type change struct {
	field []Step
	patch *types.Patch
	// remove takes the entry away, without touching the lists of other copies.
	remove func(*types.Kustomization)
}

// changes lists a layer's entries in the order in which Kustomize applies them.
func (l *layer) changes() []change {
	type k = types.Kustomization
	single := func(field string, set bool, remove func(*k)) []change {
		return pick(set, []change{{field: manifest.Fields(field), remove: remove}}, nil)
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

// spot is a line of a file, and the path to what is written there.
type spot struct {
	file place
	line int
	// layer and change are set where a kustomization's entry gives the value.
	layer  *layer
	change change
}

// setter finds the last entry without which the field would differ. The layer is nil if there is none.
func (b *build) setter(target product, path []Step) spot {
	want, found := manifest.Get(target.Value(), path)
	for !found {
		path = path[:len(path)-1]
		want, found = manifest.Get(target.Value(), path)
	}
	for _, l := range slices.Backward(b.layers) {
		for _, change := range slices.Backward(l.changes()) {
			if len(path) == 0 || b.ctx.Err() != nil || !change.mayTouch(target.Kind, path) {
				continue
			}
			written, exact := b.spotIn(l, change, target, path)
			if exact && change.patch.Target == nil || b.differsWithout(l, change, target, path, want) {
				return written
			}
		}
	}
	return spot{}
}

// mayTouch spares the builds whose outcome is plain.
func (c change) mayTouch(kind string, path []Step) bool {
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

func (b *build) differsWithout(l *layer, c change, target product, path []Step, want any) bool {
	whole := l.Kustomization
	defer func() { l.Kustomization = whole }()
	c.remove(&l.Kustomization)
	resources, err := b.execute(true)
	if err != nil {
		return false
	}
	products, _ := b.products(resources, true)
	differs := false
	for _, other := range products {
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

// spotIn finds the line of an entry that speaks of the field. It is exact if a patch for this object spells the field out.
func (b *build) spotIn(l *layer, c change, target product, path []Step) (found spot, exact bool) {
	found = spot{file: l.file, line: l.document.LineOf(c.field...), layer: l, change: c}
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

// patchDocuments reads a patch, points found at its file, and gives the lines to add for an inline one.
func (b *build) patchDocuments(l *layer, c change, found *spot) ([]manifest.Document, int) {
	file, isFile := b.mounted(b.served(l.dir) + "/" + c.patch.Path)
	if c.patch.Path == "" || !isFile {
		documents, _ := manifest.Parse("", []byte(c.patch.Patch))
		return documents, l.inlineLine(c.field)
	}
	found.file, found.line = file, 1
	documents, _ := b.prepare(file)
	return documents, 0
}

func isFor(patch manifest.Document, target product) bool {
	name := scalar(patch, "metadata", "name")
	return scalar(patch, "kind") == target.Kind && (name == target.Name || target.from != nil && name == target.from.Name)
}

// findInPatch is Document.Find for a merge patch or a list of JSON operations.
func findInPatch(patch manifest.Document, target product, path []Step) (line, steps int) {
	operations, isList := patch.Value.([]any)
	if !isList {
		line, steps = patch.Find(path)
		return line, pick(isFor(patch, target), steps, steps-1)
	}
	wanted := Pointer(target.Value(), path)
	for i, operation := range operations {
		at := strings.Split(text(operation, "path"), "/")[1:]
		if !Encloses(at, wanted) {
			continue
		}
		line, steps = patch.Find(slices.Concat([]Step{{Index: i}, {Field: "value"}}, path[len(at):]))
		steps += len(at) - 2
	}
	return line, steps
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Encloses reports whether a JSON patch's pointer leads to a field or to one around it.
func Encloses(outer, inner []string) bool {
	return len(outer) <= len(inner) && slices.EqualFunc(outer, inner[:len(outer)], func(a, b string) bool { return a == b || a == "-" })
}

// Pointer gives a path's segments as a JSON pointer into value. An item that is not there becomes "-".
func Pointer(value any, path []Step) []string {
	segments := make([]string, len(path))
	for i, step := range path {
		segments[i] = pointerEscapes.Replace(step.Field)
		if step.Field == "" {
			items, _ := value.([]any)
			index := step.IndexIn(items)
			segments[i] = pick(index < 0, "-", strconv.Itoa(index))
		}
		value, _ = manifest.Get(value, path[i:i+1])
	}
	return segments
}

// productOf builds dir and returns the given object from it.
func (r *run) productOf(dir place, object *Object) (*build, product, error) {
	b, err := r.planBuild(dir)
	if err != nil {
		return nil, product{}, err
	}
	products, err := b.objects()
	for _, built := range products {
		if built.ID() == object.ID() {
			return b, built, nil
		}
	}
	return b, product{}, err
}
