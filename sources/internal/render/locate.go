package render

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/directory"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Locate says where a field of a rendered object gets its value. That is the patch or the kustomization entry
// that sets it last, or else the file or template that declares the object.
//
// If the file does not spell out the field, the line is that of the nearest field around it. The line is 0 if
// the Application itself sets the field. The ref is the key in Refs of the tree that holds the file, or "" for
// the source's own tree.
func Locate(ctx context.Context, in Input, object *Object, path []Step) (file string, line int, ref string, err error) {
	found, err := locating.do(ctx, in, target{object, path})
	return found.File, found.Line, "", err
}

type location struct {
	File string
	Line int
}

var locating = newOperation("locate", func(j *job, on target) (location, error) {
	if dir, ok := j.kustomizationOf(on.Object); ok {
		if file, line, err := kustomize.Locate(j.Run, dir, on.Object, on.Path); err != nil || file != "" {
			return location{file, line}, err
		}
	}
	return location{on.Object.File, j.lineInDeclaration(on.Object, on.Path)}, nil
})

// kustomizationOf returns the folder of the kustomization that builds an object, if one does.
func (j *job) kustomizationOf(object *Object) (toolkit.Path, bool) {
	if j.tool == Directory && j.file == "" {
		return directory.KustomizationOf(j.Run, object)
	}
	return j.Dir, j.tool == Kustomize
}

func (j *job) lineInDeclaration(object *Object, path []Step) int {
	file := j.Dir.Root.Path(strings.TrimPrefix(object.File, "/"))
	if !fs.ValidPath(file.Name) {
		return object.Line
	}
	data, err := j.Read(file)
	if err != nil {
		return object.Line
	}
	if j.tool != Directory && strings.Contains("/"+file.Name, "/templates/") {
		return helm.LineInTemplate(data, object.Line, path)
	}
	documents, _ := manifest.ParseLenient(object.File, data)
	for _, document := range documents {
		items := toolkit.Flatten(document)
		if i := slices.IndexFunc(items, func(item manifest.Document) bool { return item.Line == object.Line }); i >= 0 {
			return items[i].LineOf(path...)
		}
	}
	return object.Line
}
