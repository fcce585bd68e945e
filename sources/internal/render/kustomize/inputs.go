//nolint:staticcheck // Users' kustomizations still have the deprecated fields.
package kustomize

import (
	"bytes"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// find resolves an entry, and fetches it if it is a URL. It rewrites the entry to a relative path, so that
// Kustomize does not fetch it again.
func (b *build) find(l *layer, name *string) (toolkit.Path, error) {
	target, err := l.dir.Resolve(*name)
	if source, isRemote := parseRemote(*name); isRemote && (err != nil || !target.Exists()) {
		target, err = b.FetchSource(source)
	}
	if err != nil {
		return target, err
	}
	if info, err := target.Stat(); err == nil && info.IsDir() {
		target = target.FollowLinks()
	}
	if b.needsOwnCopy(target, l) {
		target.Root = &toolkit.Root{FS: target.Root.FS, Label: target.Root.Label}
	}
	relative, err := filepath.Rel(b.served(l.dir), b.served(target))
	*name = "./" + filepath.ToSlash(relative)
	return target, err
}

func (b *build) loadResources(l *layer) error {
	for i := range l.Resources {
		if err := b.loadResource(l, &l.Resources[i]); err != nil {
			listed, _ := manifest.Get(l.document.Value, manifest.Fields("resources"))
			if own, _ := listed.([]any); i >= len(own) {
				return l.at(err, entry("bases", i-len(own)))
			}
			return l.at(err, entry("resources", i))
		}
	}
	return nil
}

func (b *build) loadResource(l *layer, name *string) error {
	target, err := b.find(l, name)
	if err != nil {
		return err
	}
	if info, err := target.Stat(); err == nil && info.IsDir() {
		_, err := b.load(target, l)
		return err
	}
	if _, loaded := b.prepared[b.served(target)]; loaded {
		return nil
	}
	documents, err := b.prepare(target)
	if err != nil {
		return err
	}
	for _, document := range documents {
		for _, item := range toolkit.Flatten(document) {
			if fields, ok := item.Value.(map[string]any); ok && len(fields) == 0 {
				continue
			}
			// Kustomize reads YAML 1.2 and patches may yet complete the object, so only its identity is checked here.
			object := &toolkit.Object{Kind: scalar(item, "kind"), APIVersion: scalar(item, "apiVersion"), File: target.String(), Line: item.Line,
				Name: scalar(item, "metadata", "name"), Namespace: scalar(item, "metadata", "namespace")}
			if object.Kind == "" || object.Name == "" {
				return toolkit.Failure("Give it both. Kustomize does not take generateName alone.", "the document lacks kind or metadata.name").At(object.File, item.Line)
			}
			b.declared = append(b.declared, declaration{object, b.served(target)})
		}
	}
	return nil
}

// prepare checks a YAML or JSON file, and serves it as UTF-8 with plain --- separators. Kustomize silently
// drops documents that are separated in other ways.
func (b *build) prepare(file toolkit.Path) ([]manifest.Document, error) {
	data, err := b.Read(file)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(file.String(), data)
	if err == nil {
		documents, err = b.OpenDocuments(file, data, documents)
	}
	if err != nil {
		return nil, err
	}
	var clean bytes.Buffer
	for i, document := range documents {
		if i > 0 {
			clean.WriteString("---\n")
		}
		if json.Valid(document.Text) {
			clean.Write(document.JSON)
			clean.WriteByte('\n')
		} else {
			clean.Write(bytes.TrimPrefix(document.Text, []byte("--- ")))
		}
	}
	b.prepared[b.served(file)] = clean.Bytes()
	return documents, nil
}

func (b *build) loadComponents(l *layer) error {
	for i := range l.Components {
		dir, err := b.find(l, &l.Components[i])
		if err == nil {
			_, err = b.load(dir, l)
		}
		if err != nil {
			return l.at(err, entry("components", i))
		}
	}
	return nil
}

func (b *build) loadGenerators(l *layer) error {
	load := func(kind string, field []manifest.Step, generator *types.GeneratorArgs) error {
		if generator.Behavior != "merge" && generator.Behavior != "replace" {
			object := &toolkit.Object{APIVersion: "v1", Kind: kind, Name: generator.Name, Namespace: generator.Namespace,
				File: l.file.String(), Line: l.document.LineOf(field...)}
			b.declared = append(b.declared, declaration{object, b.served(l.file)})
		}
		read := b.Read
		if kind == "Secret" {
			// A ConfigMap gets an encrypted file as it is, as under Flux. Its workload may decrypt it.
			read = b.ReadOpened
		}
		return l.at(b.loadPairs(l, &generator.KvPairSources, read), field)
	}
	for i := range l.ConfigMapGenerator {
		if err := load("ConfigMap", entry("configMapGenerator", i), &l.ConfigMapGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	for i := range l.SecretGenerator {
		if err := load("Secret", entry("secretGenerator", i), &l.SecretGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) loadPairs(l *layer, pairs *types.KvPairSources, read func(toolkit.Path) ([]byte, error)) error {
	for _, literal := range pairs.LiteralSources {
		if strings.Index(literal, "=") < 1 {
			return toolkit.Failure("Write each as KEY=value.", "a literal has no key")
		}
	}
	for i, source := range pairs.FileSources {
		key, name, keyed := strings.Cut(source, "=")
		if !keyed {
			key, name = path.Base(source), source
		}
		if _, err := b.loadFile(l, &name, read); err != nil {
			return err
		}
		pairs.FileSources[i] = key + "=" + name
	}
	for i := range pairs.EnvSources {
		file, err := b.loadFile(l, &pairs.EnvSources[i], read)
		if err != nil {
			return err
		}
		served := b.served(file)
		if b.prepared[served], _, err = manifest.Decode(file.String(), b.prepared[served]); err != nil {
			return err
		}
	}
	return nil
}

// loadFile serves a file without parsing it.
func (b *build) loadFile(l *layer, name *string, read func(toolkit.Path) ([]byte, error)) (toolkit.Path, error) {
	file, err := b.find(l, name)
	if err != nil {
		return file, err
	}
	b.prepared[b.served(file)], err = read(file)
	return file, err
}

// loadPatches checks the patches and every other YAML input that is not a resource.
func (b *build) loadPatches(l *layer) error {
	var failed *fault.Error
	load := func(field []manifest.Step, name *string, inline string) {
		var documents []manifest.Document
		var err error
		if *name != "" {
			var file toolkit.Path
			if file, err = b.find(l, name); err == nil {
				documents, err = b.prepare(file)
			}
		} else if documents, err = manifest.Parse(l.file.String(), []byte(inline)); err != nil {
			err = toolkit.Relocate(err, l.file.String(), l.inlineLine(field)+fault.From(err, fault.Diff).Line)
		}
		if slices.ContainsFunc(documents, copies) {
			err = b.NeedWorker(l.file)
		}
		if failed == nil {
			failed = fault.From(l.at(err, field), fault.Diff)
		}
	}
	for i, patch := range l.mergePatches() {
		load(entry("patchesStrategicMerge", i), &patch.Path, patch.Patch)
		l.PatchesStrategicMerge[i] = types.PatchStrategicMerge(patch.Path + patch.Patch)
	}
	for i := range l.Patches {
		load(entry("patches", i), &l.Patches[i].Path, l.Patches[i].Patch)
	}
	for i := range l.PatchesJson6902 {
		load(entry("patchesJson6902", i), &l.PatchesJson6902[i].Path, l.PatchesJson6902[i].Patch)
	}
	for i := range l.Replacements {
		load(entry("replacements", i), &l.Replacements[i].Path, "")
	}
	for i := range l.Configurations {
		load(entry("configurations", i), &l.Configurations[i], "")
	}
	for i := range l.Crds {
		load(entry("crds", i), &l.Crds[i], "")
	}
	if schema := l.OpenAPI["path"]; schema != "" {
		load(manifest.Fields("openapi"), &schema, "")
		l.OpenAPI["path"] = schema
	}
	if failed != nil {
		return failed
	}
	return nil
}

// copies reports whether a document is a JSON patch with a copy operation. Each of those can double an object.
func copies(patch manifest.Document) bool {
	operations, _ := patch.Value.([]any)
	return slices.ContainsFunc(operations, func(operation any) bool { return manifest.StringAt(operation, "op") == "copy" })
}
