package kustomize

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// ksops is the configuration of the generator of that name. We do its work, and never run it.
type ksops struct {
	// Files hold manifests.
	Files      []string
	SecretFrom []secretFrom
}

type secretFrom struct {
	Metadata                 map[string]any
	Type                     string
	Files, BinaryFiles, Envs []string
}

// generated is an object that ksops gives, with where it is declared.
type generated struct {
	content map[string]any
	file    string
	line    int
}

func isKsops(configuration any) bool {
	return strings.HasPrefix(manifest.StringAt(configuration, "apiVersion"), "viaduct.ai/") && strings.HasPrefix(manifest.StringAt(configuration, "kind"), "ksops")
}

// loadKsops hands Kustomize the objects of one generator. field is the generator's entry.
func (b *build) loadKsops(l *layer, configuration any, field []manifest.Step) error {
	var generator ksops
	data, _ := json.Marshal(configuration) // It came from JSON.
	if err := json.Unmarshal(data, &generator); err != nil || generator.Files == nil && generator.SecretFrom == nil {
		return toolkit.Failure("Give it files or secretFrom, each a list.", "the ksops generator is malformed")
	}
	var objects []generated
	for _, name := range generator.Files {
		file, err := b.find(l, &name)
		if err != nil {
			return err
		}
		documents, err := b.prepare(file)
		if err != nil {
			return err
		}
		// The file is not served under its own name.
		delete(b.prepared, b.served(file))
		for _, document := range documents {
			for _, item := range toolkit.Flatten(document) {
				content, _ := item.Value.(map[string]any)
				objects = append(objects, generated{content, file.String(), item.Line})
			}
		}
	}
	for _, from := range generator.SecretFrom {
		secret, err := b.secretOf(l, from)
		if err != nil {
			return err
		}
		objects = append(objects, generated{secret, l.file.String(), l.document.LineOf(field...)})
	}
	for _, object := range objects {
		if err := b.addGenerated(l, object); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) secretOf(l *layer, from secretFrom) (map[string]any, error) {
	sections := map[string]map[string]any{"stringData": {}, "data": {}}
	for i, source := range slices.Concat(from.Files, from.BinaryFiles, from.Envs) {
		key, name, keyed := strings.Cut(source, "=")
		if !keyed {
			key, name = path.Base(source), source
		}
		file, err := b.find(l, &name)
		if err != nil {
			return nil, err
		}
		data, err := b.ReadOpened(file)
		switch {
		case err != nil:
			return nil, err
		case i < len(from.Files):
			sections["stringData"][key] = string(data)
		case i < len(from.Files)+len(from.BinaryFiles):
			sections["data"][key] = base64.StdEncoding.EncodeToString(data)
		default:
			pairs, err := godotenv.Parse(bytes.NewReader(data))
			if err != nil {
				// The parser's error quotes the line.
				return nil, toolkit.Failure("Write each line as KEY=value.", "the file is no dotenv file").At(file.String(), 0)
			}
			for key, value := range pairs {
				sections["stringData"][key] = value
			}
		}
	}
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": from.Metadata}
	for name, entries := range sections {
		if len(entries) > 0 {
			secret[name] = entries
		}
	}
	if from.Type != "" {
		secret["type"] = from.Type
	}
	return secret, nil
}

// The annotations by which a plugin sets its objects' generator options.
const (
	needsHash = "kustomize.config.k8s.io/needs-hash"
	behavior  = "kustomize.config.k8s.io/behavior"
)

// addGenerated serves an object as a resource. One that merges with a base's object, or replaces it, is served as a patch.
func (b *build) addGenerated(l *layer, object generated) error {
	content := object.content
	declared := &toolkit.Object{
		APIVersion: manifest.StringAt(content, "apiVersion"), Kind: manifest.StringAt(content, "kind"), File: object.file, Line: object.line,
		Name: manifest.StringAt(content, "metadata", "name"), Namespace: manifest.StringAt(content, "metadata", "namespace"),
	}
	if declared.Kind == "" || declared.Name == "" {
		return toolkit.Failure("Give it both.", "the document lacks kind or metadata.name").At(object.file, object.line)
	}
	found, _ := manifest.Get(content, manifest.Fields("metadata", "annotations"))
	annotations, _ := found.(map[string]any)
	hashed, _ := strconv.ParseBool(fmt.Sprint(annotations[needsHash]))
	way := manifest.StringAt(annotations, behavior)
	delete(annotations, needsHash)
	delete(annotations, behavior)
	if hashed {
		annotations[konfig.ConfigAnnoDomain+"/needsHashSuffix"] = "enabled"
	}
	name := fmt.Sprintf("./.ksops-%d.yaml", len(l.Resources)+len(l.Transformers))
	served := b.served(l.dir.Child(name))
	if way == "replace" {
		for _, section := range []string{"data", "stringData", "binaryData"} {
			if entries, has := content[section].(map[string]any); has {
				entries["$patch"] = "replace"
			} else {
				content[section] = nil
			}
		}
	}
	// The content came from JSON.
	data, _ := json.Marshal(content)
	if way != "merge" && way != "replace" {
		b.prepared[served], b.declared, l.Resources = data, append(b.declared, declaration{declared, served}), append(l.Resources, name)
		return nil
	}
	patch, _ := json.Marshal(map[string]any{
		"apiVersion": konfig.BuiltinPluginApiVersion, "kind": "PatchTransformer", "metadata": map[string]any{"name": path.Base(name)}, "patch": string(data),
	})
	l.Transformers = append(l.Transformers, string(patch))
	return nil
}
