//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// layer is one kustomization of a build.
type layer struct {
	types.Kustomization
	dir, file toolkit.Path
	document  manifest.Document
	parent    *layer
}

func entry(field string, index int) []manifest.Step {
	return []manifest.Step{{Field: field}, {Index: index}}
}

func (l *layer) failure(field []manifest.Step, remedy, format string, args ...any) error {
	return l.at(toolkit.Failure(remedy, format, args...), field)
}

func (l *layer) at(err error, field []manifest.Step) error {
	return toolkit.At(err, l.file.String(), l.document.LineOf(field...))
}

// load reads a kustomization and all that it names.
func (b *build) load(dir toolkit.Path, parent *layer) (*layer, error) {
	depth := 0
	for above := parent; above != nil; above = above.parent {
		if depth++; above.dir == dir {
			return nil, toolkit.Failure("Remove the entry that leads back.", "%s includes itself", dir)
		}
	}
	if depth > toolkit.MaxDepth {
		return nil, toolkit.Failure("Use fewer levels, and look for remote bases that include each other.", "bases nest over the limit of %d levels", toolkit.MaxDepth)
	}
	for _, loaded := range b.layers {
		if loaded.dir == dir {
			// Each level that uses a base twice doubles the build.
			return loaded, b.NeedWorker(loaded.file)
		}
	}
	l, err := b.readLayer(dir)
	if err != nil {
		return nil, err
	}
	l.parent = parent
	if dir == b.Dir {
		if err := b.override(l); err != nil {
			return nil, err
		}
	}
	if l.needsWorker() {
		if err := b.NeedWorker(l.file); err != nil {
			return nil, err
		}
	}
	for _, step := range []func(*layer) error{b.loadResources, b.loadCharts, b.loadGenerators, b.loadComponents, b.loadPatches, b.loadPlugins} {
		if err := step(l); err != nil {
			return nil, err
		}
	}
	b.layers = append(b.layers, l)
	return l, nil
}

var unknownField = regexp.MustCompile(`unknown field "(.*)"`)

func (b *build) readLayer(dir toolkit.Path) (*layer, error) {
	files := KustomizationsIn(dir)
	if len(files) == 0 && dir == b.Dir && b.AsFlux() {
		return b.generateLayer(dir)
	}
	if len(files) != 1 {
		return nil, toolkit.Failure("Give it exactly one kustomization.yaml.", "%s has %d kustomization files", dir, len(files))
	}
	document, err := b.ReadDocument(files[0])
	if err != nil {
		return nil, err
	}
	l := &layer{dir: dir, file: files[0], document: document}
	if document.Value == nil {
		return nil, toolkit.Failure("List its resources.", "the kustomization is empty").At(l.file.String(), 1)
	}
	if err := toolkit.DecodeStrict(document.JSON, &l.Kustomization); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			found, _, _ := strings.Cut(mistyped.Value, " ")
			return nil, l.failure(manifest.Fields(strings.Split(mistyped.Field, ".")...),
				"Check its indentation, and quote text that looks like a number.", "%s cannot be of type %s", mistyped.Field, found)
		}
		line := document.Line
		if name := unknownField.FindStringSubmatch(err.Error()); name != nil {
			line = max(line, lineOfKey(document.Node, name[1]))
		}
		return nil, toolkit.Failure("Check the spelling and indentation.", "%s", strings.TrimPrefix(err.Error(), "json: ")).At(l.file.String(), line)
	}
	if err := l.CheckEmpty(); err != nil {
		return nil, l.failure(nil, "List its resources.", "the kustomization is empty")
	}
	l.FixKustomization()
	if wrong := l.EnforceFields(); len(wrong) > 0 {
		return nil, l.failure(nil, "Correct the kustomization's header.", "%s", wrong[0])
	}
	return l, nil
}

// modernized replaces the deprecated fields that have exact equivalents.
func (l *layer) modernized() types.Kustomization {
	k := l.Kustomization
	if len(k.CommonLabels) > 0 {
		k.Labels = append(slices.Clone(k.Labels), types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	k.Patches = slices.Concat(l.mergePatches(), k.Patches)
	k.CommonLabels, k.PatchesStrategicMerge, k.HelmCharts, k.HelmGlobals = nil, nil, nil, nil
	if k.MetaData == nil {
		// `resources: []` is valid, but it would be written as {}, which Kustomize refuses as empty.
		k.MetaData = &types.ObjectMeta{}
	}
	return k
}

// mergePatches gives patchesStrategicMerge, whose entries are paths or patches, in the form of patches.
func (l *layer) mergePatches() []types.Patch {
	var patches []types.Patch
	for _, patch := range l.PatchesStrategicMerge {
		if isInline(string(patch)) {
			patches = append(patches, types.Patch{Patch: string(patch)})
		} else {
			patches = append(patches, types.Patch{Path: string(patch)})
		}
	}
	return patches
}

func isInline(entry string) bool { return strings.ContainsAny(entry, "\n{") }

// needsWorker reports whether a layer has a field that can multiply its input or recurse without end. It is also true
// of vars and patchesJson6902, about which Kustomize always prints a warning to os.Stderr.
func (l *layer) needsWorker() bool {
	return len(l.HelmCharts)+len(l.Replacements)+len(l.Vars)+len(l.PatchesJson6902)+len(l.Crds)+len(l.OpenAPI)+
		len(l.Generators)+len(l.Transformers)+len(l.Validators) > 0
}

// needsIsolation is true of a layer with its own schema, and of those that may load the shared one unannounced.
func (l *layer) needsIsolation() bool { return len(l.Vars)+len(l.PatchesJson6902)+len(l.OpenAPI) > 0 }

func (l *layer) needsSchema() bool {
	return len(l.Patches)+len(l.PatchesStrategicMerge)+len(l.Transformers)+len(l.Generators)+len(l.Validators) > 0
}

// inlineLine returns the number to add to a line of an inline patch to get its line in the kustomization.
func (l *layer) inlineLine(field []manifest.Step) int {
	node := nodeAt(l.document, append(slices.Clip(field), manifest.Step{Field: "patch"}))
	if node == nil {
		node = nodeAt(l.document, field)
	}
	if node == nil {
		return 0
	}
	if node.Style&yaml.LiteralStyle != 0 {
		return node.Line // The text starts on the line after the | sign.
	}
	return node.Line - 1
}

func nodeAt(document manifest.Document, path []manifest.Step) *yaml.Node {
	node := document.Node
	for _, step := range path {
		if _, node = manifest.Child(node, step); node == nil {
			return nil
		}
	}
	return node
}

// scalar returns a field as it is spelt, whatever type YAML gives it.
func scalar(document manifest.Document, path ...string) string {
	node := nodeAt(document, manifest.Fields(path...))
	if node != nil && node.Alias != nil {
		node = node.Alias
	}
	if node == nil || node.ShortTag() == "!!null" {
		return ""
	}
	if sealed.In([]byte(node.Value)) {
		return manifest.StringAt(document.Value, path...)
	}
	return node.Value
}

// lineOfKey returns the first line with the given key, at any depth, or 0.
func lineOfKey(node *yaml.Node, name string) int {
	if key, _ := manifest.Child(node, manifest.Step{Field: name}); key != nil {
		return key.Line
	}
	for _, child := range node.Content {
		if line := lineOfKey(child, name); line > 0 {
			return line
		}
	}
	return 0
}

// IsKustomization reports whether a file name is one that Kustomize gives a kustomization.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// KustomizationsIn returns the kustomization files in a folder. A valid folder has at most one.
func KustomizationsIn(dir toolkit.Path) []toolkit.Path {
	var found []toolkit.Path
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := dir.Child(name); file.Exists() {
			found = append(found, file)
		}
	}
	return found
}
