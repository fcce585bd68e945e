package sources

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/reconsole/reconsole/internal/embedded"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/edit/plan"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// The planner edits files. So each part of a Source that holds values or patches is shown to it as a made-up file of YAML.

// inlineRef is the Ref of such a file, and the repository of its fileKey. No source can have it as its own.
const inlineRef = "/"

// The names of the made-up files. That of a post-renderer is followed by its index.
const (
	inlineValues       = "helm.values"
	inlineParameters   = "helm.parameters"
	inlineKustomize    = "kustomize"
	inlinePostRenderer = "postRenderers."
)

func inlineFile(name string) *render.File { return &render.File{Ref: inlineRef, Path: name} }

func (d *draft) openInline(name string) editedFile {
	source := d.sourceOf("")
	options := toolkit.OrZero(source.Helm)
	var content any
	switch name {
	case inlineValues:
		if usesValuesText(options) {
			return inlineDocument(d.index, name, options.Values)
		}
		content = contentOf(options.ValuesObject)
	case inlineParameters:
		content = parameterValues(options.Parameters)
	case inlineKustomize:
		content = contentOf(source.Kustomize)
	default:
		content = contentOf(postRenderersOf(source)[postRendererIndex(name)].Kustomize)
	}
	if fields, _ := content.(map[string]any); len(fields) == 0 {
		return inlineDocument(d.index, name, "")
	}
	return inlineDocument(d.index, name, edit.Format(content))
}

func inlineDocument(index int, name, text string) editedFile {
	return editedFile{fileKey: fileKey{inlineRef, strconv.Itoa(index), name}, shown: name, before: []byte(text)}
}

func usesValuesText(options Helm) bool {
	return options.Values != "" && (len(options.ValuesObject) == 0 || string(options.ValuesObject) == "null")
}

func postRenderersOf(source Source) []PostRenderer {
	return toolkit.OrZero(toolkit.OrZero(source.Fallback).Release).PostRenderers
}

func postRendererIndex(name string) int {
	index, _ := strconv.Atoi(strings.TrimPrefix(name, inlinePostRenderer))
	return index
}

func contentOf(data any) any {
	// A Source is plain data.
	encoded, _ := json.Marshal(data)
	content, _ := embedded.Parse(string(encoded))
	return content
}

// withInline returns a source with the edits of its made-up files. It shares nothing that it changes.
func withInline(source Source, index int, files map[fileKey]*editedFile) Source {
	for key, file := range files {
		if key.repository != inlineRef || key.revision != strconv.Itoa(index) {
			continue
		}
		// The editor has read the result back, and the render checks what it means.
		content, _ := embedded.Parse(string(file.after))
		encoded, _ := manifest.MarshalJSON(content)
		switch options := toolkit.OrZero(source.Helm); {
		case key.path == inlineValues && usesValuesText(options):
			options.Values, source.Helm = string(file.after), &options
		case key.path == inlineValues:
			options.ValuesObject, source.Helm = encoded, &options
		case key.path == inlineParameters:
			options.Parameters, source.Helm = parametersFor(options.Parameters, content), &options
		case key.path == inlineKustomize:
			source.Kustomize = &Kustomize{}
			_ = json.Unmarshal(encoded, source.Kustomize)
		default:
			fallback, release := *source.Fallback, *source.Fallback.Release
			var renderer PostRenderer
			_ = json.Unmarshal(encoded, &renderer.Kustomize)
			release.PostRenderers = slices.Clone(release.PostRenderers)
			release.PostRenderers[postRendererIndex(key.path)] = renderer
			fallback.Release, source.Fallback = &release, &fallback
		}
	}
	return source
}

// parameterValues gives what parameters set, as values. The render reports one that is malformed.
func parameterValues(parameters []Parameter) map[string]any {
	values := map[string]any{}
	for _, parameter := range parameters {
		parse := strvals.ParseInto
		if parameter.ForceString {
			parse = strvals.ParseIntoString
		}
		value := parameter.Value
		if !strings.HasPrefix(value, "{") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		_ = parse(parameter.Name+"="+value, values)
	}
	return values
}

// parametersFor changes, drops and adds parameters so that they set these values.
func parametersFor(parameters []Parameter, values any) []Parameter {
	old, want := map[string]any{}, map[string]any{}
	flatten("", parameterValues(parameters), old)
	flatten("", values, want)
	parameters = slices.DeleteFunc(slices.Clone(parameters), func(parameter Parameter) bool {
		_, had := old[parameter.Name]
		_, stays := want[parameter.Name]
		return had && !stays
	})
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if was, had := old[name]; had && edit.Equal(was, want[name]) {
			continue
		}
		i := slices.IndexFunc(parameters, func(parameter Parameter) bool { return parameter.Name == name })
		if i < 0 {
			i, parameters = len(parameters), append(parameters, Parameter{Name: name})
		}
		text, isText := want[name].(string)
		if !isText {
			text = edit.Inline(want[name])
		}
		_, staysText := parameterValues([]Parameter{{Name: "value", Value: text}})["value"].(string)
		parameters[i].Value, parameters[i].ForceString = text, isText && (parameters[i].ForceString || !staysText)
	}
	return parameters
}

// flatten names each single value as --set does.
func flatten(name string, value any, into map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			flatten(strings.TrimPrefix(name+"."+strings.ReplaceAll(key, ".", `\.`), "."), inner, into)
		}
	case []any:
		for i, item := range value {
			flatten(fmt.Sprintf("%s[%d]", name, i), item, into)
		}
	default:
		into[name] = value
	}
}

// Layers implements plan.Definition.
func (d *draft) Layers(own []helm.Values) (layers []plan.Layer) {
	add := func(name string) {
		_, data, _ := d.Open(*inlineFile(name))
		values, _ := helm.ParseValues(name, data)
		values.File = inlineFile(name)
		layers = append(layers, plan.Layer{Values: values, Inline: true})
	}
	has := func(name string) bool {
		return slices.ContainsFunc(layers, func(layer plan.Layer) bool { return layer.Inline && layer.Name == name })
	}
	for _, values := range own {
		switch inline := d.fetched.reach.inline; {
		case inline && values.File == nil && strings.HasPrefix(values.Name, inlineValues):
			add(inlineValues)
		case inline && values.File == nil && strings.HasPrefix(values.Name, inlineParameters):
			if !has(inlineValues) {
				add(inlineValues)
			}
			if !has(inlineParameters) {
				add(inlineParameters)
			}
		default:
			if inline && values.File != nil && !values.Sealed && !d.canEdit(values.File.Ref) {
				values.File = nil
			}
			layers = append(layers, plan.Layer{Values: values})
		}
	}
	// New inline values are the last resort: for a chart that is published, when the app has no values file to edit.
	hasFile := slices.ContainsFunc(layers, func(layer plan.Layer) bool { return layer.File != nil })
	if d.fetched.reach.inline && !hasFile && (len(layers) > 0 || !d.canEdit("")) {
		add(inlineValues)
	}
	return layers
}

func (d *draft) canEdit(ref string) bool {
	p := d.trees[ref]
	return !p.packing.Artifact && (p.local != nil || p.repo != nil)
}

// Overrides implements plan.Reacher.
func (d *draft) Overrides() (files []render.File) {
	source := d.sourceOf("")
	if !d.fetched.reach.inline {
		return nil
	}
	for i := range slices.Backward(postRenderersOf(source)) {
		files = append(files, *inlineFile(inlinePostRenderer + strconv.Itoa(i)))
	}
	if source.Kustomize != nil {
		files = append(files, *inlineFile(inlineKustomize))
	}
	return files
}

// RendersDefinitions implements plan.Reacher.
func (d *draft) RendersDefinitions() bool { return d.fetched.reach.definitions }
