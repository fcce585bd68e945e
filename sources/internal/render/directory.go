package render

import (
	"bytes"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"golang.org/x/sync/errgroup"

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
	// Files are read in turn and parsed at once, since a few large CRDs take most of the time.
	var parts []*folderPart
	var parsing errgroup.Group
	parsing.SetLimit(runtime.GOMAXPROCS(0))
	enter := func(dir place, _ string) (bool, error) {
		if !bare || len(kustomizationsIn(dir)) == 0 {
			return bare || options.Recurse, nil
		}
		// As in Flux, a folder with a kustomization counts as what that builds.
		built, err := r.kustomize(dir)
		for _, object := range built {
			r.builtIn[object.ID()] = dir
		}
		parts = append(parts, &folderPart{objects: built})
		return false, err
	}
	walked := walk(r.dir, "", enter, func(file place, relative string) error {
		if !wanted(relative) {
			return nil
		}
		part := &folderPart{file: file.String()}
		parts = append(parts, part)
		var data []byte
		if part.objects, data, part.err = r.file(file); part.err != nil || data == nil {
			return part.err
		}
		parsing.Go(func() error {
			defer survive(&part.err)
			part.objects, part.err = manifestsIn(file, data)
			return nil
		})
		return nil
	})
	_ = parsing.Wait()
	var objects []*Object
	for _, part := range parts {
		if part.err != nil {
			return nil, part.err
		}
		if len(part.objects) == 0 && part.file != "" {
			r.out.Skipped = append(r.out.Skipped, part.file)
		}
		objects = append(objects, part.objects...)
	}
	return objects, walked
}

// folderPart is what one file of a folder gives or, without a file, one kustomization in it.
type folderPart struct {
	file    string
	objects []*Object
	err     error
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

// file returns a Jsonnet file's objects, or the data of a file that may hold manifests, or neither.
func (r *run) file(file place) (objects []*Object, data []byte, err error) {
	switch name := path.Base(file.path); {
	case extension(file) == ".jsonnet":
		objects, err = r.jsonnet(file)
	case isKustomizationName(name):
		r.warn("%s is not built: the source reads that folder as plain manifests", file)
	case name == chartFile && file.parent().child("templates").exists():
		err = failure("Make the chart an app of its own, or exclude its folder.", "a Helm chart cannot be read as plain manifests").At(file.String(), 0)
	case name != chartFile && slices.Contains([]string{".yaml", ".yml", ".json"}, extension(file)):
		data, err = r.read(file)
	}
	return objects, data, err
}

// manifestsIn returns the objects of a file found in a folder, and none for a stray.
func manifestsIn(file place, data []byte) ([]*Object, error) {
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
