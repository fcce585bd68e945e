package render

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/reconsole/reconsole/internal/manifest"
)

const skipMarker = "+argocd:skip-file-rendering"

// directory renders plain manifests and Jsonnet.
func (r *run) directory() ([]*Object, error) {
	if r.only != "" {
		return r.singleFile(r.dir.child(r.only))
	}
	options := orZero(r.Source.Directory)
	wanted, err := selector(options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	bare := !isSet(r.Source.Directory) && orZero(r.Source.Fallback).Recurse
	var objects []*Object
	enter := func(dir place, _ string) (bool, error) {
		if !bare || len(kustomizationsIn(dir)) == 0 {
			return bare || options.Recurse, nil
		}
		// As in Flux, a folder with a kustomization counts as what that builds.
		built, err := r.kustomize(dir)
		for _, object := range built {
			objects, r.builtIn[object.ID()] = append(objects, object), dir
		}
		return false, err
	}
	err = walk(r.dir, "", enter, func(file place, relative string) error {
		if !wanted(relative) {
			return nil
		}
		found, err := r.file(file)
		if err == nil && len(found) == 0 {
			r.out.Skipped = append(r.out.Skipped, file.String())
		}
		objects = append(objects, found...)
		return err
	})
	return objects, err
}

// selector compiles the include and exclude globs, in which * also matches a slash.
func selector(include, exclude string) (func(string) bool, error) {
	var globs [2]glob.Glob
	for i, pattern := range []string{include, exclude} {
		var err error
		if globs[i], err = glob.Compile(pattern); err != nil || strings.Count(pattern, "{") != strings.Count(pattern, "}") {
			return nil, failure("Write it like {*.yaml,config/*}.", "directory pattern %q is not a valid glob", pattern)
		}
	}
	return func(name string) bool {
		return (include == "" || globs[0].Match(name)) && (exclude == "" || !globs[1].Match(name))
	}, nil
}

// singleFile reads a file that was asked for by name, whatever its extension.
func (r *run) singleFile(file place) ([]*Object, error) {
	if extension(file) == ".jsonnet" {
		return r.jsonnet(file)
	}
	data, err := r.read(file)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(file.String(), data)
	if err != nil {
		return nil, err
	}
	return objectsIn(file.String(), documents)
}

func extension(file place) string { return strings.ToLower(path.Ext(file.path)) }

// file returns the objects of a file found in a folder, and none for a stray.
func (r *run) file(file place) ([]*Object, error) {
	switch name := path.Base(file.path); {
	case extension(file) == ".jsonnet":
		return r.jsonnet(file)
	case isKustomizationName(name):
		r.warn("%s is not built: the source reads that folder as plain manifests", file)
		return nil, nil
	case name == chartFile && file.parent().child("templates").exists():
		return nil, failure("Make the chart an app of its own, or exclude its folder.", "a Helm chart cannot be read as plain manifests").At(file.String(), 0)
	case name == chartFile || !slices.Contains([]string{".yaml", ".yml", ".json"}, extension(file)):
		return nil, nil
	}
	data, err := r.read(file)
	if err != nil {
		return nil, err
	}
	content, _, err := manifest.Decode(file.String(), data)
	if err != nil || bytes.Contains(content, []byte(skipMarker)) {
		return nil, err
	}
	documents, err := manifest.Parse(file.String(), content)
	if err != nil {
		if isOddStray(file, content) {
			return nil, nil
		}
		return nil, err
	}
	if !holdsManifest(file, documents) {
		return nil, nil
	}
	return objectsIn(file.String(), documents)
}

var (
	jsonComment  = regexp.MustCompile(`(?m)^\s*/[/*]`)
	manifestWord = regexp.MustCompile(`"(apiVersion|kind|metadata)"`)
)

// isOddStray reports whether a file that Parse refused is still plainly some
// other tool's: JSON with comments, or YAML with repeated keys or its own tags.
func isOddStray(file place, content []byte) bool {
	if extension(file) == ".json" && jsonComment.Match(content) {
		return !manifestWord.Match(content)
	}
	documents, err := manifest.ParseLenient(file.String(), content)
	return err == nil && !holdsManifest(file, documents)
}

// holdsManifest errs towards yes: a broken manifest taken for a stray would be pruned.
func holdsManifest(file place, documents []manifest.Document) bool {
	isValues := strings.Contains(strings.ToLower(path.Base(file.path)), "values")
	for _, document := range documents {
		if strings.HasSuffix(text(document.Value, "kind"), "List") {
			return true
		}
		for _, item := range flatten(document) {
			fields, _ := item.Value.(map[string]any)
			_, hasKind := fields["kind"]
			_, hasVersion := fields["apiVersion"]
			if hasKind && hasVersion || text(fields, "metadata", "name") != "" || (hasKind || hasVersion) && !isValues {
				return true
			}
			// What is left of a manifest that was cut short, or lost its colons.
			if words, ok := item.Value.(string); ok && strings.Contains(words, "apiVersion") {
				return true
			}
		}
	}
	return false
}
