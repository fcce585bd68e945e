package helm

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Values is one source of a chart's values: a file, or an option of the app.
type Values struct {
	// Name is how the user knows it: a file's path, or an option such as helm.parameters.
	Name string
	// File is set for a file that belongs to the app.
	File *toolkit.File
	// Sealed says that SOPS has encrypted the file.
	Sealed bool

	globbed   bool
	documents []manifest.Document
	set       func(values map[string]any) error
}

// Content returns what this source alone sets.
func (v Values) Content() map[string]any {
	// The render reports any error in these values.
	values, _ := mergeValues([]Values{v})
	return values
}

// mergeValues builds fresh values, because templates may change them.
func mergeValues(layers []Values) (map[string]any, error) {
	values := map[string]any{}
	for _, layer := range layers {
		for _, document := range layer.documents {
			// Helm has every number as a float64, and templates depend on that.
			var more map[string]any
			if json.Unmarshal(document.JSON, &more) != nil {
				return nil, toolkit.Failure("Write values as key: value.", "values must be a map").At(layer.Name, document.Line)
			}
			values = loader.MergeMaps(values, more)
		}
		if layer.set == nil {
			continue
		}
		// Helm's own error would quote the value, which may be a secret.
		if layer.set(values) != nil {
			return nil, toolkit.Failure("Write it as in helm's --set: a.b[0]=value, with a comma as \\,.", "%s is malformed, or does not fit the values below it", layer.Name)
		}
	}
	return values, nil
}

// ParseValues reads values that are already in memory. The name is shown in errors.
func ParseValues(name string, data []byte) (Values, error) {
	documents, err := manifest.ParseLenient(name, data)
	return Values{Name: name, documents: documents}, err
}

// ReadValues reads a values file.
func ReadValues(r *toolkit.Run, file toolkit.Path) (Values, error) {
	data, err := r.Read(file)
	if err != nil {
		return Values{}, err
	}
	return openValues(r, file, data)
}

func openValues(r *toolkit.Run, file toolkit.Path, data []byte) (Values, error) {
	values, err := ParseValues(file.String(), data)
	if values.Sealed = sealed.In(data); err == nil && values.Sealed {
		values.documents, err = r.OpenDocuments(file, data, values.documents)
	}
	return values, err
}

// valuesLayers lists the app's values from the lowest precedence to the highest.
func (rel *release) valuesLayers() ([]Values, error) {
	options, flags := toolkit.OrZero(rel.Source.Helm), toolkit.OrZero(rel.Source.Fallback)
	layers, err := rel.listedValues(options)
	if err != nil {
		return nil, err
	}
	for _, name := range flags.ValueFiles {
		layer, err := rel.localValues(name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	name, inline := "helm.values", []byte(options.Values)
	if len(options.ValuesObject) > 0 && string(options.ValuesObject) != "null" {
		if len(inline) > 0 {
			rel.Warn("helm.values is not used: helm.valuesObject replaces it")
		}
		name, inline = "helm.valuesObject", options.ValuesObject
	}
	if layer, err := ParseValues(name, inline); err != nil {
		return nil, err
	} else if len(layer.documents) > 0 {
		layers = append(layers, layer)
	}
	parameters, err := rel.parameters(options)
	layers = append(layers, parameters...)
	for _, assignment := range flags.Set {
		layers = append(layers, Values{Name: "--set", set: func(values map[string]any) error { return strvals.ParseInto(assignment, values) }})
	}
	if rel.Trial.Values != nil {
		layer, _ := ParseValues("", rel.Trial.Values)
		layers = append(layers, layer)
	}
	return layers, err
}

var bareComma = regexp.MustCompile(`\\?,`)

// parameters follows Helm's order: --set, --set-string, --set-file.
func (rel *release) parameters(options spec.Helm) ([]Values, error) {
	var layers []Values
	for _, forced := range []bool{false, true} {
		for _, parameter := range options.Parameters {
			if parameter.ForceString != forced {
				continue
			}
			value := rel.Expand(parameter.Value)
			if isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}"); !isList {
				value = bareComma.ReplaceAllLiteralString(value, `\,`)
			}
			layers = append(layers, Values{Name: fmt.Sprintf("helm.parameters[%s]", parameter.Name), set: func(values map[string]any) error {
				if forced {
					return strvals.ParseIntoString(parameter.Name+"="+value, values)
				}
				return strvals.ParseInto(parameter.Name+"="+value, values)
			}})
		}
	}
	for _, parameter := range options.FileParameters {
		file, _, err := rel.findValues(withoutSecretsScheme(parameter.Path))
		if err != nil {
			return nil, err
		}
		data, err := rel.ReadOpened(file)
		if err != nil {
			return nil, err
		}
		layers = append(layers, Values{Name: fmt.Sprintf("helm.fileParameters[%s]", parameter.Name), set: func(values map[string]any) error {
			return strvals.ParseIntoFile(parameter.Name+"=file", values, func([]rune) (any, error) { return string(data), nil })
		}})
	}
	return layers, nil
}

var (
	// secretsScheme is what helm-secrets puts before a file's path. The key that it may name is the controller's, and is never read.
	secretsScheme = regexp.MustCompile(`^secrets(://\??|\+(age|gpg)-import(-kubernetes)?://\??[^?]+\?)(sops!)?`)
	valsReference = regexp.MustCompile(`\bref\+\w+://`)
)

func withoutSecretsScheme(name string) string { return secretsScheme.ReplaceAllString(name, "") }

// findValues resolves a path beside the chart, from the root, in another source's $ref, or a URL.
// The File is nil for a URL.
func (rel *release) findValues(name string) (toolkit.Path, *toolkit.File, error) {
	first, rest, _ := strings.Cut(name, "/")
	ref, isRef := strings.CutPrefix(first, "$")
	switch {
	case first == "http:" || first == "https:":
		file, err := rel.FetchSource(spec.Source{RepoURL: name})
		return file, nil, err
	case strings.Contains(name, "://"):
		scheme, _, _ := strings.Cut(name, "://")
		return toolkit.Path{}, nil, toolkit.Failure("Use a file of the source, which SOPS may have encrypted.", "values from %s:// need a Helm plugin, and reconsole runs no plugins", scheme)
	case isRef && !strings.Contains(ref, "ARGOCD_"):
		other := rel.Refs[ref]
		if other == nil {
			return toolkit.Path{}, nil, toolkit.Failure("Add a source with that ref.", "%s names no source with ref: %s", name, ref)
		}
		root := &toolkit.Root{FS: other.FS, Label: first + "/"}
		file, err := root.Path(".").Resolve(rel.Expand(rest))
		return file, &toolkit.File{Ref: ref, Path: file.Name}, err
	}
	file, err := rel.Dir.ResolveFromRoot(rel.Expand(name))
	return file, &toolkit.File{Path: file.Name}, err
}

// listedValues reads valueFiles. As in Argo CD, each file counts once: where it is first named in full, or
// else where a glob first matches it.
func (rel *release) listedValues(options spec.Helm) ([]Values, error) {
	var all, layers []Values
	for _, name := range options.ValueFiles {
		found, err := rel.valueFiles(name, options.IgnoreMissingValueFiles)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	for _, layer := range all {
		same := func(other Values) bool { return layer.File != nil && other.File != nil && *other.File == *layer.File }
		named := slices.ContainsFunc(all, func(other Values) bool { return same(other) && !other.globbed })
		if (!layer.globbed || !named) && !slices.ContainsFunc(layers, same) {
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

func (rel *release) valueFiles(name string, mayBeMissing bool) ([]Values, error) {
	plain := withoutSecretsScheme(name)
	mayBeMissing = mayBeMissing || plain != name && strings.Contains(name, "://?")
	pattern, own, err := rel.findValues(plain)
	if err != nil {
		return nil, err
	}
	files := []toolkit.Path{pattern}
	if !pattern.Exists() {
		if files, err = matching(pattern); err != nil {
			return nil, err
		}
	}
	if len(files) == 0 && !mayBeMissing {
		return nil, toolkit.Failure("Correct the path, or set helm.ignoreMissingValueFiles.", "there is no values file %s", pattern)
	}
	layers := make([]Values, len(files))
	for i, file := range files {
		if layers[i], err = ReadValues(rel.Run, file); err != nil {
			return nil, err
		}
		if plain != name && slices.ContainsFunc(layers[i].documents, func(document manifest.Document) bool { return valsReference.Match(document.JSON) }) {
			return nil, toolkit.Failure("Encrypt the values with SOPS instead.", "the values refer to a secret store through vals, which reconsole does not run").At(file.String(), 0)
		}
		if layers[i].globbed = file.Name != pattern.Name; own != nil {
			layers[i].File = &toolkit.File{Ref: own.Ref, Path: file.Name}
		}
	}
	return layers, nil
}

// matching expands a glob, in which ** crosses folders.
func matching(pattern toolkit.Path) ([]toolkit.Path, error) {
	wildcard := strings.IndexAny(pattern.Name, "*?[{")
	if wildcard < 0 {
		return nil, nil
	}
	compiled, err := glob.Compile(strings.ReplaceAll(pattern.Name, "**/", "{**/,}"), '/')
	if err != nil {
		return nil, toolkit.Failure("Correct the pattern.", "%s is not a valid glob", pattern)
	}
	start := pattern.Root.Path(path.Dir(pattern.Name[:wildcard+1]))
	if !start.Exists() {
		return nil, nil
	}
	var files []toolkit.Path
	deep := strings.Contains(pattern.Name[wildcard:], "/") || strings.Contains(pattern.Name, "**")
	err = toolkit.Walk(start, "", func(toolkit.Path, string) (bool, error) { return deep, nil }, func(file toolkit.Path, _ string) error {
		if compiled.Match(file.Name) {
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func (rel *release) localValues(name string) (Values, error) {
	if rel.Untrusted {
		return Values{}, toolkit.LocalRefused(name)
	}
	rel.Output.Volatile = true
	rel.Output.ExtraFiles = append(rel.Output.ExtraFiles, name)
	dir, base := filepath.Split(name)
	root := &toolkit.Root{FS: rel.LocalFolder(dir), Label: dir}
	layer, err := ReadValues(rel.Run, root.Path(base))
	if edited, ok := rel.Trial.Local[name]; ok {
		layer, err = ParseValues(name, edited)
	}
	layer.File = &toolkit.File{Path: name}
	return layer, err
}
