package render

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// Locate says where a field of a rendered object gets its value: the patch or
// kustomization entry that sets it last, else the declaring file or template.
// Where the field is not spelt out, the line is that of the nearest enclosing
// one; it is 0 where the Application itself sets the field. The ref is the key
// in Refs of the tree that holds the file, or "" for the source's own.
func Locate(ctx context.Context, in Input, object *Object, path []Step) (file string, line int, ref string, err error) {
	defer survive(&err)
	r, err := begin(ctx, in)
	if err != nil {
		return "", 0, "", err
	}
	if dir, ok := r.kustomizationFor(object); ok {
		b, built, err := r.productOf(dir, object)
		if err != nil {
			return "", 0, "", err
		}
		if built.Object != nil {
			if found := b.setter(built, path); found.layer != nil {
				return found.file.String(), found.line, "", nil
			}
		}
	}
	return object.File, r.lineInDeclaration(object, path), "", nil
}

// kustomizationFor returns the folder of the kustomization that builds an object, if one does.
func (r *run) kustomizationFor(object *Object) (place, bool) {
	if r.tool != Directory {
		return r.dir, r.tool == Kustomize
	}
	if orZero(r.Source.Fallback).Recurse {
		_, _ = r.directory() // What fails to render has no kustomization to show.
	}
	dir, found := r.builtIn[object.ID()]
	return dir, found
}

func (r *run) lineInDeclaration(object *Object, path []Step) int {
	file := place{r.dir.root, strings.TrimPrefix(object.File, "/")}
	if !fs.ValidPath(file.path) {
		return object.Line
	}
	data, err := r.read(file)
	if err != nil {
		return object.Line
	}
	if r.tool != Directory && strings.Contains("/"+file.path, "/templates/") {
		return lineInTemplate(data, object.Line, path)
	}
	documents, _ := manifest.ParseLenient(object.File, data)
	for _, document := range documents {
		items := flatten(document)
		if i := slices.IndexFunc(items, func(item manifest.Document) bool { return item.Line == object.Line }); i >= 0 {
			return items[i].LineOf(path...)
		}
	}
	return object.Line
}
