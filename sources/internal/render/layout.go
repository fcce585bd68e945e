package render

import (
	"context"

	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Layout says which of a source's files decide an object, for a caller that wants to edit them.
type Layout struct {
	Tool Tool
	// Kustomization is the path of the app's own kustomization, if Tool is Kustomize.
	Kustomization string
	// Layout describes the chart's values, if Tool is Helm.
	helm.Layout
}

// Describe returns the Layout behind a rendered object.
func Describe(ctx context.Context, in Input, object *Object) (layout Layout, err error) {
	defer toolkit.Recover(&err)
	j, err := newJob(toolkit.NewRun(ctx, in))
	if err != nil {
		return Layout{}, err
	}
	if j.tool == Helm {
		// This runs no template, and loads only what the object's render has loaded within the limits.
		values, err := helm.Describe(j.Run)
		return Layout{Tool: Helm, Layout: values}, err
	}
	file, err := findingKustomization.do(ctx, in, target{Object: object})
	if err != nil || file != "" {
		return Layout{Tool: Kustomize, Kustomization: file}, err
	}
	return Layout{Tool: Directory}, nil
}

var findingKustomization = newOperation("find kustomization", func(j *job, on target) (string, error) {
	if dir, ok := j.kustomizationOf(on.Object); ok {
		return kustomize.File(j.Run, dir)
	}
	return "", nil
})
