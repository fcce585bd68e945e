package render

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

const valuesFile = "values.yaml"

// Values is one source of a chart's values: a file, or an option of the app.
type Values struct {
	// Name is how the user knows it: a file's path, or an option such as helm.parameters.
	Name string
	// File is set for a file that belongs to the app.
	File *File

	globbed   bool
	documents []manifest.Document
	set       func(values map[string]any) error
}

// File names a file that a render reads.
type File struct {
	// Ref is the key in Refs of the tree that holds it, or "" for the source's own.
	Ref string
	// Path is relative to that tree's root, or absolute for a file given with --values.
	Path string
}

// Content returns what this source alone sets.
func (v Values) Content() map[string]any {
	values, _ := mergeValues([]Values{v}) // Its errors show when rendering.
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
				return nil, failure("Write values as key: value.", "values must be a map").At(layer.Name, document.Line)
			}
			values = loader.MergeMaps(values, more)
		}
		if layer.set == nil {
			continue
		}
		// Helm's own words would quote the value.
		if layer.set(values) != nil {
			return nil, failure("Write it as in helm's --set: a.b[0]=value, with a comma as \\,.", "%s is malformed, or does not fit the values below it", layer.Name)
		}
	}
	return values, nil
}

func parseValues(name string, data []byte) (Values, error) {
	documents, err := manifest.ParseLenient(name, data)
	return Values{Name: name, documents: documents}, err
}

func (r *run) readValues(file place) (Values, error) {
	data, err := r.readClear(file)
	if err != nil {
		return Values{}, err
	}
	return parseValues(file.String(), data)
}

// valuesLayers lists the app's values from the lowest precedence to the highest.
func (r *run) valuesLayers() ([]Values, error) {
	options, flags := orZero(r.Source.Helm), orZero(r.Source.Fallback)
	layers, err := r.listedValues(options)
	if err != nil {
		return nil, err
	}
	for _, name := range flags.ValueFiles {
		layer, err := r.localValues(name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	name, inline := "helm.values", []byte(options.Values)
	if len(options.ValuesObject) > 0 && string(options.ValuesObject) != "null" {
		if len(inline) > 0 {
			r.warn("helm.values is not used: helm.valuesObject replaces it")
		}
		name, inline = "helm.valuesObject", options.ValuesObject
	}
	if layer, err := parseValues(name, inline); err != nil {
		return nil, err
	} else if len(layer.documents) > 0 {
		layers = append(layers, layer)
	}
	parameters, err := r.parameters(options)
	layers = append(layers, parameters...)
	for _, assignment := range flags.Set {
		layers = append(layers, Values{Name: "--set", set: func(values map[string]any) error { return strvals.ParseInto(assignment, values) }})
	}
	if r.Trial.Values != nil {
		layer, _ := parseValues("", r.Trial.Values)
		layers = append(layers, layer)
	}
	return layers, err
}

var bareComma = regexp.MustCompile(`\\?,`)

// parameters follows Helm's order: --set, --set-string, --set-file.
func (r *run) parameters(options spec.Helm) ([]Values, error) {
	var layers []Values
	for _, forced := range []bool{false, true} {
		for _, parameter := range options.Parameters {
			if parameter.ForceString != forced {
				continue
			}
			value := r.expand(parameter.Value)
			if isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}"); !isList {
				value = bareComma.ReplaceAllLiteralString(value, `\,`)
			}
			layers = append(layers, Values{Name: fmt.Sprintf("helm.parameters[%s]", parameter.Name), set: func(values map[string]any) error {
				return pick(forced, strvals.ParseIntoString, strvals.ParseInto)(parameter.Name+"="+value, values)
			}})
		}
	}
	for _, parameter := range options.FileParameters {
		file, _, err := r.findValues(parameter.Path)
		if err != nil {
			return nil, err
		}
		data, err := r.readClear(file)
		if err != nil {
			return nil, err
		}
		layers = append(layers, Values{Name: fmt.Sprintf("helm.fileParameters[%s]", parameter.Name), set: func(values map[string]any) error {
			return strvals.ParseIntoFile(parameter.Name+"=file", values, func([]rune) (any, error) { return string(data), nil })
		}})
	}
	return layers, nil
}

// findValues resolves a path beside the chart, from the root, in another source's $ref, or a URL.
// The File is nil for a URL.
func (r *run) findValues(name string) (place, *File, error) {
	first, rest, _ := strings.Cut(name, "/")
	ref, isRef := strings.CutPrefix(first, "$")
	switch {
	case first == "http:" || first == "https:":
		file, err := r.fetch(spec.Source{RepoURL: name})
		return file, nil, err
	case strings.Contains(name, "://"):
		scheme, _, _ := strings.Cut(name, "://")
		return place{}, nil, failure("Use a plain file.", "values from %s:// need a Helm plugin, and reconsole runs no plugins and decrypts no SOPS", scheme)
	case isRef && !strings.Contains(ref, "ARGOCD_"):
		other := r.Refs[ref]
		if other == nil {
			return place{}, nil, failure("Add a source with that ref.", "%s names no source with ref: %s", name, ref)
		}
		file, err := place{&root{other.FS, first + "/"}, "."}.resolve(r.expand(rest))
		return file, &File{Ref: ref, Path: file.path}, err
	}
	file, err := r.dir.resolveFromRoot(r.expand(name))
	return file, &File{Path: file.path}, err
}

// listedValues gives each file of valueFiles one place, as Argo CD does: where it is first named, or else where a glob first matches it.
func (r *run) listedValues(options spec.Helm) ([]Values, error) {
	var all, layers []Values
	for _, name := range options.ValueFiles {
		found, err := r.valueFiles(name, options.IgnoreMissingValueFiles)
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

func (r *run) valueFiles(name string, mayBeMissing bool) ([]Values, error) {
	pattern, own, err := r.findValues(name)
	if err != nil {
		return nil, err
	}
	files := []place{pattern}
	if !pattern.exists() {
		if files, err = matching(pattern); err != nil {
			return nil, err
		}
	}
	if len(files) == 0 && !mayBeMissing {
		return nil, failure("Correct the path, or set helm.ignoreMissingValueFiles.", "there is no values file %s", pattern)
	}
	layers := make([]Values, len(files))
	for i, file := range files {
		if layers[i], err = r.readValues(file); err != nil {
			return nil, err
		}
		if layers[i].globbed = file.path != pattern.path; own != nil {
			layers[i].File = &File{Ref: own.Ref, Path: file.path}
		}
	}
	return layers, nil
}

// matching expands a glob, in which ** crosses folders.
func matching(pattern place) ([]place, error) {
	wildcard := strings.IndexAny(pattern.path, "*?[{")
	if wildcard < 0 {
		return nil, nil
	}
	compiled, err := glob.Compile(strings.ReplaceAll(pattern.path, "**/", "{**/,}"), '/')
	if err != nil {
		return nil, failure("Correct the pattern.", "%s is not a valid glob", pattern)
	}
	start := place{pattern.root, path.Dir(pattern.path[:wildcard+1])}
	if !start.exists() {
		return nil, nil
	}
	var files []place
	deep := strings.Contains(pattern.path[wildcard:], "/") || strings.Contains(pattern.path, "**")
	err = walk(start, "", func(place, string) (bool, error) { return deep, nil }, func(file place, _ string) error {
		if compiled.Match(file.path) {
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func (r *run) localValues(name string) (Values, error) {
	if r.Untrusted {
		return Values{}, localRefused(name)
	}
	r.out.Volatile = true
	r.out.ExtraFiles = append(r.out.ExtraFiles, name)
	dir, base := filepath.Split(name)
	layer, err := r.readValues(place{&root{os.DirFS(dir), dir}, base})
	if edited, ok := r.Trial.Local[name]; ok {
		layer, err = parseValues(name, edited)
	}
	layer.File = &File{Path: name}
	return layer, err
}
