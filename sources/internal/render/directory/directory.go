// Package directory renders a folder of plain manifests, as Argo CD's directory source does. It hands Jsonnet
// files and nested kustomizations to their own packages.
//
// It must not skip a file that may be a broken manifest, because the objects of a skipped file are pruned.
package directory

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/jsonnet"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Render reads the manifests and the Jsonnet files in the source's folder.
func Render(r *toolkit.Run) ([]*toolkit.Object, error) {
	parts, walkErr := scan(r)
	var objects []*toolkit.Object
	for _, part := range parts {
		if part.err != nil {
			return nil, part.err
		}
		if len(part.objects) == 0 && part.file != "" {
			r.Output.Skipped = append(r.Output.Skipped, part.file)
		}
		objects = append(objects, part.objects...)
	}
	return objects, walkErr
}

// RenderFile reads a file that was asked for by name, whatever its extension.
func RenderFile(r *toolkit.Run, file toolkit.Path) ([]*toolkit.Object, error) {
	if file.Ext() == ".jsonnet" {
		return jsonnet.Render(r, file)
	}
	data, err := r.Read(file)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Parse(file.String(), data)
	if err == nil {
		documents, err = r.OpenDocuments(file, data, documents)
	}
	if err != nil {
		return nil, err
	}
	return toolkit.ObjectsIn(file.String(), documents)
}

// KustomizationOf returns the subfolder whose kustomization builds an object, if one does.
func KustomizationOf(r *toolkit.Run, object *toolkit.Object) (dir toolkit.Path, found bool) {
	if !buildsKustomizations(r) {
		return dir, false
	}
	parts, _ := scan(r) // A folder that fails to render has no kustomization to show.
	for _, part := range slices.Backward(parts) {
		if part.file == "" && slices.ContainsFunc(part.objects, func(built *toolkit.Object) bool { return built.ID() == object.ID() }) {
			return part.kustomization, true
		}
	}
	return dir, false
}

// buildsKustomizations is true for a folder that was named on the command line, with no directory options.
// Such a folder is read at every depth. As in Flux, a subfolder with a kustomization is built, not read.
func buildsKustomizations(r *toolkit.Run) bool {
	return !toolkit.IsSet(r.Source.Directory) && toolkit.OrZero(r.Source.Fallback).Recurse
}

// scan returns what each file and each kustomization gives, in order. Its error comes after theirs.
func scan(r *toolkit.Run) ([]*folderPart, error) {
	options := toolkit.OrZero(r.Source.Directory)
	wanted, err := selector(options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	builds := buildsKustomizations(r)
	// Files are read one by one but parsed in parallel, because a few large CRDs take most of the time.
	var parts []*folderPart
	var parsing errgroup.Group
	parsing.SetLimit(runtime.GOMAXPROCS(0))
	// A file named sub\a.yaml is read without recurse too. Other programs see it in this folder, and so did earlier releases.
	recurses, flat := builds || options.Recurse, r.Tree.Packing.Backslashed[r.Dir.Name]
	enter := func(dir toolkit.Path, _ string) (bool, error) {
		if !builds {
			return recurses || slices.ContainsFunc(flat, func(name string) bool { return strings.HasPrefix(name, dir.Name+"/") }), nil
		}
		if len(kustomize.KustomizationsIn(dir)) == 0 {
			r.Output.Detected(dir, toolkit.Directory)
			return true, nil
		}
		r.Output.Detected(dir, toolkit.Kustomize)
		built, err := kustomize.Render(r, dir)
		parts = append(parts, &folderPart{kustomization: dir, objects: built})
		return false, err
	}
	walkErr := toolkit.Walk(r.Dir, "", enter, func(file toolkit.Path, relative string) error {
		if !wanted(relative) || !recurses && strings.Contains(relative, "/") && !slices.Contains(flat, file.Name) {
			return nil
		}
		part := &folderPart{file: file.String()}
		parts = append(parts, part)
		var data []byte
		if part.objects, data, part.err = readFile(r, file); part.err != nil || data == nil {
			return part.err
		}
		parse := func() error {
			defer toolkit.Recover(&part.err)
			part.objects, part.err = manifestsIn(r, file, data)
			return nil
		}
		if data, _, part.err = manifest.Decode(part.file, data); part.err != nil {
			return part.err
		}
		if sealed.In(data) {
			// Opening it changes the run, which is not safe for concurrent use.
			return cmp.Or(parse(), part.err)
		}
		parsing.Go(parse)
		return nil
	})
	_ = parsing.Wait()
	return parts, walkErr
}

// folderPart is the result of one file in the folder. If file is empty, it is the result of a kustomization.
type folderPart struct {
	file          string
	kustomization toolkit.Path
	objects       []*toolkit.Object
	err           error
}

// selector compiles the include and exclude globs, in which * also matches a slash.
func selector(include, exclude string) (func(string) bool, error) {
	var globs [2]glob.Glob
	for i, pattern := range []string{include, exclude} {
		var err error
		if globs[i], err = glob.Compile(pattern); err != nil || strings.Count(pattern, "{") != strings.Count(pattern, "}") {
			return nil, toolkit.Failure("Write it like {*.yaml,config/*}.", "directory pattern %q is not a valid glob", pattern)
		}
	}
	return func(name string) bool {
		return (include == "" || globs[0].Match(name)) && (exclude == "" || !globs[1].Match(name))
	}, nil
}

// readFile returns the objects of a Jsonnet file, or the data of a file that may hold manifests. For any other
// file it returns neither.
func readFile(r *toolkit.Run, file toolkit.Path) (objects []*toolkit.Object, data []byte, err error) {
	switch name := path.Base(file.Name); {
	case file.Ext() == ".jsonnet":
		objects, err = jsonnet.Render(r, file)
	case kustomize.IsKustomization(name):
		r.Warn("%s is not built: the source reads that folder as plain manifests", file)
	case name == helm.ChartFile && file.Parent().Child("templates").Exists():
		err = toolkit.Failure("Make the chart an app of its own, or exclude its folder.", "a Helm chart cannot be read as plain manifests").At(file.String(), 0)
	case name != helm.ChartFile && slices.Contains([]string{".yaml", ".yml", ".json"}, file.Ext()):
		data, err = r.Read(file)
	}
	return objects, data, err
}
